package cut

import (
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
)

// Quiet returns the poset of the cuts with nothing in flight, and the part of
// a range that they take up. It fails if the range has none.
func (h *History) Quiet(within Range) (*Poset, Range, bool) {
	o, high := NewQuiet(h.Graph, h.Messages), slices.Clone(within.High)
	for _, send := range h.Graph.Unreceived {
		at := PointOf(h.Graph, send)
		high[at.Process] = min(high[at.Process], at.N-1)
	}
	within = Range{o.Above(within.Low), o.Below(high)}
	return o, within, within.Low.Within(within.High)
}

// RestorePoints yields a chain of the cuts of a quiet poset: the greatest in
// the range, and then each time the greatest without the last message of the
// one before. The frontier is valid until the next.
func (h *History) RestorePoints(quiet *Poset, within Range) iter.Seq[Frontier] {
	return func(yield func(Frontier) bool) {
		g := h.Graph
		receives := make([]bool, len(g.Events))
		for _, m := range h.Messages {
			receives[m.To] = true
		}
		b := &box{Poset: quiet, high: slices.Clone(within.High)}
		if !yield(b.high) {
			return
		}
		for _, id := range slices.Backward(g.Order) {
			if receives[id] && b.high.Holds(g, id) && !within.Low.Holds(g, id) {
				if b.exclude(PointOf(g, id)); !yield(b.high) {
					return
				}
			}
		}
	}
}

// Settled returns how many of its events a process needs to be idle for good,
// or false if it ends busy. It is idle when it has no open span and its
// variables idle and active, if it has them, say so. With neither spans nor
// those it is busy until its last event.
func (h *History) Settled(process graph.ProcessIndex) (n int32, idle bool) {
	g, told := h.Graph, false
	p := &g.Processes[process]
	for _, e := range g.Events[p.First:][:p.Count] {
		if e.Type != graph.SpanStart {
			continue
		}
		end := g.Spans[e.Span].End
		if end == graph.None {
			return 0, false
		}
		n, told = max(n, g.Position(end)), true
	}
	for _, v := range h.Variables[process] {
		if v.Name != "idle" && v.Name != "active" {
			continue
		}
		first := len(v.Settings)
		for first > 0 && Decode(v.Settings[first-1].Value) == any(v.Name == "idle") {
			first--
		}
		if first == len(v.Settings) {
			return 0, false
		}
		n, told = max(n, g.Position(v.Settings[first].Event)), true
	}
	if !told {
		n = p.Count
	}
	return n, true
}
