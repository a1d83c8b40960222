package lab

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// The failures that workloads intend.
var (
	errRefused    = errors.New("refused")    // answers 409
	errDeclined   = errors.New("declined")   // answers 409, and is not worth a retry
	errMissing    = errors.New("not found")  // answers 404
	errCrashed    = errors.New("crashed")    // answers 500
	errDeadlocked = errors.New("deadlocked") // answers 500
)

const maxAttempts = 5

// A call is a request being served. Its steps note what they read and sent,
// and do nothing once one of them has failed.
type call struct {
	order
	*replica
	*application
	ctx      context.Context
	workload *workload
	// db is the pool, or the connection or transaction in use.
	db database
	// statements counts those of the open transaction, if there is one.
	statements *int
	cell       cell
	random     *rand.Rand
	notes      *request
	err        error
}

// turnTo moves on to one of the rows that belong to the request's id.
func (c *call) turnTo(sibling int) { c.cell.id = siblingOf(c.ID, sibling) }

func (c *call) think() { time.Sleep(delay(c.random, c.Pace)) }

// step thinks, and then talks to a store.
func (c *call) step(talk func() error) {
	if c.err == nil {
		c.think()
		c.err = talk()
	}
}

// read is a step that notes the value of the cell.
func (c *call) read(fetch func(value *int64) error) (value int64) {
	if c.step(func() error { return fetch(&value) }); c.err == nil {
		c.noteRead(value)
	}
	return value
}

func (c *call) noteRead(value int64) {
	c.notes.reads = append(c.notes.reads, read{cell: c.cell, value: value, attempt: c.notes.attempt})
}

// computeFrom returns a new value for the cell, and notes the one that it stands on.
func (c *call) computeFrom(basis int64) int64 {
	value := c.tickets.Add(1) * valueSpacing
	c.notes.changes = append(c.notes.changes, change{cell: c.cell, value: value, basis: basis})
	return value
}

// amount returns a new number to add to the cell, and notes the value that allowed it, if any.
func (c *call) amount(sign, basis int64) int64 {
	amount := sign * c.tickets.Add(1)
	c.notes.changes = append(c.notes.changes, change{cell: c.cell, amount: amount, basis: basis})
	return amount
}

// entry is the one that this request inserts.
func (c *call) entry() entry { return entry{row{table: c.cell.table, id: c.ID}, c.Mark} }

// looked notes which entries of its group the request saw, before it inserts its own.
func (c *call) looked(saw int64, counted bool) { c.notes.look = &look{c.entry(), saw, counted} }

// require declines the request unless a check passed.
func (c *call) require(passed bool) {
	if c.err == nil && !passed {
		c.err = errDeclined
	}
}

// sometimes fails one call in eight.
func (c *call) sometimes(err error) {
	if c.err == nil && c.random.IntN(8) == 0 {
		c.err = err
	}
}

// retry repeats work that is refused a few times, and work that deadlocks until it does not.
func (c *call) retry(work func()) {
	for work(); errors.Is(c.err, errDeadlocked) || errors.Is(c.err, errRefused) && c.notes.attempt+1 < maxAttempts; work() {
		c.notes.attempt++
		c.err = nil
	}
}
