package ingest

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
)

func isJaeger(head []byte, _ readOptions) bool {
	return anyDocument(head, func(c *cursor) bool { return hasJaegerSpan(c, true) })
}

func hasJaegerSpan(c *cursor, outermost bool) bool {
	for key := range c.fields() {
		switch string(key) {
		case "data":
			for range c.itemsOrSelf() {
				if !outermost {
					c.skip()
				} else if hasJaegerSpan(c, false) {
					return true
				}
			}
		case "spans":
			for range c.items() {
				if hasKeys(c, "spanID", "operationName") {
					return true
				}
			}
		default:
			c.skip()
		}
	}
	return false
}

func readJaeger(p *pipeline, in *bufio.Reader, _ readOptions) error {
	return readJSON(p, in, cutList("data"), func(w *worker, c *cursor) func() {
		d := &jaeger{jsonWorker: jsonWorker{w, c}, processes: map[string]*event.Resource{}}
		return func() { d.trace(true) }
	})
}

type jaeger struct {
	jsonWorker
	// processes are those of the trace at hand, and processIDs say which one
	// each of its spans names.
	processes  map[string]*event.Resource
	processIDs []string
}

// trace reads a trace, or if outermost perhaps a response that holds several.
func (d *jaeger) trace(outermost bool) {
	c, outer, source := d.c, d.isolate(), d.here()
	known := c.next() == jx.Null
	first, trace := len(d.Spans), event.TraceID{}
	for key := range c.fields() {
		switch name := string(key); {
		case name == "data" && outermost:
			known = true
			d.setProcesses(first)
			for range c.itemsOrSelf() {
				d.trace(false)
			}
			first = len(d.Spans)
		case name == "traceID":
			trace = event.ParseTraceID(c.text())
		case name == "spans":
			known = true
			for range c.items() {
				d.span(trace)
			}
		case name == "processes":
			for id := range c.fields() {
				d.processes[d.name(id)] = d.process()
			}
		case name == "errors":
			source := d.here()
			if raw := c.raw(); bytes.ContainsRune(raw, '{') {
				d.report(codePartial, source, "Jaeger could not return every trace: "+quote(bytes.Join(bytes.Fields(raw), []byte{' '})))
			}
		default:
			c.skip()
		}
	}
	switch d.setProcesses(first); {
	case c.err != nil:
	case c.fault != "":
		d.report(codeDamaged, source, "trace: "+c.fault)
	case !known:
		d.report(codeDamaged, source, `a JSON object with no "data" or "spans"`)
	}
	c.fault = outer
}

// setProcesses completes a trace's spans, since its processes follow them. A
// span without one is dropped: nothing says whose clock timed it.
func (d *jaeger) setProcesses(first int) {
	kept := d.Spans[:first]
	for i, span := range d.Spans[first:] {
		if span.Resource == nil {
			span.Resource = d.processes[d.processIDs[i]]
		}
		if span.Resource != nil {
			kept = append(kept, span)
		} else if d.c.err == nil {
			d.report(codeDamaged, span.Source, fmt.Sprintf("the span %.60q names the process %.20q, which its trace lacks", span.Name, d.processIDs[i]))
		}
	}
	d.Spans, d.processIDs = kept, d.processIDs[:0]
	clear(d.processes)
}

func (d *jaeger) process() *event.Resource {
	return d.cachedResource(func(c *cursor) {
		for key := range c.fields() {
			switch string(key) {
			case "serviceName":
				d.subAttrs.AddBytes([]byte("service.name"), event.String, c.text())
			case "tags":
				for range c.items() {
					d.subAttrs.AddBytes(jaegerTag(c))
				}
			default:
				c.skip()
			}
		}
	})
}

func (d *jaeger) span(trace event.TraceID) {
	c, outer, line := d.c, d.isolate(), d.c.line()
	span := event.Span{Trace: trace, Start: event.NoTime}
	duration, process, parents := event.NoTime, "", []event.Link(nil)
	for key := range c.fields() {
		switch string(key) {
		case "traceID":
			span.Trace = event.ParseTraceID(c.text())
		case "spanID":
			span.ID = event.ParseSpanID(c.text())
		case "parentSpanID":
			span.Parent = event.ParseSpanID(c.text())
		case "operationName":
			span.Name = d.name(c.text())
		case "references":
			for range c.items() {
				if link, childOf := d.reference(); childOf {
					parents = append(parents, link)
				} else {
					span.Links = append(span.Links, link)
				}
			}
		case "startTime":
			span.Start = c.microseconds()
		case "duration":
			duration = c.microseconds()
		case "tags":
			for range c.items() {
				if key, valueType, text := jaegerTag(c); !d.takeTag(&span, key, text) {
					d.attrs.AddBytes(key, valueType, text)
				}
			}
		case "logs":
			for range c.items() {
				span.Events = append(span.Events, d.log())
			}
		case "processID":
			process = d.name(c.text())
		case "process":
			span.Resource = d.process()
		case "warnings":
			if bytes.Contains(c.raw(), []byte("timestamps were adjusted by")) {
				d.report(codeAdjusted, event.Source{File: d.file, Line: uint32(line)},
					"Jaeger shifted this span's times to hide clock skew; fetch the trace with raw=true")
			}
		default:
			c.skip()
		}
	}
	span.End, span.Source = c.endOf(span.Start, duration), d.nextSource(line)
	chooseParent(&span, parents)
	if d.endSpan(&span, outer) {
		d.processIDs = append(d.processIDs, process)
	}
}

// chooseParent takes the first CHILD_OF in the span's own trace. The others
// become links.
func chooseParent(span *event.Span, parents []event.Link) {
	for _, link := range parents {
		own := link.Trace.IsZero() || link.Trace.Matches(span.Trace)
		if own && (span.Parent.IsZero() || span.Parent == link.Span) {
			span.Parent = link.Span
		} else {
			span.Links = append(span.Links, link)
		}
	}
	span.Links = slices.DeleteFunc(span.Links, func(link event.Link) bool { return link.Span.IsZero() })
	for i := range span.Links {
		if span.Links[i].Trace.IsZero() {
			span.Links[i].Trace = span.Trace
		}
	}
}

func (d *jaeger) reference() (link event.Link, childOf bool) {
	childOf = true
	for key := range d.c.fields() {
		switch string(key) {
		case "refType":
			childOf = !strings.EqualFold(string(d.c.text()), "FOLLOWS_FROM")
		case "traceID":
			link.Trace = event.ParseTraceID(d.c.text())
		case "spanID":
			link.Span = event.ParseSpanID(d.c.text())
		default:
			d.c.skip()
		}
	}
	return link, childOf
}

func (d *jaeger) log() event.SpanEvent {
	e, message := event.SpanEvent{Time: event.NoTime}, ""
	for key := range d.c.fields() {
		switch string(key) {
		case "timestamp":
			e.Time = d.c.microseconds()
		case "fields":
			for range d.c.items() {
				key, valueType, text := jaegerTag(d.c)
				if string(key) == "event" && e.Name == "" {
					e.Name = d.name(text)
					continue
				}
				if d.subAttrs.AddBytes(key, valueType, text); string(key) == "message" {
					message = string(text)
				}
			}
		default:
			d.c.skip()
		}
	}
	if e.Attrs = d.subAttrs.Build(); e.Name == "" {
		e.Name = message
	}
	return e
}

func jaegerTag(c *cursor) (name []byte, valueType event.Type, text []byte) {
	var declared []byte
	valueType, text = event.JSON, nullText
	for key := range c.fields() {
		switch string(key) {
		case "key":
			name = c.text()
		case "type":
			declared = c.text()
		case "value":
			valueType, text = c.value()
		default:
			c.skip()
		}
	}
	return name, declaredType(declared, valueType, text), text
}
