package sentry

import (
	"bytes"
	"slices"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/foreign"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

const otherItems = "Sentry's items other than transactions and spans were left out"

// itemHeader reads the line that gives the type, and perhaps the length, of what follows.
func itemHeader(line []byte) (foreign.Fields, bool) {
	const longest = 1 << 10
	if len(line) > longest || !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"type"`)) {
		return nil, false
	}
	c := &jsoncursor.Cursor{Data: line}
	header := foreign.ReadObject(c, nil)
	return header, c.Err == nil && header.Text("type") != "" && header.Text("start_timestamp", "timestamp", "span_id", "event_id") == ""
}

func holdsSpans(header foreign.Fields) bool {
	return slices.Contains([]string{"transaction", "span"}, header.Text("type"))
}

// keepSpanItems empties, in place, the lines of item headers and of all other
// items, which need not be JSON.
func keepSpanItems(w *pipeline.Worker, text []byte) []byte {
	kept := text[:0]
	for number := 1; len(text) > 0; {
		end := lineEnd(text, 0)
		header, isHeader := itemHeader(text[:end])
		if isHeader && !holdsSpans(header) {
			w.Report(pipeline.CodeSignal, event.Source{File: w.File, Line: uint32(number)}, otherItems)
			end = payloadEnd(text, end, header)
		}
		lines := bytes.Count(text[:end], scan.Newline)
		if isHeader {
			kept = append(kept, bytes.Repeat(scan.Newline, lines)...)
		} else {
			kept = append(kept, text[:end]...)
		}
		text, number = text[end:], number+lines
	}
	return kept
}

// payloadEnd trusts a length only if a line ends there: an editor may have changed the file.
func payloadEnd(text []byte, start int, header foreign.Fields) int {
	if length, ok := header["length"].Int(); ok && length >= 0 && length <= int64(len(text)-start) {
		if end := start + int(length); end == len(text) || text[end] == '\n' || text[end] == '\r' {
			return lineEnd(text, end)
		}
	}
	return lineEnd(text, start)
}

func lineEnd(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i + 1
	}
	return len(text)
}
