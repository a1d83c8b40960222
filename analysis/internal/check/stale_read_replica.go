package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
)

var (
	readBackElsewhere = &Account{1, func(t Telling) string {
		story := "A wrote to one address and set off B, which read from another and failed"
		if t.A().Main.Request == t.B().Main.Request {
			story = "One request wrote to one address (A), read back from another (B), and failed"
		}
		if t.Certainty == Possible {
			return story + ": the second may be a replica that lagged."
		}
		return story + " for want of the row: the second did not have it yet."
	}}
	laggedBehind  = &history.Claim{Text: "B's read did not see A's change", Why: "No result is recorded, but the request's next step was to fail, saying that something was not found."}
	mayHaveLagged = &history.Claim{Text: laggedBehind.Text, Why: "No result is recorded. The request failed after the read, and does not say why."}
)

// findReplicaReads finds the changes that their request, or one that it set off, read back from another address.
func findReplicaReads(s *scan, h *history.History) {
	written, several := addressesOf(h)
	if !several {
		return
	}
	test := func(change, read *history.Operation, sender graph.SpanIndex) {
		// An address that takes changes too is rather another shard than a replica.
		if !written[addressOf(read)] && (sender == graph.None || namesOneRow(change, read)) {
			s.expose(change, read)
		}
		s.testReplicaRead(change, read, sender)
	}
	for _, r := range requestsWith(h, func(o *history.Operation) bool { return o.Op.Changes() }) {
		changes := ownChangesOf(r)
		for _, read := range r.Operations {
			if read.Op != history.Read {
				continue
			}
			for _, change := range slices.Backward(changes.soughtBy(read, read.Start)) {
				if readsElsewhere(change, read) && s.Presumed(change.Done, read.Start) {
					test(change, read, graph.None)
					break
				}
			}
		}
	}
	s.eachReadSetOff(h, func(change, read *history.Operation, sender graph.SpanIndex) {
		if readsElsewhere(change, read) && s.precedes(change, read) {
			test(change, read, sender)
		}
	})
}

type address struct{ system, server string }

func addressOf(o *history.Operation) address { return address{o.Store.System, o.Store.Address} }

// addressesOf gives the addresses that take changes, and whether any system has several.
func addressesOf(h *history.History) (written map[address]bool, several bool) {
	written = map[address]bool{}
	first := map[string]string{}
	for _, r := range h.Resources {
		var last *history.Operation
		for _, o := range r.Operations {
			if last != nil && o.Store == last.Store && (last.Op.Changes() || !o.Op.Changes()) {
				continue
			}
			if last = o; o.Op.Changes() {
				written[addressOf(o)] = true
			}
			first[o.Store.System] = cmp.Or(first[o.Store.System], o.Store.Address)
			several = several || o.Store.Address != "" && o.Store.Address != first[o.Store.System]
		}
	}
	return written, several
}

// readsElsewhere reports whether a read goes to another address of what may be a change's
// store, and its request does not ask again.
func readsElsewhere(change, read *history.Operation) bool {
	a, b := change.Store, read.Store
	_, may := a.Same(b)
	return may && a.Address != b.Address && a.Address != "" && b.Address != "" && !predates(read, change) && !isRepeated(read)
}

func (s *scan) testReplicaRead(change, read *history.Operation, sender graph.SpanIndex) {
	failure, failed := s.failureAfter(read, change)
	if !failed || saw(read, change) || failure != history.Inferred && !namesOneRow(change, read) {
		return
	}
	s.Resource, s.bridged = read.Resource, map[[2]string]bool{{change.Store.Address, read.Store.Address}: true}
	w := s.begin(readBackElsewhere, partyOf(change), Party{Main: read, Sender: sender})
	if failure == history.Inferred {
		w.rest(0, laggedBehind.Is(failure))
	} else {
		w.rest(0, mayHaveLagged.Is(failure))
	}
	if s.groundReadBack(w, failure) {
		s.report(w)
	}
}
