package causal

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
)

// Tx groups annotated accesses that take effect together, or not at all. It only
// records: the store's own transaction does the work. A wrapped driver needs none.
type Tx struct {
	clock *Clock
	ctx   context.Context
	span  trace.Span
	id    attribute.KeyValue
	ended atomic.Bool
}

type transactionKey struct{}

// BeginTx starts a transaction, and a span around it. The accesses that Begin and
// Record get with the returned context belong to it, and others see its changes
// only from its commit. Transactions do not nest: an inner one stands alone.
func (c *Clock) BeginTx(ctx context.Context) (context.Context, *Tx) {
	if ctx == nil {
		ctx = context.Background()
	}
	tx := &Tx{clock: c, id: attribute.String(attr.Transaction, rand.Text()[:16])}
	ctx, tx.span = c.ownTracer().Start(ctx, "transaction")
	tx.ctx = context.WithValue(ctx, transactionKey{}, tx)
	return tx.ctx, tx
}

// Commit calls the store's commit, records it and returns its error, which
// counts as it does for Begin.
func (tx *Tx) Commit(commit func() error) error {
	if tx.ended.Swap(true) {
		return commit()
	}
	defer tx.span.End()
	if tx.span.IsRecording() {
		_, end := tx.clock.Begin(tx.ctx, tx.ending(attr.OpCommit))
		err := commit()
		end(err)
		return err
	}
	// A log record has no status, so a failure is left as an end that is unknown.
	err := commit()
	if err == nil {
		tx.clock.Record(tx.ctx, tx.ending(attr.OpCommit))
	}
	return err
}

// Rollback records that none of the changes took effect. It does nothing after
// Commit or Rollback, so it can be deferred.
func (tx *Tx) Rollback() {
	if !tx.ended.Swap(true) {
		tx.clock.Record(tx.ctx, tx.ending(attr.OpRollback))
		tx.span.End()
	}
}

func (tx *Tx) ending(op string) Event {
	return Event{op, []attribute.KeyValue{attribute.String(attr.Op, op), tx.id}}
}

// inTransaction adds the context's transaction, while that is open, to an event with an op.
func inTransaction(ctx context.Context, event Event) Event {
	if ctx == nil || !slices.ContainsFunc(event.Attrs, func(a attribute.KeyValue) bool { return a.Key == attr.Op }) {
		return event
	}
	if tx, within := ctx.Value(transactionKey{}).(*Tx); within && !tx.ended.Load() {
		event.Attrs = append(slices.Clip(event.Attrs), tx.id)
	}
	return event
}
