package lab

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// The failures that workloads intend.
var (
	errRefused = errors.New("refused") // answers 409
	errCrashed = errors.New("crashed") // answers 500
)

const maxAttempts = 5

// A call is a request being served. Its steps note what they read and sent,
// and do nothing once one of them has failed.
type call struct {
	order
	*replica
	ctx context.Context
	// db is the pool, or the connection or transaction in use.
	db      database
	cell    cell
	random  *rand.Rand
	tickets *atomic.Int64
	notes   *request
	attempt int
	err     error
}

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
		c.notes.reads = append(c.notes.reads, read{cell: c.cell, value: value, attempt: c.attempt})
	}
	return value
}

// computeFrom returns a new value for the cell, and notes the one that it stands on.
func (c *call) computeFrom(basis int64) int64 {
	value := c.tickets.Add(1) * valueSpacing
	c.notes.changes = append(c.notes.changes, change{cell: c.cell, value: value, basis: basis})
	return value
}

// amount returns a new number to add to the cell.
func (c *call) amount() int64 {
	amount := c.tickets.Add(1)
	c.notes.changes = append(c.notes.changes, change{cell: c.cell, amount: amount})
	return amount
}

// sometimes fails one call in eight.
func (c *call) sometimes(err error) {
	if c.err == nil && c.random.IntN(8) == 0 {
		c.err = err
	}
}

// retry repeats work that is refused, a few times.
func (c *call) retry(work func()) {
	for work(); errors.Is(c.err, errRefused) && c.attempt+1 < maxAttempts; work() {
		c.attempt++
		c.err = nil
	}
}
