package history

import (
	"slices"
	"time"

	"github.com/causal/causal/analysis/internal/graph"
)

// Mechanism is what kind of thing a lock is.
type Mechanism uint8

// The mechanisms.
const (
	Declared  Mechanism = iota // by causal.op or a rule
	Attempted                  // as by SET NX, where a refused attempt looks like a granted one
	Advisory                   // a named lock that a database keeps
	RowLock                    // taken by FOR UPDATE or by a change, and enforced on every change of the row
	Partition                  // one consumer's handlers, run in turn
)

// Hold is one holding of a lock.
type Hold struct {
	// Acquire is always set, and its resource is the lock. Release is nil without one.
	Acquire, Release *Operation
	Mechanism        Mechanism
	Shared           bool
	// Presumed says that no span shows that it was held, or for how long.
	Presumed bool
	// Granted says that an Attempted one is known not to have been refused.
	Granted bool
	void    bool
	// From and To are the acquire's end and the release's start. To is None
	// when no release is recorded; Until is then the end of the request.
	From, To, Until graph.ID
	// Asked is the recorded request for it, or else the acquire's start.
	Asked graph.ID
	// Lease is how long the lock lasts unless released, or 0 when that is unknown.
	Lease time.Duration
	// Tx is the transaction whose end releases it, or nil.
	Tx *Transaction
	// Guarded are the operations made under it, unless it is a row's lock.
	Guarded []*Operation
}

// Lock is what is held.
func (h *Hold) Lock() *Resource { return h.Acquire.Resource }

// Void takes back a hold that turns out to be none.
func (h *Hold) Void() { h.void = true }

// Wait is a recorded request for a lock that was not withdrawn.
type Wait struct {
	Ask    *Operation
	Shared bool
	// Granted is nil when no acquire is recorded.
	Granted *Hold
}

// AddWait keeps a request for a lock. Dropping its Ask withdraws it.
func (b *Builder) AddWait(w *Wait) { b.waits = append(b.waits, w) }

// Hold begins a hold that lasts, until something ends it, to the end of its request.
func (b *Builder) Hold(acquire *Operation, mechanism Mechanism) *Hold {
	hold := &Hold{Mechanism: mechanism, Acquire: acquire, Asked: acquire.Start, From: acquire.Done, To: graph.None}
	if acquire.Request != nil {
		hold.Until = b.Spans[b.Spans[b.Events[acquire.Start].Span].Entry].End
	} else {
		p := b.ProcessOf(acquire.Start)
		hold.Until = p.First + graph.ID(p.Count) - 1
	}
	b.Holds = append(b.Holds, hold)
	return hold
}

// holder is who may release a lock, within one process.
type holder struct {
	lock  string
	trace graph.TraceIndex
}

// Acquire begins a hold that Release can end. A request's new attempt on an
// Attempted lock replaces its last one, which must have been refused.
func (b *Builder) Acquire(o *Operation, mechanism Mechanism) *Hold {
	who := holder{o.Key, b.Events[o.Start].Trace}
	open := slices.DeleteFunc(b.openHolds[who], func(h *Hold) bool { return h.Release != nil })
	if last := len(open) - 1; mechanism == Attempted && last >= 0 && !open[last].Granted && open[last].Acquire.Request == o.Request && o.End != graph.None &&
		b.Presumed(open[last].From, o.Start) {
		open[last].Acquire, open[last].From = o, o.Done
		b.openHolds[who] = open
		return open[last]
	}
	const mostOpen = 64
	hold := b.Hold(o, mechanism)
	b.openHolds[who] = append(open[max(0, len(open)-mostOpen):], hold)
	return hold
}

// Release ends the hold that fits best: one of its own request, then one that
// leads to it, then the latest of its trace. A script on a lock may only extend
// it, so the last one counts. It returns the hold, or nil.
func (b *Builder) Release(o *Operation) *Hold {
	var closed *Hold
	best := 0
	for _, hold := range slices.Backward(b.openHolds[holder{o.Key, b.Events[o.Start].Trace}]) {
		if hold.Release != nil && !hold.Release.Is(Checks) || hold.Mechanism != Attempted && o.Op != Release {
			continue
		}
		fit := 0
		switch leads := b.Presumed(hold.From, o.Start); {
		case leads && hold.Acquire.Request == o.Request:
			fit = 3
		case leads:
			fit = 2
		case hold.Release == nil:
			fit = 1
		}
		if fit > best {
			closed, best = hold, fit
		}
		if fit == 3 {
			break
		}
	}
	if closed != nil {
		if closed.Release != nil {
			closed.Lease = 0
		}
		closed.Release, closed.To, closed.Until = o, o.Start, o.Start
	}
	return closed
}

// AdvisoryPrefix begins the name of a database's named lock.
const AdvisoryPrefix = "advisory lock "
