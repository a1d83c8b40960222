package history

import (
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// Isolation is what a store guarantees at one level.
type Isolation struct {
	// Snapshot says that plain reads see the data as of the transaction's first.
	Snapshot bool
	// SnapshotFirst says that the snapshot is taken as the first statement begins, even one that then waits for a lock.
	SnapshotFirst bool
	// NoLostUpdate says that a transaction cannot overwrite a change that came after its read.
	NoLostUpdate bool
	// Serializable says that the transactions have the effect of some serial order.
	Serializable bool
}

// Transaction is a run of operations that took effect together.
type Transaction struct {
	Operations []*Operation
	// Traced says that a span marks its begin. Otherwise each of its operations
	// may as well have committed by itself.
	Traced bool
	// Isolation holds on the basis Level.
	Isolation
	Level Basis
	// First is the read that took its snapshot, or nil.
	First   *Operation
	Outcome Outcome
	// Commit and Committed are the events between which it committed, or None
	// where no span marks that.
	Commit, Committed graph.ID
}

// NewTransaction returns one that has not ended.
func NewTransaction(traced bool) *Transaction {
	return &Transaction{Traced: traced, Commit: graph.None, Committed: graph.None}
}

const committed = "{X}'s change was committed"

var (
	requestFailed   = &Claim{Effect, committed, "{X} failed, and no span says whether it rolled back."}
	blockFailed     = &Claim{Effect, committed, "A span around {X}'s change failed, and none says whether it rolled back."}
	requestUnseen   = &Claim{Effect, committed, "Neither {X}'s commit nor the end of its request is recorded."}
	statementFailed = &Claim{Effect, committed, "A later statement of {X} failed, and no span says whether that rolled this one back."}
)

// OfCommit reports whether it claims that a change was committed in the end.
func (c *Claim) OfCommit() bool { return c.Text == committed }

// Join adds an operation to a transaction.
func (tx *Transaction) Join(o *Operation) {
	o.Tx, tx.Operations = tx, append(tx.Operations, o)
	if tx.First == nil && o.Op == Read && !o.Is(LocksRow|dropped) {
		tx.First = o
	}
}

// RollBack undoes the changes among some operations.
func (b *Builder) RollBack(operations []*Operation) {
	for _, o := range operations {
		if o.Op.Changes() {
			b.Undo(o)
		}
	}
}

// End settles a transaction whose commit or rollback ran from one event to another.
func (b *Builder) End(tx *Transaction, from, to graph.ID, outcome Outcome) {
	if tx.Outcome = outcome; outcome == Refused {
		b.RollBack(tx.Operations)
		return
	}
	if tx.Commit, tx.Committed = from, to; to == graph.None {
		tx.Committed = from
	}
	for _, o := range tx.Operations {
		// Some libraries flush their statements inside the span of the commit.
		if o.Start > from && b.Events[o.Start].Span != graph.None && b.Contains(b.Events[from].Span, b.Events[o.Start].Span) {
			tx.Commit = max(tx.Commit, o.Done)
		}
	}
	for _, o := range tx.Operations {
		if !o.Op.Changes() {
			continue
		}
		if tx.Traced {
			o.Visible = tx.Commit
		}
		if outcome == Unknown {
			o.unsettle()
		} else if o.End != graph.None {
			o.End = to
		}
	}
}

// Abandon settles a transaction whose end no span marks. If its begin was traced,
// so would its end have been. Otherwise it committed by the end of its request,
// if that succeeded; broken says that a statement of it failed.
func (b *Builder) Abandon(tx *Transaction, broken bool) {
	if broken {
		tx.Outcome = Refused
	}
	for _, o := range tx.Operations {
		if !o.Op.Changes() || o.End == graph.None {
			continue
		}
		if tx.Traced {
			tx.Outcome = Unknown
			o.unsettle()
			continue
		}
		if end := b.Spans[o.Request.Span].End; end != graph.None && b.Events[end].Process == b.Events[o.Done].Process {
			o.End = max(o.End, end)
		}
		switch outcome := o.Request.Outcome(b.Graph); {
		case outcome == Refused:
			o.Assume(requestFailed, Open)
		case outcome == Unknown:
			o.Assume(requestUnseen, Open)
		case broken:
			o.Assume(statementFailed, Open)
		case b.failsAround(o):
			o.Assume(blockFailed, Open)
		}
	}
}

// failsAround reports whether a span between an operation and its request failed, as a framework's for a transaction does when it rolls back.
func (b *Builder) failsAround(o *Operation) bool {
	const deepest = 64
	span := b.Spans[b.Events[o.Start].Span].Parent
	for depth := 0; span != graph.None && span != o.Request.Span && depth < deepest; depth++ {
		if b.Spans[span].Entry == b.Spans[o.Request.Span].Entry && b.Spans[span].Record.Status == event.StatusError {
			return true
		}
		span = b.Spans[span].Parent
	}
	return false
}
