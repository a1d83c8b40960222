package applog

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

const straySpan = "a span among log lines; spans are read from a file of their own, with nothing around them"

// spanSigns tell the text of spans by a word, which is quick to seek, and then by a pattern.
var spanSigns = []struct {
	word    string
	pattern *regexp.Regexp
}{
	{`"scopeSpans"`, regexp.MustCompile(`"scopeSpans": ?\[`)},                       // OTLP
	{`"traces"`, regexp.MustCompile(`^\{"traces": ?\[\[\{.*"span_id"`)},             // Datadog
	{`"end_time"`, regexp.MustCompile(`^\{.*"trace_id": ?"1-[0-9a-f]{8}-`)},         // X-Ray
	{`"start_timestamp"`, regexp.MustCompile(`^\{.*"span_id"`)},                     // Sentry
	{"  parentSpanContext: ", regexp.MustCompile(`(?m)^  parentSpanContext: [{u]`)}, // Node's console
}

func isSpanText(text []byte) bool {
	for _, sign := range spanSigns {
		if bytes.Contains(text, []byte(sign.word)) && sign.pattern.Match(text) {
			return true
		}
	}
	return false
}

// isSpanRow wants three ids, a name, and a duration or an end, and nothing that only a log would have.
func isSpanRow(fields []logField) bool {
	if !slices.ContainsFunc(fields, func(f logField) bool { return bytes.Contains(f.name, []byte("arent")) }) || slices.ContainsFunc(fields, func(f logField) bool {
		return (f.meaning == meansMessage || f.meaning == meansLevel && f.layer == fields[len(fields)-1].layer) && f.fits() || f.isOurs() || f.mapped != ""
	}) {
		return false
	}
	has := func(parts ...string) bool {
		return slices.ContainsFunc(fields, func(f logField) bool {
			key := foldKey(string(f.name))
			return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key, part) })
		})
	}
	return has("traceid") && has("spanid") && has("parentid", "parentspan") && has("name") && has("duration", "endtime")
}

// holdsSpan reports whether the record at hand is a span in a syntax or a wrapping from which none is read.
func (b *logBuilder) holdsSpan() bool {
	if message := b.text(meansMessage); message != nil {
		return isSpanText(message)
	}
	return isSpanRow(b.fields)
}
