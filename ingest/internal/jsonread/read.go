// Package jsonread holds what the readers of JSON formats share: it hands them
// each object of an input, goes on after broken JSON, and decodes the fields
// of a span that they spell alike.
package jsonread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// Read has an object decoder called for each object at the top of the
// input, or in arrays there. newDecoder is called once for each chunk. A decoder
// must add only records that are complete, whatever follows them.
func Read(p *pipeline.Pipeline, in io.Reader, findCut func([]byte) scan.Cut, newDecoder func(*pipeline.Worker, *jsoncursor.Cursor) (decodeObject func())) error {
	return pipeline.SplitText(p, in, findCut, func(chunk []byte, line int) error {
		return p.Submit(chunk, func(w *pipeline.Worker, chunk []byte) {
			Decode(w, chunk, line, newDecoder)
		})
	})
}

// Decode is Read for one chunk, which begins on the given line.
func Decode(w *pipeline.Worker, chunk []byte, line int, newDecoder func(*pipeline.Worker, *jsoncursor.Cursor) (decodeObject func())) {
	d := documentDecoder{Worker: w}
	d.object = newDecoder(w, &d.cursor)
	lines := scan.LineCounter{Text: chunk, Line: line}
	for offset, document := range jsoncursor.Documents(chunk) {
		d.decode(document, lines.At(offset))
	}
}

type documentDecoder struct {
	*pipeline.Worker
	cursor jsoncursor.Cursor
	object func()
	// sound is the end of the last whole object, and broken the start of the
	// value in which an error lies.
	sound, broken int
}

var errNotObject = errors.New("not an object")

// decode goes on after an error with the next line that could begin a document.
// That saves a whole one that came joined to a torn one, or to other text.
func (d *documentDecoder) decode(text []byte, line int) {
	// Each attempt may read to the end, so their number has to be bounded.
	const mostAttempts = 32
	for attempt := 1; !d.attempt(text, line, attempt > 1); attempt++ {
		c := &d.cursor
		resume := len(text)
		if attempt < mostAttempts {
			// The line on which the cursor stopped may be the whole document.
			stop := len(bytes.TrimRight(text[:c.Pos], " \t\r\n"))
			resume = jsoncursor.NextOpening(text, max(d.sound, d.broken, bytes.LastIndexByte(text[:stop], '\n')))
		}
		lines := scan.LineCounter{Text: text, Line: line}
		d.reportSyntax(text[d.broken:resume], lines.At(d.broken))
		text, line = text[resume:], lines.At(resume)
	}
}

func (d *documentDecoder) attempt(text []byte, line int, resumed bool) bool {
	c := &d.cursor
	c.Reset(text, line)
	for d.sound = 0; c.Err == nil && !c.AtEnd(); {
		// Joined files leave marks between documents, and pasted lists commas.
		if !c.TakeText(scan.ByteOrderMark) && !c.Take(',') && (!resumed || !c.Take(']')) {
			d.value(0)
		}
	}
	return c.Err == nil
}

func (d *documentDecoder) value(depth int) {
	c := &d.cursor
	next := c.Peek()
	switch d.broken = c.Pos; {
	case next == '{':
		c.Fault = ""
		if d.object(); c.Err == nil {
			d.sound, d.broken = c.Pos, c.Pos
		}
	case next == '[' && depth < 2: // Zipkin's searches give a list of lists
		start := c.Pos
		for range c.Items() {
			d.value(depth + 1)
		}
		if d.sound <= start && errors.Is(c.Err, errNotObject) {
			d.broken = start
		}
	case depth > 0 && c.AtEnd():
		c.Unexpected()
	case depth == 0 || !c.TakeText("null"):
		c.Fail(errNotObject)
	}
}

var jxOffset = regexp.MustCompile(` at \d+$`)

// reportSyntax describes text that was passed over.
func (d *documentDecoder) reportSyntax(text []byte, line int) {
	cause := d.cursor.Err
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	// The offset that jx gives counts from the start of one value.
	reason := jxOffset.ReplaceAllString(cause.Error(), "")
	message := "invalid JSON: " + reason
	switch {
	case errors.Is(cause, errNotObject) && !bytes.Contains(text, []byte(`":`)):
		for part := range bytes.Lines(text) {
			d.PassOver(line, part)
			line++
		}
		return
	case errors.Is(cause, errNotObject):
		first, _, _ := bytes.Cut(text, scan.Newline)
		message = "text that is not a JSON object: " + scan.Quote(bytes.TrimSpace(first))
	case strings.Contains(reason, "depth"): // jx exports no error for it
		message = "JSON is nested deeper than the limit of 10,000 levels"
	case errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, io.EOF):
		message = "the JSON document is cut off"
	case d.cursor.Line() > line:
		message = fmt.Sprintf("invalid JSON near line %d: %s", d.cursor.Line(), reason)
	}
	if last := line + bytes.Count(bytes.TrimSpace(text), scan.Newline); last > max(line, d.cursor.Line()) {
		message += fmt.Sprintf("; the rest, up to line %d, is lost", last)
	}
	d.Report(pipeline.CodeDamaged, event.Source{File: d.File, Line: uint32(line)}, message)
}
