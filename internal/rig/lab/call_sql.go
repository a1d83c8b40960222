package lab

import (
	"cmp"
	"errors"
	"strings"
)

// statement fills in the names of the cell's table and column, and notes its wait.
func (c *call) statement(text string, send func(text string) error) error {
	sent := c.ticks.Add(1)
	err := send(strings.NewReplacer("{table}", c.cell.table, "{column}", c.cell.column).Replace(text))
	if c.statements != nil {
		c.notes.waits = append(c.notes.waits, wait{sent, c.ticks.Add(1), c.notes.attempt, *c.statements > 0, errors.Is(err, errDeadlocked)})
		*c.statements++
	}
	return err
}

// exec runs a statement and returns its count of rows.
func (c *call) exec(text string, args ...any) (rows int64) {
	c.step(func() error {
		return c.statement(text, func(text string) (err error) {
			rows, err = c.db.exec(c.ctx, text, args...)
			return err
		})
	})
	return rows
}

// fetch scans a query's row, and says whether there was one.
func (c *call) fetch(text string, args []any, into ...any) (found bool) {
	c.step(func() error {
		return c.statement(text, func(text string) error { return c.db.query(c.ctx, text, args, into, func() { found = true }) })
	})
	return found
}

// query reads the cell, which is the first column selected, and scans the rest
// into others. It declines the request if no row matches.
func (c *call) query(text string, args []any, others ...any) (value int64) {
	if c.require(c.fetch(text, args, append([]any{&value}, others...)...)); c.err == nil {
		c.noteRead(value)
	}
	return value
}

func (c *call) load() int64 {
	return c.query("SELECT {column} FROM {table} WHERE id = $1", []any{c.cell.id})
}

func (c *call) loadForUpdate() int64 {
	return c.query("SELECT {column} FROM {table} WHERE id = $1 FOR UPDATE", []any{c.cell.id})
}

func (c *call) save(basis int64) {
	c.exec("UPDATE {table} SET {column} = $1 WHERE id = $2", c.computeFrom(basis), c.cell.id)
}

func (c *call) increment() {
	c.exec("UPDATE {table} SET {column} = {column} + $1 WHERE id = $2", c.amount(+1, 0), c.cell.id)
}

func (c *call) lockOwner(id int) {
	c.fetch("SELECT id FROM owners WHERE id = $1 FOR UPDATE", []any{id}, new(int))
}

func (c *call) transaction(work func()) { c.transactionAt(byDefault, work) }

// transactionAt commits the work, or rolls it back if it failed. A level needs a session.
func (c *call) transactionAt(level isolation, work func()) {
	var tx transaction
	c.step(func() (err error) {
		tx, err = c.db.begin(c.ctx, level)
		return err
	})
	if c.err != nil {
		return
	}
	outer := c.db
	c.db, c.statements = tx.database, new(0)
	work()
	c.db, c.statements = outer, nil
	if c.err == nil {
		c.step(tx.commit)
	} else if err := tx.rollback(); err != nil {
		c.err = err
	}
}

// session keeps the work on one connection.
func (c *call) session(work func()) {
	pool := c.db
	conn, release, err := pool.pin(c.ctx)
	if err != nil {
		c.err = err
		return
	}
	c.db = conn
	work()
	c.db, c.err = pool, cmp.Or(release(), c.err)
}
