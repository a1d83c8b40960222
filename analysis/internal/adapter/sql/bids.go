package sql

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

// bid notes that a call asked for a lock. A transaction, if there is one, keeps it.
func (s *session) bid(c *call.Call, tx *transaction, bid history.Bid) *history.Bid {
	bid.Victim, bid.Last = s.isVictim(c), len(s.bids)
	if bid.Granted = bid.Granted && c.Outcome == history.Done; bid.Granted && tx != nil {
		bid.Presumed, tx.bids = !tx.Traced, append(tx.bids, &bid)
	}
	if bid.Victim {
		bid.Flags |= history.Deadlocked
		s.victim = c
	}
	s.bids = append(s.bids, &bid)
	return &bid
}

// isVictim reports whether a call was refused for a deadlock, and is not a second span of the last that was.
func (s *session) isVictim(c *call.Call) bool {
	last := s.victim
	return c.Deadlocked() && (last == nil || last == c ||
		!s.Contains(last.Index, c.Index) && (last.Record.Scope == c.Record.Scope || c.Record.Start > last.Record.End))
}

// bidForRows notes the lock that a statement asks for on one of its rows, if any.
func (s *session) bidForRows(o *history.Operation, run *table.Run, tx *transaction, rows int) {
	system := systemOf(run.Call)
	readLocks := tx != nil && system.readsLock && tx.NoLostUpdate && !tx.Snapshot
	switch {
	case run.Deadlocked():
	case !o.Is(history.LocksRow) && !readLocks, run.Outcome == history.Refused && (run.Verb == table.Insert || tx != nil && tx.doomed):
		return
	}
	s.bid(run.Call, tx, history.Bid{
		Operation: o, Shared: run.Verb == table.Select && run.Lock != table.Exclusive, Several: rows > 1 || maySelectSeveral(run),
		NoWait:  run.Lock != table.NoLock && call.Mentions(strings.ToLower(run.Text), "skip locked", "nowait", "readpast"),
		Granted: run.Count != 0 || system.locksGaps,
	})
}

func maySelectSeveral(run *table.Run) bool {
	switch {
	case run.Count != table.Uncounted:
		return run.Count > 1
	case run.Single || len(run.Inserted) == 1:
		return false
	}
	byID := slices.ContainsFunc(run.Equal, func(term table.Term) bool { return term.Column == "id" && len(term.Values) == 1 })
	return !byID || call.Mentions(run.Text, "ANY(", "ANY (", "any(", "any (", " IN (", " in (")
}

// noteVictim makes sure that a call which was refused for a deadlock has a bid,
// though it be a commit or show no statement.
func (s *session) noteVictim(c *call.Call, tx *transaction) {
	if !s.isVictim(c) {
		return
	}
	if s.victim != c {
		s.bid(c, tx, history.Bid{Operation: s.Operation(c, history.Ask, "")})
	}
	if tx != nil {
		for _, o := range tx.Operations[tx.marked:] {
			o.Flags |= history.Deadlocked
		}
		tx.marked = len(tx.Operations)
	}
}

// letGo says that some locks were held until now.
func (s *session) letGo(bids ...*history.Bid) {
	for _, bid := range bids {
		bid.Last = len(s.bids) - 1
	}
}

// unlock releases a named lock.
func (s *session) unlock(c *call.Call, name string) {
	if hold := s.Release(s.Operation(c, history.Release, name)); s.namedBids[hold] != nil {
		s.letGo(s.namedBids[hold])
		delete(s.namedBids, hold)
	}
}
