package causalsql

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// directConn is a connection whose driver may run a statement without preparing it.
type directConn struct{ *conn }

func (c directConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	e, result, err := tryDirect(ctx, c.conn, query, args, func(ctx context.Context) (driver.Result, error) {
		switch inner := c.inner.(type) {
		case driver.ExecerContext:
			return inner.ExecContext(ctx, query, args)
		case oldExecer:
			return callOld(ctx, args, func(values []driver.Value) (driver.Result, error) { return inner.Exec(query, values) })
		}
		return nil, driver.ErrSkip
	})
	if skipped(err) {
		return nil, err
	}
	return c.executed(&e, result, err)
}

func (c directConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	e, inner, err := tryDirect(ctx, c.conn, query, args, func(ctx context.Context) (driver.Rows, error) {
		switch inner := c.inner.(type) {
		case driver.QueryerContext:
			return inner.QueryContext(ctx, query, args)
		case oldQueryer:
			return callOld(ctx, args, func(values []driver.Value) (driver.Rows, error) { return inner.Query(query, values) })
		}
		return nil, driver.ErrSkip
	})
	if skipped(err) {
		return nil, err
	}
	return c.queried(&e, inner, err)
}

// callOld calls a method that takes no context, as database/sql would.
func callOld[T any](ctx context.Context, args []driver.NamedValue, call func([]driver.Value) (T, error)) (none T, err error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return none, errors.New("sql: driver does not support the use of Named Parameters")
		}
		values[i] = arg.Value
	}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return call(values)
}

func skipped(err error) bool {
	return err == driver.ErrSkip //nolint:errorlint // database/sql does not unwrap it
}

// skips keeps to one span for a call that the driver declines with ErrSkip, and that
// database/sql then prepares. A span cannot be taken back, so the prepared statement
// takes it over. Once the driver is known to decline calls with arguments, as MySQL's
// does, the span waits for the prepared statement, and so leaves out a round trip.
type skips struct {
	declined, answered bool // a call with arguments, ever
	waiting            dbspan.Execution
}

var errNotSent = errors.New("the statement was not sent")

func (s *skips) abandon(err error) {
	s.waiting.End(err)
	s.waiting.Call = nil
}

func tryDirect[T any](ctx context.Context, c *conn, query string, args []driver.NamedValue, call func(context.Context) (T, error)) (e dbspan.Execution, result T, err error) {
	if len(args) > 0 && c.skips.declined && !c.skips.answered {
		began := time.Now()
		if result, err = call(ctx); !skipped(err) {
			c.skips.answered = true
			_, e = c.start(ctx, dbspan.Parse(query), args, trace.WithTimestamp(began))
		}
		return e, result, err
	}
	ctx, e = c.start(ctx, dbspan.Parse(query), args)
	if result, err = call(ctx); skipped(err) {
		c.skips.waiting = e
	}
	if len(args) > 0 {
		c.skips.declined = c.skips.declined || skipped(err)
		c.skips.answered = c.skips.answered || !skipped(err)
	}
	return e, result, err
}

func (c *conn) start(ctx context.Context, statement dbspan.Statement, args []driver.NamedValue, options ...trace.SpanStartOption) (context.Context, dbspan.Execution) {
	e := c.skips.waiting
	if e.Call != nil && e.Text == statement.Text {
		c.skips.waiting.Call = nil
		return ctx, e
	}
	c.skips.abandon(errNotSent)
	ctx, e = c.session.Start(ctx, statement, options...)
	c.session.Bind(e.Call, args)
	return ctx, e
}
