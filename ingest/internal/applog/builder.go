// Package applog reads applications' logs: JSON, logfmt, tables, text with a
// pattern, and any line within a container's wrapping. Each syntax gives named
// fields to one builder, which finds their meanings and makes the record.
package applog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

type logField struct {
	*fieldRole
	valueType event.Type
	text      []byte
	// layer counts the wrappers around it.
	layer int
	// copied says that text is the field's own, and may grow.
	copied bool
}

func (f *logField) outranks(other *logField) bool {
	return other == nil || f.rank+f.layer*innerRank < other.rank+other.layer*innerRank
}

// fits keeps a field such as "clock":"monotonic" from being taken for ours.
func (f *logField) fits() bool {
	switch {
	case f.meaning == meansNothing || len(f.text) == 0:
		return false
	case f.meaning == meansClock:
		return f.text[0] == '{' || f.rank <= 0 && f.valueType == event.String
	case f.usual == "trace": // or else it is a stack trace
		return f.valueType == event.String && len(f.text) >= 16 && !event.ParseTraceID(afterSlash(f.text)).IsOpaque()
	case f.usual == "transaction.id": // or else it is a payment's
		return len(f.text) == 16
	case f.usual == "line": // or else it is the caller's
		_, isNumber := scan.ParseDigits(f.text)
		return !isNumber && f.valueType == event.String
	}
	return f.valueType != event.JSON
}

func afterSlash(text []byte) []byte { return text[bytes.LastIndexByte(text, '/')+1:] }

// A logBuilder makes records from named fields, whatever their syntax was.
type logBuilder struct {
	*pipeline.Worker
	roles  map[string]*fieldRole
	fields []logField
	chosen [meanings]*logField
	layer  int
	path   []byte // the dotted key of the JSON value at hand
	// fromSheet says that a spreadsheet may have rounded long numbers.
	fromSheet bool
	// amongSpans says that an object need not be a log record.
	amongSpans bool
	// stored is the time that a log store gave the line at hand, or 0.
	stored int64
}

// newProbe makes a builder for a recogniser.
func newProbe(options pipeline.Options) *logBuilder {
	return &logBuilder{Worker: pipeline.NewProbeWorker(options)}
}

func (b *logBuilder) role(key []byte) *fieldRole {
	role := b.roles[string(key)]
	if role == nil {
		if role = new(roleOfField(string(key), b.Mapping)); slices.Contains(b.Sporadic, role.usual) {
			role.meaning = meansNothing
		}
		if b.roles == nil {
			b.roles = map[string]*fieldRole{}
		}
		if len(b.roles) < pipeline.CacheSize {
			b.roles[string(key)] = role
		}
	}
	return role
}

func (b *logBuilder) reset() { b.fields, b.layer = b.fields[:0], 0 }

func (b *logBuilder) add(role *fieldRole, valueType event.Type, text []byte) {
	if role.meaning != meansNothing && role.meaning != meansMessage || role.isOurs() {
		text = bytes.TrimSpace(text)
	}
	b.fields = append(b.fields, logField{fieldRole: role, valueType: valueType, text: text, layer: b.layer})
}

// looksLikeLog wants a field that only a log would have. Nearly any data could
// be read as one, and a trace in an unknown format must not be.
func looksLikeLog(fields []logField) bool {
	var has [meanings]bool
	timed := slices.ContainsFunc(fields, isTimeField)
	for _, f := range fields {
		if f.isOurs() || f.mapped != "" {
			return true
		}
		vague := f.usual == "line" || f.usual == "content" || f.usual == "log"
		has[f.meaning] = has[f.meaning] || f.fits() && (!vague || timed)
	}
	return has[meansMessage] || has[meansProcess] || has[meansClock] ||
		has[meansTime] && (has[meansLevel] || has[meansService])
}

func isTimeField(f logField) bool { return f.meaning == meansTime || f.meaning == meansDate }

func (b *logBuilder) choose() {
	clear(b.chosen[:])
	for i := range b.fields {
		if f := &b.fields[i]; f.fits() && f.outranks(b.chosen[f.meaning]) {
			b.chosen[f.meaning] = f
		}
	}
}

func (b *logBuilder) text(m meaning) []byte {
	if b.chosen[m] == nil {
		return nil
	}
	return b.chosen[m].text
}

func (b *logBuilder) has(usual string) bool {
	return slices.ContainsFunc(b.fields, func(f logField) bool { return f.usual == usual })
}

// build turns the fields into a record or a problem.
func (b *logBuilder) build(source event.Source) {
	if b.choose(); !b.unwrap(source) {
		return
	}
	if b.holdsSpan() {
		b.Report(pipeline.CodeDamaged, source, straySpan)
		return
	}
	b.chooseProcess()
	if clock := b.text(meansClock); bytes.HasPrefix(clock, []byte{'{'}) {
		if err := b.CheckClock(clock, b.text(meansProcess)); err != nil {
			b.Report(pipeline.CodeDamaged, source, err.Error())
			return
		}
	}
	log := event.Log{Resource: b.origin(), Severity: b.level(), Body: string(b.text(meansMessage)), Time: b.time(source), Source: source}
	log.Trace, log.Span = b.context(source)
	for i := range b.fields {
		f := &b.fields[i]
		if f.mapped != "" {
			b.NoteMapped(f.mapped)
		}
		switch f {
		case b.chosen[meansClock]:
			b.Attrs.AddBytes([]byte(attr.Clock), event.String, f.text)
		case b.chosen[f.meaning]:
		default:
			b.Attrs.AddBytes(f.name, f.valueType, f.text)
		}
	}
	log.Attrs = b.Attrs.Build()
	b.Logs = append(b.Logs, log)
}

// chooseProcess sorts out the keys that loggers use in different senses.
func (b *logBuilder) chooseProcess() {
	if b.chosen[meansService] != nil && b.chosen[meansPod] != nil {
		b.chosen[meansStream] = nil // spans name the same process without it
	}
	if pid := b.chosen[meansPID]; pid != nil && pid.usual == "pid" && b.chosen[meansHost] == nil {
		b.chosen[meansPID] = nil // more likely a child's
	}
	if process := b.chosen[meansProcess]; process != nil && process.usual == "process" && b.has("levelname") {
		b.chosen[meansProcess] = nil // Python's process id
	}
}

// origin describes the process of a record. Its file does so too, unless a
// field names something that runs only one program.
func (b *logBuilder) origin() *event.Resource {
	for m := meansProcess; m <= meansPID; m++ {
		b.Describe(fieldNames[m][0], b.text(m))
	}
	if !slices.ContainsFunc(b.chosen[meansProcess:meansHost], func(f *logField) bool { return f != nil }) {
		b.Describe("log.file.path", b.FilePath)
	}
	return b.DescribedResource()
}

func isLevel(word []byte) bool {
	is := func(level string) bool { return strings.EqualFold(level, string(word)) }
	return slices.ContainsFunc(otel.SeverityBands[:], is) || is("warning")
}

func (b *logBuilder) level() string {
	text := b.text(meansLevel)
	if text == nil {
		// Datadog's level. To others a status is a request's, so it stays an attribute too.
		for _, f := range b.fields {
			if bytes.EqualFold(f.name, []byte("status")) && isLevel(f.text) {
				text = f.text
			}
		}
	}
	// Pino and Bunyan count in tens.
	if n, ok := scan.ParseDigits(text); ok && n%10 == 0 && n >= 10 && n <= 60 && b.has("pid") {
		return otel.SeverityBands[n/10-1]
	}
	return b.Name(text)
}
