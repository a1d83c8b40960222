package conflict

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/parallel"
)

// Options choose what is reported.
type Options struct {
	// Window is how narrowly two accesses must miss each other to be latent.
	Window time.Duration
	// MaxSkew is how far apart the replicas of an unnamed process may be.
	MaxSkew time.Duration
	// Background includes reads that meet the changes of unrelated requests.
	Background bool
}

// Result is what Find found.
type Result struct {
	// Conflicts are grouped by resource.
	Conflicts []Conflict
	// Standings has one entry for each resource of the table.
	Standings []Standing
	Warnings  graph.Warnings
}

// search is what the cores share.
type search struct {
	table   *access.Table
	options Options

	links    func() [][]graph.TraceIndex
	messages func() map[graph.SpanIndex]string
	// failedLocks marks the locks that overlapped, or were released after their lease.
	failedLocks []bool
}

// finder is one core's part of a search.
type finder struct {
	Timing
	*search
	// lastTime is the end of the input, once it is needed.
	lastTime int64

	// found and warnings are those of the resource at hand, and items its accesses.
	found    []Conflict
	warnings graph.Warnings
	items    []item
}

// item is an access with what the search knows of it.
type item struct {
	*access.Access
	// start and end place it among its resource's accesses. They prove nothing.
	start, end int64
	trace      graph.TraceIndex
	// read is the last read that a change follows in its trace, and readDoubt
	// the gap that hides that order, if any.
	read      *item
	readDoubt order.Doubt
	// lost is the certainty of the worst lost update that it takes part in.
	lost Certainty
	// overwrote is that of the worst in which it is the overwriting party.
	overwrote Certainty
	// slack is how far start may be from the truth, once its lane has measured it.
	slack int64
}

func (it *item) side() Side {
	side := Side{Main: it.Access, Sender: graph.None}
	if it.read != nil {
		side.Read = it.read.Access
	}
	return side
}

// Find tests each access against its nearest rivals.
func Find(timing Timing, table *access.Table, options Options) *Result {
	s := &search{
		table: table, options: options, failedLocks: make([]bool, len(table.Resources)),
		links:    sync.OnceValue(func() [][]graph.TraceIndex { return linkTraces(timing.Graph) }),
		messages: sync.OnceValue(func() map[graph.SpanIndex]string { return annotatedMessages(timing.Graph) }),
	}
	result := &Result{Standings: make([]Standing, len(table.Resources))}
	conflicts, warnings := make([][]Conflict, len(table.Resources)), make([]graph.Warnings, len(table.Resources))
	s.eachResource(timing, func(f *finder, i int) {
		s.failedLocks[i] = f.testLock(table.Resources[i].Holds)
		conflicts[i], f.found = f.found, nil
	})
	s.eachResource(timing, func(f *finder, i int) {
		f.found, f.warnings = append(f.found[:0], conflicts[i]...), nil
		result.Standings[i] = f.testResource(&table.Resources[i])
		conflicts[i], warnings[i] = f.distinct(), f.warnings
	})
	result.Conflicts = slices.Concat(conflicts...)
	for _, w := range slices.Concat(warnings...) {
		result.Warnings.Add(w.Code, w.Count, func() string { return w.Message })
	}
	return result
}

// eachResource spreads the resources over the cores, a hot one to itself.
func (s *search) eachResource(timing Timing, visit func(f *finder, resource int)) {
	const accessesAtOnce = 1024
	starts, weight := []int{0}, 0
	for i := range s.table.Resources {
		r := &s.table.Resources[i]
		if weight += 1 + len(r.Accesses) + len(r.Holds); weight >= accessesAtOnce || i == len(s.table.Resources)-1 {
			starts, weight = append(starts, i+1), 0
		}
	}
	parallel.Ranges(len(starts)-1, 1, func() func(first, end int) {
		f := &finder{Timing: timing, search: s}
		f.Search = timing.NewSearcher()
		return func(first, end int) {
			for i := starts[first]; i < starts[end]; i++ {
				visit(f, i)
			}
		}
	})
}

func (f *finder) testResource(resource *access.Resource) Standing {
	f.findUnfairGrants(resource)
	f.findDivergence(resource.Applied)
	switch items := f.sortAccesses(resource.Accesses); {
	case len(items) == 0:
	case items[0].Op == access.Handle:
		f.findOvertakenMessages(items)
	case slices.ContainsFunc(items, func(it *item) bool { return it.Op.Changes() }):
		f.findRaces(items)
		return f.judgeResource(items)
	default:
		return Standing{worst: ReadOnly}
	}
	return Standing{}
}

func (f *finder) findRaces(items []*item) {
	if len(items) < 2 {
		return
	}
	traces := groupBy(items, func(it *item) graph.TraceIndex { return it.trace })
	for _, own := range traces {
		f.pairReads(own)
	}
	f.findLostUpdates(items, traces)
	f.findVersionFaults(items, traces)
	f.findCheckThenAct(items)
	f.findRepeats(items)
	f.findPairs(items, traces)
}

// sortAccesses orders accesses by estimated time or, if any has none, by Lamport time.
func (f *finder) sortAccesses(accesses []*access.Access) []*item {
	f.items = slices.Grow(f.items[:0], len(accesses))[:len(accesses)]
	place, linger := f.Clocks.Estimate, int64(f.options.Window)
	if slices.ContainsFunc(accesses, func(a *access.Access) bool { return f.Events[a.Start].Time == event.NoTime }) {
		place, linger = f.lamport, 0
	}
	items := make([]*item, len(accesses))
	for i, a := range accesses {
		it := item{Access: a, start: place(a.Start), trace: f.Events[a.Start].Trace}
		if a.End != graph.None {
			it.end = max(it.start, place(a.End))
		} else {
			it.end = max(it.start, place(f.ownEnd(a))) + linger
		}
		f.items[i], items[i] = it, &f.items[i]
	}
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.Start, b.Start)) })
	return items
}

func (f *finder) lamport(id graph.ID) int64 { return int64(f.Events[id].Lamport) }

// groupBy splits a list by key, keeping its order within and among the groups.
func groupBy[T any, K comparable](list []T, key func(T) K) [][]T {
	numbers, groupOf := make(map[K]int32, len(list)/2), make([]int32, len(list))
	var sizes []int
	for i, member := range list {
		k := key(member)
		number, known := numbers[k]
		if !known {
			number, sizes = int32(len(sizes)), append(sizes, 0)
			numbers[k] = number
		}
		groupOf[i] = number
		sizes[number]++
	}
	groups, space := make([][]T, len(sizes)), make([]T, len(list))
	for i, size := range sizes {
		groups[i], space = space[:0:size], space[size:]
	}
	for i, member := range list {
		groups[groupOf[i]] = append(groups[groupOf[i]], member)
	}
	return groups
}

func (f *finder) report(c *Conflict) {
	if c.Certainty == Absent || c.Background && !f.options.Background {
		return
	}
	c.Resource = c.A.Main.Resource
	f.found = append(f.found, *c)
}

// Party identifies who made an access: its request, or without one its change.
func Party(a *access.Access) int64 {
	if a.Request == graph.None {
		return -1 - int64(a.Start)
	}
	return int64(a.Request)
}

func (c *Conflict) parties() (int64, int64) {
	a, b := Party(c.A.Main), Party(c.B.Main)
	return min(a, b), max(a, b)
}

// distinct keeps each pair of parties under its most serious kind, and under a
// lesser one only if that is more certain.
func (f *finder) distinct() (kept []Conflict) {
	ranked := make([]*Conflict, len(f.found))
	for i := range f.found {
		ranked[i] = &f.found[i]
	}
	slices.SortStableFunc(ranked, func(x, y *Conflict) int {
		xLow, xHigh := x.parties()
		yLow, yHigh := y.parties()
		switch {
		case xLow != yLow || xHigh != yHigh || x.Kind != y.Kind:
			return cmp.Or(cmp.Compare(xLow, yLow), cmp.Compare(xHigh, yHigh), cmp.Compare(x.Kind, y.Kind))
		case x.Background != y.Background && x.Background:
			return 1
		case x.Background != y.Background, x.Clearer(y):
			return -1
		case y.Clearer(x):
			return 1
		}
		return 0
	})
	var last *Conflict
	for _, c := range ranked {
		if last != nil {
			low, high := c.parties()
			if lastLow, lastHigh := last.parties(); low == lastLow && high == lastHigh && c.Certainty <= last.Certainty {
				continue
			}
		}
		kept, last = append(kept, *c), c
	}
	return kept
}
