package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/causal/causal/event"
)

func readTable(p *pipeline, in *bufio.Reader, options readOptions) error {
	t := findTable(peek(in), options)
	if t.known == 0 {
		return fmt.Errorf("%w: no row names a log's columns, such as time and message; --field MEANING=COLUMN maps other names", errUnrecognized)
	}
	if t.hasColumn("parentspanid", "parentid") && t.hasColumn("duration", "durationms", "durationnano", "endtime", "endtimeunixnano") {
		return fmt.Errorf("%w: it is a table of spans, and only logs are read from tables; export it as OTLP, Jaeger or Zipkin JSON", errUnrecognized)
	}
	for i := range t.header {
		t.header[i] = bytes.Clone(t.header[i])
	}
	title := t.start
	findCut := func(text []byte) cut { return t.afterLastRow(text, title) }
	return splitText(p, in, findCut, func(chunk []byte, line int) error {
		start := title
		title = 0
		return p.submit(chunk, func(w *worker, chunk []byte) { t.decode(w, chunk, start, line) })
	})
}

func (t *table) hasColumn(names ...string) bool {
	return slices.ContainsFunc(t.header, func(name []byte) bool { return slices.Contains(names, foldKey(string(name))) })
}

func (t *table) afterLastRow(text []byte, start int) (end cut) {
	if bytes.IndexByte(text[start:], '"') < 0 {
		if end = afterLastLine(text); end.at > start {
			return end
		}
		return cut{}
	}
	var cells [][]byte
	for rest := text[start:]; ; end.at = len(text) - len(rest) {
		var err error
		if cells, rest, err = cutRawRow(cells[:0], rest, t.separator); err != nil {
			return end
		}
	}
}

func (t *table) decode(w *worker, chunk []byte, start, firstLine int) {
	b := &logBuilder{worker: w, fromSheet: true}
	lines := lineCounter{text: chunk, line: firstLine}
	for offset := 0; offset < start; {
		line, _, _ := bytes.Cut(chunk[offset:start], newline)
		if !bytes.HasPrefix(line, []byte("sep=")) { // Excel's hint
			w.passOver(lines.at(offset), bytes.Trim(line, string(t.separator)+"\"\r"))
		}
		offset += len(line) + 1
	}
	roles := make([]*fieldRole, len(t.header))
	for i, name := range t.header {
		roles[i] = b.role(name)
	}
	var cells [][]byte
	for rest := chunk[start:]; len(rest) > 0; {
		number, row := lines.at(len(chunk)-len(rest)), bytes.TrimPrefix(rest, []byte(byteOrderMark))
		var err error
		cells, rest, err = cutRow(cells[:0], row, t.separator)
		b.reset()
		for i, cell := range cells[:min(len(cells), len(roles))] {
			if len(cell) > 0 {
				b.add(roles[i], event.String, cell)
			}
		}
		switch {
		case errors.Is(err, errOpenCell):
			_, rest, _ = bytes.Cut(row, newline)
			b.report(codeDamaged, b.nextSource(number), err.Error())
		case slices.EqualFunc(cells, t.header, bytes.Equal):
		case t.overflows(cells), len(cells) < len(roles) && len(b.fields) > 1 && err != nil:
			b.report(codeDamaged, b.nextSource(number), fmt.Sprintf("the row has %d cells and the header %d", len(cells), len(roles)))
		case len(b.fields) == 0:
		case len(b.fields) == 1 && len(cells[0]) > 0 && (len(cells) == 1 || roles[0].meaning != meansMessage):
			b.passOver(number, cells[0]) // a note or a footer
		default:
			b.build(b.nextSource(number))
		}
	}
}
