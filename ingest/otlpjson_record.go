package ingest

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/causal/causal/event"
)

func (d *otlpJSON) span() {
	c, outer, line := d.c, d.isolate(), d.c.line()
	span := event.Span{Start: event.NoTime, End: event.NoTime}
	for key := range c.fields() {
		switch string(key) {
		case "traceId", "trace_id":
			span.Trace = event.ParseTraceID(c.text())
		case "spanId", "span_id":
			span.ID = event.ParseSpanID(c.text())
		case "parentSpanId", "parent_span_id":
			span.Parent = event.ParseSpanID(c.text())
		case "name":
			span.Name = d.name(c.text())
		case "kind":
			span.Kind = knownEnum(d.enum(kindNames), event.Consumer)
		case "startTimeUnixNano", "start_time_unix_nano":
			span.Start = otlpTime(d.time())
		case "endTimeUnixNano", "end_time_unix_nano":
			span.End = otlpTime(d.time())
		case "attributes":
			d.attributes(&d.attrs)
		case "events":
			for range c.items() {
				span.Events = append(span.Events, d.spanEvent())
			}
		case "links":
			for range c.items() {
				span.Links = append(span.Links, d.link())
			}
		case "status":
			d.status(&span)
		default:
			c.skip()
		}
	}
	span.Source = d.nextSource(line)
	d.endSpan(&span, outer)
}

func (d *otlpJSON) time() int64 {
	n := d.c.integer()
	if n < 0 {
		d.c.faultf("%.40q is negative", d.c.key)
	}
	return n
}

func (d *otlpJSON) spanEvent() event.SpanEvent {
	e := event.SpanEvent{Time: event.NoTime}
	for key := range d.c.fields() {
		switch string(key) {
		case "timeUnixNano", "time_unix_nano":
			e.Time = otlpTime(d.time())
		case "name":
			e.Name = d.name(d.c.text())
		case "attributes":
			d.attributes(&d.subAttrs)
		default:
			d.c.skip()
		}
	}
	e.Attrs = d.subAttrs.Build()
	return e
}

func (d *otlpJSON) link() (link event.Link) {
	for key := range d.c.fields() {
		switch string(key) {
		case "traceId", "trace_id":
			link.Trace = event.ParseTraceID(d.c.text())
		case "spanId", "span_id":
			link.Span = event.ParseSpanID(d.c.text())
		case "attributes":
			d.attributes(&d.subAttrs)
		default:
			d.c.skip()
		}
	}
	link.Attrs = d.subAttrs.Build()
	return link
}

func (d *otlpJSON) log() {
	c, outer, line := d.c, d.isolate(), d.c.line()
	var log otlpLog
	for key := range c.fields() {
		switch string(key) {
		case "timeUnixNano", "time_unix_nano":
			log.time = d.time()
		case "observedTimeUnixNano", "observed_time_unix_nano":
			log.observed = d.time()
		case "severityNumber", "severity_number":
			log.severity = d.enum(severityNames)
		case "severityText", "severity_text":
			log.Severity = d.name(c.text())
		case "body":
			log.Body = bodyText(d.value(0))
		case "attributes":
			d.attributes(&d.attrs)
		case "traceId", "trace_id":
			log.Trace = event.ParseTraceID(c.text())
		case "spanId", "span_id":
			log.Span = event.ParseSpanID(c.text())
		case "eventName", "event_name":
			log.eventName = d.name(c.text())
		default:
			c.skip()
		}
	}
	if log.Source = d.nextSource(line); c.err == nil {
		addLog(d.worker, &log, c.fault)
	}
	d.attrs.Reset()
	c.fault = outer
}

func (d *otlpJSON) attributes(into *event.AttrsBuilder) {
	for range d.c.items() {
		if !d.usualAttribute(into) {
			into.AddBytes(d.keyValue(0))
		}
	}
}

// usualAttribute is a short cut for the spelling that makes up most of a
// Collector's file. It leaves the cursor alone unless it succeeds.
func (d *otlpJSON) usualAttribute(into *event.AttrsBuilder) bool {
	c, start := d.c, d.c.pos
	if c.takeText(`{"key":"`) {
		key, valueType := c.plain(), event.JSON
		if c.takeText(`","value":{"stringValue":"`) {
			valueType = event.String
		} else if c.takeText(`","value":{"intValue":"`) {
			valueType = event.Int
		}
		text := c.plain()
		if (valueType == event.String || valueType == event.Int && isPlainNumber(text)) && c.takeText(`"}}`) {
			into.AddBytes(key, valueType, text)
			return true
		}
	}
	c.pos = start
	return false
}

func (d *otlpJSON) keyValue(depth int) (name []byte, valueType event.Type, text []byte) {
	valueType, text = event.JSON, nullText
	for key := range d.c.fields() {
		switch string(key) {
		case "key":
			name = d.c.text()
		case "value":
			valueType, text = d.value(depth)
		default:
			d.c.skip()
		}
	}
	return name, valueType, text
}

// value reads an AnyValue. The text is valid until the next one is read.
func (d *otlpJSON) value(depth int) (valueType event.Type, text []byte) {
	valueType, text = event.JSON, nullText
	var unknown []byte
	for key := range d.c.fields() {
		if d.c.peek() == 'n' {
			d.c.skip()
			continue
		}
		switch string(key) {
		case "stringValue", "string_value":
			valueType, text = event.String, d.c.scalar()
		case "intValue", "int_value":
			d.text = strconv.AppendInt(d.text[:0], d.c.integer(), 10)
			valueType, text = event.Int, d.text
		case "boolValue", "bool_value":
			valueType, text = event.Bool, d.boolValue()
		case "doubleValue", "double_value":
			valueType, text = event.Float, d.doubleValue()
		case "bytesValue", "bytes_value":
			valueType, text = event.Bytes, d.bytesValue()
		case "arrayValue", "array_value":
			valueType, text = event.JSON, d.nested(depth+1, false)
		case "kvlistValue", "kvlist_value":
			valueType, text = event.JSON, d.nested(depth+1, true)
		default:
			unknown = key
			d.c.skip()
		}
	}
	// A misspelt type would otherwise lose a key or a statement in silence.
	if unknown != nil && bytes.HasSuffix(bytes.ToLower(unknown), []byte("value")) && bytes.Equal(text, nullText) {
		d.c.faultf("a value has the unknown type %.40q", unknown)
	}
	return valueType, text
}

func (d *otlpJSON) boolValue() []byte {
	text := d.c.scalar()
	if string(text) != "true" && string(text) != "false" {
		d.c.faultf("%.40q is neither true nor false", text)
	}
	return text
}

func (d *otlpJSON) doubleValue() []byte {
	text := d.c.scalar()
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		d.c.faultf("%.40q is not a number", text)
	}
	d.text = appendFloat(d.text[:0], f)
	return d.text
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

// bytesValue takes both base64 alphabets, padded or not, as protobuf's JSON does.
func (d *otlpJSON) bytesValue() []byte {
	text := d.c.text()
	raw, err := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(string(text)))
	if err != nil {
		d.c.faultf("%.40q is not base64", text)
	}
	d.text = base64.StdEncoding.AppendEncode(d.text[:0], raw)
	return d.text
}

// nested turns an array or a list of keys and values into plain JSON.
func (d *otlpJSON) nested(depth int, keyed bool) []byte {
	if depth > maxValueDepth {
		d.c.faultf("%s", tooDeepMessage)
		d.c.skip()
		return nullText
	}
	list := newNestedList(keyed)
	for key := range d.c.fields() {
		if string(key) != "values" {
			d.c.skip()
			continue
		}
		for range d.c.items() {
			if keyed {
				list.addField(d.keyValue(depth))
			} else {
				list.add(d.value(depth))
			}
		}
	}
	return list.close()
}
