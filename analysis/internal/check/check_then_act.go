package check

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

const actsUnguarded = "tests a column in a read and then changes it without that condition, so that two requests can both pass"

var checkThenAct *Kind

func init() {
	checkThenAct = &Kind{Name: "check-then-act", Noun: "check-then-act race", Rank: 70, Check: findCheckThenAct, Picture: drawCheckThenAct, Expose: exposeActs, Risk: actsUnguarded, Fixes: Fixes{
		"sql": {
			"Put the check into the change, as in UPDATE … WHERE n > 0, and test whether a row changed.",
			"Check with SELECT … FOR UPDATE, in one transaction with the change.",
		},
		"redis":   {"Test the value that the change returns, or check and change in one script."},
		"mongodb": {"Put the check into the update's filter, and test whether a document matched."},
		"": {
			"Put the check into the change, or test the value that the change returns.",
			"Hold one lock from before the check until after the change.",
		},
	}}
	register(checkThenAct)
}

func drawCheckThenAct(w *Witness, _ order.Timing) Picture {
	a, b := w.A(), w.B()
	p := Picture{eventsOf(a.Read, a.Main), vulnerable + "A has checked but not yet acted", []graph.ID{a.Read.Done, b.Read.Done}, "both have read"}
	if w.Certainty == Latent {
		p.Open, p.State = []graph.ID{a.Main.Start, b.Main.Start}, "both have begun"
	}
	return p
}

var (
	bothChecked   = says(0, "A and B both read before either updated, so both may have passed a check that only one should.")
	mayBothCheck  = says(1, "A and B each read and then update without a condition, and neither read need have seen the other's update.")
	nearlyChecked = &Account{2, func(t Telling) string {
		return "A and B each read and then update without a condition; " + t.missed() + "."
	}}

	wasCheck = &history.Claim{Text: "each read was a check on the value that it then changed", Why: "No span shows whether the program tested what it read."}
)

const increments = "each read and then added atomically, and nothing shows a limit"

func actsOnRead(it *item) bool {
	return it.Op == history.Update && it.read != nil && !it.Is(history.Checks|history.Inserts)
}

func exposeActs(s *scan) {
	for _, it := range s.data {
		if actsOnRead(it) && checks(it) && len(holdsAround(it)) == 0 && !isIsolated(it) && !it.Is(history.MayBeIsolated|history.OwnRow) {
			s.expose(it.read.Operation, it.Operation)
		}
	}
}

// findCheckThenAct finds requests that each read and then updated without a
// condition, so that both may have acted on a check that only one could pass.
func findCheckThenAct(s *scan) {
	var acts byColumn
	for _, b := range s.data {
		if !actsOnRead(b) {
			continue
		}
		acts.each(b, func(r *rivals) {
			r.before(len(r.items), func(a *item) outcome { return s.testChecks(a, b) })
		})
		acts.add(b)
	}
}

func (s *scan) testChecks(a, b *item) outcome {
	if why, out := s.keptOut(a.Operation, b.read.Operation, b.Operation); out && (why != locked || s.lockedOut(b.Operation, a.read.Operation, a.Operation)) {
		return why
	}
	if a.read == b.read || saw(b.read.Operation, a.Operation) || saw(a.read.Operation, b.Operation) || a.Is(history.MayBeIsolated) || isIsolated(a) || isIsolated(b) {
		return excluded
	}
	apart := s.apart(a.End, b.read.Visible, b.End, a.read.Visible)
	if s.far(apart) {
		return tooFar
	}
	w := s.begin(nearlyChecked, a.party(), b.party())
	if apart.Holds {
		w.miss(apart)
	} else {
		first, second := s.before(a.read, a.read.End, b), s.before(b.read, b.read.End, a)
		if w.Account = mayBothCheck; first.holds() && second.holds() {
			w.Account = bothChecked
		}
		s.orders(w, readFirst, first)
		s.orders(w, alsoRead, second)
	}
	if checks(a) && checks(b) {
		w.rest(0, wasCheck.Is(history.Recorded))
	} else if w.unless(true, wasCheck); onlyAdds(a) && onlyAdds(b) {
		w.Benign = increments
	}
	w.across(a.readGap)
	w.across(b.readGap)
	if !s.meet(w) {
		return excluded
	}
	s.report(w)
	return tested
}

var bothPassed = says(0, "A and B both found the row in the state that they checked for, and both changed that, as only one should have.")

// retell makes a check-then-act race of a lost update in which each overwrote the very state that it had checked for.
func (s *scan) retell(loss *Witness) {
	a, b := s.checkBefore(loss.A()), s.checkBefore(loss.B())
	if a == nil || b == nil || loss.Certainty < Likely || loss.B().Read == nil || loss.B().Main.Op != history.Write {
		return
	}
	loss.Kind, loss.Account = checkThenAct, bothPassed
	for i, check := range []*history.Operation{a, b} {
		if party := &loss.Parties[i]; check != party.Read {
			party.Asides = append(party.Asides, check)
		}
	}
}

// checkBefore returns the read that required a certain value of a column that a party then overwrote, or nil.
func (s *scan) checkBefore(p *Party) *history.Operation {
	requires := func(read *history.Operation) bool {
		return read != nil && read.Rows != nil && p.Main.Rows != nil && slices.ContainsFunc(p.Main.Rows.Stored, func(c history.Cell) bool {
			_, names := read.Rows.Naming.Of(c.Column)
			return names && stakeOf(c.Column) == state || slices.ContainsFunc(read.Rows.Tests, func(t history.Test) bool {
				return t.Column == c.Column && (t.Comparison == history.Equal || t.Comparison == history.Unequal) && t.On(c.Value) != history.Yes && !strings.HasPrefix(c.Column, "deleted")
			})
		})
	}
	if requires(p.Read) {
		return p.Read
	}
	for _, r := range s.relied.ofChange[p.Main] {
		if (r.footing == onCheck || r.footing == onState) && requires(r.read.Operation) {
			return r.read.Operation
		}
	}
	return nil
}

// isIsolated reports whether the store would have refused a change, had its row changed since its read.
func isIsolated(it *item) bool { return it.Tx != nil && it.Tx.NoLostUpdate && it.read.Tx == it.Tx }

// checks reports whether the condition of a change's read tests a column that it changes.
func checks(it *item) bool {
	return slices.ContainsFunc(it.Named, func(c history.Column) bool { return it.read.Tests(c.Name) })
}

func onlyAdds(it *item) bool {
	takes := func(a history.Action) bool { return a == history.Decremented || a == history.Recomputed }
	may, _ := history.Share(history.Part{Shape: it.Shape, Fits: takes}, history.Part{Shape: it.read.Shape, Fits: history.Touches})
	return !may && !checks(it)
}
