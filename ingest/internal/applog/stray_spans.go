package applog

import (
	"bytes"
	"slices"
	"strings"
)

const straySpan = "a span among log lines; spans are read from a file of their own, as OTLP, CSV or JSON rows with nothing around them"

// isSpanRow wants both ids, a duration or an end, and a parent or a start, and no message.
func isSpanRow(fields []logField) bool {
	means := func(m meaning) bool {
		return slices.ContainsFunc(fields, func(f logField) bool { return f.meaning == m && f.fits() })
	}
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(fields, func(f logField) bool {
			key := foldKey(string(f.name))
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		})
	}
	return !means(meansMessage) && means(meansTrace) && means(meansSpan) && !slices.ContainsFunc(fields, func(f logField) bool { return f.isOurs() || f.mapped != "" }) &&
		has("duration", "endtime") && has("parentid", "parentspan", "starttime", "spankind")
}

// holdsSpan reports whether the record at hand is a span in a syntax or a wrapping from which none is read.
func (b *logBuilder) holdsSpan() bool {
	if message := b.text(meansMessage); message != nil {
		return bytes.Contains(message, []byte(`"scopeSpans":[`))
	}
	return b.chosen[meansSpan] != nil && isSpanRow(b.fields)
}
