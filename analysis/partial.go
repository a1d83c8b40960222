package analysis

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/summary"
)

// partial reports whether spans were left in a remote table.
func (r *Run) partial() bool {
	return slices.ContainsFunc(r.problems, func(p event.Problem) bool { return p.Code == summary.Partial })
}

// discountSummaries leaves the stand-ins for unfetched spans out of the counts of spans and traces.
func (r *Run) discountSummaries(s *Summary) {
	traces := map[event.TraceID]bool{}
	for i := range r.graph.Spans {
		if span := &r.graph.Spans[i]; span.Marks&graph.HasSummary != 0 {
			s.Spans--
			traces[span.Record.Trace] = true
		}
	}
	s.Traces -= len(traces)
}

// cutFetches gives the reason, if there is one, why a race may lie in traces that a backend kept.
func (r *Run) cutFetches() []string {
	if slices.ContainsFunc(r.problems, func(p event.Problem) bool { return p.Code == summary.Cut }) {
		return []string{"a backend's result was cut, so traces are missing"}
	}
	return nil
}
