package causal

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/vclock"
)

// Send stamps each carrier as one message, and records for each an event
// "send NAME" with a causal.send id. To broadcast a message, stamp one carrier
// and copy it. Call Send after any propagator has written to the carrier.
func (c *Clock) Send(ctx context.Context, name string, carriers ...propagation.TextMapCarrier) {
	for _, carrier := range carriers {
		if carrier == nil {
			continue
		}
		at := c.tick()
		id := at.vector[len("1~"):at.ownLen]
		recorded := c.emit(ctx, at, Event{"send " + name, []attribute.KeyValue{attribute.String(attr.Send, id)}})
		c.inject(carrier, c.header(&at, recorded))
	}
}

// Receive merges the clock of each message, such as those of a batch, and
// records for each an event "receive NAME". If Send recorded the message, the
// event names it in causal.receive, which makes the order an enforced one.
func (c *Clock) Receive(ctx context.Context, name string, carriers ...propagation.TextMapCarrier) {
	for _, carrier := range carriers {
		event := Event{Name: "receive " + name}
		at, id, err := c.arrive(c.headerOf(carrier))
		c.problems.report(err)
		if id != "" {
			event.Attrs = []attribute.KeyValue{attribute.String(attr.Receive, strings.Clone(id))} // some carriers reuse their buffers
		}
		c.emit(ctx, at, event)
	}
}

// arrive merges and ticks in one step, so that no other event is the first to know of a message.
func (c *Clock) arrive(header string) (at instant, id string, err error) {
	if header == "" {
		return c.tick(), "", nil
	}
	in := readHeader(header)
	defer in.release()
	c.mu.Lock()
	defer c.mu.Unlock()
	id, err = c.mergeLocked(in)
	c.tickLocked(&at, true)
	return at, id, err
}

// SetColour marks every later message of this process with a positive number,
// or with none for zero. Snapshot protocols use it to tell what was sent before
// a process recorded its state from what was sent after. Receiving a colour
// does not change the receiver's.
func (c *Clock) SetColour(colour int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.colour = colour
}

// Peek reads a message's stamp, with its sender, colour and physical time,
// without receiving it. It reports false if there is none or it is malformed.
func (c *Clock) Peek(carrier propagation.TextMapCarrier) (stamp vclock.Stamp, ok bool) {
	err := stamp.Parse(c.headerOf(carrier))
	return stamp, err == nil
}
