package foreign

import (
	"io"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// ReadWhole has one worker decode all the input, since the span that names
// another's process may lie anywhere in it.
func ReadWhole(p *pipeline.Pipeline, in io.Reader, decode func(w *pipeline.Worker, text []byte)) error {
	return pipeline.SplitText(p, in, func([]byte) scan.Cut { return scan.Cut{} }, func(text []byte, _ int) error {
		return p.Submit(text, decode)
	})
}

// Inherit gives each span its parent's resource if local holds for their
// indexes. A parent is settled before its children.
func Inherit(spans []event.Span, local func(child, parent int) bool) {
	type name struct {
		trace event.TraceID
		span  event.SpanID
	}
	index := make(map[name]int, len(spans))
	for i := range spans {
		index[name{spans[i].Trace, spans[i].ID}] = i
	}
	seen := make([]bool, len(spans))
	var path []int // from a span up to a root, or to one that was seen
	for i := range spans {
		path = path[:0]
		for at, found := i, true; found; at, found = index[name{spans[at].Trace, spans[at].Parent}] {
			if path = append(path, at); seen[at] {
				break
			}
			seen[at] = true
		}
		for j := len(path) - 1; j > 0; j-- {
			if child, parent := path[j-1], path[j]; local(child, parent) {
				spans[child].Resource = spans[parent].Resource
			}
		}
	}
}
