package check

import (
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// contended looks for two requests that were provably under way at once.
func (s *scan) contended() bool {
	for i, b := range s.data {
		for _, a := range s.data[max(0, i-2*nearest):i] {
			if a.Party() == b.Party() || !a.Op.Changes() && !b.Op.Changes() {
				continue
			}
			aStart, aEnd := s.extent(a)
			bStart, bEnd := s.extent(b)
			ordered := a.trace == b.trace && (s.precedes(a.Operation, b.Operation) || s.precedes(b.Operation, a.Operation))
			if s.SelfContained(a.Start) && s.SelfContained(b.Start) {
				// A lock orders the operations, but not the wait for it.
				queued := len(a.Guards) > 0 && len(b.Guards) > 0 && !s.Enforced(aEnd, bStart) && !s.Enforced(bEnd, aStart)
				if !ordered || queued {
					return true
				}
			} else if !ordered && s.Earlier(bStart, aEnd).Holds && s.Earlier(aStart, bEnd).Holds {
				return true
			}
		}
	}
	return false
}

// extent gives the events between which an operation's request was under way.
func (s *scan) extent(it *item) (graph.ID, graph.ID) {
	switch {
	case it.Request != nil:
		// A call is under way from when its client makes it.
		span := &s.Spans[it.Request.Span]
		if span.Remote && span.Parent != graph.None && s.Spans[span.Parent].Kind == event.Client && s.Spans[span.Parent].Outcome() == graph.Answered {
			span = &s.Spans[span.Parent]
		}
		return span.Start, span.End
	case len(it.Guards) > 0:
		return it.Guards[0].Asked, it.Guards[0].Until
	case it.read != nil:
		return it.read.Start, it.End
	}
	return it.Start, it.End
}
