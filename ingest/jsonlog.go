package ingest

import (
	"bufio"
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// maxKeyPrefix limits the dotted keys above a log's nested field, as
// docs/inputs.md states.
const maxKeyPrefix = 1 << 10

func isJSONLog(head []byte, options readOptions) bool {
	return !hasStamp(head) && anyDocument(head, newJSONProbe(options))
}

// newJSONProbe makes a test of whether the object at a cursor is a log record.
func newJSONProbe(options readOptions) func(c *cursor) bool {
	b := newProbe(options)
	return func(c *cursor) bool {
		b.reset()
		b.addObject(c)
		return looksLikeLog(b.fields)
	}
}

func readJSONLog(p *pipeline, in *bufio.Reader, _ readOptions) error {
	return readJSON(p, in, cutList(), func(w *worker, c *cursor) func() {
		b := &logBuilder{worker: w}
		return func() { b.jsonRecord(c, b.nextSource(c.line())) }
	})
}

// jsonRecord reads an object as a log record, or as a span if it is one.
func (b *logBuilder) jsonRecord(c *cursor, source event.Source) {
	b.reset()
	switch isSpan := b.addObject(c); {
	case isSpan:
		addConsoleSpan(b.worker, c, source)
	case c.err != nil:
	case c.fault != "":
		b.report(codeDamaged, source, c.fault)
	case b.amongSpans && slices.ContainsFunc(b.fields, func(f logField) bool { return isMetricsKey(f.name) }):
		b.report(codeSignal, source, otherSignalMessage)
	case b.amongSpans && !looksLikeLog(b.fields):
		b.report(codeDamaged, source, "a JSON object that is neither a span nor a log record")
	case len(b.fields) > 0:
		b.build(source)
	}
}

func isMetricsKey(key []byte) bool {
	return string(key) == "ScopeMetrics" || string(key) == "resource_metrics"
}

// addObject adds an object's fields. If it turns out to be a console exporter's
// span, the cursor is left before it.
func (b *logBuilder) addObject(c *cursor) (isSpan bool) {
	start, checked := c.pos, false
	for key := range c.fields() {
		switch string(key) {
		case "SpanContext", "context":
			if !checked && isConsoleSpan(c.data[start:]) {
				c.pos, c.fault = start, ""
				return true
			}
			checked = true
		case "resourceSpans", "resourceLogs":
			if c.next() == jx.Array {
				c.faultf("an OTLP document among log lines: put it in a file of its own")
			}
		}
		b.path = append(b.path[:0], key...)
		b.flatten(c, 1)
	}
	return false
}

// flatten adds the value at path, joining nested keys with dots.
func (b *logBuilder) flatten(c *cursor, depth int) {
	switch role, next := b.role(b.path), c.next(); {
	case next == jx.Null && !bytes.HasPrefix(role.name, []byte(attr.StatePrefix)):
		c.skip() // or else all records with "causal.resource":null would share one
	case next == jx.Number && role.meaning == meansTime:
		b.add(role, event.String, c.raw()) // a float64 would round it
	case next != jx.Object || role.meaning == meansClock:
		valueType, text := c.value()
		b.add(role, valueType, text)
	case depth > maxValueDepth || len(b.path) > maxKeyPrefix:
		c.faultf("objects are nested deeper than the limit of %d levels or %d bytes of keys", maxValueDepth, maxKeyPrefix)
		c.skip()
	default:
		b.path = append(b.path, '.')
		prefix := len(b.path)
		for key := range c.fields() {
			b.path = append(b.path[:prefix], key...)
			b.flatten(c, depth+1)
		}
	}
}

// readConsole reads a console exporter's spans, and the log lines between them.
func readConsole(p *pipeline, in *bufio.Reader, _ readOptions) error {
	return readJSON(p, in, cutList(), func(w *worker, c *cursor) func() {
		b := &logBuilder{worker: w, amongSpans: true}
		return func() { b.jsonRecord(c, b.nextSource(c.line())) }
	})
}
