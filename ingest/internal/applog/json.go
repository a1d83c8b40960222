package applog

import (
	"bufio"
	"bytes"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/console"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/jsonread"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// maxKeyPrefix limits the dotted keys above a log's nested field, as
// docs/inputs.md states.
const maxKeyPrefix = 1 << 10

func IsJSON(head []byte, options pipeline.Options) bool {
	return !clocklog.HasStamp(head) && jsoncursor.AnyDocument(head, NewJSONProbe(options))
}

// NewJSONProbe makes a test of whether the object at a cursor is a log record.
func NewJSONProbe(options pipeline.Options) func(c *jsoncursor.Cursor) bool {
	b := newProbe(options)
	return func(c *jsoncursor.Cursor) bool {
		b.reset()
		b.addObject(c)
		return looksLikeLog(b.fields)
	}
}

func ReadJSON(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return jsonread.Read(p, in, jsoncursor.CutList(), func(w *pipeline.Worker, c *jsoncursor.Cursor) func() {
		b := &logBuilder{Worker: w}
		return func() { b.jsonRecord(c, b.NextSource(c.Line())) }
	})
}

// jsonRecord reads an object as a log record, or as a span if it is one.
func (b *logBuilder) jsonRecord(c *jsoncursor.Cursor, source event.Source) {
	b.reset()
	switch isSpan := b.addObject(c); {
	case isSpan:
		console.AddSpan(b.Worker, c, source)
	case c.Err != nil:
	case c.Fault != "":
		b.Report(pipeline.CodeDamaged, source, c.Fault)
	case b.amongSpans && slices.ContainsFunc(b.fields, func(f logField) bool { return isMetricsKey(f.name) }):
		b.Report(pipeline.CodeSignal, source, otel.OtherSignalMessage)
	case b.amongSpans && !looksLikeLog(b.fields):
		b.Report(pipeline.CodeDamaged, source, "a JSON object that is neither a span nor a log record")
	case len(b.fields) > 0:
		b.build(source)
	}
}

func isMetricsKey(key []byte) bool {
	return string(key) == "ScopeMetrics" || string(key) == "resource_metrics"
}

// addObject adds an object's fields. If it turns out to be a console exporter's
// span, the cursor is left before it.
func (b *logBuilder) addObject(c *jsoncursor.Cursor) (isSpan bool) {
	start, checked := c.Pos, false
	for key := range c.Fields() {
		switch string(key) {
		case "SpanContext", "context":
			if !checked && console.IsSpan(c.Data[start:]) {
				c.Pos, c.Fault = start, ""
				return true
			}
			checked = true
		case "resourceSpans", "resourceLogs":
			if c.Next() == jx.Array {
				c.Faultf("an OTLP document among log lines: put it in a file of its own")
			}
		}
		b.path = append(b.path[:0], key...)
		b.flatten(c, 1)
	}
	return false
}

// flatten adds the value at path, joining nested keys with dots.
func (b *logBuilder) flatten(c *jsoncursor.Cursor, depth int) {
	switch role, next := b.role(b.path), c.Next(); {
	case next == jx.Null && !bytes.HasPrefix(role.name, []byte(attr.StatePrefix)):
		c.Skip() // or else all records with "causal.resource":null would share one
	case next == jx.Number && role.meaning == meansTime:
		b.add(role, event.String, c.Raw()) // a float64 would round it
	case next != jx.Object || role.meaning == meansClock:
		valueType, text := c.Value()
		b.add(role, valueType, text)
	case depth > jsoncursor.MaxValueDepth || len(b.path) > maxKeyPrefix:
		c.Faultf("objects are nested deeper than the limit of %d levels or %d bytes of keys", jsoncursor.MaxValueDepth, maxKeyPrefix)
		c.Skip()
	default:
		b.path = append(b.path, '.')
		prefix := len(b.path)
		for key := range c.Fields() {
			b.path = append(b.path[:prefix], key...)
			b.flatten(c, depth+1)
		}
	}
}

// ReadConsole reads a console exporter's spans, and the log lines between them.
func ReadConsole(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return jsonread.Read(p, in, jsoncursor.CutList(), func(w *pipeline.Worker, c *jsoncursor.Cursor) func() {
		b := &logBuilder{Worker: w, amongSpans: true}
		return func() { b.jsonRecord(c, b.NextSource(c.Line())) }
	})
}
