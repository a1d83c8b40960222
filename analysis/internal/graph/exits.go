package graph

import (
	"cmp"
	"slices"
	"sort"
)

// listExits finds the enforced edges that leave a trace, sorted by that trace.
func (g *Graph) listExits() (exits []Edge) {
	for to := range ID(len(g.Events)) {
		for _, c := range g.causesOf(to) {
			if c.reason.Enforced() && !g.isJunction(c.from) && g.Events[c.from].Trace != g.Events[to].Trace {
				exits = append(exits, Edge{c.from, to, c.reason})
			}
		}
	}
	slices.SortStableFunc(exits, func(a, b Edge) int { return cmp.Compare(g.Events[a.From].Trace, g.Events[b.From].Trace) })
	return exits
}

// inBatch reports whether an event's request began with many links or messages.
func (g *Graph) inBatch(id ID) bool {
	const fewestLinks = 3
	span := g.Events[id].Span
	return span != None && len(g.causesOf(g.Spans[g.Spans[span].Entry].Start)) >= fewestLinks
}

// throughExits decides whether a is enforced before b, of another trace, from the
// few edges that leave a's. A search back from b would go through every link of
// a batch, for each of them. It reports whether it could decide.
func (s *Searcher) throughExits(a, b ID) (enforced, decided bool) {
	const mostExits = 8
	g, trace := s.g, s.g.Events[a].Trace
	exits := g.exits()
	exits = exits[sort.Search(len(exits), func(i int) bool { return g.Events[exits[i].From].Trace >= trace }):]
	decided = true
	for i := 0; i < len(exits) && g.Events[exits[i].From].Trace == trace; i++ {
		if i == mostExits {
			return false, false
		}
		exit := exits[i]
		if exit.From != a && s.searchEnforced(a, exit.From) == None {
			continue
		}
		to, target := &g.Events[exit.To], &g.Events[b]
		if exit.To == b || to.Type == SpanStart && target.Span != None && g.rank[exit.To] < g.rank[b] && g.encloses(to.Span, target.Span) {
			return true, true
		}
		decided = false
	}
	return false, decided
}

// encloses reports whether inner is outer, or below it in the same request,
// so that all its events follow outer's start.
func (g *Graph) encloses(outer, inner SpanIndex) bool {
	return g.Spans[inner].Entry == g.Spans[outer].Entry && g.Contains(outer, inner)
}
