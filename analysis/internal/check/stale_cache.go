package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

func init() {
	register(&Kind{Name: "stale-cache", Noun: "stale cache", Rank: 35, Check: findStaleCaches, Picture: drawStaleCache, Fixes: Fixes{"": {
		"Fill only if nothing has invalidated the key since the miss: take a lease or token at the miss, and let the invalidation revoke it.",
		"Put the source's version into the key or the value, and never replace a newer one.",
		"Invalidate after the commit, and keep the lifetime short enough to live with.",
	}}})
}

func drawStaleCache(w *Witness, _ order.Timing) Picture {
	a := w.A()
	return Picture{eventsOf(a.Steps()...), vulnerable + "A has missed but not yet filled", []graph.ID{a.Read.Done, w.B().Main.Start}, "one has missed and the other is invalidating"}
}

var (
	filledLate  = says(0, "A fetched the value before B changed it, and cached it after B's invalidation, so the cache kept the old value.")
	mayFillLate = says(1, "A may have cached a value from before B's change after B's invalidation: nothing shows that it did not.")
	nearlyStale = &Account{2, func(t Telling) string {
		return "Nothing keeps A from caching an old value after B's invalidation; " + t.missed() + "."
	}}
	fetchedFirst  = newOrdering("A read the source before B's change took effect")
	missedFirst   = newOrdering("A began its fill before B's invalidation")
	clearedFirst  = newOrdering("B's invalidation came before A's fill")
	sourceChanged = &history.Claim{Text: "B changed what A fetched", Why: "The spans do not show that B changed the row or service that A fetched from."}
)

// invalidates reports whether a change clears or renews the cache entry that a write fills.
func invalidates(change, write *history.Operation) bool {
	if !write.Is(history.Fills) || change.Op != history.Write || change.Is(history.Fills) {
		return false
	}
	if change.Is(history.Deletes) {
		return true
	}
	fetch, _ := commonSource(write, change)
	return fetch != nil
}

// commonSource finds what a fill read elsewhere, and the change that another
// request made to that: of the same row, as last read, if there is one, and else of its table.
func commonSource(fill, invalidation *history.Operation) (fetch, change *history.Operation) {
	if invalidation.Request == nil {
		return nil, nil
	}
	for _, read := range slices.Backward(near(fill)) {
		if read.Op != history.Read || read.Start > fill.Start || read.Store.System == fill.Store.System {
			continue
		}
		for _, other := range near(invalidation) {
			a, b := read.Resource, other.Resource
			if !other.Op.Changes() || a != b && (a.Table == "" || a.Table != b.Table) {
				continue
			}
			if may, _ := meets(read, other); !may {
				continue
			}
			if a == b && !a.Unknown {
				return read, other
			}
			if a.Table != "" && a.Table == b.Table && a.Scope == b.Scope && (a.Unknown || b.Unknown || a.Pattern != b.Pattern) {
				fetch, change = read, other
			}
		}
	}
	return fetch, change
}

// near lists the operations around one in its request.
func near(o *history.Operation) []*history.Operation {
	const around = 32
	all := o.Request.Operations
	at, _ := slices.BinarySearchFunc(all, o.Start, func(x *history.Operation, start graph.ID) int { return int(x.Start - start) })
	return all[max(0, at-around):min(len(all), at+around)]
}

func findStaleCaches(s *scan) {
	isFill := func(it *item) bool { return it.Is(history.Fills) && it.read != nil }
	if !slices.ContainsFunc(s.data, isFill) {
		return
	}
	var invalidations rivals
	for _, it := range s.data {
		if it.Op == history.Write && !it.Is(history.Fills) {
			invalidations.add(it)
		}
	}
	for _, fill := range s.data {
		if isFill(fill) {
			test := func(x *item) outcome { return s.testFill(fill, x) }
			place := invalidations.place(fill.at)
			invalidations.before(place, test)
			invalidations.walk(place, +1, test)
		}
	}
}

func (s *scan) testFill(fill, x *item) outcome {
	if !invalidates(x.Operation, fill.Operation) {
		return excluded
	}
	if why, out := s.keptOut(x.Operation, fill.read.Operation, fill.Operation); out {
		return why
	}
	w := s.begin(mayFillLate, fill.party(), partyOf(x.Operation))
	read, changed, claim := fill.read, x, missedFirst
	if fetch, change := commonSource(fill.Operation, x.Operation); fetch != nil {
		w.A().Asides, w.B().Asides = []*history.Operation{fetch}, []*history.Operation{change}
		read, changed, claim = new(s.itemOf(fetch)), new(s.itemOf(change)), fetchedFirst
	}
	apart := s.apart(changed.End, read.Visible, fill.End, x.Visible)
	switch first, second := s.before(read, read.End, changed), s.before(x, x.End, fill); {
	case s.far(apart):
		return tooFar
	case apart.Holds:
		w.Account = nearlyStale
		w.miss(apart)
	default:
		known := changed != x && read.Resource == changed.Resource && !read.Resource.Unknown
		if w.unless(!known, sourceChanged); known && first.holds() && second.holds() {
			w.Account = filledLate
		}
		s.orders(w, claim, first)
		s.orders(w, clearedFirst, second)
	}
	if !s.meet(w) {
		return excluded
	}
	s.report(w)
	return tested
}
