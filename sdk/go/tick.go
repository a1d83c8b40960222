package causal

import (
	"strings"
	"time"

	"github.com/causal/causal/vclock"
)

// instant is the clock at one event.
type instant struct {
	wall     time.Time
	counter  uint64
	physical int64
	colour   int64
	// vector is the value of causal.clock. The other processes begin at ownLen.
	vector string
	ownLen int
	// changes tells whether two instants know the same of other processes.
	changes uint64
}

// tick counts an event. It reads the wall clock under the lock, so that times
// and counters agree on the order of a process's events.
func (c *Clock) tick() (at instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickLocked(&at, true)
	return at
}

// tickAtStart is tick for the start of a span.
func (c *Clock) tickAtStart() (at instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickLocked(&at, true)
	c.unsent = at.vector
	return at
}

// tickAfter counts an event that is recorded together with an earlier one, whose
// instant had the given changes. With no news since, its own entry says it all.
func (c *Clock) tickAfter(changes uint64) (at instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickLocked(&at, changes != c.vector.changes)
	return at
}

// tickAtEnd is tickAfter for the end of a span. As in OpenTelemetry's SDK, a
// step of the wall clock does not change a duration.
func (c *Clock) tickAtEnd(start time.Time, changes uint64) (at instant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.systemTime && c.physical == nil {
		c.count(&at, changes != c.vector.changes)
		at.wall = start.Add(time.Since(start)) // half the cost of time.Now
	} else {
		c.tickLocked(&at, changes != c.vector.changes)
		at.wall = start.Add(at.wall.Sub(start))
	}
	return at
}

// depart counts a send that has no record of its own, and returns its header.
// Directly after a span's start, as in a traced call, the start is the send and
// its text is the header, unless that needs fields.
func (c *Clock) depart() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if header := c.unsent; header != "" && c.physical == nil && c.colour <= 0 {
		c.unsent = ""
		return header
	}
	var at instant
	c.tickLocked(&at, true)
	return c.header(&at, false)
}

func (c *Clock) tickLocked(at *instant, withPeers bool) {
	c.count(at, withPeers)
	at.wall = c.wall()
	if c.physical != nil {
		*c.physical = c.physical.Tick(at.wall)
		at.physical = c.physical.Time().UnixNano()
	}
}

// count is the part of a tick that reads no time.
func (c *Clock) count(at *instant, withPeers bool) {
	v := &c.vector
	v.tick()
	c.unsent = ""
	text := v.text
	if !withPeers {
		text = text[:v.ownLen]
	}
	at.vector = c.texts.keep(text)
	at.counter, at.colour, at.ownLen, at.changes = v.counter, c.colour, v.ownLen, v.changes
}

// header is an instant as it travels.
func (c *Clock) header(at *instant, recordedSend bool) string {
	if at.physical <= 0 && at.colour <= 0 && !recordedSend {
		return at.vector
	}
	var buffer [minLimit]byte
	stamp := vclock.Stamp{
		Entries: []vclock.Entry{{Process: c.process, Counter: at.counter}},
		Time:    at.physical, Colour: at.colour, Recorded: recordedSend,
	}
	head := stamp.Append(buffer[:0], c.limit)
	return string(head) + trim(at.vector[at.ownLen:], c.limit-len(head))
}

// textBlock makes strings that share an allocation.
type textBlock struct{ block strings.Builder }

// blockSize also bounds the memory that one kept text holds on to.
const blockSize = vclock.MaxStampLen

func (b *textBlock) keep(text []byte) string {
	if b.block.Cap()-b.block.Len() < len(text) {
		b.block.Reset()
		b.block.Grow(blockSize)
	}
	start := b.block.Len()
	b.block.Write(text)
	return b.block.String()[start:]
}
