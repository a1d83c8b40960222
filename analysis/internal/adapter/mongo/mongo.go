// Package mongo is the adapter for MongoDB.
package mongo

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/mongo/command"
	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

type adapter struct{ *table.Tables }

// New returns the adapter.
func New(r *call.Reader) call.Adapter { return adapter{table.New(r)} }

// isolation is that of every MongoDB transaction: a write conflict aborts it.
var isolation = history.Isolation{Snapshot: true, NoLostUpdate: true}

// Read implements call.Adapter.
func (a adapter) Read(calls []*call.Call) {
	commands := make(map[*call.Call]command.Command, len(calls))
	for _, c := range calls {
		commands[c] = command.Parse(c.Operation(), c.Collection, c.Text)
	}
	readsFirst := func(c *call.Call, _ []*call.Call) int {
		switch parsed := commands[c]; {
		case parsed.Kind == command.Commit, parsed.Kind == command.Abort:
			return 2
		case len(parsed.Accesses) > 0 && parsed.Accesses[0].Verb != table.Select:
			return 1
		}
		return 0
	}
	// loose holds what may be part of a transaction, should a commit follow that no command announced.
	var tx *history.Transaction
	var loose []*history.Operation
	for c := range a.InTurn(calls, readsFirst) {
		switch parsed := commands[c]; {
		case parsed.Kind == command.Commit, parsed.Kind == command.Abort:
			a.end(c, parsed.Kind, tx, loose)
			tx, loose = nil, nil
		case parsed.InTransaction:
			if tx == nil {
				tx = history.NewTransaction(true)
				tx.Isolation = isolation
			}
			for _, o := range a.run(c, parsed) {
				tx.Join(o)
			}
		default:
			loose = append(loose, a.run(c, parsed)...)
		}
	}
	if tx != nil {
		a.Abandon(tx, false)
	}
}

func (a adapter) run(c *call.Call, parsed command.Command) (operations []*history.Operation) {
	if parsed.Kind == command.Unknown {
		name := c.Collection
		if len(parsed.Accesses) > 0 {
			name = parsed.Accesses[0].Table
		}
		return []*history.Operation{a.Unparsed(c, name, parsed.MayChange)}
	}
	for i := range parsed.Accesses {
		access := &parsed.Accesses[i]
		run := &table.Run{Call: c, Access: access, Name: access.Table, Resolve: table.Literal, Count: table.Uncounted}
		run.Unshown = access.Verb != table.Insert && !call.Mentions(c.Text, `"filter"`, `"q"`, `"query"`, `"pipeline"`, "{'", " {")
		run.HidesRefusal = !c.Library.Wraps // a write error comes in a reply that is ok
		// Without its filter, a command is taken to be of the commonest sort, on one document.
		access.Single = access.Single || run.Unshown && !access.Aggregate && !strings.Contains(strings.ToLower(c.Operation()), "many")
		added := a.Add(run)
		// An upsert that returns no old document has inserted one.
		if operations = append(operations, added...); c.Missed && (access.Verb == table.Update || access.Verb == table.Delete) {
			a.RollBack(added)
		}
	}
	return operations
}

var maybeAborted = &history.Claim{
	Topic: history.Effect, Text: "{X}'s change was committed",
	Why: "{X} aborted a transaction, and the spans do not say which commands were in it.",
}

func (a adapter) end(c *call.Call, kind command.Kind, tx *history.Transaction, loose []*history.Operation) {
	outcome := c.Outcome
	if kind == command.Abort {
		outcome = history.Refused
	}
	switch {
	case tx != nil:
		a.End(tx, c.Start, c.End, outcome)
	case outcome == history.Done:
		tx = history.NewTransaction(false)
		for _, o := range loose {
			tx.Join(o)
			o.Flags |= history.MayBeIsolated
		}
		a.End(tx, c.Start, c.End, outcome)
	default:
		for _, o := range loose {
			if o.Op.Changes() {
				o.Assume(maybeAborted, history.Open)
			}
		}
	}
}
