package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

// Protection says how a resource is protected. The greater is the worse.
type Protection uint8

// The protections. ReadOnly, Atomic and Guarded are proofs about every operation seen.
const (
	NotData Protection = iota // a lock or a stream of messages
	ReadOnly
	Atomic
	Guarded
	Unknown
	Unguarded
)

func (p Protection) String() string {
	return [...]string{"", "read-only", "atomic", "guarded", "unknown", "unguarded"}[p]
}

// Verdict is how one resource, or several, are protected.
type Verdict struct {
	worst Protection
	// Why says what keeps an Unknown verdict from being a proof, or what makes it Unguarded.
	Why string
	// Contended says that two requests, one of them changing it, were provably under way at once.
	Contended bool
	// Guards names what guards it.
	Guards []string
	// Setup counts the plain writes that the verdict leaves out: a key's first
	// write and its final delete, when they follow no read and raced with nothing.
	Setup int
}

// Protection is the worst that holds for any change. Setup writes count only where there is no other.
func (v *Verdict) Protection() Protection {
	if v.worst <= ReadOnly && v.Setup > 0 {
		return Unguarded
	}
	return v.worst
}

// Add takes in another resource's verdict.
func (v *Verdict) Add(other Verdict) {
	v.lower(other.worst, other.Why)
	v.Contended, v.Setup = v.Contended || other.Contended, v.Setup+other.Setup
	for _, guard := range other.Guards {
		v.guardBy(guard)
	}
}

func (v *Verdict) lower(p Protection, why string) {
	if p > v.worst {
		v.worst, v.Why = p, why
	}
}

func (v *Verdict) guardBy(guard string) {
	if v.lower(Guarded, ""); !slices.Contains(v.Guards, guard) {
		v.Guards = append(v.Guards, guard)
	}
}

// judge needs the resource's witnesses and exposed writes.
func (s *scan) judge() Verdict {
	if !s.Resource.IsData() {
		return Verdict{}
	}
	v := Verdict{worst: ReadOnly, Contended: !s.Resource.Unknown && s.contended()}
	changes := slices.DeleteFunc(slices.Clone(s.data), func(it *item) bool { return !it.Op.Changes() })
	var setup []*history.Operation
	if len(changes) > 0 && isBlind(changes[0]) {
		setup, changes = append(setup, changes[0].Operation), changes[1:]
	}
	if last := len(changes) - 1; last >= 0 && isBlind(changes[last]) && changes[last].Is(history.Deletes) {
		setup, changes = append(setup, changes[last].Operation), changes[:last]
	}
	v.Setup = len(setup)
	common := commonLocks(changes)
	for _, it := range changes {
		s.judgeChange(&v, it, changes, common)
	}
	for _, w := range s.witnesses {
		if w.Benign != "" || !w.A().Main.Op.OnData() {
			continue
		}
		if w.Certainty >= Possible || !slices.Contains(setup, w.A().Main) && !slices.Contains(setup, w.B().Main) {
			v.lower(Unguarded, "it has a "+w.Kind.Noun)
		}
		v.Contended = v.Contended || w.Certainty == Confirmed
	}
	return v
}

// isBlind reports whether a change is a plain write of a known key, with no read before it and no guard.
func isBlind(it *item) bool {
	return it.Op == history.Write && it.read == nil && it.Source == nil && len(holdsAround(it)) == 0 && !it.Is(history.Bookkeeping) && !it.Resource.Unknown
}

// commonLocks lists the locks, each in one store, under which all the changes were made.
func commonLocks(changes []*item) (locks []*history.Resource) {
	if len(changes) == 0 {
		return nil
	}
	for _, first := range changes[0].Guards {
		same := func(hold *history.Hold) bool {
			if hold.Lock() != first.Lock() {
				return false
			}
			premise, may := first.Acquire.Store.Same(hold.Acquire.Store)
			return may && premise.Basis != history.Open
		}
		if !slices.ContainsFunc(changes, func(it *item) bool { return !slices.ContainsFunc(it.Guards, same) }) {
			locks = append(locks, first.Lock())
		}
	}
	return locks
}

// holdsAround lists the holds that guard a change together with the read that it rests on.
func holdsAround(it *item) (holds []*history.Hold) {
	read := it.Source
	if it.read != nil {
		read = it.read.Operation
	}
	if read != nil && read.Tx != nil && read.Tx.Traced && !read.Tx.NoLostUpdate {
		read = cmp.Or(snapshotOf(read), read)
	}
	for _, hold := range it.Guards {
		ownRow := hold.Mechanism == history.RowLock && (hold.Lock() == it.Resource || read != nil && hold.Acquire == read)
		meant := !hold.Acquire.Op.Changes() || !hold.Lock().Unknown
		if hold.Acquire != it.Operation && meant && (!hold.Shared || ownRow) && (read == nil || slices.Contains(read.Guards, hold)) {
			holds = append(holds, hold)
		}
	}
	return holds
}

func (s *scan) judgeChange(v *Verdict, it *item, changes []*item, common []*history.Resource) {
	holds := holdsAround(it)
	proves := slices.IndexFunc(holds, func(hold *history.Hold) bool {
		return !hold.Presumed && !hold.Lock().Unknown && hold.Acquire.Basis(history.Row) == history.Recorded &&
			(hold.Mechanism == history.RowLock && hold.Lock() == it.Resource || slices.Contains(common, hold.Lock()))
	})
	switch {
	case it.Is(history.Inserts) && s.followsRead(it):
		v.lower(Unknown, "a request reads the table and then inserts, and such checks are not compared")
	case it.Is(history.Inserts), it.Is(history.Bookkeeping):
		v.lower(Atomic, "")
	case s.exposes(it):
		v.lower(Unguarded, "a request reads it and then overwrites it, with no guard")
	case it.Resource.Unknown:
		v.lower(Unknown, "the rows or keys of some changes are not recorded")
	case proves >= 0 && s.outlived(holds[proves], it.Done):
		v.lower(Unknown, "a change may have come after its lock's lease had run out")
	case proves >= 0:
		v.guardBy(nameOf(holds[proves]))
	case it.Is(history.Isolated) && !it.Tx.Serializable && readsOtherRows(it):
		v.lower(Unknown, "a transaction also reads rows that it does not change, which its isolation level does not guard")
	case it.Is(history.Isolated):
		v.guardBy("isolation level")
	case it.Is(history.Watched):
		v.guardBy("WATCH")
	case it.Op == history.CAS && !noticesAll(it, changes):
		v.lower(Unguarded, "some changes leave the version that others compare as it is")
	case it.Op == history.CAS:
		v.guardBy("compare-and-set")
	case it.Op == history.Update && it.read != nil && !isIsolated(it) && (it.Is(history.Checks) && it.Table == "" || !it.Is(history.Checks) && !onlyAdds(it)):
		v.lower(Unknown, "a request reads it and then changes it, perhaps on the strength of that read")
	case it.Op == history.Update:
		v.lower(Atomic, "")
	case it.Is(history.MayBeIsolated) || slices.ContainsFunc(holds, func(h *history.Hold) bool {
		return h.Presumed || h.Lock().Unknown || h.Acquire.Basis(history.Row) != history.Recorded
	}):
		v.lower(Unknown, "its guard is presumed, and no span proves it")
	case len(holds) > 0:
		v.lower(Unguarded, "no one lock is common to all its changes")
	default:
		v.lower(Unguarded, "nothing guards a plain write")
	}
	if it.Basis(history.Row) != history.Recorded || it.read != nil && it.read.Basis(history.Row) != history.Recorded {
		v.lower(Unknown, "some of its rows are only inferred")
	}
}

func nameOf(hold *history.Hold) string {
	switch hold.Mechanism {
	case history.RowLock:
		return "row lock"
	case history.Partition:
		return "partition order"
	case history.Advisory:
		return "advisory lock"
	}
	return "lock " + hold.Lock().Pattern
}

// noticesAll reports whether a CAS would fail after any change to what it writes.
// Changes come in few shapes, so those nearby stand for all.
func noticesAll(cas *item, changes []*item) bool {
	if cas.Compared == nil {
		return true
	}
	at, _ := slices.BinarySearchFunc(changes, cas.at, func(it *item, at int64) int { return int(min(max(it.at-at, -1), 1)) })
	return !slices.ContainsFunc(changes[max(0, at-farthest):min(len(changes), at+farthest)], func(x *item) bool {
		may, _ := canLose(history.Whole(history.Seen), cas.Operation, x.Operation)
		return may
	})
}

// followsRead reports whether a change's request has read its table before.
func (s *scan) followsRead(it *item) bool {
	return it.Request != nil && slices.ContainsFunc(near(it.Operation), func(o *history.Operation) bool {
		return o.Op == history.Read && o.Table == it.Table && o.Start < it.Start
	})
}

// readsOtherRows reports whether a change's transaction reads something of its table but the rows that it changes.
func readsOtherRows(it *item) bool {
	around := near(it.Operation)
	return slices.ContainsFunc(around, func(o *history.Operation) bool {
		return o.Op == history.Read && o.Tx == it.Tx && o.Table == it.Table &&
			!slices.ContainsFunc(around, func(x *history.Operation) bool { return x.Op.Changes() && x.Resource == o.Resource })
	})
}

// widenVerdicts withdraws the proofs that a change elsewhere could undo: one whose
// row is unknown, or that names the rows of the same table in another way.
func widenVerdicts(h *history.History, verdicts []Verdict) {
	type table struct {
		scope history.Scope
		name  string
	}
	// changedBy is a pattern under which a table is changed, or "" for several.
	changedBy, unchecked, plain := map[table]string{}, map[table]bool{}, map[table]bool{}
	for _, r := range h.Resources {
		at := table{r.Scope, r.Table}
		if r.Unknown {
			unchecked[at] = unchecked[at] || slices.ContainsFunc(r.Operations, func(o *history.Operation) bool { return o.Op.Changes() && !o.Is(history.Inserts) })
		} else if v := &verdicts[r.Index]; r.Table != "" && v.Protection() > ReadOnly {
			if pattern, seen := changedBy[at]; seen && pattern != r.Pattern {
				changedBy[at] = ""
			} else {
				changedBy[at] = r.Pattern
			}
			plain[at] = plain[at] || v.Protection() > Atomic
		}
	}
	for _, r := range h.Resources {
		at, v := table{r.Scope, r.Table}, &verdicts[r.Index]
		pattern, changed := changedBy[at]
		switch {
		case v.worst == NotData || v.Protection() == Unguarded:
		case unchecked[at]:
			v.lower(Unknown, "the rows or keys of some changes are not recorded")
		case unchecked[table{scope: r.Scope}]:
			v.lower(Unknown, "a statement that may change anything in its store is not understood")
		case changed && pattern != r.Pattern && (plain[at] || v.worst == ReadOnly):
			v.lower(Unknown, "its table is also changed by other columns, and those rows may be the same")
		}
	}
}

// contended looks for two requests that were provably under way at once.
func (s *scan) contended() bool {
	for i, b := range s.data {
		for _, a := range s.data[max(0, i-2*nearest):i] {
			if a.Party() == b.Party() || !a.Op.Changes() && !b.Op.Changes() {
				continue
			}
			aStart, aEnd := s.extent(a)
			bStart, bEnd := s.extent(b)
			ordered := a.trace == b.trace && (s.precedes(a.Operation, b.Operation) || s.precedes(b.Operation, a.Operation))
			if s.SelfContained(a.Start) && s.SelfContained(b.Start) {
				// A lock orders the operations, but not the wait for it.
				queued := len(a.Guards) > 0 && len(b.Guards) > 0 && !s.Enforced(aEnd, bStart) && !s.Enforced(bEnd, aStart)
				if !ordered || queued {
					return true
				}
			} else if !ordered && s.Earlier(bStart, aEnd).Holds && s.Earlier(aStart, bEnd).Holds {
				return true
			}
		}
	}
	return false
}

// extent gives the events between which an operation's request was under way.
func (s *scan) extent(it *item) (graph.ID, graph.ID) {
	switch {
	case it.Request != nil:
		// A call is under way from when its client makes it.
		span := &s.Spans[it.Request.Span]
		if span.Remote && span.Parent != graph.None && s.Spans[span.Parent].Kind == event.Client && s.Spans[span.Parent].Outcome() == graph.Answered {
			span = &s.Spans[span.Parent]
		}
		return span.Start, span.End
	case len(it.Guards) > 0:
		return it.Guards[0].Asked, it.Guards[0].Until
	case it.read != nil:
		return it.read.Start, it.End
	}
	return it.Start, it.End
}
