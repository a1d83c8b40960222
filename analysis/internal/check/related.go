package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
)

// related reports whether two traces are one, or one link or message apart.
func (s *scan) related(a, b graph.TraceIndex) bool {
	if a == graph.None || b == graph.None || a == b {
		return a == b && a != graph.None
	}
	_, found := slices.BinarySearch(s.linked(a), b)
	return found
}

// linked returns the traces one link or message from a trace, sorted.
func (s *scan) linked(trace graph.TraceIndex) []graph.TraceIndex { return s.links()[trace] }

func linkTraces(g *graph.Graph) [][]graph.TraceIndex {
	links := make([][]graph.TraceIndex, g.Traces)
	join := func(a, b graph.TraceIndex) {
		if a != b && a != graph.None && b != graph.None {
			links[a], links[b] = append(links[a], b), append(links[b], a)
		}
	}
	for _, link := range g.TraceLinks {
		join(link[0], link[1])
	}
	for _, d := range g.Deliveries {
		join(g.Events[g.Spans[d.Sender].Start].Trace, g.Events[g.Spans[d.Receiver].Start].Trace)
	}
	for _, edge := range g.Crossings {
		if edge.Reason == graph.Message {
			join(g.Events[edge.From].Trace, g.Events[edge.To].Trace)
		}
	}
	for trace, others := range links {
		slices.Sort(others)
		links[trace] = slices.Compact(others)
	}
	return links
}
