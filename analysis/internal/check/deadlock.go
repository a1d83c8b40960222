package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
)

const oneLockOrder = "Take the locks in one order everywhere: the tables in a fixed sequence, and the rows by ascending key."

const locksInTurn = "takes two locks in one order while other code takes them in the opposite one, so that the two can deadlock"

func init() {
	register(&Kind{Name: "deadlock", Noun: "deadlock", Rank: 32, SparesData: true, Survey: findDeadlocks, Narrate: narrateDeadlock, Picture: drawDeadlock, Risk: locksInTurn, Fixes: Fixes{
		"postgresql": {
			oneLockOrder,
			"Before a change of several rows, lock them with SELECT … ORDER BY id FOR UPDATE: an UPDATE or DELETE takes them in any order.",
			"Take the strongest lock first: FOR UPDATE, not FOR SHARE, on a row that will be changed.",
			"Retry the whole transaction on SQLSTATE 40P01.",
		},
		"mysql": {
			oneLockOrder,
			"Index the columns in the WHERE clause, and add ORDER BY id to a change of several rows: InnoDB locks all that it scans.",
			"Do not lock a missing row and then insert it: use INSERT … ON DUPLICATE KEY UPDATE, or READ COMMITTED, which locks no gaps for a search.",
			"Retry the whole transaction on error 1213.",
		},
		"mssql": {
			oneLockOrder,
			"Read a row that will be changed WITH (UPDLOCK), and index the columns in the WHERE clause.",
			"Turn READ_COMMITTED_SNAPSHOT on, so that plain reads wait for no writer.",
			"Retry the whole transaction on error 1205.",
		},
		"": {oneLockOrder, "Retry the whole transaction when the store refuses it for a deadlock."},
	}})
}

// In a deadlock, A is the victim. Each party's Main asks for a lock that the
// next one holds, and its Read, if that is known, took the lock that it holds.

func drawDeadlock(w *Witness, _ order.Timing) Picture {
	p := Picture{Shaded: []graph.ID{w.A().Main.Start, w.A().Main.Done}, Label: "deadlock: A waits until it is refused", State: "the victim is waiting"}
	for _, party := range w.Parties {
		p.Open = append(p.Open, party.Main.Start)
	}
	if a := w.A(); w.Certainty == Latent {
		p.Shaded, p.Open = []graph.ID{a.Read.Start, a.Main.Done}, []graph.ID{a.Read.Done}
		p.Label, p.State = vulnerable+"A has one lock but not yet the other", "one has the first of its locks"
	}
	return p
}

func narrateDeadlock(w *Witness, o *history.Operation) string {
	switch {
	case slices.ContainsFunc(w.Parties, func(p Party) bool { return p.Read == o || p.Main == o && w.Certainty == Latent }):
		return "locks " + lockName(o)
	case o == w.A().Main && isNameless(o):
		return "waits, and is refused"
	case o == w.A().Main:
		return "asks for " + lockName(o) + ", and is refused"
	case slices.ContainsFunc(w.Parties, func(p Party) bool { return p.Main == o }):
		return "asks for " + lockName(o)
	}
	return ""
}

func lockName(o *history.Operation) string { return o.Resource.Name }

// isNameless reports whether not even the table of what a call locks is known.
func isNameless(o *history.Operation) bool { return o.Resource.Unknown && o.Resource.Table == "" }

const refusedA = "The store refused A for a deadlock"

var (
	inCycle        = &Account{0, func(t Telling) string { return refusedA + ": " + t.lockOrders("held", "waited for") + "." }}
	likeliestCycle = &Account{1, func(t Telling) string {
		return fmt.Sprintf("%s. The rest is not proved, but most likely %s.", refusedA, t.lockOrders("held", "waited for"))
	}}
	likeliestParty = &Account{2, func(t Telling) string {
		guess := "B is only the likeliest other party: it was"
		if len(t.Parties) > 2 {
			guess = "The others are only the likeliest parties: they were"
		}
		return fmt.Sprintf("%s. %s asking for locks at that moment, but the spans do not show which rows each held, or in what order.", refusedA, guess)
	}}
	victimAlone    = says(3, refusedA+". The spans do not single out the other party.")
	oppositeOrders = &Account{4, func(t Telling) string {
		return fmt.Sprintf("%s, so they can deadlock; %s.", t.lockOrders("locked", "then"), t.missed())
	}}

	storeSaidSo = &history.Claim{Text: "the store named A as the victim of a deadlock"}
)

// lockOrders says what each party locked first, and what next.
func (t Telling) lockOrders(first, next string) string {
	parts := make([]string, len(t.Parties))
	for i, p := range t.Parties {
		parts[i] = fmt.Sprintf("%s %s %s and %s %s", PartyName(i), first, lockName(p.Read), next, lockName(p.Main))
	}
	last := len(parts) - 1
	return strings.Join(parts[:last], ", ") + ", while " + parts[last]
}

func findDeadlocks(s *scan, h *history.History) {
	lockers := make([]*locker, len(h.Bids))
	for i, bids := range h.Bids {
		lockers[i] = &locker{bids: bids}
	}
	met := map[[2]*history.Request]bool{}
	var all *timetable
	for _, l := range lockers {
		if !slices.ContainsFunc(l.bids, func(b *history.Bid) bool { return b.Victim }) {
			continue
		}
		if all == nil {
			all = s.newTimetable(lockers)
		}
		retried := s.retries(l)
		for victim := range l.asks() {
			if victim.bid().Victim {
				for _, other := range s.reportVictim(victim, all, retried).Parties {
					met[[2]*history.Request{victim.bid().Request, other.Main.Request}] = true
				}
			}
		}
	}
	s.findOppositeOrders(h, met)
	s.exposeOppositeOrders(h)
}

func (s *scan) reportVictim(victim ask, all *timetable, retried func(place int) bool) *Witness {
	// A commit, or a statement that shows nothing, goes by the last lock that was taken.
	subject, held := victim.first, victim.lastHeld()
	if isNameless(victim.bid().Operation) && held >= 0 {
		subject = held
	}
	s.Resource = victim.bids[subject].Resource
	cycle, account := s.findCycle(victim, all)
	parties := make([]Party, max(1, len(cycle)))
	if parties[0] = partyOf(victim.bid().Operation); held >= 0 {
		parties[0].Read = victim.bids[held].Operation
	}
	for i, edge := range cycle {
		parties[i] = partyOf(edge.wanted.Operation)
		parties[i].Presumed = i > 0 && account != inCycle
		if before := cycle[(i+len(cycle)-1)%len(cycle)]; !before.within {
			parties[i].Read = before.held.Operation
		}
	}
	if subject == victim.first {
		s.Resource = parties[0].Main.Resource
	}
	w := s.begin(account, parties...)
	if w.rest(0, storeSaidSo.Is(history.Recorded)); retried(subject) {
		w.Benign = "its victim tried again, and succeeded"
	}
	s.report(w)
	return w
}

// retries tells of a bid whether its request later made it again for good, and succeeded.
func (s *scan) retries(l *locker) func(place int) bool {
	byRow, byText := map[*history.Resource]int{}, map[string]int{}
	for i, b := range l.bids {
		if !b.Granted || !b.Stands() || b.Is(history.Deadlocked) && (b.Tx == nil || b.Tx.Commit == graph.None) || b.Tx != nil && b.Tx.Outcome != history.Done {
			continue
		}
		if !b.Resource.Unknown {
			byRow[b.Resource] = i
		}
		if b.Statement != "" || b.Table != "" {
			byText[b.Table+" "+b.Statement] = i
		}
	}
	succeeded := l.bids[0].Request.Outcome(s.Graph) == history.Done
	return func(place int) bool {
		b := l.bids[place]
		again := max(byRow[b.Resource], byText[b.Table+" "+b.Statement])
		return succeeded && again > max(place, b.Last) || s.beganAgain(b.Operation)
	}
}

// beganAgain reports whether a victim's request ran its transaction's first statement again, in one that
// met no deadlock, and did not break down. That attempt may have found nothing left to do, or said no.
func (s *scan) beganAgain(victim *history.Operation) bool {
	entry := s.Spans[victim.Request.Span].Record
	status := entry.Attrs.Text("http.response.status_code", "http.status_code")
	refused := strings.HasPrefix(status, "4") && entry.Status != event.StatusError
	if victim.Tx == nil || victim.Request.Outcome(s.Graph) != history.Done && !refused {
		return false
	}
	first := victim.Tx.Operations[0]
	return first.Op == history.Read && slices.ContainsFunc(near(victim), func(o *history.Operation) bool {
		return o.Start > victim.Start && o.Tx != nil && o.Tx != victim.Tx && !o.Is(history.Deadlocked) && o.Statement == first.Statement && o.Table == first.Table &&
			(o.Tx.Outcome == history.Done || refused && !slices.ContainsFunc(o.Tx.Operations, func(x *history.Operation) bool { return x.Op.Changes() }))
	})
}
