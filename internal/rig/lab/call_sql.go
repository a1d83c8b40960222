package lab

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const serializationFailure = "40001"

// A database is a pool, a connection or a transaction.
type database interface {
	Begin(ctx context.Context) (pgx.Tx, error)
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// sql fills in the names of the cell's table and column.
func (c *call) sql(text string) string {
	return strings.NewReplacer("{table}", c.cell.table, "{column}", c.cell.column).Replace(text)
}

// exec runs a statement and returns its count of rows.
func (c *call) exec(text string, args ...any) (rows int64) {
	c.step(func() error {
		tag, err := c.db.Exec(c.ctx, c.sql(text), args...)
		rows = tag.RowsAffected()
		return refusal(err)
	})
	return rows
}

// query reads the cell, which is the first column selected, and scans the rest into others.
func (c *call) query(text string, args []any, others ...any) int64 {
	return c.read(func(value *int64) error {
		return refusal(c.db.QueryRow(c.ctx, c.sql(text), args...).Scan(append([]any{value}, others...)...))
	})
}

func (c *call) load() int64 {
	return c.query("SELECT {column} FROM {table} WHERE id = $1", []any{c.ID})
}

func (c *call) loadForUpdate() int64 {
	return c.query("SELECT {column} FROM {table} WHERE id = $1 FOR UPDATE", []any{c.ID})
}

func (c *call) save(basis int64) {
	c.exec("UPDATE {table} SET {column} = $1 WHERE id = $2", c.computeFrom(basis), c.ID)
}

func (c *call) increment() {
	c.exec("UPDATE {table} SET {column} = {column} + $1 WHERE id = $2", c.amount(), c.ID)
}

// transaction runs work at the server's default level, READ COMMITTED.
func (c *call) transaction(work func()) { c.transactionFrom(c.db.Begin, work) }

func (c *call) transactionAt(level pgx.TxIsoLevel, work func()) {
	c.transactionFrom(func(ctx context.Context) (pgx.Tx, error) {
		return c.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: level})
	}, work)
}

// transactionFrom commits the work, or rolls it back if it failed.
func (c *call) transactionFrom(begin func(context.Context) (pgx.Tx, error), work func()) {
	var tx pgx.Tx
	c.step(func() (err error) {
		tx, err = begin(c.ctx)
		return err
	})
	if c.err != nil {
		return
	}
	outer := c.db
	c.db = tx
	work()
	c.db = outer
	if c.err == nil {
		c.step(func() error { return refusal(tx.Commit(c.ctx)) })
	} else if err := tx.Rollback(c.ctx); err != nil {
		c.err = err
	}
}

// session keeps the work on one connection.
func (c *call) session(work func()) {
	conn, err := c.pool.Acquire(c.ctx)
	if err != nil {
		c.err = err
		return
	}
	defer conn.Release()
	c.db = conn
	work()
	c.db = c.pool
}

// refusal tells a serialization failure from an unplanned error.
func refusal(err error) error {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == serializationFailure {
		return errRefused
	}
	return err
}
