package applog

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// This file takes a record's time and its trace context from its fields.

// time takes the best field that holds a likely time, since a key such as
// "time" may also hold a duration. Failing that it takes the best field.
func (b *logBuilder) time(source event.Source) int64 {
	if b.chosen[meansTime] == nil {
		b.chosen[meansTime] = b.chosen[meansDate]
	}
	best := b.chosen[meansTime]
	at, text, doubt := b.timeOf(best)
	const likely = 1e18 // September 2001
	for i := 0; i < len(b.fields) && at < likely && doubt != logtime.AmbiguousDate && best != nil && best.mapped == ""; i++ {
		if f := &b.fields[i]; f != best && f.meaning == meansTime && f.fits() {
			if otherAt, otherText, otherDoubt := b.timeOf(f); otherAt >= likely {
				b.chosen[meansTime], at, text, doubt = f, otherAt, otherText, otherDoubt
			}
		}
	}
	if b.prefersStored(at, doubt) {
		b.chosen[meansTime], b.chosen[meansDate], b.chosen[meansNanos] = nil, nil, nil
		return b.stored
	}
	b.ReportDoubt(doubt, text, source)
	if date := b.chosen[meansDate]; doubt >= logtime.AmbiguousDate {
		b.chosen[meansTime], b.chosen[meansDate] = nil, nil
	} else if date != nil && !bytes.HasPrefix(text, date.text) {
		b.chosen[meansDate] = nil
	}
	if nanos, ok := scan.ParseDigits(b.text(meansNanos)); ok && nanos < 1e9 && at%1e9 == 0 {
		return at + nanos
	}
	b.chosen[meansNanos] = nil
	return at
}

func (b *logBuilder) timeOf(f *logField) (at int64, text []byte, _ logtime.Doubt) {
	if f == nil {
		return event.NoTime, nil, logtime.Sure
	}
	text = f.text
	if date := b.chosen[meansDate]; date != nil && date != f && len(date.text) < 40 && bytes.IndexByte(text[:min(3, len(text))], ':') > 0 {
		text = slices.Concat(date.text, []byte{' '}, text)
	}
	if b.isRounded(text) {
		return event.NoTime, text, logtime.Rounded
	}
	if b.fromSheet && len(text) > 6 && (text[5] == '.' || text[5] == ',') && dayCount.Match(text) {
		return event.NoTime, text, logtime.CountsDays
	}
	at, doubt := b.Calendar.ParseStamp(text)
	return at, text, doubt
}

// These are what a spreadsheet makes of a long number and of a date.
var (
	roundedNumber = regexp.MustCompile(`^\d([.,]\d{1,8})?E\+\d+$`)
	dayCount      = regexp.MustCompile(`^[45]\d{4}[.,]\d+$`)
)

func (b *logBuilder) isRounded(text []byte) bool {
	return b.fromSheet && bytes.Contains(text, []byte("E+")) && roundedNumber.Match(text)
}

// contextInText finds the ids that a text log's layout puts into each line.
var contextInText = regexp.MustCompile(`(?i)\btrace[_. -]?id"?[=:] ?"?([[:xdigit:]]{16,32})\b(?:.{0,40}?\bspan[_. -]?id"?[=:] ?"?([[:xdigit:]]{16})\b)?`)

func (b *logBuilder) context(source event.Source) (event.TraceID, event.SpanID) {
	trace, span := b.id(meansTrace, source), b.id(meansSpan, source)
	if trace != nil {
		if bytes.HasPrefix(trace, []byte("projects/")) {
			trace = afterSlash(trace)
		}
		b.chosen[meansTraceparent] = nil
	} else if parts := bytes.Split(b.text(meansTraceparent), []byte{'-'}); len(parts) == 4 {
		trace, span = parts[1], parts[2]
	} else if b.chosen[meansTraceparent] = nil; b.chosen[meansMessage] != nil && b.chosen[meansMessage].usual == "log" {
		if ids := contextInText.FindSubmatch(b.text(meansMessage)); ids != nil {
			trace, span = ids[1], ids[2]
		}
	}
	return event.ParseTraceID(trace), event.ParseSpanID(span)
}

// noIDs are what loggers print outside a span. As ids they would tie strangers together.
var noIDs = []string{"-", "null", "nil", "<nil>", "none", "n/a", "na", "undefined", "unknown", "\\n"}

// id returns an id in a spelling that package event reads.
func (b *logBuilder) id(m meaning, source event.Source) []byte {
	f := b.chosen[m]
	switch {
	case f == nil:
		return nil
	case b.isRounded(f.text):
		b.Report(pipeline.CodeID, source, "the id "+scan.Quote(f.text)+" was rounded, perhaps by a spreadsheet, so its record has none")
		b.chosen[m] = nil
		return nil
	case len(f.text) < 16 && slices.Contains(noIDs, strings.ToLower(string(f.text))):
		return nil
	case strings.HasPrefix(f.usual, "dd.") && len(f.text) < 32: // Datadog's are decimal
		if n, err := strconv.ParseUint(string(f.text), 10, 64); err == nil {
			return []byte(event.SpanIDFromBytes(binary.BigEndian.AppendUint64(nil, n)).String())
		}
	}
	return f.text
}
