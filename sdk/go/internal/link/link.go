// Package link is what the protocols share: it sends and receives typed
// messages over a transport, records them with the clock, and keeps Lamport's time.
package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/propagation"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/transport"
	"github.com/causal/causal/vclock"
)

const envelopeKey = "causal-protocol"

// Message is a protocol's message, with a head of its own type.
type Message[H any] struct {
	Kind string
	Head H      `json:",omitzero"`
	Body []byte `json:"-"`
	// From and Time are set on arrival.
	From string `json:"-"`
	Time uint64
}

type envelope[H any] struct {
	Message[H]
	// Number counts the messages of one channel. The first has the Terms.
	Number uint64
	Terms  string `json:",omitempty"`
}

// Protocol is how a Link treats what arrives. Its functions run with the lock held.
type Protocol[H any] struct {
	// Terms describe all that the members must agree on.
	Terms string
	// InOrder stops the member if a channel loses or reorders a message. A repeat always does.
	InOrder bool
	// Before, if set, sees a message's colour before its receipt is recorded.
	Before func(colour int64)
	// Handle stops the member if it returns an error.
	Handle func(Message[H]) error
}

// Link is one member's connection to its group. Its lock also guards the
// protocol's state, and must be held for all methods but Start, Await and Wait.
type Link[H any] struct {
	sync.Mutex
	Clock *causal.Clock
	Self  string
	// Members and Peers, which lacks Self, are sorted.
	Members, Peers []string

	transport transport.Transport
	protocol  Protocol[H]
	time      vclock.Lamport
	sent      map[string]uint64
	received  map[string]*arrivals
	alive     context.Context
	stop      context.CancelCauseFunc
}

// New checks the group. Nothing is received before Start.
func New[H any](clock *causal.Clock, t transport.Transport) (*Link[H], error) {
	if clock == nil || t == nil {
		return nil, errors.New("a clock and a transport are needed")
	}
	l := &Link[H]{
		Clock: clock.DeclareEventLoop(), Self: t.Self(), Members: slices.Compact(slices.Sorted(slices.Values(t.Members()))),
		transport: t, time: vclock.Lamport{Process: t.Self()}, sent: map[string]uint64{}, received: map[string]*arrivals{},
	}
	for _, name := range l.Members {
		l.received[name] = new(arrivals)
	}
	l.Peers = Those(l.Members, func(name string) bool { return name != l.Self })
	l.alive, l.stop = context.WithCancelCause(context.Background())
	return l, l.CheckMember(l.Self)
}

// Those returns the names that pass a test.
func Those(names []string, test func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !test(name) })
}

// CheckMember refuses a name that is not a member's.
func (l *Link[H]) CheckMember(name string) error {
	if !slices.Contains(l.Members, name) {
		return fmt.Errorf("%q is not among the members %q", name, l.Members)
	}
	return nil
}

// CheckSize refuses a body that a transport need not carry.
func CheckSize(what string, body []byte) error {
	if len(body) > transport.MaxBody {
		return fmt.Errorf("%s of %d bytes is over the limit of %d", what, len(body), transport.MaxBody)
	}
	return nil
}

// Start handles messages in the background until the member stops.
func (l *Link[H]) Start(p Protocol[H]) {
	p.Terms = fmt.Sprintf("%s among %v", p.Terms, l.Members)
	l.protocol = p
	go func() {
		for l.Err() == nil {
			m, err := l.transport.Receive(l.alive)
			l.Lock()
			if err == nil && l.Err() == nil {
				err = l.receive(m)
			}
			l.Stop(err)
			l.Unlock()
		}
	}()
}

func (l *Link[H]) receive(m transport.Message) error {
	if err := l.CheckMember(m.From); err != nil {
		return fmt.Errorf("a message's sender: %w", err)
	}
	header := propagation.MapCarrier(m.Header)
	var e envelope[H]
	stamp, stamped := l.Clock.Peek(header)
	received := l.received[m.From]
	switch err := json.Unmarshal([]byte(header[envelopeKey]), &e); {
	case e.Terms != "" && e.Terms != l.protocol.Terms:
		return fmt.Errorf("%s runs %s, but %s runs %s", m.From, e.Terms, l.Self, l.protocol.Terms)
	case err != nil || !stamped:
		return fmt.Errorf("a message from %s lacks the protocol's headers", m.From)
	case l.protocol.InOrder && e.Number != received.highest+1:
		return fmt.Errorf("message %d from %s came in place of message %d: the transport must deliver each once and in order",
			e.Number, m.From, received.highest+1)
	case !received.add(e.Number):
		return fmt.Errorf("message %d from %s came twice: the transport must deliver each once", e.Number, m.From)
	}
	if l.protocol.Before != nil {
		l.protocol.Before(stamp.Colour)
	}
	l.Clock.Receive(context.Background(), e.Kind, header)
	l.time = l.time.Receive(vclock.Lamport{Time: e.Time})
	e.From, e.Body = m.From, m.Body
	return l.protocol.Handle(e.Message)
}

// Send sends a message to each of some members, and returns the errors of those it cannot reach.
func (l *Link[H]) Send(ctx context.Context, m Message[H], to ...string) (err error) {
	if err := l.Err(); err != nil {
		return err
	}
	for _, name := range to {
		l.time = l.time.Tick()
		m.Time = l.time.Time
		e := envelope[H]{Message: m, Number: l.sent[name] + 1}
		if e.Number == 1 {
			e.Terms = l.protocol.Terms
		}
		text, _ := json.Marshal(e) // heads are plain data
		header := propagation.MapCarrier{envelopeKey: string(text)}
		l.Clock.Send(ctx, m.Kind, header)
		// A message that is refused keeps its number, so the receiver notices the gap.
		l.sent[name]++
		if failure := l.transport.Send(transport.Message{To: name, Header: header, Body: m.Body}); failure != nil {
			err = errors.Join(err, fmt.Errorf("sending to %s: %w", name, failure))
		}
	}
	return err
}

// Tell is Send for when nobody here waits for the outcome. To the protocol, a
// member that cannot be reached is a silent one, and whoever waits for it names it.
func (l *Link[H]) Tell(ctx context.Context, m Message[H], to ...string) { _ = l.Send(ctx, m, to...) }

// Stamp records an event and returns its place in the total order. The clock's
// time covers messages outside the protocol, and the link's own holds even when clocks are trimmed.
func (l *Link[H]) Stamp(ctx context.Context, event causal.Event) vclock.Lamport {
	l.time = l.time.Tick()
	l.time.Time = max(l.time.Time, l.Clock.RecordLamport(ctx, event).Time)
	return l.time
}

// Stop ends this member's part for good, unless err is nil.
func (l *Link[H]) Stop(err error) {
	if err != nil {
		l.stop(fmt.Errorf("%s has stopped: %w", l.Self, err))
	}
}

// Err is why the member stopped, or nil.
func (l *Link[H]) Err() error { return context.Cause(l.alive) }

// Await waits until it can receive from a channel, the context ends or the member stops.
func (l *Link[H]) Await(ctx context.Context, ready <-chan struct{}) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.alive.Done():
		return l.Err()
	}
}

// Blame adds to an error of Await whom it was waiting for, unless this member has stopped.
func (l *Link[H]) Blame(err error, what string, members []string) error {
	if l.Err() != nil {
		return l.Err()
	}
	return &transport.WaitError{For: what, Members: members, Err: err}
}

// Wait returns why the member stopped, once it has, or nil if its transport was closed.
func (l *Link[H]) Wait() error {
	<-l.alive.Done()
	l.Lock() // a handler may still be running
	defer l.Unlock()
	if err := l.Err(); !errors.Is(err, transport.ErrClosed) {
		return err
	}
	return nil
}

// Turn lets one goroutine at a time go on: receive from it, and later Pass.
type Turn chan struct{}

// NewTurn returns a turn that is free.
func NewTurn() Turn {
	t := make(Turn, 1)
	t.Pass()
	return t
}

// Pass frees the turn.
func (t Turn) Pass() { t <- struct{}{} }
