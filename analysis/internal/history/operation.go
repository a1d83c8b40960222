package history

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/attr"
)

// Op is what an operation does, in a word. Its Shape says more.
type Op uint8

// The ops. Those after CAS are not on data.
const (
	Read   Op = iota
	Write     // replaces a value, whatever it was
	Update    // changes it atomically
	CAS       // changes it if it is still as it was read
	Acquire
	Release
	Ask    // for a lock
	Apply  // of a command, by a replica
	Handle // of a message, on its partition or key
)

var opNames = [...]string{attr.OpRead, attr.OpWrite, attr.OpUpdate, attr.OpCAS, attr.OpAcquire, attr.OpRelease, attr.OpRequest, attr.OpApply, "handle"}

func (op Op) String() string { return opNames[op] }

// ParseOp reads a value of causal.op.
func ParseOp(name string) (Op, bool) {
	at := slices.Index(opNames[:Handle], name)
	return Op(max(at, 0)), at >= 0
}

// OnData reports whether it reads or changes data.
func (op Op) OnData() bool { return op <= CAS }

// Changes reports whether it changes data.
func (op Op) Changes() bool { return op != Read && op.OnData() }

// Outcome is how an operation, a transaction or a request ended.
type Outcome uint8

// The outcomes.
const (
	Done    Outcome = iota
	Refused         // it failed, or was rolled back
	Unknown         // it may have taken effect, or may yet
)

// Flags qualify an operation.
type Flags uint32

// The flags.
const (
	Deletes       Flags = 1 << iota
	Inserts             // it adds a row, and changes none that exists
	NeedsRow            // it does nothing to a row that is gone
	Versioned           // Version is set
	Checks              // it tests the value before changing it, as a script may
	Idempotent          // doing it twice is the same as doing it once
	LocksRow            // it waits for the row's lock, and takes it
	Watched             // a CAS by WATCH
	Isolated            // a CAS by its transaction's isolation level
	MayBeIsolated       // its transaction is presumed to guard it, though no span shows that
	Scans               // no equality names its rows, so no recorded value would
	Guessed             // its span hides its row or key, which is inferred
	OwnRow              // its row is one that its request has just inserted
	Expires             // what it writes has a lifetime
	Fills               // a cache fill: a read, a call elsewhere, then this write
	Bookkeeping         // it writes only times such as updated_at
	Unparsed            // its statement is not understood
	Unserialized        // the store refused it because a rival had changed the row
	Deadlocked          // its transaction was the victim of a deadlock
	Unique              // an insert into a table that is known to have a unique index
	Found               // a read of a key that is known to have had a value
	Incomparable        // its table's rows are named by values that cannot all be compared
	Answered            // a read by a predicate, beside which each row that it returned is a read of its own
	dropped
)

// Operation is what one call did to one resource.
type Operation struct {
	*Shape
	Store *Store
	// Key names the row or key within its store, or is "" when that is unknown.
	// Alias is another name that the statement gave the same row.
	Key, Alias string
	// Resource is set once the history is finished.
	Resource *Resource
	// Request is nil for a log outside any span, and Tx outside any transaction.
	Request *Request
	Tx      *Transaction
	// Start and Done are the first and last event of its own span or record.
	Start, Done graph.ID
	// Others came to see its effect at some time from Visible to End. End is
	// None when its outcome is unknown: it may land at any later time.
	Visible, End graph.ID
	Op           Op
	Flags        Flags
	Version      int64
	// Value is what it read or stored, if recorded. For an Apply it is the output.
	Value string
	// Answer is the digest of all that a read returned, if recorded.
	Answer string
	// Source is, for a change, an earlier read of its request that selected rows
	// in another way, and may have included this one.
	Source *Operation
	// Fill is set with the flag Fills.
	Fill *Fill
	// Premises are what is not recorded about it. A witness that uses it rests on them.
	Premises []Premise
	// Guards are the holds that it ran under.
	Guards []*Hold
}

// Is reports whether the operation has any of the flags.
func (o *Operation) Is(flags Flags) bool { return o.Flags&flags != 0 }

// Assume adds a premise.
func (o *Operation) Assume(claim *Claim, basis Basis) {
	if !slices.Contains(o.Premises, claim.Is(basis)) {
		o.Premises = append(o.Premises, claim.Is(basis))
	}
}

// Basis is that of its weakest premise on a topic.
func (o *Operation) Basis(topic Topic) (basis Basis) {
	for _, p := range o.Premises {
		if p.Topic == topic {
			basis = max(basis, p.Basis)
		}
	}
	return basis
}

// Expected gives the events between which it most probably took effect: those
// of its commit where one is traced, and otherwise its own.
func (o *Operation) Expected() (from, to graph.ID) {
	if o.Op.Changes() && o.Tx != nil && o.Tx.Commit != graph.None {
		return o.Tx.Commit, o.Tx.Committed
	}
	if o.Op == Read && o.Is(LocksRow) {
		return o.Done, o.Done // it may have spent all its time waiting
	}
	return o.Visible, o.Done
}

// AsRead is the read that a change makes by returning its row. It holds the
// row's lock only within a transaction.
func (o *Operation) AsRead() *Operation {
	read := *o
	read.Op, read.Shape, read.Visible, read.End, read.Value, read.Source = Read, o.Returned, o.Start, o.Done, "", nil
	if read.Flags &= Guessed | OwnRow; o.Tx != nil && o.Tx.Traced {
		read.Flags |= o.Flags & LocksRow
	}
	return &read
}

// Party identifies who made it: its request or, without one, itself.
func (o *Operation) Party() int64 {
	if o.Request == nil {
		return -1 - int64(o.Start)
	}
	return int64(o.Request.Span)
}

// Entry is its request's span, or None.
func (o *Operation) Entry() graph.SpanIndex {
	if o.Request == nil {
		return graph.None
	}
	return o.Request.Span
}
