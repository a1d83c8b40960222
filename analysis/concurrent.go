package analysis

import (
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/lookup"
)

// Pair is two events of which neither happened before the other.
type Pair struct {
	A Event `json:"a"`
	B Event `json:"b"`
}

// vectorWidth is how many entries of the vector clocks one pass works out,
// which bounds the memory whatever the number of processes.
const vectorWidth = 256

// Concurrent counts and lists the concurrent pairs in which at least one event
// passes the filter. Counting does not list, and listing costs one pass over
// the events and a step for each pair that is taken.
func (r *Run) Concurrent(filter Filter) (count uint64, pairs iter.Seq[Pair], err error) {
	ids, err := r.shownEvents(filter)
	if err != nil {
		return 0, nil, err
	}
	shown := newSubset(ids, len(r.graph.Events))
	count = r.graph.ConcurrentPairs()
	if len(ids) < len(r.graph.Events) {
		count -= r.countHiddenPairs(shown)
	}
	return count, func(yield func(Pair) bool) {
		if count > 0 {
			r.eachPair(shown, func(a, b graph.ID) bool { return yield(Pair{r.event(min(a, b)), r.event(max(a, b))}) })
		}
	}, nil
}

// subset is some of the events, indexed by ranges of IDs.
type subset struct {
	ids []graph.ID
	// below counts, for each ID, the members that are less.
	below []int32
}

func newSubset(sorted []graph.ID, events int) subset {
	s := subset{sorted, make([]int32, events+1)}
	for _, id := range sorted {
		s.below[id+1] = 1
	}
	for id := range events {
		s.below[id+1] += s.below[id]
	}
	return s
}

func (s subset) has(id graph.ID) bool                  { return s.below[id+1] > s.below[id] }
func (s subset) within(first, end graph.ID) []graph.ID { return s.ids[s.below[first]:s.below[end]] }

// eachRival visits, for each event and each other process, that process's
// events that come earlier in graph.Order yet not in the event's past: the IDs
// from first up to end. So it covers every concurrent pair exactly once.
func (r *Run) eachRival(visit func(id, first, end graph.ID) bool) {
	g := r.graph
	going := true
	for block := 0; block < len(g.Processes) && going; block += vectorWidth {
		processes := g.Processes[block:min(block+vectorWidth, len(g.Processes))]
		passed := make([]int32, len(g.Processes))
		g.EachVector(graph.ProcessIndex(block), graph.ProcessIndex(block+len(processes)), func(id graph.ID, vector []int32) {
			passed[g.Events[id].Process]++
			for i := 0; going && i < len(vector); i++ {
				if first := processes[i].First; vector[i] < passed[block+i] {
					going = visit(id, first+graph.ID(vector[i]), first+graph.ID(passed[block+i]))
				}
			}
		})
	}
}

func (r *Run) countHiddenPairs(shown subset) (count uint64) {
	r.eachRival(func(id, first, end graph.ID) bool {
		if !shown.has(id) {
			count += uint64(int(end-first) - len(shown.within(first, end)))
		}
		return true
	})
	return count
}

func (r *Run) eachPair(shown subset, yield func(a, b graph.ID) bool) {
	r.eachRival(func(id, first, end graph.ID) bool {
		if !shown.has(id) {
			return !slices.ContainsFunc(shown.within(first, end), func(rival graph.ID) bool { return !yield(id, rival) })
		}
		for rival := first; rival < end; rival++ {
			if !yield(id, rival) {
				return false
			}
		}
		return true
	})
}

// ConcurrentWith counts and lists, in Lamport's total order, the events that
// pass the filter and are concurrent with the named one, which is each pair's
// A. For a whole span they are the events, other than its own, that neither
// precede its start nor follow its end, and A is its start.
func (r *Run) ConcurrentWith(name string, filter Filter) (count uint64, pairs iter.Seq[Pair], err error) {
	with, err := lookup.EventOrSpan(r.graph, name)
	if err != nil {
		return 0, nil, err
	}
	rivals, err := r.shownEvents(filter)
	if err != nil {
		return 0, nil, err
	}
	g := r.graph
	past, unaffected := r.search.Past(with.First), g.Unaffected(with.Last)
	rivals = slices.DeleteFunc(rivals, func(id graph.ID) bool {
		e, position := &g.Events[id], g.Position(id)
		return position <= past[e.Process] || !with.Unfinished && position > unaffected[e.Process] ||
			with.IsSpan() && e.Span == g.Events[with.First].Span
	})
	r.sortByLamport(rivals)
	return uint64(len(rivals)), func(yield func(Pair) bool) {
		a := r.event(with.First)
		for _, id := range rivals {
			if !yield(Pair{a, r.event(id)}) {
				return
			}
		}
	}, nil
}
