package history

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
)

// Builder is what the adapters write a history with, one process after another.
type Builder struct {
	order.Oracle
	*History

	operations []*Operation
	block      []Operation
	stores     map[Store]*Store
	storeList  []*Store
	lastStore  *Store

	// requests are by entry span.
	requests []*Request
	orphans  map[missingParent]*Request

	openHolds map[holder][]*Hold
	waits     []*Wait
}

// NewBuilder begins the history of a graph.
func NewBuilder(oracle order.Oracle) *Builder {
	return &Builder{
		Oracle: oracle, History: &History{Columns: map[string]bool{}}, stores: map[Store]*Store{}, requests: make([]*Request, len(oracle.Spans)),
		orphans: map[missingParent]*Request{}, openHolds: map[holder][]*Hold{},
	}
}

// Store returns the one copy of a store.
func (b *Builder) Store(s Store) *Store {
	if b.lastStore == nil || *b.lastStore != s {
		if b.lastStore = b.stores[s]; b.lastStore == nil {
			b.lastStore = new(s)
			b.stores[s], b.storeList = b.lastStore, append(b.storeList, b.lastStore)
		}
	}
	return b.lastStore
}

// New makes an operation that begins at an event: a point, or all of a span.
// It is part of the history only once it is added, or a hold uses it.
func (b *Builder) New(id graph.ID, op Op, store *Store, key string) *Operation {
	if len(b.block) == cap(b.block) {
		b.block = make([]Operation, 0, 256)
	}
	o := Operation{Shape: Whole(op.Action()), Store: store, Key: key, Op: op, Start: id, Done: id, Visible: id, End: id}
	if e := &b.Events[id]; e.Span != graph.None {
		o.Request = b.RequestOf(e.Span)
		if e.Type == graph.SpanStart {
			if o.End = b.Spans[e.Span].End; o.End != graph.None {
				o.Done = o.End
			}
		}
	}
	b.block = append(b.block, o)
	return &b.block[len(b.block)-1]
}

// Add keeps an operation, as far as its outcome lets it stand.
func (b *Builder) Add(o *Operation, outcome Outcome) {
	if o.Value == secret.StandIn {
		o.Value = ""
	}
	if outcome == Unknown && o.Op.Changes() {
		o.unsettle()
	} else if outcome != Done {
		b.Undo(o)
	}
	if b.operations = append(b.operations, o); o.Request != nil {
		o.Request.Operations = append(o.Request.Operations, o)
	}
}

var unsettled = &Claim{Effect, "{X}'s change took effect", "The completion of {X}'s change is not recorded, so it may have landed at any later time, or never."}

func (o *Operation) unsettle() {
	o.End = graph.None
	o.Assume(unsettled, Open)
}

// Undo takes back an operation that had no effect. A change is counted.
func (b *Builder) Undo(o *Operation) {
	if o.Op.Changes() && !o.Is(dropped) {
		b.Undone = append(b.Undone, o)
	}
	o.Drop()
}

// Drop takes back an operation that another stands for.
func (o *Operation) Drop() { o.Flags |= dropped }

// Stands reports whether it is neither undone nor dropped.
func (o *Operation) Stands() bool { return !o.Is(dropped) }

// SetVersion reads the version that an operation saw or made, which may be "".
func (b *Builder) SetVersion(o *Operation, version string) {
	if number, ok := (event.Value{Text: version}).Int(); ok {
		o.Version, o.Flags = number, o.Flags|Versioned
	} else if version != "" {
		b.Warnings.Add("bad-version", 1, func() string {
			return fmt.Sprintf("versions are not whole numbers and were ignored (first: %q, %s)", version, b.Source(o.Start))
		})
	}
}

// Operations lists all that were added so far, those taken back included.
func (b *Builder) Operations() []*Operation { return b.operations }

// EndProcess says that all of one process's records have been read.
func (b *Builder) EndProcess() { clear(b.openHolds) }

// Finish gives each operation its resource and its guards.
func (b *Builder) Finish() *History {
	gone := func(o *Operation) bool { return o.Is(dropped) }
	b.operations = slices.DeleteFunc(b.operations, gone)
	for _, r := range b.Requests {
		r.Operations = slices.DeleteFunc(r.Operations, gone)
		slices.SortStableFunc(r.Operations, func(x, y *Operation) int { return cmp.Compare(x.Start, y.Start) })
	}
	b.Holds = slices.DeleteFunc(b.Holds, func(h *Hold) bool { return h.void })
	b.waits = slices.DeleteFunc(b.waits, func(w *Wait) bool { return gone(w.Ask) })
	b.listResources()
	b.findFills()
	b.findGuards()
	return b.History
}
