package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

func init() {
	register(&Kind{Name: "lock-order", Noun: "grant out of order", Rank: 80, Check: findJumpedQueues, Picture: drawLockOrder, Fixes: Fixes{"": {
		"Grant by the requests' logical timestamps, not by their order of arrival, and only after hearing from every member.",
	}}})
}

func drawLockOrder(w *Witness, _ order.Timing) Picture {
	a := w.A()
	return Picture{eventsOf(a.Read, a.Main), "A waits for the lock", []graph.ID{a.Read.Start, w.B().Main.Start}, "one waits and the later has the lock"}
}

var (
	jumped       = says(0, "A's request for the lock happened before B's, but B got it first.")
	grantedFirst = newOrdering("B got the lock before A")
	askedEarlier = &history.Claim{Text: "A asked before B", Why: "The order rests on times that cannot prove it."}
)

// grantedWaits lists the requests for the lock that were granted, in that order.
func (s *scan) grantedWaits() []*history.Wait {
	place := s.placeFor(s.Resource.Holds)
	waits := slices.DeleteFunc(slices.Clone(s.Resource.Waits), func(w *history.Wait) bool { return w.Granted == nil })
	slices.SortStableFunc(waits, func(a, b *history.Wait) int { return cmp.Compare(place(a.Granted.From), place(b.Granted.From)) })
	return waits
}

// findJumpedQueues checks Lamport's condition II: requests are granted in the order in which they were made.
func findJumpedQueues(s *scan) {
	if len(s.Resource.Waits) == 0 {
		return
	}
	waits := s.grantedWaits()
	for i, a := range waits {
		for _, b := range slices.Backward(waits[max(0, i-farthest):i]) {
			if s.testGrants(a, b) {
				break
			}
		}
	}
}

func (s *scan) askedFirst(a, b *history.Wait) bool {
	x, y := a.Ask.Start, b.Ask.Start
	return (!a.Shared || !b.Shared) && s.lamport(x) < s.lamport(y) && s.Search.Proved(x, y)
}

func waiter(w *history.Wait) Party {
	return Party{Main: w.Granted.Acquire, Read: w.Ask, Hold: w.Granted, Sender: graph.None}
}

// testGrants reports whether b, which asked after a, got the lock before it.
func (s *scan) testGrants(a, b *history.Wait) bool {
	if !s.askedFirst(a, b) {
		return false
	}
	sooner := s.Earlier(b.Granted.From, a.Granted.From)
	if !sooner.Holds {
		return false
	}
	w := s.begin(jumped, waiter(a), waiter(b))
	w.rest(0, askedEarlier.Is(recordedIf(s.Earlier(a.Ask.Start, b.Ask.Start).Holds)))
	s.proves(w, grantedFirst, sooner)
	s.report(w)
	return true
}

func recordedIf(shown bool) history.Basis {
	if shown {
		return history.Recorded
	}
	return history.Open
}
