package cut

import (
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
)

// space is a lattice to search, with the condition in its coordinates.
type space struct {
	*Poset
	Range
	condition *Condition
	// original maps its events back to those of the run.
	original func(Point) Point
}

// project keeps only the events that can change a condition, ordered as in the
// run. Each cut and each order of the result extends to one of the run, so both
// give the same answers, and the lattice is often smaller by many powers of ten.
func (q *Query) project() space {
	var processes []int32
	var kept [][]int32
	places := map[int32]int32{}
	for p, events := range q.Condition.Deciding(q.Range) {
		if len(events) > 0 {
			places[int32(p)] = int32(len(kept))
			processes, kept = append(processes, int32(p)), append(kept, events)
		}
	}
	rules, ok := projectRules(q.Graph, processes, kept)
	if !ok {
		return q.whole()
	}
	within := Range{make(Frontier, len(kept)), make(Frontier, len(kept))}
	for i := range kept {
		within.High[i] = int32(len(kept[i]))
	}
	full := Join(q.Range.Low, nil)
	expand := func(f Frontier) Frontier {
		for i, p := range processes {
			if full[p] = q.Range.Low[p]; f[i] > 0 {
				full[p] = kept[i][f[i]-1]
			}
		}
		return full
	}
	condition := q.Condition.mapLeaves(func(leaf *Condition) *Condition {
		if global := leaf.Global; global != nil {
			return &Condition{Global: &Global{Holds: func(f Frontier) bool { return global.Holds(expand(f)) }, Steps: global.Steps + int64(len(kept))}}
		}
		place, changes := places[leaf.Local.Process]
		if !changes {
			return constant(leaf.Holds(q.Range.Low))
		}
		return &Condition{Local: leaf.Local.onto(place, kept[place], q.Range)}
	})
	return space{newPoset(within.High, rules), within, condition, func(e Point) Point { return Point{processes[e.Process], kept[e.Process][e.N-1]} }}
}

func (q *Query) whole() space {
	return space{q.Poset, q.Range, q.Condition, func(e Point) Point { return e }}
}

func constant(truth bool) *Condition {
	if truth {
		return &Condition{}
	}
	return &Condition{Least: 1}
}

func (c *Condition) mapLeaves(change func(*Condition) *Condition) *Condition {
	if !c.isGate() {
		return change(c)
	}
	gate := &Condition{Least: c.Least}
	for _, part := range c.Parts {
		gate.Parts = append(gate.Parts, part.mapLeaves(change))
	}
	return gate
}

// onto renumbers the flips inside a range by their places among the kept events.
func (l *Local) onto(process int32, kept []int32, within Range) *Local {
	first, end := l.flipsBy(within.Low[l.Process]), l.flipsBy(within.High[l.Process])
	moved := &Local{Process: process, Initially: l.holdsAfter(first)}
	for _, n := range l.Flips[first:end] {
		moved.Flips = append(moved.Flips, int32(sort.Search(len(kept), func(i int) bool { return kept[i] > n })))
	}
	return moved
}

// projectRules reads the order among the kept events from their vector clocks.
// It gives up when that takes far more rules than the run has events.
func projectRules(g *graph.Graph, processes []int32, kept [][]int32) (rules []rule, ok bool) {
	const block = 256 // processes whose entries are streamed at a time
	most := 1<<20 + 2*len(g.Events)
	places := make([]int32, len(g.Processes))
	for i, p := range processes {
		places[p] = int32(i) + 1
	}
	for first, end := 0, 0; first < len(processes) && len(rules) <= most; first = end {
		for end < len(processes) && processes[end] < processes[first]+block {
			end++
		}
		done, known := make([]int32, len(kept)), make([]int32, len(kept)*(end-first))
		g.EachVector(graph.ProcessIndex(processes[first]), graph.ProcessIndex(processes[end-1]+1), func(id graph.ID, vector []int32) {
			p := places[g.Events[id].Process] - 1
			if p < 0 || int(done[p]) == len(kept[p]) || kept[p][done[p]] != g.Position(id) || len(rules) > most {
				return
			}
			done[p]++
			for q := first; q < end; q++ {
				n := &known[int(p)*(end-first)+q-first]
				was := *n
				for int(*n) < len(kept[q]) && kept[q][*n] <= vector[processes[q]-processes[first]] {
					*n++
				}
				if *n > was && q != int(p) {
					rules = append(rules, rule{Point{int32(q), *n}, Point{p, done[p]}})
				}
			}
		})
	}
	return rules, len(rules) <= most
}
