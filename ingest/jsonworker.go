package ingest

import (
	"bytes"

	"github.com/causal/causal/event"
)

// A jsonWorker is what the decoders of JSON formats have in common.
type jsonWorker struct {
	*worker
	c *cursor
}

func (d jsonWorker) here() event.Source { return event.Source{File: d.file, Line: uint32(d.c.line())} }

// isolate sets aside the fault so far, and returns it for restoring, so that a
// part's fault is told from that of the whole.
func (d jsonWorker) isolate() (outer string) {
	outer, d.c.fault = d.c.fault, ""
	return outer
}

// endSpan adds a span or reports its fault, and restores the outer one. A span
// within which the JSON breaks is left for the report on its document.
func (d jsonWorker) endSpan(span *event.Span, outer string) (added bool) {
	before := len(d.Spans)
	if d.c.err == nil {
		d.addSpan(span, d.c.fault)
	}
	d.attrs.Reset()
	d.c.fault = outer
	return len(d.Spans) > before
}

// cachedResource reads the next value as a resource. Unless the same text came
// before, decode has to add its attributes to subAttrs. Null gives nil.
func (d jsonWorker) cachedResource(decode func(c *cursor)) *event.Resource {
	raw := d.c.raw()
	if d.c.err != nil || bytes.Equal(raw, nullText) {
		return nil
	}
	return d.resource(raw, func() (event.Attrs, bool) {
		inner := &cursor{}
		inner.reset(raw, 0)
		inner.key = d.c.key
		if decode(inner); inner.fault != "" {
			d.c.faultf("%s", inner.fault)
		}
		return d.subAttrs.Build(), inner.err == nil && inner.fault == ""
	})
}
