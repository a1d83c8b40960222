package sheet

import (
	"bytes"
	"errors"

	"github.com/causal/causal/ingest/internal/scan"
)

var (
	errOpenCell = errors.New("a quoted cell is cut off")
	errOpenRow  = errors.New("the row has no line break")
)

// maxCells is more than a header can have. Of the cells from there on, only the
// first with a value is kept, since a cell takes 24 times the room of its separator.
const maxCells = scan.HeadSize + 2

// cutRow appends the values of the first row's cells.
func cutRow(cells [][]byte, text []byte, separator byte) (_ [][]byte, rest []byte, err error) {
	cells, rest, err = cutRawRow(cells, text, separator)
	for i, cell := range cells {
		if cell = bytes.TrimSpace(cell); len(cell) > 0 && cell[0] == '"' && closingQuote(cell) == len(cell)-1 {
			if cell = cell[1 : len(cell)-1]; bytes.ContainsAny(cell, "\"\r") {
				cell = scan.NormalizeLines(bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`)))
			}
		}
		cells[i] = bytes.TrimSpace(cell)
	}
	return cells, rest, err
}

// cutRawRow takes a quote for plain text unless a pair encloses a whole cell.
// Exports of logs are full of stray quotes: package csv either refuses those
// rows or, when lazy, lets one quote swallow the rows below it.
func cutRawRow(cells [][]byte, text []byte, separator byte) (_ [][]byte, rest []byte, err error) {
	for {
		end := len(text) - len(bytes.TrimLeft(text, " "))
		if end < len(text) && text[end] == '"' {
			closing := closingQuote(text[end:])
			if closing < 0 {
				return cells, nil, errOpenCell
			}
			if after := bytes.TrimLeft(text[end+closing+1:], " \r"); len(after) == 0 || after[0] == separator || after[0] == '\n' {
				end += closing
			}
		}
		for end < len(text) && text[end] != separator && text[end] != '\n' {
			end++
		}
		if len(cells) < maxCells {
			cells = append(cells, text[:end])
		} else if last := &cells[maxCells-1]; end > 0 && len(bytes.Trim(*last, " \t\r\"")) == 0 {
			*last = text[:end]
		}
		switch {
		case end == len(text):
			return cells, nil, errOpenRow
		case text[end] == '\n':
			return cells, text[end+1:], nil
		}
		text = text[end+1:]
	}
}

// closingQuote finds the first quote after text[0] that is not doubled, or gives -1.
func closingQuote(text []byte) int {
	for at := 1; ; at += 2 {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}
