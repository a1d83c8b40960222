package check

import (
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
)

// requestsWith lists the requests that made an operation that fits.
func requestsWith(h *history.History, fits func(*history.Operation) bool) (requests []*history.Request) {
	for _, r := range h.Requests {
		if slices.ContainsFunc(r.Operations, fits) {
			requests = append(requests, r)
		}
	}
	return requests
}

// ownChanges are one request's changes by start, for the reads that may look for them.
type ownChanges struct {
	byRow   map[*history.Resource][]*history.Operation
	byTable map[string][]*history.Operation
}

func ownChangesOf(r *history.Request) *ownChanges {
	c := &ownChanges{map[*history.Resource][]*history.Operation{}, map[string][]*history.Operation{}}
	for _, o := range r.Operations {
		if !o.Op.Changes() || o.Is(history.Bookkeeping|history.Fills) {
			continue
		}
		if !o.Resource.Unknown {
			c.byRow[o.Resource] = append(c.byRow[o.Resource], o)
		}
		if o.Table != "" {
			c.byTable[o.Table] = append(c.byTable[o.Table], o)
		}
	}
	return c
}

// soughtBy lists the changes nearest to an event that a read may look for: those
// of its row if there are any, and else those of its table whose rows may be its own.
func (c *ownChanges) soughtBy(read *history.Operation, at graph.ID) (sought []*history.Operation) {
	changes := c.byRow[read.Resource]
	if changes == nil {
		changes = c.byTable[read.Table]
	}
	next := sort.Search(len(changes), func(i int) bool { return changes[i].Start > at })
	for _, change := range changes[max(0, next-nearest):min(len(changes), next+nearest)] {
		a, b := change.Resource, read.Resource
		if may, _ := meets(change, read); may && a.Scope == b.Scope && (a == b || a.Unknown || b.Unknown || a.Pattern != b.Pattern) {
			sought = append(sought, change)
		}
	}
	return sought
}

// eachReadSetOff visits each read with the changes that it may look for, among those of the requests that led to it.
func (s *scan) eachReadSetOff(h *history.History, visit func(change, read *history.Operation, sender graph.SpanIndex)) {
	writers := make([]*history.Request, len(s.Spans))
	for _, r := range requestsWith(h, func(o *history.Operation) bool { return o.Op.Changes() }) {
		writers[r.Span] = r
	}
	changes := map[*history.Request]*ownChanges{}
	for _, r := range requestsWith(h, func(o *history.Operation) bool { return o.Op == history.Read }) {
		for _, hop := range s.route(r.Operations[0]) {
			writer := writers[s.Spans[hop.sender].Entry]
			if writer == nil || writer == r {
				continue
			}
			if changes[writer] == nil {
				changes[writer] = ownChangesOf(writer)
			}
			for _, read := range r.Operations {
				if read.Op != history.Read || read.Is(history.OwnRow) {
					continue
				}
				for _, change := range changes[writer].soughtBy(read, s.Spans[hop.sender].Start) {
					visit(change, read, hop.sender)
				}
			}
		}
	}
}

func namesOneRow(a, b *history.Operation) bool {
	return a.Resource == b.Resource && !a.Resource.Unknown
}

// isRepeated reports whether a request asks the same again, as one does that waits for a row.
func isRepeated(read *history.Operation) bool {
	return slices.ContainsFunc(near(read), func(o *history.Operation) bool {
		return o.Op == history.Read && o.Start > read.Start && o.Resource == read.Resource && o.Statement == read.Statement
	})
}

// failureAfter says how far a request's failure shows that a read of it missed a
// change. It shows nothing if the request went on to other data, or if it says
// that something was not there and the change cannot have put it there.
func (s *scan) failureAfter(read, change *history.Operation) (basis history.Basis, shows bool) {
	if read.Request.Outcome(s.Graph) != history.Refused || slices.ContainsFunc(near(read), func(o *history.Operation) bool {
		return o.Start > read.Done && o.Op.OnData() && (o.Table != "" || o.Store.System == read.Store.System)
	}) {
		return history.Open, false
	}
	if !read.Request.FoundNothing(s.Graph) {
		return history.Open, true
	}
	reveals := slices.ContainsFunc(change.Named, func(c history.Column) bool { return read.Tests(c.Name) })
	return history.Inferred, reveals || !change.Is(history.NeedsRow|history.Deletes)
}

var (
	newRow     = &history.Claim{Topic: history.Row, Text: "B looked for the row that A changed", Why: "The new row's key is not recorded, but B asked that table for a row and failed for want of it."}
	unnamedRow = &history.Claim{Topic: history.Row, Text: newRow.Text, Why: "They used one table, and the spans do not show whether it was one row."}
)

// groundReadBack is meet for A's change and B's read of it, given what B's failure
// shows. Whether A committed in the end does not bear on what B saw.
func (s *scan) groundReadBack(w *Witness, failure history.Basis) bool {
	change, read := w.A().Main, w.B().Main
	if !s.meet(w) {
		return false
	}
	w.Premises = slices.DeleteFunc(w.Premises, func(p history.Premise) bool { return p.OfCommit() })
	switch {
	case namesOneRow(change, read):
	case failure == history.Inferred && change.Is(history.Inserts) && change.Resource.Unknown && !read.Resource.Unknown:
		w.replace(sameResource, newRow.Is(history.Inferred))
	default:
		w.replace(sameResource, unnamedRow.Is(history.Open))
	}
	return true
}

// replace adds a premise in place of any that makes a claim.
func (w *Witness) replace(claim *history.Claim, premise history.Premise) {
	w.Premises = slices.DeleteFunc(w.Premises, func(p history.Premise) bool { return p.Claim == claim })
	w.rest(0, premise)
}

// predates reports whether an insert's request had used a read's row before, so that it is not the new one.
func predates(read, insert *history.Operation) bool {
	return insert.Is(history.Inserts) && !read.Resource.Unknown && insert.Resource != read.Resource &&
		slices.ContainsFunc(near(insert), func(o *history.Operation) bool {
			return o.Start < insert.Start && o.Resource == read.Resource && o.Resource.Pattern == o.Table+":*"
		})
}
