package check

// A request depends on a rival when it did not see a change that alters what it
// read: Adya's anti-dependency. A cycle of these has no serial order.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

// dependency is a reliance whose read a rival's change alters.
type dependency struct {
	*reliance
	rival *item
	// altered and rested are the premises that it does, and that the request's change rested on that.
	altered, rested history.Premise
	// unseen is whether the read, or the snapshot if one is set, came before the rival's change. seen is proof of the opposite.
	unseen   sequence
	snapshot *history.Operation
	seen     order.Proof
	// answered says that unseen is shown by what the read returned.
	answered bool
}

const restedOnRead = "{X}'s change depended on what it read"

var (
	changedItsRead = &history.Claim{Text: restedOnRead}
	readOtherRow   = &history.Claim{Text: restedOnRead, Why: "{X} read another row in a column that it then changed or tested, or one that its change refers to."}
	lookedFirst    = &history.Claim{Text: restedOnRead, Why: "{X} asked for certain rows, and then changed which those are."}
	sameRows       = &history.Claim{Text: restedOnRead, Why: "{X} loaded the rows with that key, and both then inserted the same values."}
	otherRows      = &history.Claim{Text: restedOnRead, Why: "{X} asked whether a parent has any such row, and the two new rows differ, so it may be meant to have many."}
	countedAfter   = &history.Claim{Text: restedOnRead, Why: "{X} counted after its change and before its commit. No span shows whether another count would have made it roll back."}
	onlyListed     = &history.Claim{Text: restedOnRead, Why: "{X} loaded a list and then changed it. No span shows whether it decided anything by that list."}
	inOneStatement = &history.Claim{Text: restedOnRead, Why: "{X} checked and changed in one statement, which may have changed nothing."}

	readBeforeRival = newOrdering("each read before the other's change took effect")
	sawSnapshot     = &history.Claim{Text: "{X} read the snapshot of its transaction's first statement", Why: "No span shows {X}'s isolation level, or that it had a transaction; the store's default level reads a snapshot."}
	notRetried      = &history.Claim{Topic: history.Effect, Text: "{X}'s change stood", Why: "No span shows that it did, and {X} then made the same read again, as it would after a refusal."}
	noSerialOrder   = &history.Claim{Text: "no lock or isolation level kept them apart"}
)

// rests gives the premise that a change depended on the part of its read that a rival changed.
func (r *reliance) rests(rival *history.Operation) (history.Premise, bool) {
	read, change := r.read.Operation, r.change.Operation
	switch {
	case read.Start == change.Start:
		return inOneStatement.Is(history.Open), true
	case r.footing == onReference:
		return readOtherRow.Is(history.Inferred), read.Rows.Selection != history.OneRow || rival.Is(history.Deletes) || changesAsked(rival, read) && !rival.Is(history.Inserts)
	case r.footing == onList && compareRows(change, rival, read) == history.Yes:
		return sameRows.Is(history.Inferred), true
	case r.footing == onList:
		return onlyListed.Is(history.Open), changeAlike(read, change, rival) && (stakeIn(change) == amount || stakeIn(change) == state && !change.Is(history.Inserts))
	case r.footing == beforeCommit:
		return countedAfter.Is(history.Open), true
	case r.footing == onState:
		return onlyListed.Is(history.Open), true
	case r.footing == onLookup && !byNaturalKey(read.Rows) && len(read.Rows.Naming) == 1 && !read.Rows.Empty:
		if compareRows(change, rival, read) == history.No {
			return otherRows.Is(history.Open), true
		}
		return lookedFirst.Is(history.Inferred), true
	case r.footing == onCheck && read.Rows.Selection != history.Tally && selectsColumns(read):
		return lookedFirst.Is(history.Inferred), true
	case r.footing != onSibling:
		return changedItsRead.Is(history.Recorded), true
	case read.Resource == change.Resource:
		return changedItsRead.Is(history.Recorded), changesAsked(rival, read) && !changeAlike(read, change, rival)
	case rival.Is(history.Inserts) || !changeAlike(read, change, rival) || storeOwnTexts(change, rival):
		return history.Premise{}, false
	case selectsOnlyChanged(read, change), slices.ContainsFunc(near(read), func(o *history.Operation) bool { return o.Start == read.Start && o.Resource == change.Resource }):
		return changedItsRead.Is(history.Recorded), true
	}
	return readOtherRow.Is(history.Inferred), true
}

// compareRows says whether two inserts store the same values, in at least one column besides those that a read went by.
func compareRows(a, b, read *history.Operation) history.Answer {
	if !a.Is(history.Inserts) || !b.Is(history.Inserts) {
		return history.No
	}
	answer := history.Maybe
	for _, c := range a.Rows.Stored {
		other, _ := b.Rows.Stored.Of(c.Column)
		switch {
		case c.Value == "" || other == "" || c.Column == "id" || read.Rows.Asks(c.Column) || history.IsTime(c.Value):
		case c.Value != other:
			return history.No
		default:
			answer = history.Yes
		}
	}
	return answer
}

// changeAlike reports whether two changes are to one column that a read saw, in whichever rows.
func changeAlike(read, a, b *history.Operation) bool {
	may, _ := history.Share(history.Part{Shape: read.Shape, Fits: history.Touches},
		history.Part{Shape: a.Shape, Fits: history.Changes}, history.Part{Shape: b.Shape, Fits: history.Changes})
	return may
}

// depend tests one rival. It returns nil unless the read may have missed its change, or only just saw it.
func (s *scan) depend(r *reliance, x *item) (*dependency, outcome) {
	if x.Request == r.read.Request {
		return nil, excluded
	}
	d := dependency{reliance: r, rival: x}
	var does, rests bool
	if d.altered, does = alters(x.Operation, r.read.Operation, s.relied.ofChange[x.Operation]); !does {
		return nil, excluded
	}
	if d.rested, rests = r.rests(x.Operation); !rests {
		return nil, excluded
	}
	why, kept := s.keptOut(x.Operation, r.read.Operation, r.change.Operation)
	if kept && why != locked && !s.precedes(r.change.Operation, x.Operation) {
		return nil, excluded
	}
	guarded := kept && why == locked || isShielded(r, x)
	if d.unseen = s.before(r.read, r.read.End, x); !d.unseen.holds() {
		from := r.read.Operation
		if lock := lockAfterSnapshot(from); lock != nil {
			began := s.itemOf(lock)
			began.at, began.until = began.start, began.start
			if early := s.before(&began, lock.End, x); early.holds() {
				d.unseen, d.snapshot, guarded = early, lock, isShielded(r, x)
			}
		}
		if first := snapshotOf(from); first != nil && !d.unseen.holds() {
			if early := s.before(new(s.itemOf(first)), first.End, x); early.holds() {
				d.unseen, d.snapshot, guarded = early, first, isShielded(r, x) || s.lockedOut(x.Operation, first, r.change.Operation)
			} else if first.Tx.Level != history.Open {
				from = first
			}
		}
		if !d.unseen.holds() {
			d.seen = s.Earlier(x.End, from.Visible)
		}
	}
	if (!s.recorded(d.unseen) || d.snapshot != nil) && !d.seen.Holds && s.answerPredates(r.read, x) {
		d.unseen, d.snapshot, d.answered = sequence{Proof: order.Proof{Holds: true}}, nil, true
	}
	switch {
	case s.far(d.seen):
		return nil, tooFar
	case guarded && !s.sure(d.unseen), r.change.Is(history.MayBeIsolated) && commitsUnseen(r.change.Operation): // the store may have refused that commit
		return nil, locked
	}
	return new(d), tested
}

// lockAfterSnapshot returns the statement that took a read's snapshot and only then waited for a lock, or nil.
func lockAfterSnapshot(read *history.Operation) *history.Operation {
	for _, hold := range read.Guards {
		if comesTooLate(hold, read) && (read.Tx.First == nil || hold.Acquire.Start < read.Tx.First.Start) {
			return hold.Acquire
		}
	}
	return nil
}

// comesTooLate reports whether a read sees a snapshot from before a hold began. A change of the locked row would fail instead.
func comesTooLate(hold *history.Hold, read *history.Operation) bool {
	return read.Tx != nil && read.Tx.SnapshotFirst && hold.Tx == read.Tx && !hold.Acquire.Op.Changes() && !read.Is(history.LocksRow)
}

// isShielded reports whether something other than a common lock should have made a read see a rival's change, or made one of the two fail.
func isShielded(r *reliance, x *item) bool {
	if tx := r.read.Tx; tx != nil && (tx.Serializable || tx == r.change.Tx && r.read.Is(history.LocksRow) && !x.Is(history.Inserts)) || r.change.Is(history.MayBeIsolated) {
		return true
	}
	// Both change one row, such as their parent's, and the later compares its version.
	return slices.ContainsFunc(near(r.change.Operation), func(cas *history.Operation) bool {
		return cas.Op == history.CAS && cas.Tx != nil && cas.Tx == r.change.Tx && !cas.Resource.Unknown &&
			slices.ContainsFunc(near(x.Operation), func(o *history.Operation) bool { return o.Resource == cas.Resource && o.Op.Changes() })
	})
}

// eachDependency visits those of a reliance on the rivals whose changes came nearest to its own.
func (s *scan) eachDependency(r *reliance, visit func(*dependency)) {
	const mostWithin = 4
	rivals := s.rivalsOf(r.read.Operation)
	if rivals == nil {
		return
	}
	test := func(x *item) outcome {
		d, how := s.depend(r, x)
		if d != nil {
			visit(d)
		}
		return how
	}
	place, tests := rivals.place(r.change.at), 0
	for steps := 0; place > 0 && rivals.items[place-1].at > r.read.start && tests < mostWithin && steps < farthest; steps++ {
		if place--; test(rivals.items[place]) == tested {
			tests++
		}
	}
	if tests < mostWithin {
		rivals.before(place, test)
	}
	horizon := r.change.end + int64(s.options.Window)
	rivals.walk(rivals.place(r.change.at), +1, func(x *item) outcome {
		if began := s.Spans[x.Request.Span].Start; s.place(began) > horizon {
			return tested // its request came too late to have missed this one's change
		}
		return test(x)
	})
}

// dependOn returns the surest of the wanted dependencies, around a rival's change, on the changes around another reliance.
func (s *scan) dependOn(rival *history.Operation, other *reliance, wanted func(*reliance) bool) (best *dependency) {
	var own []*reliance
	for _, o := range near(rival) {
		own = append(own, s.relied.ofChange[o]...)
	}
	for _, r := range own {
		if !wanted(r) {
			continue
		}
		for _, o := range near(other.change.Operation) {
			if !o.Op.Changes() || !sameTable(o, r.read.Operation) {
				continue
			}
			x := other.change
			if o != x.Operation {
				x = s.changeItem(o)
			}
			if d, _ := s.depend(r, x); d != nil && (best == nil || d.doubt() < best.doubt()) {
				best = d
			}
		}
	}
	return best
}

// doubt orders dependencies, the surest first.
func (d *dependency) doubt() int {
	doubt := 2 * int(max(d.altered.Basis, d.rested.Basis))
	switch {
	case d.seen.Holds:
		return doubt + 8
	case !d.unseen.holds():
		return doubt + 4
	case !d.unseen.Holds:
		return doubt + 1
	}
	return doubt
}

// cycle begins the witness of dependencies of which each is on the next one's
// request. It returns nil if they cannot be one. Ordered adds a dependency's order.
func (s *scan) cycle(account *Account, cycle []*dependency, ordered func(w *Witness, party int, d *dependency)) *Witness {
	if !slices.ContainsFunc(cycle, func(d *dependency) bool { return d.read.Tx == nil || !d.read.Tx.Serializable }) {
		return nil
	}
	// The same cycle is told from the same party, from whichever it was found.
	first := slices.Index(cycle, slices.MinFunc(cycle, func(a, b *dependency) int {
		return cmp.Or(strings.Compare(a.read.Resource.Pattern, b.read.Resource.Pattern), cmp.Compare(a.read.start, b.read.start), cmp.Compare(a.read.Start, b.read.Start))
	}))
	cycle = slices.Concat(cycle[first:], cycle[:first])
	s.Resource = cycle[0].read.Resource
	w := s.begin(account)
	for i, d := range cycle {
		party := Party{Main: cycle[(i+len(cycle)-1)%len(cycle)].rival.Operation, Read: d.read.Operation, Sender: graph.None}
		if d.snapshot != nil {
			party.Asides = append(party.Asides, d.snapshot)
			w.rest(i, sawSnapshot.Is(d.read.Tx.Level))
		}
		if d.change.Operation != party.Main {
			party.Asides = append(party.Asides, d.change.Operation)
		}
		w.Parties = append(w.Parties, party)
		w.rest(i, d.altered)
		w.rest(i, d.rested)
		if d.mayBeRetried() {
			w.rest(i, notRetried.Is(history.Open))
		}
		if !w.inOneStore(d.read.Operation, d.rival.Operation) {
			return nil
		}
		if d.answered {
			w.rest(i, sameAnswer.Is(history.Recorded))
		} else if !d.seen.Holds {
			ordered(w, i, d)
		}
	}
	if at := slices.IndexFunc(cycle, func(d *dependency) bool { return d.seen.Holds }); at >= 0 {
		w.miss(cycle[at].seen)
	}
	w.rest(0, noSerialOrder.Is(history.Recorded))
	w.restOnSteps(nil, besidesCondition)
	return w
}

// besidesCondition leaves out the doubt whether a predicate selects a certain row, which alters has weighed.
func besidesCondition(o *history.Operation, p history.Premise) bool {
	return o.Op.Changes() || p.Topic != history.Row || p.Basis != history.Open
}

// inOneStore adds the premise that two operations met in one store, and reports whether they may have.
func (w *Witness) inOneStore(a, b *history.Operation) bool {
	premise, may := a.Store.Same(b.Store)
	w.rest(0, premise)
	return may
}

// drawCycle shades from the first read to the last change.
func drawCycle(label, state string) func(*Witness, order.Timing) Picture {
	return func(w *Witness, _ order.Timing) Picture {
		p := Picture{Label: vulnerable + label, State: state}
		for _, party := range w.Parties {
			p.Shaded, p.Open = append(p.Shaded, eventsOf(party.Read, party.Main)...), append(p.Open, party.Read.Done)
		}
		return p
	}
}
