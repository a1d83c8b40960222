package ingest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/causal/causal/event"
)

// output is what one chunk decodes to. Source.Record counts from the chunk's
// start, and logs have no ID yet.
type output struct {
	event.Batch
	numbered uint32
	// batchStarts are the indexes in Logs at which an OTLP batch begins.
	batchStarts []int
	chunk       []byte
	// mapped are the keys of Options.Fields that a record had.
	mapped []string
	// passedAt is numbered as it was when text was last passed over.
	passedAt uint32
}

// A worker holds what one core reuses from chunk to chunk.
type worker struct {
	output
	*settings
	attrs     event.AttrsBuilder
	subAttrs  event.AttrsBuilder // for a span's events and links, and for resources
	text      []byte             // scratch space for one value
	clocks    event.ClockParser
	names     map[string]string
	resources map[string]*event.Resource
	shared    *resourceTable
	described []byte // the attributes given to describe
}

func newWorker(s *settings, shared *resourceTable) *worker {
	return &worker{settings: s, shared: shared, names: map[string]string{}, resources: map[string]*event.Resource{}}
}

func (w *worker) noteMapped(name string) {
	if !slices.Contains(w.mapped, name) {
		w.mapped = append(w.mapped, name)
	}
}

// takeOutput copies the records into slices of the right size, since the
// receiver may keep them for long.
func (w *worker) takeOutput() *output {
	out := w.output
	if len(out.Spans)+len(out.Logs) > chunkSize/8 { // too large to copy or to keep
		w.output = output{}
		return &out
	}
	w.output = output{Batch: event.Batch{Spans: w.Spans[:0], Logs: w.Logs[:0]}}
	out.Spans, out.Logs = append([]event.Span(nil), out.Spans...), append([]event.Log(nil), out.Logs...)
	return &out
}

// nextSource numbers a record, sound or damaged.
func (w *worker) nextSource(line int) event.Source {
	w.numbered++
	return event.Source{File: w.file, Line: uint32(line), Record: w.numbered}
}

func (w *worker) report(code string, source event.Source, message string) {
	w.Problems = append(w.Problems, newProblem(code, source, message))
}

// startBatch makes the next logs' identity independent of the earlier ones.
func (w *worker) startBatch() {
	if !slices.Contains(w.batchStarts[max(len(w.batchStarts)-1, 0):], len(w.Logs)) {
		w.batchStarts = append(w.batchStarts, len(w.Logs))
	}
}

// A mark is a point in a worker's output.
type mark struct {
	spans, logs, problems, batchStarts int
	numbered                           uint32
}

func (w *worker) mark() mark {
	return mark{len(w.Spans), len(w.Logs), len(w.Problems), len(w.batchStarts), w.numbered}
}

// undo drops the output since m.
func (w *worker) undo(m mark) {
	w.Spans, w.Logs, w.Problems = w.Spans[:m.spans], w.Logs[:m.logs], w.Problems[:m.problems]
	w.batchStarts, w.numbered = w.batchStarts[:m.batchStarts], m.numbered
}

// setResource completes the records since m. A resource may follow its records.
func (w *worker) setResource(m mark, resource *event.Resource) {
	if resource == nil {
		resource = w.describedResource()
	}
	for i := m.spans; i < len(w.Spans); i++ {
		w.Spans[i].Resource = resource
	}
	for i := m.logs; i < len(w.Logs); i++ {
		w.Logs[i].Resource = resource
	}
}

func (w *worker) setScope(m mark, scope string) {
	for i := m.spans; i < len(w.Spans); i++ {
		w.Spans[i].Scope = scope
	}
}

// cacheSize bounds a worker's caches, for inputs in which nothing repeats.
const cacheSize = 1 << 14

// name makes a string of text that is likely to repeat.
func (w *worker) name(text []byte) string {
	name, ok := w.names[string(text)]
	if !ok {
		if name = string(text); len(w.names) < cacheSize {
			w.names[name] = name
		}
	}
	return name
}

// addSpan adds a decoded span, or reports its fault.
func (w *worker) addSpan(span *event.Span, fault string) {
	span.Attrs = w.attrs.Build()
	switch {
	case fault != "":
		w.report(codeDamaged, span.Source, "span: "+fault)
	case span.Trace.IsZero():
		w.report(codeDamaged, span.Source, fmt.Sprintf("the span %.60q has no trace id", span.Name))
	case span.ID.IsZero():
		w.report(codeDamaged, span.Source, fmt.Sprintf("the span %.60q has no span id", span.Name))
	default:
		w.Spans = append(w.Spans, *span)
	}
}

// dropGroup turns the records since m into one problem, when the resource or
// scope that they belong to is damaged.
func (w *worker) dropGroup(m mark, line int, message string) {
	numbered := max(w.numbered, m.numbered+1)
	w.undo(m)
	w.report(codeDamaged, w.nextSource(line), message)
	w.Problems[m.problems].Count, w.numbered = int(numbered-m.numbered), numbered
}

// checkClock demands a well-formed vector clock in which the host, if known,
// has counted this event.
func (w *worker) checkClock(clock, host []byte) error {
	counted := len(host) == 0
	err := w.clocks.ParseBytes(clock, func(process []byte, counter uint64) {
		counted = counted || counter > 0 && bytes.Equal(process, host)
	})
	if err == nil && !counted {
		return fmt.Errorf("the clock of host %s has no counter for that host itself", quote(host))
	}
	return err
}

// newProbeWorker makes a worker for a recogniser, outside any pipeline.
func newProbeWorker(options readOptions) *worker {
	return newWorker(newSettings("", options), &resourceTable{})
}
