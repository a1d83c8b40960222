package history

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
)

// endGuards is how many of the earliest holds that are open, and as many of the
// latest, an operation is tested against, besides that of its own row. A
// parent's lock is among the first that a transaction takes, or the last.
const endGuards = 8

// findGuards gives each operation the holds that it ran under.
func (b *Builder) findGuards() {
	type strand struct {
		trace   graph.TraceIndex
		process graph.ProcessIndex
	}
	strandOf := func(id graph.ID) strand {
		e := &b.Events[id]
		if e.Trace != graph.None {
			return strand{e.Trace, graph.None} // a hold also guards the work of those whom it calls
		}
		return strand{e.Trace, e.Process}
	}
	type group struct {
		holds      []*Hold
		operations []*Operation
	}
	var groups []*group
	byStrand := map[strand]*group{}
	for _, hold := range b.Holds {
		g := byStrand[strandOf(hold.From)]
		if g == nil {
			g = &group{}
			byStrand[strandOf(hold.From)], groups = g, append(groups, g)
		}
		g.holds = append(g.holds, hold)
	}
	for _, o := range b.operations {
		if g := byStrand[strandOf(o.Start)]; g != nil && o.Op.OnData() {
			g.operations = append(g.operations, o)
		}
	}
	for _, g := range groups {
		slices.SortStableFunc(g.operations, func(x, y *Operation) int { return cmp.Compare(x.Start, y.Start) })
		for rest := g.operations; len(rest) > 0; {
			process := b.Events[rest[0].Start].Process
			end := sort.Search(len(rest), func(i int) bool { return b.Events[rest[i].Start].Process != process })
			b.sweep(g.holds, rest[:end])
			rest = rest[end:]
		}
	}
}

// reach is the stretch of one process's operations that a hold could guard.
type reach struct {
	*Hold
	first, end int
}

func (b *Builder) reachOf(hold *Hold, operations []*Operation) reach {
	const tiedNeighbours = 8 // coarse times may misplace these
	first := sort.Search(len(operations), func(i int) bool { return b.Search.HappensBefore(hold.Acquire.Start, operations[i].Start) })
	end := sort.Search(len(operations), func(i int) bool {
		return hold.Until != graph.None && !b.Search.HappensBefore(operations[i].Start, hold.Until)
	})
	return reach{hold, first - tiedNeighbours, max(first, end) + tiedNeighbours}
}

// sweep goes through one process's operations with the holds that are open at each.
func (b *Builder) sweep(holds []*Hold, operations []*Operation) {
	waiting := make([]reach, len(holds))
	for i, hold := range holds {
		waiting[i] = b.reachOf(hold, operations)
	}
	slices.SortStableFunc(waiting, func(x, y reach) int { return cmp.Compare(x.first, y.first) })
	var open []reach
	ofRow := map[*Resource][]reach{}
	for i, pruned := 0, 0; i < len(operations); i++ {
		for ; len(waiting) > 0 && waiting[0].first <= i; waiting = waiting[1:] {
			if open = append(open, waiting[0]); waiting[0].Mechanism == RowLock {
				ofRow[waiting[0].Lock()] = append(ofRow[waiting[0].Lock()], waiting[0])
			}
		}
		over := func(r reach) bool { return r.end <= i }
		if len(open) <= 8*endGuards || i-pruned > len(open)/endGuards {
			open, pruned = slices.DeleteFunc(open, over), i
		}
		o := operations[i]
		own := ofRow[o.Resource]
		for len(own) > 0 && over(own[0]) {
			own = own[1:]
			ofRow[o.Resource] = own
		}
		const span = 3 * endGuards // some of the holds in reach are only neighbours
		b.guard(o, own[:min(len(own), span)])
		guardsRow := len(o.Guards) > 0
		b.guard(o, open[:min(len(open), span)])
		b.guard(o, open[max(min(len(open), span), len(open)-span):])
		if len(open) > 2*span && !guardsRow && o.Op == Write {
			b.Warnings.Add("many-locks", 1, func() string {
				return fmt.Sprintf("writes ran under so many locks that only the first and last were taken for guards (first: %s)", b.Source(o.Start))
			})
		}
	}
}

func (b *Builder) guard(o *Operation, candidates []reach) {
	for _, r := range candidates {
		if !slices.Contains(o.Guards, r.Hold) && b.covers(r.Hold, o) {
			if o.Guards = append(o.Guards, r.Hold); r.Mechanism != RowLock {
				r.Guarded = append(r.Guarded, o)
			}
		}
	}
}

// covers reports whether an operation began and took effect within a hold.
func (b *Builder) covers(hold *Hold, o *Operation) bool {
	if o.Start == hold.Acquire.Start {
		return true
	}
	if !b.Presumed(hold.From, o.Start) {
		return false
	}
	if hold.Tx != nil && hold.Tx == o.Tx {
		return true
	}
	last := o.End
	if last != graph.None && o.Tx != nil && o.Tx.Commit == graph.None {
		last = o.Done // an untraced commit is presumed to come in time
	}
	if hold.Until == graph.None || last == hold.Until {
		return true
	}
	return b.Presumed(last, hold.Until) || hold.To == graph.None && last != graph.None && o.Request == hold.Acquire.Request &&
		b.Events[last].Time-b.Events[hold.Until].Time < b.Resolution(last)
}
