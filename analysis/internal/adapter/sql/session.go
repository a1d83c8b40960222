package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/sql/sqltext"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

// session is what one request has done so far that bears on its next statements.
type session struct {
	*adapter
	open []*transaction
	// nextLevel is for the next transaction, and level for all.
	nextLevel, level string
	database         string
	schema           *string
	// tracesBegin says that the request has shown a begin, whatever its library.
	tracesBegin bool
	// named are its advisory locks that outlast a transaction, and tried those that may have been refused.
	named, tried []*history.Hold
	// tangled are its transactions that were open together, with no span to tell their statements apart.
	tangled []*transaction
	// bids are all its requests for locks, and namedBids those for the named ones that it still holds.
	bids      []*history.Bid
	namedBids map[*history.Hold]*history.Bid
	// victim is its last call that was refused for a deadlock.
	victim *call.Call
}

// transaction is one that has not ended yet.
type transaction struct {
	*history.Transaction
	// first is its begin or, without one, its first statement.
	first      *call.Call
	holds      []*history.Hold
	bids       []*history.Bid
	savepoints []savepoint
	// marked is how many of its operations are marked as a deadlock's victims.
	marked int
	// doomed says that its last statement failed in a way that rolls it back.
	doomed bool
}

func (tx *transaction) keep(hold *history.Hold) {
	hold.Tx, hold.Presumed, tx.holds = tx.Transaction, !tx.Traced, append(tx.holds, hold)
}

func systemOf(c *call.Call) system {
	if known, has := systems[c.Store.System]; has {
		return known
	}
	return otherSystem
}

func (s *session) run(c *call.Call, statement *sqltext.Statement, alone bool) {
	switch statement.Kind {
	case sqltext.None:
	case sqltext.Data:
		s.data(c, statement, alone)
	case sqltext.Unknown:
		s.unknown(c, statement)
	case sqltext.Begin:
		s.begin(c, cmp.Or(strings.ToLower(c.Record.Attrs.Text(attr.Isolation)), statement.Isolation))
	case sqltext.Commit, sqltext.Rollback:
		if statement.Kind == sqltext.Commit {
			s.noteVictim(c, s.find(c))
		}
		s.end(c, statement.Kind)
		return
	case sqltext.Savepoint, sqltext.Release, sqltext.RollbackTo:
		s.savepoint(c, statement)
	case sqltext.SetIsolation:
		s.setLevel(c, statement)
	case sqltext.SetSchema, sqltext.SetDatabase:
		name := cmp.Or(strings.Join(parametersOf(c).Resolve(statement.Value), ","), history.Hidden)
		if first, _, _ := strings.Cut(name, ","); statement.Kind == sqltext.SetSchema {
			s.schema = new(call.Schema(strings.Trim(first, `" `)))
		} else {
			s.database = name
		}
	}
	s.noteOutcome(c)
}

// noteOutcome applies a call's failure, or its success, to its transaction.
func (s *session) noteOutcome(c *call.Call) {
	tx := s.find(c)
	if s.noteVictim(c, tx); tx != nil {
		// A statement that succeeds shows that an earlier failure doomed nothing.
		victim := c.Deadlocked()
		tx.doomed = victim || c.Outcome == history.Refused && systemOf(c).errorAborts
		// Where errors abort nothing, not even a savepoint outlives a deadlock.
		if victim && tx.Traced && !systemOf(c).errorAborts {
			s.end(c, sqltext.Rollback)
		}
	}
}

// find returns the open transaction that a call runs in, or nil.
func (s *session) find(c *call.Call) (found *transaction) {
	for _, tx := range slices.Backward(s.open) {
		if c.Transaction != "" || tx.first.Transaction != "" {
			if c.Transaction == tx.first.Transaction {
				return tx
			}
			continue
		}
		// The spans of some begins and commits do not name their store.
		if a, b := tx.first.Store, c.Store; a != b && tx.first.Marks&c.Marks&graph.HasStore != 0 &&
			(a.Address != b.Address && a.Address != "" && b.Address != "" || a.Namespace != b.Namespace && a.Namespace != "" && b.Namespace != "" || a.System != b.System) {
			continue
		}
		if tx.Traced && (tx.first.Parent == graph.None || s.Contains(tx.first.Parent, c.Index)) {
			return tx
		}
		if found == nil {
			found = tx
		}
	}
	return found
}

// transactionOf is find, but where begins are not traced a statement may begin one by itself.
func (s *session) transactionOf(c *call.Call) *transaction {
	tx := s.find(c)
	if tx != nil && tx.doomed && !tx.Traced {
		s.abandon(tx)
		tx = nil
	}
	if c.Transaction != "" {
		if tx == nil && c.Transaction != attr.NoTransaction {
			return s.start(c, true, "") // the span of its begin is missing
		}
		return tx
	}
	if tx == nil && !s.tracesBegin && c.Library.Transactions != call.Traced {
		return s.start(c, false, "")
	}
	return tx
}

func (s *session) begin(c *call.Call, level string) {
	const mostOpen = 64 // bounds the search in a request whose commits are lost
	if c.Outcome == history.Refused || c.Transaction == attr.NoTransaction {
		return
	}
	// Whatever came before with no begin has committed by itself.
	for _, tx := range slices.Clone(s.open) {
		if !tx.Traced {
			for _, hold := range tx.holds {
				hold.Void()
			}
			for _, o := range tx.Operations {
				o.Tx = nil
			}
			s.remove(tx)
		} else if len(s.open) == mostOpen {
			s.abandon(tx)
		}
	}
	s.tracesBegin = true
	other := s.find(c)
	if tx := s.start(c, true, level); other != nil && other.first.Parent == c.Parent {
		s.tangled = append(s.tangled, other, tx)
	}
}

func (s *session) start(c *call.Call, traced bool, level string) *transaction {
	tx := &transaction{Transaction: history.NewTransaction(traced), first: c}
	system := systemOf(c)
	switch level = cmp.Or(level, s.nextLevel, s.level); {
	case level != "" && (traced || s.nextLevel != ""):
		tx.Isolation = system.levels[level]
	case traced:
		tx.Isolation, tx.Level = system.levels[system.usual], history.Inferred
	default:
		// There may be no transaction at all, so nothing is guaranteed.
		tx.Snapshot, tx.Level = system.levels[cmp.Or(level, system.usual)].Snapshot, history.Open
	}
	s.nextLevel, s.open = "", append(s.open, tx)
	return tx
}

func (s *session) setLevel(c *call.Call, statement *sqltext.Statement) {
	tx := s.find(c)
	switch {
	case c.Outcome != history.Done:
	case statement.Session:
		s.level = statement.Isolation
	case tx != nil && tx.Traced:
		tx.Isolation, tx.Level = systemOf(c).levels[statement.Isolation], history.Recorded
	case systemOf(c).levelBeforeBegin || c.Library.Transactions != call.Traced:
		// It comes first in its transaction, so any earlier one is over.
		if s.nextLevel = statement.Isolation; tx != nil {
			s.abandon(tx)
		}
	}
}

func (s *session) end(c *call.Call, kind sqltext.Kind) {
	tx := s.find(c)
	if tx == nil {
		return
	}
	outcome := c.Outcome
	if kind == sqltext.Rollback || tx.doomed && tx.Traced {
		outcome = history.Refused
	}
	if call.Mentions(c.Error, unserializable...) {
		for _, o := range tx.Operations {
			if o.Op.Changes() {
				o.Flags |= history.Unserialized
			}
		}
	}
	s.letGo(tx.bids...)
	s.End(tx.Transaction, c.Start, c.End, outcome)
	for _, hold := range tx.holds {
		hold.To, hold.Until = max(c.Start, tx.Commit), max(c.Start, tx.Commit)
	}
	s.remove(tx)
}

func (s *session) remove(tx *transaction) {
	s.open = slices.DeleteFunc(s.open, func(open *transaction) bool { return open == tx })
}

// abandon gives up on seeing a transaction's end. Where none is traced, its locks
// are presumed to hold until its last change.
func (s *session) abandon(tx *transaction) {
	s.letGo(tx.bids...)
	s.Abandon(tx.Transaction, tx.doomed)
	if !tx.Traced {
		last := graph.ID(graph.None)
		for _, o := range tx.Operations {
			if o.Op.Changes() {
				last = o.Done
			}
		}
		for _, hold := range tx.holds {
			hold.To, hold.Until = max(last, hold.From), max(last, hold.From)
		}
	}
	s.remove(tx)
}

func (s *session) close() {
	for len(s.open) > 0 {
		s.abandon(s.open[0])
	}
	// Only its release shows that an attempt was granted.
	for _, hold := range s.tried {
		hold.Presumed = hold.Presumed || hold.Release == nil
	}
	doubtTangled(s.tangled)
	for _, bid := range s.namedBids {
		s.letGo(bid)
	}
	s.AddBids(s.bids)
}
