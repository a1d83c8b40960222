package spantable

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// longestPath limits the dotted keys above a value, as docs/inputs.md states.
const longestPath = 1 << 10

// flatten has leaf read each value below path that is no object. It joins nested keys with dots.
func flatten(c *jsoncursor.Cursor, path []byte, depth int, leaf func(path []byte)) {
	switch {
	case c.Peek() != '{':
		leaf(path)
	case depth > jsoncursor.MaxValueDepth || len(path) > longestPath:
		c.Faultf("objects are nested deeper than the limit of %d levels or %d bytes of keys", jsoncursor.MaxValueDepth, longestPath)
		c.Skip()
	default:
		if depth > 0 {
			path = append(path, '.')
		}
		for key := range c.Fields() {
			flatten(c, append(path, key...), depth+1, leaf)
		}
	}
}

func isJSONNull(valueType event.Type, text []byte) bool {
	return valueType == event.JSON && bytes.Equal(text, jsoncursor.NullText)
}

// isEnvelope knows where the answers of ClickHouse, Elasticsearch, Kibana and
// Honeycomb keep their rows.
func isEnvelope(path []byte) bool {
	switch string(path) {
	case "data", "hits.hits", "rawResponse.hits.hits", "data.results":
		return true
	}
	return false
}

// readObject resolves the object at c, or else each row that it is the envelope
// of, and calls use. A row may be cut off, which c.Err then says.
func (d *decoder) readObject(c *jsoncursor.Cursor, outermost bool, use func(line int, object []byte)) {
	line, from, rows := c.Line(), c.Pos, -1
	d.cells, c.Fault = d.cells[:0], ""
	var answer []cell // the envelope's own
	flatten(c, make([]byte, 0, 128), 0, func(path []byte) {
		if !outermost || c.Peek() != '[' || !isEnvelope(path) || d.holdsRecord() {
			d.addValue(c, path)
			return
		}
		answer, d.cells, rows = d.cells, nil, max(rows, 0)
		for range c.Items() {
			if c.Peek() != '{' {
				c.Skip()
				continue
			}
			d.readObject(c, false, use)
			rows++
		}
		d.cells = answer
	})
	if d.resolve(); rows < 0 {
		use(line, c.Data[from:c.Pos])
	} else if c.Err == nil {
		d.reportCut(line, rows)
	}
}

// holdsRecord reports whether the cells so far are a row's rather than an envelope's.
func (d *decoder) holdsRecord() bool {
	const mostInEnvelope = 64
	if len(d.cells) > mostInEnvelope {
		return true
	}
	d.resolve()
	return d.has[traceID] || d.has[message] || d.has[level]
}

func (d *decoder) addValue(c *jsoncursor.Cursor, path []byte) {
	var text []byte
	valueType := event.Float
	if c.Next() == jx.Number { // as a float64, a time would lose digits
		if text = c.Raw(); !bytes.ContainsAny(text, ".eE") {
			valueType = event.Int
		}
	} else if valueType, text = c.Value(); isJSONNull(valueType, text) {
		text = nil
	}
	d.add(path, valueType, text)
}

// reportCut reads what an envelope says of the rows that it left out.
func (d *decoder) reportCut(line, rows int) {
	source := event.Source{File: d.File, Line: uint32(line)}
	for _, c := range d.cells {
		n, _ := strconv.Atoi(string(c.text))
		switch string(bytes.TrimPrefix([]byte(c.column.name), []byte("rawResponse."))) {
		case "hits.total", "hits.total.value", "rows_before_limit_at_least":
			if n > rows {
				d.Report(pipeline.CodePartial, source, fmt.Sprintf("the answer holds %d of the %d rows that matched; raise its limit, or add its other pages", rows, n))
			}
		case "hits.total.relation":
			if string(c.text) == "gte" && rows > 0 {
				d.Report(pipeline.CodePartial, source, "more rows matched than the answer counts; raise its limit, or add its other pages")
			}
		case "timed_out", "_shards.failed", "exception":
			if text := string(c.text); text != "" && text != "0" && text != "false" {
				d.Report(pipeline.CodePartial, source, "the search did not finish: its answer has "+c.column.name)
			}
		}
	}
}
