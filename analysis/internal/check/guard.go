package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

// lockedOut reports whether a lock keeps x out of the stretch from first to last.
func (s *scan) lockedOut(x, first, last *history.Operation) bool {
	for _, hold := range last.Guards {
		if !slices.Contains(first.Guards, hold) || slices.Contains(x.Guards, hold) || s.isRefuted(hold) {
			continue
		}
		if hold.Mechanism == history.RowLock && hold.Lock() == x.Resource && x.Op.Changes() && x.Is(history.LocksRow) {
			return true
		}
		for _, other := range x.Guards {
			if !sameLock(hold, other) || other.Shared && hold.Shared {
				continue
			}
			if hold.Mechanism == history.RowLock || hold.Mechanism == history.Advisory ||
				!s.outlived(hold, last.Done) && !s.outlived(other, x.Done) && s.trusted(hold, other) {
				return true
			}
		}
	}
	return false
}

// sameLock presumes that locks whose names are hidden are one. Changes of
// hidden rows are not so lucky: only a lock that was asked for was meant as a guard.
func sameLock(a, b *history.Hold) bool {
	return a.Lock() == b.Lock() && (!a.Lock().Unknown || !a.Acquire.Op.Changes() || !b.Acquire.Op.Changes())
}

// trusted reports whether two holds of a lock are taken to exclude each other.
// A lock that is known to have failed is trusted only where its holds are provably apart.
func (s *scan) trusted(a, b *history.Hold) bool {
	if a.Lock().Unknown {
		return true
	}
	if s.failedLocks[a.Lock().Index] && !s.SelfContained(a.From) {
		return s.Earlier(a.Until, heldBy(b)).Holds || s.Earlier(b.Until, heldBy(a)).Holds
	}
	return !s.overlap(a, b).holds()
}

// freesAnothers reports whether a hold's release may have come after its lease,
// and so have freed the lock of whoever had it by then.
func (s *scan) freesAnothers(hold *history.Hold) bool {
	return hold.Release != nil && !hold.Release.Is(history.Checks) && s.outlived(hold, hold.Release.End)
}

// heldBy is an event by which a hold had surely begun. After an attempt that is
// its first work: the attempt that we see may have been refused, and the span
// of the granted one lost.
func heldBy(hold *history.Hold) graph.ID {
	if hold.Mechanism == history.Attempted && !hold.Granted && len(hold.Guarded) > 0 {
		return hold.Guarded[0].Start
	}
	return hold.From
}

// outlived reports whether a hold's lease may have run out before an event.
func (s *scan) outlived(hold *history.Hold, id graph.ID) bool {
	return hold.Lease > 0 && id != graph.None && s.Clocks.Between(hold.Acquire.Start, id).Max > int64(hold.Lease)
}

// overlapping is the evidence that two holds were held at once.
type overlapping struct {
	// concurrent says that their vector clocks show it; otherwise the two proofs do.
	concurrent    bool
	first, second order.Proof
}

func (o overlapping) holds() bool { return o.concurrent || o.second.Holds }

func (s *scan) overlap(a, b *history.Hold) (o overlapping) {
	if s.SelfContained(a.From) && s.SelfContained(b.From) {
		// A lock that some store keeps passes by no recorded message, so the times have the last word.
		o.concurrent = !s.Enforced(a.Until, b.From) && !s.Enforced(b.Until, a.From) &&
			(a.To == graph.None || b.To == graph.None || !s.apart(a.Until, b.From, b.Until, a.From).Holds)
	} else if o.first = s.Earlier(heldBy(b), a.Until); o.first.Holds {
		o.second = s.Earlier(heldBy(a), b.Until)
	}
	return o
}

// keptOut says whether order or a lock keeps x from falling between a change and its read.
func (s *scan) keptOut(x, read, change *history.Operation) (outcome, bool) {
	switch {
	case x.Start == change.Start || x.Tx != nil && x.Tx == change.Tx && x.Tx.Traced,
		s.precedes(x, read), s.precedes(change, x),
		s.precedes(x, change) && (x.Start == read.Start || s.precedes(read, x)):
		return excluded, true
	case s.lockedOut(x, read, change):
		return locked, true
	}
	return tested, false
}

// notices reports whether a change's own condition would have failed after a rival's change.
func notices(cas, rival *history.Operation) bool {
	return cas.Op == history.CAS && !cas.Is(history.Isolated) && (cas.Compared == nil || slices.ContainsFunc(cas.Compared, func(column string) bool {
		action, _ := rival.On(column)
		return action.Changes()
	}))
}
