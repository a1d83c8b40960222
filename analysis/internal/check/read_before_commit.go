package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
)

const passTheValue = "Put what the receiver needs into the message or call, so that it need not read it."

func init() {
	register(&Kind{
		Name: "read-before-commit", Noun: "read before commit", Rank: 38, Survey: findEarlyReads, Picture: drawEarlyRead,
		Risk: "sets off a job or call before its commit, so that this can look for the change too early",
		Fixes: Fixes{
			"sql": {
				"Send after the commit: after_commit in Rails, transaction.on_commit in Django, afterCommit in Laravel, Sequelize and Spring.",
				"Insert the message into an outbox table in the same transaction, and publish it from there.",
				passTheValue,
			},
			"": {"Wait until the change is complete, and committed, before sending the message or making the call.", passTheValue},
		},
	})
}

func drawEarlyRead(w *Witness, t order.Timing) Picture {
	sent := t.Spans[w.B().Sender].Start
	from, to := w.A().Main.Expected()
	return Picture{
		[]graph.ID{sent, from, to}, vulnerable + "B is set off, but A has not committed",
		[]graph.ID{sent, w.B().Main.Start}, "one is reading what the other has yet to commit",
	}
}

var (
	lookedEarly = &Account{0, func(t Telling) string {
		story := "A set off B, which looked for A's change before it was committed"
		if t.Certainty == Possible {
			story = "A set off B, which may have looked for A's change before it was committed"
		}
		if t.B().Main.Request.Outcome(t.Graph) == history.Refused {
			return story + ". B failed."
		}
		return story + "."
	}}
	nearlyEarly = &Account{1, func(t Telling) string {
		return "A set off B before its commit, and nothing makes B's read wait for that; " + t.missed() + "."
	}}

	readEarly      = newOrdering("B's read came before A's change was committed")
	earlyByFailure = &history.Claim{Text: readEarly.proved.Text, Why: "The times do not show it, but B's next step was to fail, saying that something was not found."}

	neededByCallee  = &history.Claim{Text: "B was meant to see A's change", Why: "A made the change and then called B, though B answered without it."}
	neededByFailure = &history.Claim{Text: neededByCallee.Text, Why: "A made the change only after setting off B, but B failed for want of it."}
	mayBeNeeded     = &history.Claim{Text: neededByCallee.Text, Why: "A made the change only after setting off B, which may not depend on it."}
	maybeUnused     = &history.Claim{Text: neededByCallee.Text, Why: "B loaded the whole row and succeeded, so it may not have needed the columns that A changed."}
	oneChain        = &history.Claim{Text: history.SameStore.Text, Why: "They reached it by different addresses, but one set off the other, and both name one table."}
)

func findEarlyReads(s *scan, h *history.History) { s.eachReadSetOff(h, s.testEarlyRead) }

// within reports whether an operation is part of a send, as a queue's own are.
func (s *scan) within(sender graph.SpanIndex, o *history.Operation) bool {
	return s.Spans[sender].Entry != sender && s.Contains(sender, s.Events[o.Start].Span)
}

// sendsWithCommit reports whether a message leaves only with a change's commit:
// the queue is a table, or the span that the receiver names sends nothing itself.
func (s *scan) sendsWithCommit(sender graph.SpanIndex, change *history.Operation) bool {
	if kind := s.Spans[sender].Kind; kind != event.Producer && kind != event.Client {
		return true
	}
	return change.Tx != nil && slices.ContainsFunc(around(change.Request, s.Spans[sender].Start), func(o *history.Operation) bool {
		return o.Tx == change.Tx && o.Op.Changes() && (s.within(sender, o) || s.Spans[sender].Kind == event.Producer && strings.Contains(o.Table, "outbox"))
	})
}

// asksFor reports whether a read of a row is after a change: that is to a state, or to a column that it tests or singles out.
func asksFor(read, change *history.Operation) bool {
	const fewColumns = 4
	return read.Rows == nil || changesAsked(change, read) || read.Others == history.Untouched && len(read.Named) <= fewColumns ||
		slices.ContainsFunc(change.Rows.Stored, func(c history.Cell) bool { return stakeOf(c.Column) == state })
}

func (s *scan) testEarlyRead(change, read *history.Operation, sender graph.SpanIndex) {
	doneFirst := s.Presumed(change.Done, s.Spans[sender].Start)
	changedFirst := doneFirst || change.Start < s.Spans[sender].Start
	waits := read.Is(history.LocksRow) && change.Is(history.LocksRow) && !change.Is(history.Inserts) && changedFirst
	if _, may := change.Store.Same(read.Store); !may || waits || s.within(sender, change) || s.precedes(change, read) || s.precedes(read, change) ||
		saw(read, change) || predates(read, change) || isRepeated(read) {
		return
	}
	failure, failed := s.failureAfter(read, change)
	missed := failed && failure == history.Inferred
	unseen := change.End == graph.None || change.Tx != nil && change.Tx.Commit == graph.None
	apart := s.Earlier(change.End, cmp.Or(snapshotOf(read), read).Start)
	if unseen && (!missed || apart.Holds) && doneFirst {
		return // this is just how it looks when the message is sent after a commit that no span marks
	}
	deferred, known := s.sendsWithCommit(sender, change), namesOneRow(change, read)
	if !deferred && (changedFirst || known) && s.Earlier(s.Spans[sender].Start, change.End).Holds {
		s.expose(read, change)
	}
	if !known && !missed && (!failed || !changedFirst) {
		return
	}

	s.Resource = read.Resource
	w := s.begin(lookedEarly, partyOf(change), Party{Main: read, Sender: sender})
	// A read that met the commit and then did well has as probably seen the change as not.
	from, _ := change.Expected()
	early := s.before(new(s.itemOf(read)), read.End, new(s.itemOf(change)))
	switch {
	case apart.Holds && (deferred || !known || s.far(apart)):
		return
	case apart.Holds:
		w.Account = nearlyEarly
		w.miss(apart)
	case early.Holds, early.estimated && (failed || s.place(read.Done)+s.Resolution(read.Done) <= s.place(from)):
		s.orders(w, readEarly, early)
	case deferred:
		return
	case missed && change.Store.Address == read.Store.Address: // elsewhere a replica's lag would explain it too
		w.rest(0, earlyByFailure.Is(history.Inferred))
	default:
		s.orders(w, readEarly, sequence{})
	}
	switch {
	case !changedFirst && missed:
		w.rest(0, neededByFailure.Is(history.Inferred))
	case !changedFirst:
		w.unless(true, mayBeNeeded)
	case !failed && !change.Is(history.Inserts|history.Deletes) && change.Rows != nil && !asksFor(read, change):
		w.unless(true, maybeUnused)
	case !failed && s.Spans[sender].Kind == event.Client && s.Awaited(read.Entry()):
		w.rest(0, neededByCallee.Is(history.Inferred))
	}
	if !changedFirst {
		w.across(s.hidden(read, change))
	}
	if !s.groundReadBack(w, failure) {
		return
	}
	if slices.Contains(w.Premises, history.TwoAddresses.Is(history.Open)) {
		w.replace(history.TwoAddresses, oneChain.Is(history.Inferred))
	}
	s.report(w)
}
