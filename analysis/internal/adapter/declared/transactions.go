package declared

import (
	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// transactionOf is the id of a record's transaction, or "".
func transactionOf(attrs event.Attrs) string {
	if id := attrs.Text(attr.Transaction); id != attr.NoTransaction {
		return id
	}
	return ""
}

// join adds an access to a transaction, which its first access begins.
func (d *Declarations) join(id string, o *history.Operation) {
	tx := d.open[id]
	if tx == nil {
		tx = history.NewTransaction(true)
		d.open[id], d.begun = tx, append(d.begun, tx)
	}
	tx.Join(o)
}

// endTransaction takes a commit or rollback. A span is the call itself. A point
// only says that it is over, so it began at some time after the last access.
func (d *Declarations) endTransaction(id string, at graph.ID, commits bool) {
	tx := d.open[id]
	if tx == nil {
		return
	}
	delete(d.open, id)
	from, to, outcome := at, at, history.Refused
	if e := &d.Events[at]; e.Type == graph.SpanStart {
		to = d.Spans[e.Span].End
	} else {
		from = min(at, tx.Operations[len(tx.Operations)-1].Done)
	}
	if commits {
		outcome = d.Outcome(at)
	}
	d.End(tx, from, to, outcome)
}

// settleTransactions follows a process's last record and the statements of its
// requests. The changes of a transaction with no end may or may not have landed.
func (d *Declarations) settleTransactions() {
	for _, tx := range d.open {
		d.Abandon(tx, false)
	}
	failed := map[graph.SpanIndex]history.Outcome{}
	for _, tx := range d.begun {
		for _, o := range tx.Operations {
			if e := &d.Events[o.Start]; tx.Outcome != history.Done && o.Op.Changes() && e.Type == graph.SpanStart {
				failed[e.Span] = tx.Outcome
			}
		}
	}
	if len(failed) > 0 {
		for _, o := range d.Operations()[d.firstOperation:] {
			d.shareFate(o, failed)
		}
	}
	clear(d.open)
	d.begun, d.firstOperation = d.begun[:0], len(d.Operations())
}

// shareFate gives a statement the outcome of the annotated change around it,
// unless its own spans show its transaction.
func (d *Declarations) shareFate(o *history.Operation, failed map[graph.SpanIndex]history.Outcome) {
	span := d.Events[o.Start].Span
	if !o.Op.Changes() || o.Tx != nil && o.Tx.Traced {
		return
	}
	for level := 0; level <= call.NearestAncestors && span != graph.None; level, span = level+1, d.Spans[span].Parent {
		if outcome, within := failed[span]; within {
			d.End(&history.Transaction{Operations: []*history.Operation{o}}, o.Done, o.Done, outcome)
			return
		}
	}
}
