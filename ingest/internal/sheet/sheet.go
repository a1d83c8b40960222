// Package sheet finds the header of a CSV or TSV file and cuts it into rows,
// whatever the rows stand for.
package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// A Table is the layout of a file.
type Table struct {
	separator byte
	Header    [][]byte
	// Start is the offset of the header, below any title.
	Start int
}

const (
	titleLines  = 50 // how many may come before the header
	longestName = 1 << 10
)

// Find takes the first row that judge rates above 0, under the separator that
// rates highest, or gives nil. Unless forced, the rows below have to fit it.
func Find(head []byte, forced bool, judge func(header [][]byte) int) (best *Table) {
	start, number, highest := 0, 0, 0
	for line := range bytes.Lines(head) {
		if number++; number > titleLines || best != nil || bytes.IndexByte(line, 0) >= 0 {
			break
		}
		for _, separator := range []byte{',', '\t', ';', '|'} {
			header, _, _ := cutRow(nil, line, separator)
			if len(header) < 2 || slices.ContainsFunc(header, isNoName) {
				continue
			}
			t := &Table{separator, header, start}
			if rating := judge(header); rating > highest && (forced || t.heads(head[start+len(line):])) {
				best, highest = t, rating
			}
		}
		start += len(line)
	}
	return best
}

// isNoName knows the pieces of JSON, logfmt or a program's source.
func isNoName(cell []byte) bool { return len(cell) > longestName || bytes.ContainsAny(cell, `"{}=`) }

// heads tells a header from a sentence with commas: at least half of the next
// rows are about as wide.
func (t *Table) heads(rest []byte) bool {
	const sample = 20
	rows, fitting := 0, 0
	for rows < sample && len(rest) > 0 {
		cells, after, _ := cutRow(nil, rest, t.separator)
		if rest = after; slices.ContainsFunc(cells, isFilled) {
			if rows++; len(cells) > max(len(t.Header)/2, 1) && !t.overflows(cells) {
				fitting++
			}
		}
	}
	return 2*fitting >= rows
}

func isFilled(cell []byte) bool { return len(cell) > 0 }

func (t *Table) overflows(cells [][]byte) bool {
	return len(cells) > len(t.Header) && slices.ContainsFunc(cells[len(t.Header):], isFilled)
}

// OnlyFirst reports whether no cell but the first has a value, as in a footer.
func OnlyFirst(cells [][]byte) bool { return !slices.ContainsFunc(cells[1:], isFilled) }

// Read has a worker decode the Rows of each chunk.
func (t *Table) Read(p *pipeline.Pipeline, in io.Reader, decode func(w *pipeline.Worker, rows iter.Seq2[int, [][]byte])) error {
	for i := range t.Header {
		t.Header[i] = bytes.Clone(t.Header[i])
	}
	title := t.Start
	findCut := func(text []byte) scan.Cut { return t.afterLastRow(text, title) }
	return pipeline.SplitText(p, in, findCut, func(chunk []byte, line int) error {
		start := title
		title = 0
		return p.Submit(chunk, func(w *pipeline.Worker, chunk []byte) { decode(w, t.Rows(w, chunk, start, line)) })
	})
}

func (t *Table) afterLastRow(text []byte, start int) (end scan.Cut) {
	if bytes.IndexByte(text[start:], '"') < 0 {
		if end.At = scan.LastLineBreak(text) + 1; end.At > start {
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

// Rows yields the line and cells of each sound row from chunk[start] on. It has
// a value, and is no wider than the header. All else is reported to w.
func (t *Table) Rows(w *pipeline.Worker, chunk []byte, start, firstLine int) iter.Seq2[int, [][]byte] {
	return func(yield func(int, [][]byte) bool) {
		lines := scan.LineCounter{Text: chunk, Line: firstLine}
		for offset := 0; offset < start; {
			line, _, _ := bytes.Cut(chunk[offset:start], scan.Newline)
			if !bytes.HasPrefix(line, []byte("sep=")) { // Excel's hint
				w.PassOver(lines.At(offset), bytes.Trim(line, string(t.separator)+"\"\r"))
			}
			offset += len(line) + 1
		}
		var cells [][]byte
		for rest, width := chunk[start:], len(t.Header); len(rest) > 0; {
			number, row := lines.At(len(chunk)-len(rest)), bytes.TrimPrefix(rest, []byte(scan.ByteOrderMark))
			var err error
			switch cells, rest, err = cutRow(cells[:0], row, t.separator); {
			case errors.Is(err, errOpenCell):
				_, rest, _ = bytes.Cut(row, scan.Newline)
				w.Report(pipeline.CodeDamaged, w.NextSource(number), err.Error())
			case slices.EqualFunc(cells, t.Header, bytes.Equal), !slices.ContainsFunc(cells, isFilled):
			case len(cells) == maxCells && t.overflows(cells):
				w.Report(pipeline.CodeDamaged, w.NextSource(number), fmt.Sprintf("the row has at least %d cells and the header %d", maxCells, width))
			case t.overflows(cells), len(cells) < width && err != nil && !OnlyFirst(cells):
				w.Report(pipeline.CodeDamaged, w.NextSource(number), fmt.Sprintf("the row has %d cells and the header %d", len(cells), width))
			case len(cells) == 1:
				w.PassOver(number, cells[0]) // a note or a footer
			case !yield(number, cells[:min(len(cells), width)]):
				return
			}
		}
	}
}
