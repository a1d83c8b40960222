package ingest

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
)

// A role is what a key at the top of an OTLP JSON document stands for.
type role uint8

const (
	noRole      role = iota
	resourceSet      // a list of resources, each with its records
	otherSignal
	wrapper // a query API's object around the document
)

func roleOf(key []byte, value jx.Type) role {
	switch string(key) {
	case "resourceSpans", "resource_spans", "resourceLogs", "resource_logs":
		return resourceSet
	case "resourceMetrics", "resource_metrics", "resourceProfiles", "resource_profiles":
		return otherSignal
	case "batches":
		if value == jx.Array {
			return resourceSet
		}
	}
	if isWrapper(key, value) {
		return wrapper
	}
	return noRole
}

func isOTLPJSON(head []byte, _ readOptions) bool {
	return anyDocument(head, func(c *cursor) bool { return hasOTLPKey(c, true) })
}

func hasOTLPKey(c *cursor, outermost bool) bool {
	for key := range c.fields() {
		switch role := roleOf(key, c.next()); {
		case role == noRole, role == wrapper && !outermost:
			c.skip()
		case role == wrapper:
			if hasOTLPKey(c, false) {
				return true
			}
		case string(key) == "batches": // a log line might have this key too
			for range c.items() {
				for key := range c.fields() {
					if string(key) == "resource" || isScopeList(key) {
						return true
					}
					c.skip()
				}
			}
		default:
			return true
		}
	}
	return false
}

func readOTLPJSON(p *pipeline, in *bufio.Reader, _ readOptions) error {
	// Logs stay whole: their batch identifies them.
	return readJSON(p, in, cutList("resourceSpans", "resource_spans", "batches"), func(w *worker, c *cursor) func() {
		return (&otlpJSON{jsonWorker{w, c}}).document
	})
}

type otlpJSON struct{ jsonWorker }

func (d *otlpJSON) document() {
	d.startBatch()
	source := d.here()
	if known := d.envelope(true); d.c.err != nil {
		return
	} else if !known {
		d.report(codeDamaged, source, "a JSON object with no resourceSpans, resourceLogs or batches")
	} else if d.c.fault != "" {
		d.report(codeDamaged, source, d.c.fault)
	}
}

// envelope reports whether the object is OTLP. An empty one is an empty batch.
func (d *otlpJSON) envelope(outermost bool) bool {
	known, empty := false, true
	for key := range d.c.fields() {
		empty = false
		switch role := roleOf(key, d.c.next()); {
		case role == resourceSet:
			known = true
			for range d.c.items() {
				d.resourceGroup()
			}
		case role == otherSignal:
			known = true
			d.report(codeSignal, d.here(), otherSignalMessage)
			d.c.skip()
		case role == wrapper && outermost:
			known = d.envelope(false) || known
		case string(key) == "status":
			if status := string(d.c.raw()); status == `"PARTIAL"` || status == "1" {
				d.report(codePartial, d.here(), "Tempo marked this trace as partial: some of its spans are missing")
			}
		default:
			d.c.skip()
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

func (d *otlpJSON) resourceGroup() {
	outer, start, line := d.isolate(), d.mark(), d.c.line()
	var resource *event.Resource
	for key := range d.c.fields() {
		switch {
		case string(key) == "resource":
			resource = d.resourceValue()
		case isScopeList(key):
			for range d.c.items() {
				d.scopeGroup()
			}
		default:
			d.skipUnknown()
		}
	}
	if d.setResource(start, resource); d.c.err != nil && (resource == nil || d.c.fault != "") {
		d.undo(start) // the resource may be in the part that is lost
	} else if d.c.fault != "" {
		d.dropGroup(start, line, "resource or scope: "+d.c.fault)
	}
	d.c.fault = outer
}

// skipUnknown ignores a field, as OTLP demands, but not in silence if it seems
// to hold records under a name that this reader lacks.
func (d *otlpJSON) skipUnknown() {
	key, isList := d.c.key, d.c.next() == jx.Array
	if value := d.c.raw(); isList && bytes.IndexByte(value, '{') >= 0 {
		name := strings.ToLower(string(key))
		if strings.HasSuffix(name, "spans") || strings.HasSuffix(name, "logs") || strings.HasSuffix(name, "records") {
			d.report(codeDamaged, d.here(), "records under a key that OTLP does not have there: "+quote(key))
		}
	}
}

func (d *otlpJSON) resourceValue() *event.Resource {
	return d.cachedResource(func(c *cursor) {
		for key := range c.fields() {
			if string(key) == "attributes" {
				(&otlpJSON{jsonWorker{d.worker, c}}).attributes(&d.subAttrs)
			} else {
				c.skip()
			}
		}
	})
}

func (d *otlpJSON) scopeGroup() {
	start, scope := d.mark(), ""
	for key := range d.c.fields() {
		switch string(key) {
		case "scope", "instrumentationLibrary", "instrumentation_library":
			scope = d.scopeName()
		case "spans":
			for range d.c.items() {
				d.span()
			}
		case "logRecords", "log_records", "logs":
			for range d.c.items() {
				d.log()
			}
		default:
			d.skipUnknown()
		}
	}
	d.setScope(start, scope)
}

// severityNames has the numbers of OTLP: TRACE is 1, TRACE2 is 2, and so on.
var severityNames = func() []string {
	names := []string{"UNSPECIFIED"}
	for _, band := range severityBands {
		names = append(names, band, band+"2", band+"3", band+"4")
	}
	return names
}()
