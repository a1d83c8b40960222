package applog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

func ReadTable(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	t := findTable(scan.Peek(in), options)
	if t.known == 0 {
		return fmt.Errorf("%w: no row names a log's columns, such as time and message; --field MEANING=COLUMN maps other names", pipeline.ErrUnrecognized)
	}
	if t.hasColumn("parentspanid", "parentid") && t.hasColumn("duration", "durationms", "durationnano", "endtime", "endtimeunixnano") {
		return fmt.Errorf("%w: it is a table of spans, and only logs are read from tables; export it as OTLP, Jaeger or Zipkin JSON", pipeline.ErrUnrecognized)
	}
	for i := range t.header {
		t.header[i] = bytes.Clone(t.header[i])
	}
	title := t.start
	findCut := func(text []byte) scan.Cut { return t.afterLastRow(text, title) }
	return pipeline.SplitText(p, in, findCut, func(chunk []byte, line int) error {
		start := title
		title = 0
		return p.Submit(chunk, func(w *pipeline.Worker, chunk []byte) { t.decode(w, chunk, start, line) })
	})
}

func (t *table) hasColumn(names ...string) bool {
	return slices.ContainsFunc(t.header, func(name []byte) bool { return slices.Contains(names, foldKey(string(name))) })
}

func (t *table) afterLastRow(text []byte, start int) (end scan.Cut) {
	if bytes.IndexByte(text[start:], '"') < 0 {
		if end = afterLastLine(text); end.At > start {
			return end
		}
		return scan.Cut{}
	}
	var cells [][]byte
	for rest := text[start:]; ; end.At = len(text) - len(rest) {
		var err error
		if cells, rest, err = cutRawRow(cells[:0], rest, t.separator); err != nil {
			return end
		}
	}
}

func (t *table) decode(w *pipeline.Worker, chunk []byte, start, firstLine int) {
	b := &logBuilder{Worker: w, fromSheet: true}
	lines := scan.LineCounter{Text: chunk, Line: firstLine}
	for offset := 0; offset < start; {
		line, _, _ := bytes.Cut(chunk[offset:start], scan.Newline)
		if !bytes.HasPrefix(line, []byte("sep=")) { // Excel's hint
			w.PassOver(lines.At(offset), bytes.Trim(line, string(t.separator)+"\"\r"))
		}
		offset += len(line) + 1
	}
	roles := make([]*fieldRole, len(t.header))
	for i, name := range t.header {
		roles[i] = b.role(name)
	}
	var cells [][]byte
	for rest := chunk[start:]; len(rest) > 0; {
		number, row := lines.At(len(chunk)-len(rest)), bytes.TrimPrefix(rest, []byte(scan.ByteOrderMark))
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
			_, rest, _ = bytes.Cut(row, scan.Newline)
			b.Report(pipeline.CodeDamaged, b.NextSource(number), err.Error())
		case slices.EqualFunc(cells, t.header, bytes.Equal):
		case len(cells) == maxCells && t.overflows(cells):
			b.Report(pipeline.CodeDamaged, b.NextSource(number), fmt.Sprintf("the row has at least %d cells and the header %d", maxCells, len(roles)))
		case t.overflows(cells), len(cells) < len(roles) && len(b.fields) > 1 && err != nil:
			b.Report(pipeline.CodeDamaged, b.NextSource(number), fmt.Sprintf("the row has %d cells and the header %d", len(cells), len(roles)))
		case len(b.fields) == 0:
		case len(b.fields) == 1 && len(cells[0]) > 0 && (len(cells) == 1 || roles[0].meaning != meansMessage):
			b.PassOver(number, cells[0]) // a note or a footer
		default:
			b.build(b.NextSource(number))
		}
	}
}
