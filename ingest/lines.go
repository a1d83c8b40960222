package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"iter"
)

// firstLines yields, trimmed, the lines that a recogniser has to judge by.
func firstLines(head []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		left := 500
		for line := range bytes.Lines(head) {
			if line = trimLine(line); len(line) == 0 {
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
func readLines(p *pipeline, in *bufio.Reader, findCut func([]byte) cut, newDecoder func(*logBuilder) func(line []byte, number int)) error {
	return splitText(p, in, findCut, func(chunk []byte, number int) error {
		return p.submit(chunk, func(w *worker, chunk []byte) {
			decode := newDecoder(&logBuilder{worker: w})
			for line := range bytes.Lines(chunk) {
				if line = bytes.TrimRight(bytes.TrimPrefix(line, []byte(byteOrderMark)), "\r\n"); !isBlank(line) {
					decode(line, number)
				}
				number++
			}
			decode(nil, number)
		})
	})
}

func afterLastLine(text []byte) cut { return cut{at: lastLineBreak(text) + 1} }

// bareLine reads a line of logfmt or JSON. Programs often mix the two.
func (b *logBuilder) bareLine(line []byte, number int) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	if b.reset(); bytes.HasPrefix(line, []byte(`{"`)) {
		c, source := cursor{data: line}, b.nextSource(number)
		if b.jsonRecord(&c, source); c.err != nil || !c.atEnd() {
			b.report(codeDamaged, source, "invalid or cut-off JSON: "+quote(line))
		}
		return
	}
	switch err := b.addPairs(line); {
	case errors.Is(err, errOpenQuote):
		b.report(codeDamaged, b.nextSource(number), err.Error())
	case err != nil || len(b.fields) == 0:
		b.passOver(number, line)
	default:
		b.build(b.nextSource(number))
	}
}
