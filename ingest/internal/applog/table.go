package applog

import (
	"bufio"
	"fmt"
	"iter"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
	"github.com/causal/causal/ingest/internal/sheet"
)

func IsTable(head []byte, options pipeline.Options) bool {
	t := findTable(head, options)
	// A row within another kind of log is no header.
	return t != nil && !IsJSON(head[:t.Start], options) && !clocklog.HasStamp(head)
}

func findTable(head []byte, options pipeline.Options) *sheet.Table {
	return sheet.Find(head, options.Format != "", func(header [][]byte) int { return judgeHeader(header, options.Fields) })
}

// judgeHeader counts the meanings in a row that could head a log, or gives 0.
func judgeHeader(header [][]byte, mapping map[string]string) (known int) {
	var has [meanings]bool
	ours := false
	for _, name := range header {
		role := roleOfField(string(name), mapping)
		if role.isOurs() || role.meaning != meansNothing && !has[role.meaning] {
			known++
		}
		has[role.meaning], ours = true, ours || role.isOurs() || role.mapped != ""
	}
	timed := has[meansTime] || has[meansDate]
	if ours || has[meansMessage] && (timed || has[meansProcess] || has[meansService] || has[meansLevel] || has[meansTrace]) ||
		has[meansProcess] && has[meansClock] || timed && (has[meansLevel] || has[meansTrace]) {
		return known
	}
	return 0
}

func ReadTable(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	t := findTable(scan.Peek(in), options)
	if t == nil {
		return fmt.Errorf("%w: no row names a log's columns, such as time and message; --field MEANING=COLUMN maps other names", pipeline.ErrUnrecognized)
	}
	return t.Read(p, in, func(w *pipeline.Worker, rows iter.Seq2[int, [][]byte]) {
		decode := NewRowDecoder(w, t.Header)
		for line, cells := range rows {
			decode(line, cells)
		}
	})
}

// NewRowDecoder makes a function that adds a table's row as a log record.
func NewRowDecoder(w *pipeline.Worker, header [][]byte) func(line int, cells [][]byte) {
	b := &logBuilder{Worker: w, fromSheet: true}
	roles := make([]*fieldRole, len(header))
	for i, name := range header {
		roles[i] = b.role(name)
	}
	return func(line int, cells [][]byte) {
		if sheet.OnlyFirst(cells) && roles[0].meaning != meansMessage {
			b.PassOver(line, cells[0]) // a note or a footer
			return
		}
		b.reset()
		for i, cell := range cells {
			if len(cell) > 0 {
				b.add(roles[i], event.String, cell)
			}
		}
		b.build(b.NextSource(line))
	}
}

// NewObjectDecoder is NewRowDecoder for a row that is a JSON object.
func NewObjectDecoder(w *pipeline.Worker) func(line int, object []byte) {
	b := &logBuilder{Worker: w}
	return func(line int, object []byte) { b.jsonRecord(&jsoncursor.Cursor{Data: object}, b.NextSource(line)) }
}
