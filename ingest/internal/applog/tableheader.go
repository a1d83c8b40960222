package applog

import (
	"bytes"
	"slices"

	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// A table is the layout of a CSV or TSV file.
type table struct {
	separator byte
	header    [][]byte
	// start is the offset of the header, below any title.
	start int
	known int // how many of its columns have a meaning
}

// titleLines is how many lines may come before the header.
const titleLines = 50

// findTable takes the first row that names at least two of a log's fields,
// under the separator that makes it name the most.
func findTable(head []byte, options pipeline.Options) (best table) {
	start, number := 0, 0
	for line := range bytes.Lines(head) {
		if number++; number > titleLines || best.known > 0 || bytes.IndexByte(line, 0) >= 0 {
			break
		}
		for _, separator := range []byte{',', '\t', ';', '|'} {
			header, _, _ := cutRow(nil, line, separator)
			t := table{separator, header, start, judgeHeader(header, options.Fields)}
			if t.known > best.known && (options.Format != "" || t.heads(head[start+len(line):])) {
				best = t
			}
		}
		start += len(line)
	}
	return best
}

// judgeHeader counts the meanings in a row that could head a log, or gives 0.
func judgeHeader(header [][]byte, mapping map[string]string) (known int) {
	if len(header) < 2 || slices.ContainsFunc(header, func(name []byte) bool { return len(name) > maxKeyPrefix || bytes.ContainsAny(name, `"{}=`) }) {
		return 0 // JSON, logfmt or a program's source
	}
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

// heads tells a header from a sentence with commas: at least half of the next
// rows are about as wide.
func (t *table) heads(rest []byte) bool {
	const sample = 20
	rows, fitting := 0, 0
	for rows < sample && len(rest) > 0 {
		cells, after, _ := cutRow(nil, rest, t.separator)
		if rest = after; slices.ContainsFunc(cells, isFilled) {
			if rows++; len(cells) > max(len(t.header)/2, 1) && !t.overflows(cells) {
				fitting++
			}
		}
	}
	return 2*fitting >= rows
}

func isFilled(cell []byte) bool { return len(cell) > 0 }

func (t *table) overflows(cells [][]byte) bool {
	return len(cells) > len(t.header) && slices.ContainsFunc(cells[len(t.header):], isFilled)
}

func IsTable(head []byte, options pipeline.Options) bool {
	t := findTable(head, options)
	// A row within another kind of log is no header.
	return t.known > 0 && !IsJSON(head[:t.start], options) && !clocklog.HasStamp(head)
}
