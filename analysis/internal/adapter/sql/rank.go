package sql

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/sql/sqltext"
	"github.com/causal/causal/analysis/internal/adapter/table"
)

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
