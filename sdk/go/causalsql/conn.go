package causalsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// conn needs no lock: database/sql holds one around every call on a connection, its statements and its rows.
type conn struct {
	inner   driver.Conn
	session dbspan.Session
	skips   skips
}

func (c *conn) unwrap() driver.Conn { return c.inner }

func (c *conn) Close() error {
	c.skips.abandon(errNotSent)
	return c.inner.Close()
}

func (c *conn) Ping(ctx context.Context) error {
	if pinger, ok := c.inner.(driver.Pinger); ok {
		return pinger.Ping(ctx)
	}
	return nil
}

func (c *conn) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := c.inner.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return driver.ErrSkip
}

func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (inner driver.Stmt, err error) {
	if preparer, ok := c.inner.(driver.ConnPrepareContext); ok {
		inner, err = preparer.PrepareContext(ctx, query)
	} else if inner, err = c.inner.Prepare(query); err == nil && ctx.Err() != nil {
		_ = inner.Close()
		err = ctx.Err()
	}
	if err != nil {
		c.skips.abandon(err)
		c.session.Failed(err)
		return nil, err
	}
	return (&stmt{inner, c, dbspan.Parse(query)}).likeInner(), nil
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

var (
	begin    = dbspan.Parse(dbspan.Begin)
	commit   = dbspan.Parse(dbspan.Commit)
	rollback = dbspan.Parse(dbspan.Rollback)
)

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	statement := begin
	if level := sql.IsolationLevel(options.Isolation); level != sql.LevelDefault {
		statement.Isolation = strings.ToLower(level.String())
	}
	// Drivers keep this context for the commit, which is no child of the begin.
	_, e := c.session.Start(ctx, statement)
	inner, err := c.beginInner(ctx, options)
	c.session.Ran(&e, err)
	e.End(err)
	if err != nil {
		return nil, err
	}
	return tx{inner, c}, nil
}

func (c *conn) beginInner(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	switch beginner, ok := c.inner.(driver.ConnBeginTx); {
	case ok:
		return beginner.BeginTx(ctx, options)
	case sql.IsolationLevel(options.Isolation) != sql.LevelDefault:
		return nil, errors.New("sql: driver does not support non-default isolation level")
	case options.ReadOnly:
		return nil, errors.New("sql: driver does not support read-only transactions")
	}
	inner, err := c.inner.Begin() //nolint:staticcheck // the driver has nothing newer
	if err == nil && ctx.Err() != nil {
		_ = inner.Rollback()
		return nil, ctx.Err()
	}
	return inner, err
}

type tx struct {
	inner driver.Tx
	conn  *conn
}

func (t tx) Commit() error   { return t.end(commit, t.inner.Commit) }
func (t tx) Rollback() error { return t.end(rollback, t.inner.Rollback) }

func (t tx) end(statement dbspan.Statement, end func() error) error {
	_, e := t.conn.session.Start(context.Background(), statement)
	err := end()
	t.conn.session.Observe(false, false)
	e.End(err)
	return err
}
