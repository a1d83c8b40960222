package applog

import (
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/console"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// unwrap replaces a message that is itself a log line by that line's fields.
// It returns false if the line was a span, which it has then added.
func (b *logBuilder) unwrap(source event.Source) bool {
	const mostWrappers = 3
	for b.layer < mostWrappers && b.chosen[meansMessage] != nil {
		message := b.chosen[meansMessage]
		// A program's own line may quote another's, whose time and service are not its own.
		level := b.chosen[meansLevel]
		if message.usual == "msg" || message.usual == "message" && level != nil && level.layer == message.layer {
			break
		}
		if message.usual == "log" {
			message.text = bytes.TrimRight(message.text, "\r\n")
		}
		text, place := message.text, 0
		for &b.fields[place] != message {
			place++
		}
		b.layer++
		if added, isSpan := b.addLine(text); isSpan {
			console.AddSpan(b.Worker, &jsoncursor.Cursor{Data: text}, source)
			return false
		} else if !added {
			if bytes.HasPrefix(text, []byte(`{"`)) && !jx.Valid(text) {
				b.Report(pipeline.CodeMessage, source, "the line within is invalid or cut-off JSON, and was kept as text: "+scan.Quote(text))
			}
			if &b.fields[place] != message { // trying moved the fields
				b.choose()
			}
			break
		}
		if mapped := b.fields[place].mapped; mapped != "" {
			b.NoteMapped(mapped)
		}
		b.fields = slices.Delete(b.fields, place, place+1)
		b.choose()
	}
	return true
}

// addLine adds the fields of text if it is a log line in JSON or logfmt.
func (b *logBuilder) addLine(text []byte) (added, isSpan bool) {
	first := len(b.fields)
	if text = bytes.TrimSpace(text); len(text) > 0 && text[0] == '{' {
		c := jsoncursor.Cursor{Data: text}
		if b.addObject(&c) {
			isSpan = jx.Valid(text)
		} else {
			added = c.Err == nil && c.Fault == "" && c.AtEnd() && (looksLikeLog(b.fields[first:]) || isSpanRow(b.fields[first:]))
		}
	} else {
		added = b.addPairs(text) == nil && b.hasLogPairs(first)
	}
	if !added {
		b.fields = b.fields[:first]
	}
	return added, isSpan
}
