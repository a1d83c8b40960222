package causalpgx

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// batch has a span for each statement, since each has values and a count of its own.
// All start together: the server may run any of them from then on.
type batch struct {
	unanswered []*dbspan.Execution
	// begin and commit stand for the transaction in which PostgreSQL runs a batch that is outside any.
	begin, commit *dbspan.Call
	// alone is a statement that commits only at the batch's end, after its answer.
	alone bool
}

type batchKey struct{ *Tracer }

// TraceBatchStart implements pgx.BatchTracer.
func (t *Tracer) TraceBatchStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceBatchStartData) context.Context {
	c, b := t.connection(conn), &batch{}
	var statements []dbspan.Statement
	for _, query := range data.Batch.QueuedQueries {
		statements = append(statements, c.parse(query.SQL))
	}
	implicit := !c.InTransaction() && !slices.ContainsFunc(statements, func(s dbspan.Statement) bool { return s.Boundary() != "" })
	b.alone = implicit && len(statements) == 1
	if implicit && !b.alone {
		b.begin = c.start(ctx, dbspan.Parse(dbspan.Begin), nil).Call
	}
	for i, statement := range statements {
		b.unanswered = append(b.unanswered, c.start(ctx, statement, data.Batch.QueuedQueries[i].Arguments))
	}
	if implicit && !b.alone {
		b.commit = c.start(ctx, dbspan.Parse(dbspan.Commit), nil).Call
	}
	return context.WithValue(ctx, batchKey{t}, b)
}

// TraceBatchQuery implements pgx.BatchTracer.
func (t *Tracer) TraceBatchQuery(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchQueryData) {
	b, ok := ctx.Value(batchKey{t}).(*batch)
	if !ok || len(b.unanswered) == 0 {
		return
	}
	b.begin.End(nil)
	b.begin = nil
	e := b.unanswered[0]
	if err := answer(e, data.CommandTag, data.Err); err != nil || !b.alone {
		e.End(err)
		b.unanswered = b.unanswered[1:]
	}
}

// TraceBatchEnd implements pgx.BatchTracer. pgx calls it twice for a batch that it could not send.
func (t *Tracer) TraceBatchEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceBatchEndData) {
	b, ok := ctx.Value(batchKey{t}).(*batch)
	if !ok {
		return
	}
	b.begin.End(nil)
	for _, e := range b.unanswered {
		e.End(data.Err)
	}
	err := data.Err
	// Any other error, such as that of a callback, leaves the outcome unknown.
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		b.commit.Rename(dbspan.Rollback)
		err = nil
	}
	b.commit.End(err)
	*b = batch{}
}
