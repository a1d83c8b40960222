package ingest

import (
	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
)

// This file reads the spans that Go's stdouttrace and Python's console exporter
// print. The two differ in little but their keys. A program's own log lines
// often lie between its spans, so each object goes to the reader of JSON logs first.

func isGoConsole(head []byte, _ readOptions) bool {
	return anyDocument(head, func(c *cursor) bool { return hasKeys(c, "SpanContext", "SpanKind", "StartTime") })
}

func isPythonConsole(head []byte, _ readOptions) bool {
	return anyDocument(head, func(c *cursor) bool { return hasKeys(c, "context", "kind", "start_time") })
}

// isConsoleSpan looks ahead from a copy of the cursor.
func isConsoleSpan(object []byte) bool {
	return hasKeys(&cursor{data: object}, "SpanContext", "SpanKind", "StartTime") ||
		hasKeys(&cursor{data: object}, "context", "kind", "start_time")
}

type console struct{ jsonWorker }

// addConsoleSpan adds the span at the cursor, or reports its fault.
func addConsoleSpan(w *worker, c *cursor, source event.Source) {
	d := console{jsonWorker{w, c}}
	span := event.Span{Start: event.NoTime, End: event.NoTime, Source: source}
	for key := range c.fields() {
		switch string(key) {
		case "Name", "name":
			span.Name = d.name(c.text())
		case "SpanContext", "context":
			span.Trace, span.ID = consoleContext(c)
		case "Parent":
			_, span.Parent = consoleContext(c)
		case "parent_id":
			span.Parent = event.ParseSpanID(c.text())
		case "SpanKind", "kind":
			span.Kind = knownEnum(d.enum(kindNames), event.Consumer)
		case "StartTime", "start_time":
			span.Start = consoleTime(c)
		case "EndTime", "end_time":
			span.End = consoleTime(c)
		case "Attributes", "attributes":
			consoleAttributes(c, &d.attrs)
		case "Events", "events":
			for range c.items() {
				point, _ := d.consolePoint()
				span.Events = append(span.Events, point)
			}
		case "Links", "links":
			for range c.items() {
				_, link := d.consolePoint()
				span.Links = append(span.Links, link)
			}
		case "Status", "status":
			d.status(&span)
		case "Resource":
			span.Resource = d.cachedResource(func(c *cursor) { consoleAttributes(c, &d.subAttrs) })
		case "resource":
			span.Resource = d.cachedResource(d.pythonResource)
		case "InstrumentationScope", "InstrumentationLibrary":
			span.Scope = d.scopeName()
		default:
			c.skip()
		}
	}
	if span.Resource == nil {
		span.Resource = d.describedResource()
	}
	d.endSpan(&span, "")
}

func consoleContext(c *cursor) (trace event.TraceID, span event.SpanID) {
	for key := range c.fields() {
		switch string(key) {
		case "TraceID", "trace_id":
			trace = event.ParseTraceID(c.text())
		case "SpanID", "span_id":
			span = event.ParseSpanID(c.text())
		default:
			c.skip()
		}
	}
	return trace, span
}

func consoleTime(c *cursor) int64 {
	text := c.text()
	if len(text) == 0 {
		return event.NoTime
	}
	nanoseconds, doubt := calendar{}.parse(string(text))
	if doubt != sure {
		c.faultf("%.40q is %.40q, not an RFC 3339 time", c.key, text)
	}
	return nanoseconds
}

// consolePoint reads an event or a link.
func (d console) consolePoint() (point event.SpanEvent, link event.Link) {
	point.Time = event.NoTime
	for key := range d.c.fields() {
		switch string(key) {
		case "Name", "name":
			point.Name = d.name(d.c.text())
		case "Time", "timestamp":
			point.Time = consoleTime(d.c)
		case "SpanContext", "context":
			link.Trace, link.Span = consoleContext(d.c)
		case "Attributes", "attributes":
			consoleAttributes(d.c, &d.subAttrs)
		default:
			d.c.skip()
		}
	}
	point.Attrs = d.subAttrs.Build()
	link.Attrs = point.Attrs
	return point, link
}

// consoleAttributes reads an object, a list of objects with one key each, or
// Go's older list of {"Key": …, "Value": {"Type": …, "Value": …}}.
func consoleAttributes(c *cursor, into *event.AttrsBuilder) {
	if c.peek() != '[' {
		c.plainAttributes(into)
		return
	}
	for range c.items() {
		if c.peek(); !hasKeys(&cursor{data: c.data[c.pos:]}, "Key", "Value") {
			c.plainAttributes(into)
			continue
		}
		var name, text []byte
		var valueType event.Type
		for key := range c.fields() {
			switch string(key) {
			case "Key":
				name = c.text()
			case "Value":
				valueType, text = typedValue(c)
			default:
				c.skip()
			}
		}
		into.AddBytes(name, valueType, text)
	}
}

func typedValue(c *cursor) (event.Type, []byte) {
	var declared []byte
	valueType, text := event.JSON, nullText
	for key := range c.fields() {
		switch string(key) {
		case "Type":
			declared = c.text()
		case "Value":
			valueType, text = c.value()
		default:
			c.skip()
		}
	}
	return declaredType(declared, valueType, text), text
}

// pythonResource also takes the older shape, which has only the attributes.
func (d console) pythonResource(c *cursor) {
	for key := range c.fields() {
		if string(key) == "attributes" && c.next() == jx.Object {
			c.plainAttributes(&d.subAttrs)
		} else if valueType, text := c.value(); string(key) != "schema_url" {
			d.subAttrs.AddBytes(key, valueType, text)
		}
	}
}
