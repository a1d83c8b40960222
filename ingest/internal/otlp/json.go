package otlp

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/jsonread"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// A role is what a key at the top of an OTLP JSON document stands for.
type role uint8

const (
	noRole      role = iota
	resourceSet      // a list of resources, each with its records
	otherSignal
	wrapper // a query API's object around the document
	scopes  // the records of one resource, which has no list around it
)

func roleOf(key []byte, value jx.Type) role {
	switch string(key) {
	case "resourceSpans", "resource_spans", "resourceLogs", "resource_logs":
		return resourceSet
	case "resourceMetrics", "resource_metrics", "resourceProfiles", "resource_profiles", "scopeMetrics":
		return otherSignal
	case "batches":
		if value == jx.Array {
			return resourceSet
		}
	}
	if value == jx.Array && isScopeList(key) {
		return scopes
	}
	if jsoncursor.IsWrapper(key, value) {
		return wrapper
	}
	return noRole
}

func IsJSON(head []byte, options pipeline.Options) bool {
	if options.Line == nil && hasLogPrefix(head) {
		head = dropLogPrefixes(bytes.Clone(head))
	}
	return jsoncursor.AnyDocument(head, func(c *jsoncursor.Cursor) bool { return hasOTLPKey(c, true) })
}

func hasOTLPKey(c *jsoncursor.Cursor, outermost bool) bool {
	for key := range c.Fields() {
		switch role := roleOf(key, c.Next()); {
		case role == noRole, role == wrapper && !outermost:
			c.Skip()
		case role == wrapper:
			if hasOTLPKey(c, false) {
				return true
			}
		case string(key) == "batches": // a log line might have this key too
			for range c.Items() {
				for key := range c.Fields() {
					if string(key) == "resource" || isScopeList(key) {
						return true
					}
					c.Skip()
				}
			}
		default:
			return true
		}
	}
	return false
}

func ReadJSON(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	prefixed := hasLogPrefix(scan.Peek(in))
	// Logs stay whole: their batch identifies them.
	return pipeline.SplitText(p, in, jsoncursor.CutList("resourceSpans", "resource_spans", "batches"), func(chunk []byte, line int) error {
		return p.Submit(chunk, func(w *pipeline.Worker, chunk []byte) {
			if prefixed {
				chunk = dropLogPrefixes(chunk)
			}
			jsonread.Decode(w, chunk, line, func(w *pipeline.Worker, c *jsoncursor.Cursor) func() {
				return (&jsonDecoder{jsonread.Decoder{Worker: w, C: c}}).document
			})
		})
	})
}

type jsonDecoder struct{ jsonread.Decoder }

func (d *jsonDecoder) document() {
	d.StartBatch()
	source := d.Here()
	if known := d.envelope(true); d.C.Err != nil {
		return
	} else if !known {
		d.Report(pipeline.CodeDamaged, source, "a JSON object with no resourceSpans, resourceLogs or batches")
	} else if d.C.Fault != "" {
		d.Report(pipeline.CodeDamaged, source, d.C.Fault)
	}
}

// envelope reports whether the object is OTLP. An empty one is an empty batch.
func (d *jsonDecoder) envelope(outermost bool) bool {
	known, empty, start := false, true, d.C.Pos
	for key := range d.C.Fields() {
		empty = false
		switch role := roleOf(key, d.C.Next()); {
		case role == resourceSet:
			known = true
			for range d.C.Items() {
				d.resourceGroup()
			}
		case role == scopes && !known:
			d.C.Pos = start
			d.resourceGroup()
			return true
		case role == otherSignal:
			known = true
			d.Report(pipeline.CodeSignal, d.Here(), otel.OtherSignalMessage)
			d.C.Skip()
		case role == wrapper && outermost:
			known = d.envelope(false) || known
		case string(key) == "status":
			if status := string(d.C.Raw()); status == `"PARTIAL"` || status == "1" {
				d.Report(pipeline.CodePartial, d.Here(), "Tempo marked this trace as partial: some of its spans are missing")
			}
		default:
			d.C.Skip()
		}
	}
	return known || empty
}

func isScopeList(key []byte) bool {
	switch string(key) {
	case "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans",
		"scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs":
		return true
	}
	return false
}

func (d *jsonDecoder) resourceGroup() {
	outer, start, line := d.Isolate(), d.Mark(), d.C.Line()
	var resource *event.Resource
	for key := range d.C.Fields() {
		switch {
		case string(key) == "resource":
			resource = d.resourceValue()
		case isScopeList(key):
			for range d.C.Items() {
				d.scopeGroup()
			}
		default:
			d.skipUnknown()
		}
	}
	if d.SetResource(start, resource); d.C.Err != nil && (resource == nil || d.C.Fault != "") {
		d.Undo(start) // the resource may be in the part that is lost
	} else if d.C.Fault != "" {
		d.DropGroup(start, line, "resource or scope: "+d.C.Fault)
	}
	d.C.Fault = outer
}

// skipUnknown ignores a field, as OTLP demands, but not in silence if it seems
// to hold records under a name that this reader lacks.
func (d *jsonDecoder) skipUnknown() {
	key, isList := d.C.Key, d.C.Next() == jx.Array
	if value := d.C.Raw(); isList && bytes.IndexByte(value, '{') >= 0 {
		name := strings.ToLower(string(key))
		if strings.HasSuffix(name, "spans") || strings.HasSuffix(name, "logs") || strings.HasSuffix(name, "records") {
			d.Report(pipeline.CodeDamaged, d.Here(), "records under a key that OTLP does not have there: "+scan.Quote(key))
		}
	}
}

func (d *jsonDecoder) resourceValue() *event.Resource {
	return d.CachedResource(func(c *jsoncursor.Cursor) {
		for key := range c.Fields() {
			if string(key) == "attributes" {
				(&jsonDecoder{jsonread.Decoder{Worker: d.Worker, C: c}}).attributes(&d.SubAttrs)
			} else {
				c.Skip()
			}
		}
	})
}

func (d *jsonDecoder) scopeGroup() {
	start, scope := d.Mark(), ""
	for key := range d.C.Fields() {
		switch string(key) {
		case "scope", "instrumentationLibrary", "instrumentation_library":
			scope = d.ScopeName()
		case "spans":
			for range d.C.Items() {
				d.span()
			}
		case "logRecords", "log_records", "logs":
			for range d.C.Items() {
				d.log()
			}
		default:
			d.skipUnknown()
		}
	}
	d.SetScope(start, scope)
}

// severityNames has the numbers of OTLP: TRACE is 1, TRACE2 is 2, and so on.
var severityNames = func() []string {
	names := []string{"UNSPECIFIED"}
	for _, band := range otel.SeverityBands {
		names = append(names, band, band+"2", band+"3", band+"4")
	}
	return names
}()
