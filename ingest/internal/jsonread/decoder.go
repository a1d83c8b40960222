package jsonread

import (
	"bytes"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// A Decoder is what the decoders of JSON formats have in common.
type Decoder struct {
	*pipeline.Worker
	C *jsoncursor.Cursor
}

func (d Decoder) Here() event.Source { return event.Source{File: d.File, Line: uint32(d.C.Line())} }

// Isolate sets aside the fault so far, and returns it for restoring, so that a
// part's fault is told from that of the whole.
func (d Decoder) Isolate() (outer string) {
	outer, d.C.Fault = d.C.Fault, ""
	return outer
}

// EndSpan adds a span or reports its fault, and restores the outer one. A span
// within which the JSON breaks is left for the report on its document.
func (d Decoder) EndSpan(span *event.Span, outer string) (added bool) {
	before := len(d.Spans)
	if d.C.Err == nil {
		d.AddSpan(span, d.C.Fault)
	}
	d.Attrs.Reset()
	d.C.Fault = outer
	return len(d.Spans) > before
}

// CachedResource reads the next value as a resource. Unless the same text came
// before, decode has to add its attributes to SubAttrs. Null gives nil.
func (d Decoder) CachedResource(decode func(c *jsoncursor.Cursor)) *event.Resource {
	raw := d.C.Raw()
	if d.C.Err != nil || bytes.Equal(raw, jsoncursor.NullText) {
		return nil
	}
	return d.Resource(raw, func() (event.Attrs, bool) {
		inner := &jsoncursor.Cursor{}
		inner.Reset(raw, 0)
		inner.Key = d.C.Key
		if decode(inner); inner.Fault != "" {
			d.C.Faultf("%s", inner.Fault)
		}
		return d.SubAttrs.Build(), inner.Err == nil && inner.Fault == ""
	})
}
