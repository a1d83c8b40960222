package check

import (
	"cmp"
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

// pairReads gives each change of one trace the reads that it follows.
func (s *scan) pairReads(own []*item) {
	if own[0].trace == graph.None {
		s.pairUntracedReads(own)
		return
	}
	var reads []*item
	for _, it := range own {
		if it.Op == history.Read {
			reads = append(reads, it)
		} else if it.Returned != nil && it.End != graph.None {
			reads = append(reads, new(s.itemOf(it.AsRead())))
		}
	}
	// Lamport time agrees with every enforced order, which estimated time need not.
	place := func(it *item) int64 { return s.lamport(it.Done) }
	slices.SortStableFunc(reads, func(a, b *item) int { return cmp.Compare(place(a), place(b)) })
	for _, it := range own {
		if it.Op == history.Read || len(reads) == 0 {
			continue
		}
		// A gap in the data may sort a read just after the change that follows it.
		passed := sort.Search(len(reads), func(i int) bool { return place(reads[i]) > s.lamport(it.Start) })
		s.pairRead(it, reads[max(0, passed-farthest):min(len(reads), passed+nearest)])
		if it.read != nil && it.read.Store.Address != it.Store.Address {
			if s.bridged == nil {
				s.bridged = map[[2]string]bool{}
			}
			s.bridged[[2]string{it.read.Store.Address, it.Store.Address}] = true
		}
	}
}

func (s *scan) pairRead(change *item, reads []*item) {
	for _, read := range slices.Backward(reads) {
		if read.Start == change.Start || !informs(read.Operation, change.Operation) {
			continue
		}
		switch {
		case change.first != nil:
			if read.Request != change.Request || !s.precedes(read.Operation, change.first.Operation) {
				continue
			}
			if !underSameHolds(read.Operation, change.read.Operation) || change.read.Is(history.LocksRow) && !read.Is(history.LocksRow) {
				change.unlocked = read
				return
			}
			if isRetried(read.Operation, change.first.Operation) {
				return
			}
			change.first = read
		case s.precedes(read.Operation, change.Operation) && read.start <= change.start || s.Enforced(read.Done, change.Start):
			change.read, change.first, change.readGap = read, read, order.Gap{}
		case change.read == nil && read.start <= change.start:
			if gap := s.hidden(read.Operation, change.Operation); gap.Kind != order.NoGap {
				change.read, change.readGap = read, gap
			}
		}
	}
}

// isRetried reports whether a read belongs to an attempt that may have failed: its
// transaction did, or a compare-and-set came before the next read.
func isRetried(read, next *history.Operation) bool {
	return read.Tx != nil && read.Tx.Outcome == history.Refused || read.Request != nil && slices.ContainsFunc(near(read), func(o *history.Operation) bool {
		return o.Op == history.CAS && read.Start < o.Start && o.Start < next.Start
	})
}

// informs reports whether a read may have seen something that a change then changes.
func informs(read, change *history.Operation) bool {
	fits := history.Changes
	if change.Op == history.Write {
		fits = history.Overwrites
	}
	may, _ := history.Share(history.Part{Shape: read.Shape, Fits: history.Touches}, history.Part{Shape: change.Shape, Fits: fits})
	return may
}

// snapshotOf returns the earlier read as of which a read saw its row, or nil
// where it saw the row as it was. A transaction sees so the rows that it has changed.
func snapshotOf(read *history.Operation) *history.Operation {
	tx := read.Tx
	changed := func(hold *history.Hold) bool { return hold.Lock() == read.Resource && hold.Acquire.Op.Changes() }
	if tx == nil || !tx.Snapshot || tx.First == nil || !tx.First.Stands() || tx.First.Start == read.Start ||
		read.Is(history.LocksRow) || slices.ContainsFunc(read.Guards, changed) {
		return nil
	}
	return tx.First
}

func underSameHolds(earlier, later *history.Operation) bool {
	return !slices.ContainsFunc(later.Guards, func(hold *history.Hold) bool {
		return !hold.Acquire.Op.Changes() && !slices.Contains(earlier.Guards, hold)
	})
}

// pairUntracedReads pairs a change with a read only if that was its process's
// last operation, for nothing else says that they belong together.
func (s *scan) pairUntracedReads(items []*item) {
	for _, own := range groupBy(items, func(it *item) graph.ProcessIndex { return s.Events[it.Start].Process }) {
		slices.SortStableFunc(own, func(a, b *item) int { return int(a.Start - b.Start) })
		for i := 1; i < len(own); i++ {
			if own[i-1].Op == history.Read && own[i].Op.Changes() {
				own[i].read = own[i-1]
			}
		}
	}
}
