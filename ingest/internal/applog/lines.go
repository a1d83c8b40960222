package applog

import (
	"bufio"
	"bytes"
	"errors"
	"iter"

	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// firstLines yields, trimmed, the lines that a recogniser has to judge by.
func firstLines(head []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		left := 500
		for line := range bytes.Lines(head) {
			if line = scan.TrimLine(line); len(line) == 0 {
				continue
			}
			if left--; left < 0 || !yield(line) {
				return
			}
		}
	}
}

// readLines has a function from newDecoder take each chunk's lines without their
// ends. It gets nil after the last.
func readLines(p *pipeline.Pipeline, in *bufio.Reader, findCut func([]byte) scan.Cut, newDecoder func(*logBuilder) func(line []byte, number int)) error {
	return pipeline.SplitText(p, in, findCut, func(chunk []byte, number int) error {
		return p.Submit(chunk, func(w *pipeline.Worker, chunk []byte) {
			decode := newDecoder(&logBuilder{Worker: w})
			for line := range bytes.Lines(chunk) {
				if line = bytes.TrimRight(bytes.TrimPrefix(line, []byte(scan.ByteOrderMark)), "\r\n"); !scan.IsBlank(line) {
					decode(line, number)
				}
				number++
			}
			decode(nil, number)
		})
	})
}

func afterLastLine(text []byte) scan.Cut { return scan.Cut{At: scan.LastLineBreak(text) + 1} }

// bareLine reads a line of logfmt or JSON. Programs often mix the two.
func (b *logBuilder) bareLine(line []byte, number int) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	if b.reset(); bytes.HasPrefix(line, []byte(`{"`)) {
		c, source := jsoncursor.Cursor{Data: line}, b.NextSource(number)
		if b.jsonRecord(&c, source); c.Err != nil || !c.AtEnd() {
			b.Report(pipeline.CodeDamaged, source, "invalid or cut-off JSON: "+scan.Quote(line))
		}
		return
	}
	switch err := b.addPairs(line); {
	case errors.Is(err, errOpenQuote):
		b.Report(pipeline.CodeDamaged, b.NextSource(number), err.Error())
	case err != nil || len(b.fields) == 0:
		b.PassOver(number, line)
	default:
		b.build(b.NextSource(number))
	}
}
