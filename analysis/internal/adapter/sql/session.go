package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/sql/sqltext"
	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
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
}

// transaction is one that has not ended yet.
type transaction struct {
	*history.Transaction
	// first is its begin or, without one, its first statement.
	first      *call.Call
	holds      []*history.Hold
	savepoints []savepoint
	// doomed says that its last statement failed in a way that rolls it back.
	doomed bool
}

type savepoint struct {
	name              string
	operations, holds int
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

// rank orders calls with one start: a begin first, unless a transaction has to end before it.
func (s *session) rank(c *call.Call, tied []*call.Call) int {
	const begin, setting, locking, reading, changing, undoing, ending, next = 0, 1, 2, 3, 4, 5, 6, 7
	is := func(c *call.Call, kind sqltext.Kind) bool {
		return slices.ContainsFunc(s.statements(c), func(statement sqltext.Statement) bool { return statement.Kind == kind })
	}
	statements := s.statements(c)
	if len(statements) == 0 {
		return setting
	}
	rank := setting
	switch first := statements[0]; {
	case first.Kind == sqltext.Begin:
		rank = begin
	case first.Kind == sqltext.Commit, first.Kind == sqltext.Rollback:
		return ending
	case first.Kind == sqltext.Release, first.Kind == sqltext.RollbackTo, len(first.Locks) > 0 && first.Locks[0].Release:
		return undoing
	case len(first.Locks) > 0:
		rank = locking
	case len(first.Accesses) > 0 && first.Accesses[0].Verb != table.Select:
		return changing
	case len(first.Accesses) > 0:
		rank = reading
	}
	if len(s.open) > 0 && s.open[0].Traced && slices.ContainsFunc(tied, func(c *call.Call) bool { return is(c, sqltext.Begin) }) {
		return next + rank
	}
	return rank
}

func (s *session) run(c *call.Call, statement *sqltext.Statement, alone bool) {
	switch statement.Kind {
	case sqltext.None:
	case sqltext.Data:
		s.data(c, statement, alone)
	case sqltext.Unknown:
		s.unknown(c, statement)
	case sqltext.Begin:
		s.begin(c, statement.Isolation)
	case sqltext.Commit, sqltext.Rollback:
		s.end(c, statement.Kind)
		return
	case sqltext.Savepoint, sqltext.Release, sqltext.RollbackTo:
		s.savepoint(c, statement)
	case sqltext.SetIsolation:
		s.setLevel(c, statement)
	case sqltext.SetSchema, sqltext.SetDatabase:
		name := cmp.Or(strings.Join(sqltext.ParametersOf(c.Record.Attrs).Resolve(statement.Value), ","), history.Hidden)
		if first, _, _ := strings.Cut(name, ","); statement.Kind == sqltext.SetSchema {
			s.schema = new(call.Schema(strings.Trim(first, `" `)))
		} else {
			s.database = name
		}
	}
	if tx := s.find(c); tx != nil {
		// A statement that succeeds shows that an earlier failure doomed nothing.
		victim := c.Outcome == history.Refused && strings.Contains(c.Error, "deadlock")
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
	if tx == nil && !s.tracesBegin && c.Library.Transactions != call.Traced {
		return s.start(c, false, "")
	}
	return tx
}

func (s *session) begin(c *call.Call, level string) {
	const mostOpen = 64 // bounds the search in a request whose commits are lost
	if c.Outcome == history.Refused {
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
	s.start(c, true, level)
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

func (s *session) savepoint(c *call.Call, statement *sqltext.Statement) {
	tx := s.find(c)
	if tx == nil {
		tx = s.transactionOf(c)
	}
	if tx == nil || c.Outcome == history.Refused {
		return
	}
	if statement.Kind == sqltext.Savepoint {
		tx.savepoints = append(tx.savepoints, savepoint{statement.Name, len(tx.Operations), len(tx.holds)})
		return
	}
	for i, point := range slices.Backward(tx.savepoints) {
		if point.name != statement.Name {
			continue
		}
		if tx.savepoints = tx.savepoints[:i]; statement.Kind == sqltext.RollbackTo {
			s.rollBackTo(c, tx.Operations[point.operations:])
			free(tx.holds[point.holds:], c.Start)
			tx.savepoints, tx.holds = append(tx.savepoints, savepoint{point.name, len(tx.Operations), point.holds}), tx.holds[:point.holds]
		}
		return
	}
	// SQL Server rolls a whole transaction back by its name.
	if statement.Kind == sqltext.RollbackTo && c.Store.System == "mssql" {
		s.end(c, sqltext.Rollback)
	}
}

var maybeUndone = &history.Claim{
	Topic: history.Effect, Text: "{X}'s change was not rolled back", Why: "{X} rolled back to a savepoint in the same step of time, so either may have come first.",
}

// rollBackTo undoes the changes since a savepoint, but for those that may as well have followed.
func (s *session) rollBackTo(c *call.Call, since []*history.Operation) {
	for _, o := range since {
		if o.Op.Changes() && s.Events[o.Start].Time == c.Record.Start && o.Start != c.Start {
			o.Assume(maybeUndone, history.Open)
		} else if o.Op.Changes() {
			s.Undo(o)
		}
	}
}

// free ends holds before their transaction does.
func free(holds []*history.Hold, at graph.ID) {
	for _, hold := range holds {
		hold.To, hold.Until, hold.Tx = at, at, nil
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
}
