package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
)

// nesting is a lock that was granted while another was held.
type nesting struct {
	bids         []*history.Bid
	outer, inner int
}

func (n nesting) first() *history.Bid  { return n.bids[n.outer] }
func (n nesting) second() *history.Bid { return n.bids[n.inner] }

// nestedLocks is how many of the earliest locks that are held, and as many of the latest, each new one is paired with.
const nestedLocks = 8

// eachNesting visits the nestings among the bids that are picked. Of the bids
// with one key, only the first counts while its lock is held.
func eachNesting[K comparable](g *graph.Graph, h *history.History, key func(*history.Bid) (K, bool), visit func(nesting)) {
	var open []int
	for _, bids := range h.Bids {
		if len(bids) < 2 {
			continue
		}
		heldBy := map[K]*history.Bid{}
		open = open[:0]
		for i, b := range bids {
			k, picked := key(b)
			if !picked || !b.Granted || b.Is(history.Inserts|history.OwnRow|history.Unparsed) {
				continue
			}
			if earlier := heldBy[k]; earlier != nil && earlier.Last >= i {
				continue
			}
			heldBy[k] = b
			open = slices.DeleteFunc(open, func(at int) bool { return bids[at].Last < i })
			for _, at := range open {
				// Of one statement's rows, or of two that began in one step of time, either may be the first.
				if g.Events[bids[at].Start].Time != g.Events[b.Start].Time && !b.NoWait {
					visit(nesting{bids, at, i})
				}
			}
			// With no sign of a transaction, a change may have committed at once.
			if !b.Presumed || !b.Op.Changes() || b.Tx != nil && b.Tx.Commit != graph.None {
				if open = append(open, i); len(open) > 2*nestedLocks {
					open = slices.Delete(open, nestedLocks, nestedLocks+1)
				}
			}
		}
	}
}

// others lists the first and the latest of the other locks that were held when the second was asked for.
func (n nesting) others() (held []*history.Bid) {
	for i := max(0, n.inner-mostLocks); i < n.inner; i++ {
		if b := n.bids[i]; i != n.outer && b.Last >= n.inner && !b.Is(history.Inserts) {
			held = append(held, b)
		}
	}
	if b := n.bids[0]; n.inner > mostLocks && n.outer > 0 && b.Last >= n.inner {
		held = append(held, b)
	}
	return held
}

// inTurn reports whether a lock that both hold keeps two nestings apart. Locks that were asked
// for by a hidden name are presumed to be one.
func inTurn(a, b nesting) bool {
	theirs := b.others()
	for _, x := range a.others() {
		if slices.ContainsFunc(theirs, func(y *history.Bid) bool {
			return x.Resource == y.Resource && excludes(x, y) && (!x.Resource.Unknown || !x.Op.Changes() || !y.Op.Changes())
		}) {
			return true
		}
	}
	return slices.ContainsFunc(a.second().Guards, func(x *history.Hold) bool {
		return x.Mechanism != history.RowLock && x.Mechanism != history.Advisory && slices.ContainsFunc(b.second().Guards, func(y *history.Hold) bool {
			return sameLock(x, y) && (!x.Shared || !y.Shared)
		})
	})
}

// canDeadlock reports whether two nestings in opposite orders could each wait for the other.
func (s *scan) canDeadlock(a, b nesting) bool {
	x, y := a.first(), b.first()
	_, may := x.Store.Same(y.Store)
	refuted := func(b *history.Bid) bool { return b.Presumed && len(s.unheld) > 0 && s.unheld[s.codeOf(b.Operation)] }
	return may && x.Request != y.Request && excludes(x, b.second()) && excludes(y, a.second()) && !refuted(x) && !refuted(y) && !inTurn(a, b)
}

var (
	bothGranted = &history.Claim{Topic: history.Miss, Text: "A and B each got both locks"}
	keptLock    = &history.Claim{Text: "{X} kept its first lock until it had the second", Why: "No span marks the begin of {X}'s transaction."}
)

// findOppositeOrders reports the requests that took two named locks in opposite
// orders, but for the pairs that met in a deadlock.
func (s *scan) findOppositeOrders(h *history.History, met map[[2]*history.Request]bool) {
	wanted := make([]int32, len(h.Resources))
	for _, bids := range h.Bids {
		for _, b := range bids {
			wanted[b.Resource.Index]++
		}
	}
	type timed struct {
		nesting
		at int64
	}
	var all []timed
	eachNesting(s.Graph, h, func(b *history.Bid) (*history.Resource, bool) {
		return b.Resource, wanted[b.Resource.Index] > 1 && isNamed(b)
	}, func(n nesting) {
		all = append(all, timed{n, s.place(n.second().Done)})
	})
	slices.SortStableFunc(all, func(a, b timed) int { return cmp.Compare(a.at, b.at) })
	const recent = 4
	earlier := map[[2]*history.Resource][]nesting{}
	for _, n := range all {
		first, second := n.first(), n.second()
		for _, other := range slices.Backward(earlier[[2]*history.Resource{second.Resource, first.Resource}]) {
			x, y := other.first().Request, first.Request
			if met[[2]*history.Request{x, y}] || met[[2]*history.Request{y, x}] {
				break
			}
			if s.testOrders(other, n.nesting) {
				met[[2]*history.Request{x, y}] = true
				break
			}
		}
		own := [2]*history.Resource{first.Resource, second.Resource}
		list := append(earlier[own], n.nesting)
		earlier[own] = list[max(0, len(list)-recent):]
	}
}

// testOrders reports whether b, which came after a, makes a latent deadlock with it.
func (s *scan) testOrders(a, b nesting) bool {
	apart := s.Earlier(a.second().Done, b.first().Start)
	if s.far(apart) || s.Enforced(a.second().Done, b.first().Start) || !s.canDeadlock(a, b) {
		return false
	}
	s.Resource = a.second().Resource
	party := func(n nesting) Party {
		return Party{Read: n.first().Operation, Main: n.second().Operation, Sender: graph.None}
	}
	w := s.begin(oppositeOrders, party(a), party(b))
	w.Margin = apart.Margin
	w.rest(0, bothGranted.Is(history.Recorded))
	if store, _ := a.first().Store.Same(b.first().Store); store.Basis != history.Recorded {
		w.rest(0, store)
	}
	for i, n := range []nesting{a, b} {
		if n.first().Presumed {
			w.rest(i, keptLock.Is(history.Inferred))
		}
	}
	s.report(w)
	return true
}

// exposeOppositeOrders notes the code that locks hidden rows of two tables in one order, where
// another kind of request locks those tables in the other.
func (s *scan) exposeOppositeOrders(h *history.History) {
	type tables [2]lockTable
	// A way is all the nestings of two tables by one kind of request.
	type way struct {
		tables
		code
	}
	var ways []way
	nestings, byTables := map[way][]nesting{}, map[tables][]way{}
	eachNesting(s.Graph, h, func(b *history.Bid) (lockTable, bool) { return tableOf(b), b.Table != "" }, func(n nesting) {
		w := way{tables{tableOf(n.first()), tableOf(n.second())}, s.codeOf(n.second().Operation)}
		if nestings[w] = append(nestings[w], n); len(nestings[w]) == 1 {
			ways, byTables[w.tables] = append(ways, w), append(byTables[w.tables], w)
		}
	})
	hidden := func(n nesting) bool { return !isNamed(n.first()) || !isNamed(n.second()) }
	for _, w := range ways {
		own, opposite := nestings[w][0], byTables[tables{w.tables[1], w.tables[0]}]
		if slices.ContainsFunc(opposite[:min(len(opposite), mostLocks)], func(other way) bool {
			theirs := nestings[other][0]
			return (other.service != w.service || other.request != w.request) && (hidden(own) || hidden(theirs)) && s.canDeadlock(own, theirs)
		}) {
			for _, n := range nestings[w] {
				s.expose(n.first().Operation, n.second().Operation)
			}
		}
	}
}
