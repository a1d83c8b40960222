package spantable

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// A cell with no text is a column that the row leaves empty.
type cell struct {
	*column
	*role
	valueType event.Type
	text      []byte
}

// A row gathers cells in any syntax, and finds their layout and meanings.
type row struct {
	fields  map[string]string
	columns map[string]*column
	cells   []cell
	layout  *vocabulary
	// chosen is the best cell with a value for each meaning, and has says whether any column has it.
	chosen [meanings]*cell
	has    [meanings]bool
}

func (r *row) add(name []byte, valueType event.Type, text []byte) {
	c := r.columns[string(name)]
	if c == nil {
		if c = newColumn(string(name)); len(r.columns) < pipeline.CacheSize {
			r.columns[string(name)] = c
		}
	}
	r.cells = append(r.cells, cell{column: c, valueType: valueType, text: text})
}

func newHeader(names [][]byte) []*column {
	header := make([]*column, len(names))
	for i, name := range names {
		header[i] = newColumn(string(name))
	}
	return header
}

// setCells takes a row of a CSV file.
func (r *row) setCells(header []*column, cells [][]byte) {
	// The cells that a short row leaves out are empty, but must not cost more than the row.
	const mostLeftOut = 64
	r.cells = r.cells[:0]
	for i, c := range header[:min(len(header), len(cells)+mostLeftOut)] {
		var text []byte
		if i < len(cells) && !isNull(cells[i]) {
			text = cells[i]
		}
		r.cells = append(r.cells, cell{column: c, text: text})
	}
}

// isNull knows how Kibana, databases and data frames print no value.
func isNull(text []byte) bool {
	switch string(text) {
	case "", "-", "(empty)", `\N`, "null", "NULL", "NaN", "nan", "None", "NA", "N/A", "#N/A", "undefined":
		return true
	}
	return false
}

// resolve finds the layout, and with it each cell's role.
func (r *row) resolve() {
	var present, full uint64
	for _, c := range r.cells {
		if present |= c.mark; len(c.text) > 0 {
			full |= c.mark
		}
	}
	for i := range vocabularies {
		if r.layout = &vocabularies[i]; r.layout.present&^present == 0 && r.layout.full&^full == 0 {
			break
		}
	}
	r.chosen, r.has = [meanings]*cell{}, [meanings]bool{}
	for i := range r.cells {
		c := &r.cells[i]
		c.role = c.column.role(r.layout, r.fields)
		if r.layout.listed && c.valueType == event.JSON && c.meaning < attributes {
			c.unlist()
		}
		if best := r.chosen[c.meaning]; len(c.text) > 0 && (best == nil || c.rank < best.rank) {
			r.chosen[c.meaning] = c
		}
		r.has[c.meaning] = true
	}
}

// unlist takes the value out of a list of one, as Elasticsearch's "fields" give it.
func (c *cell) unlist() {
	if list := (jsoncursor.Cursor{Data: c.text}); list.Take('[') && list.Peek() != ']' {
		if valueType, text := list.Value(); list.Take(']') {
			c.valueType, c.text = valueType, text
		}
	}
}

func (r *row) text(m meaning) []byte {
	if r.chosen[m] == nil {
		return nil
	}
	return bytes.TrimSpace(r.chosen[m].text)
}

// value is the text of the column with just this name.
func (r *row) value(name string) string {
	for _, c := range r.cells {
		if c.column.name == name && len(c.text) > 0 {
			return string(c.text)
		}
	}
	return ""
}

func (r *row) hasParent() bool { return r.has[parentID] || r.has[references] }

// logged gives the cell, if any, that makes the row look like a log record.
func (r *row) logged() *cell { return cmp.Or(r.chosen[message], r.chosen[level]) }

// isSpan tells spans, complete or not, from logs. A log line may well have both
// ids, a name and a duration, so beside a message it takes more.
func (r *row) isSpan() bool {
	if r.layout.isVendors() {
		return r.value("meta.signal_type") != "log"
	}
	filled := func(m meaning) bool { return r.chosen[m] != nil }
	lasts := filled(duration) || filled(end)
	starts := filled(start) && (r.chosen[start].mapped == "start" || strings.HasPrefix(fold(r.chosen[start].column.name), "start"))
	if logged := r.logged(); logged != nil {
		named := filled(spanName) && (!filled(message) || !filled(level) && r.value("db.statement")+r.value("db.query.text") != "")
		return logged.mapped == "" && filled(traceID) && filled(spanID) && r.hasParent() &&
			(lasts && (starts || filled(kind) || named) || named && filled(kind) && !filled(message))
	}
	signs := 0
	for _, sign := range []bool{filled(traceID), filled(spanID), r.hasParent(), filled(spanName), filled(kind), lasts, starts} {
		if sign {
			signs++
		}
	}
	return signs >= 4
}

// missing names what a span needs and the row lacks, or gives "".
func (r *row) missing() string {
	var parts, flags []string
	for _, need := range []struct {
		met        bool
		part, flag string
	}{
		{r.chosen[traceID] != nil, "trace id", "trace"},
		{r.chosen[spanID] != nil, "span id", "span"},
		{r.chosen[start] != nil, "start time", "start"},
		{r.chosen[duration] != nil || r.has[end], "duration or end time", "duration"},
	} {
		if !need.met {
			parts, flags = append(parts, need.part), append(flags, "--field "+need.flag+"=COLUMN")
		}
	}
	if parts == nil {
		return ""
	}
	return "the row has no " + strings.Join(parts, " and no ") + "; add that to the export, or name it with " + strings.Join(flags, " ")
}
