// Package spantable reads tables in which each row is a span: CSV, or JSON
// objects, bare or within a search's answer. layouts.go says what the columns
// of each product mean.
package spantable

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/applog"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/jsonread"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
	"github.com/causal/causal/ingest/internal/sheet"
)

// A tally is what any worker has met in the file.
type tally struct {
	spans, attributes atomic.Bool
	// lost says that a placeholder stood for some span's attributes.
	lost atomic.Bool
}

// A survey is what the head of a file shows.
type survey struct {
	table              *sheet.Table // nil for JSON
	anySpan, anyParent bool
	spans              []event.Span
}

func newSurvey(head []byte, options pipeline.Options) (s survey) {
	d := newDecoder(pipeline.NewProbeWorker(options), options.Columns, &tally{})
	look := func() {
		if d.isSpan() {
			s.anySpan, s.anyParent = true, s.anyParent || d.hasParent()
			d.addSpan(event.Source{})
		}
	}
	s.table = sheet.Find(head, options.Format != "", d.judgeHeader)
	if s.table != nil && !applog.IsJSON(head[:s.table.Start], options) {
		header := newHeader(s.table.Header)
		for _, cells := range s.table.Rows(d.Worker, head, s.table.Start, 1) {
			d.setCells(header, cells)
			d.resolve()
			look()
		}
		d.setCells(header, s.table.Header)
		d.resolve()
		s.anySpan = s.anySpan || d.isSpan()
	} else {
		s.table = nil
		jsoncursor.AnyDocument(head, func(c *jsoncursor.Cursor) bool {
			for more := true; more; more = c.Err == nil && c.Take(',') && c.Peek() == '{' {
				// A log line that the head cuts off may not have come to its message.
				d.readObject(c, true, func(_ int, object []byte) {
					if c.Err == nil || d.layout.isVendors() || len(object) > scan.HeadSize/2 {
						look()
					}
				})
			}
			return false
		})
	}
	s.spans = d.Spans
	return s
}

// judgeHeader counts the meanings in a row that could head spans, or gives 0.
// Whether rows with a message are spans depends on which cells they fill.
func (d *decoder) judgeHeader(header [][]byte) (known int) {
	d.setCells(newHeader(header), header)
	d.resolve()
	if d.chosen[message], d.chosen[level] = nil, nil; !d.isSpan() {
		return 0
	}
	return len(slices.DeleteFunc(d.has[:], func(has bool) bool { return !has }))
}

// Is reports whether any row near the start looks like a span, complete or not.
func Is(head []byte, options pipeline.Options) bool {
	return newSurvey(head, options).anySpan && !clocklog.HasStamp(head)
}

// flaw says why the spans, though each is sound, would give a false picture.
func (s *survey) flaw(fields map[string]string) string {
	first := map[event.TraceID]event.SpanID{}
	related, fineStart, fineEnd, timed := false, false, false, 0
	for _, span := range s.spans {
		if id, seen := first[span.Trace]; seen && id != span.ID {
			related = true
		}
		if first[span.Trace] = span.ID; span.Start != event.NoTime && span.End != event.NoTime {
			fineStart, fineEnd = fineStart || span.Start%int64(time.Second) != 0, fineEnd || span.End%int64(time.Second) != 0 || span.End == span.Start
			timed++
		}
	}
	if key, waived := fields["parent"]; related && !s.anyParent && (!waived || key != "") {
		return "has no parent ids; add them to the export, name them with --field parent=COLUMN, or do without by --field parent="
	}
	if timed > 1 && !fineStart && fineEnd {
		return "has start times in whole seconds, which cannot show what overlapped; export them with their fractions"
	}
	if s.startsAreRounded() {
		return "has start times rounded to hundredths of a second or more, which cannot show what overlapped; export them in full"
	}
	return ""
}

// startsAreRounded reports whether most starts lie on a coarse step that the ends do not keep to, and siblings share one.
func (s *survey) startsAreRounded() bool {
	const step = int64(10 * time.Millisecond)
	type place struct {
		trace  event.TraceID
		parent event.SpanID
		start  int64
	}
	seen, round, fineEnd, shared := map[place]event.SpanID{}, 0, false, false
	for _, span := range s.spans {
		if span.Start == event.NoTime || span.End == event.NoTime || span.Start%step != 0 {
			continue
		}
		at := place{span.Trace, span.Parent, span.Start}
		sibling, met := seen[at]
		seen[at], round = span.ID, round+1
		fineEnd, shared = fineEnd || span.End%step != 0, shared || met && sibling != span.ID
	}
	return fineEnd && shared && round > 3 && 4*round >= 3*len(s.spans)
}

func Read(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	s, t := newSurvey(scan.Peek(in), options), &tally{}
	if flaw := s.flaw(options.Columns); flaw != "" {
		return fmt.Errorf("%w: this table of spans %s", pipeline.ErrNoRecords, flaw)
	}
	expected := maps.Clone(options.Columns)
	maps.DeleteFunc(expected, func(field, _ string) bool {
		return mappable[field].meaning == message || mappable[field].meaning == level
	})
	p.Expect(expected)
	var err error
	switch start := bytes.TrimSpace(scan.Peek(in)); {
	case s.table != nil:
		err = readSheet(p, in, s.table, options.Columns, t)
	case s.anySpan || len(start) == 0 || holdsList(start):
		err = readJSON(p, in, options.Columns, t)
	default:
		return fmt.Errorf("%w: no row names the columns of spans; --field maps trace, span, parent, name, start and duration", pipeline.ErrUnrecognized)
	}
	if err != nil {
		return err
	}
	switch err = p.ReportUnmet(); {
	case t.lost.Load():
		p.Report(pipeline.CodeAttributes, 0, "the export wrote [object Object] in their place; download the traces as JSON")
	case t.spans.Load() && !t.attributes.Load():
		p.Report(pipeline.CodeAttributes, 0, "no span has one such as db.query.text; export all columns, or map them with --field statement=COLUMN and store=COLUMN")
	}
	return err
}

func readSheet(p *pipeline.Pipeline, in io.Reader, table *sheet.Table, fields map[string]string, t *tally) error {
	return table.Read(p, in, func(w *pipeline.Worker, rows iter.Seq2[int, [][]byte]) {
		d, header, addLog := newDecoder(w, fields, t), newHeader(table.Header), applog.NewRowDecoder(w, table.Header)
		for line, cells := range rows {
			if sheet.OnlyFirst(cells) {
				w.PassOver(line, cells[0]) // a note or a footer
				continue
			}
			d.setCells(header, cells)
			d.resolve()
			d.decode(line, func() { addLog(line, cells) })
		}
	})
}

func readJSON(p *pipeline.Pipeline, in io.Reader, fields map[string]string, t *tally) error {
	return jsonread.Read(p, in, jsoncursor.CutList("data"), func(w *pipeline.Worker, c *jsoncursor.Cursor) func() {
		d, addLog := newDecoder(w, fields, t), applog.NewObjectDecoder(w)
		use := func(line int, object []byte) {
			switch {
			case c.Err != nil:
			case c.Fault != "":
				w.Report(pipeline.CodeDamaged, w.NextSource(line), c.Fault)
			case len(d.cells) > 0:
				d.decode(line, func() { addLog(line, object) })
			}
		}
		return func() { d.readObject(c, true, use) }
	})
}
