package sql

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/sql/sqltext"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
)

type savepoint struct {
	name                    string
	operations, holds, bids int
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
		tx.savepoints = append(tx.savepoints, savepoint{statement.Name, len(tx.Operations), len(tx.holds), len(tx.bids)})
		return
	}
	for i, point := range slices.Backward(tx.savepoints) {
		if point.name != statement.Name {
			continue
		}
		if tx.savepoints = tx.savepoints[:i]; statement.Kind == sqltext.RollbackTo {
			s.rollBackTo(c, tx.Operations[point.operations:])
			free(tx.holds[point.holds:], c.Start)
			tx.savepoints, tx.holds = append(tx.savepoints, savepoint{point.name, len(tx.Operations), point.holds, point.bids}), tx.holds[:point.holds]
			s.letGo(tx.bids[point.bids:]...)
			tx.bids = tx.bids[:point.bids]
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
