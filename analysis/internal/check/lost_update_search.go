package check

import (
	"fmt"

	"github.com/causal/causal/analysis/internal/history"
)

// base is a read from which a write may have been computed.
type base struct {
	*item
	// premise is why it counts, unless it is the write's last read.
	premise history.Premise
	// snapshot says that it only fixes the time of what the last read saw.
	snapshot bool
}

// overwrites reports whether a change could lose another.
func overwrites(it *item) bool {
	return (it.Op == history.Write || it.Op == history.CAS && it.Compared != nil || it.Is(history.Isolated)) && (it.read != nil || it.Source != nil)
}

// bases lists the reads that a write may rest on, the last first.
func (s *scan) bases(w *item, list []base) []base {
	if w.read != nil {
		list = append(list, base{item: w.read})
		if w.Op != history.Write || w.read.Is(history.LocksRow) || w.Is(history.MayBeIsolated) {
			return list
		}
		if first := snapshotOf(w.read.Operation); first != nil {
			list = append(list, base{new(s.itemOf(first)), snapshotRead.Is(first.Tx.Level), true})
		}
		if w.first != nil && w.first != w.read {
			list = append(list, base{item: w.first, premise: earlierRead.Is(history.Inferred)})
		}
	}
	if source := w.Source; source != nil && source.Stands() && w.Op == history.Write && informs(source, w.Operation) && (w.read == nil || underSameHolds(source, w.read.Operation)) {
		basis := history.Inferred
		if source.Key == "" {
			basis = history.Open
		}
		list = append(list, base{item: new(s.itemOf(source)), premise: listRead.Is(basis)})
	}
	return list
}

// loss is the search for the changes that one write lost since one read.
type loss struct {
	*scan
	write         *item
	base          base
	versionsOrder bool
	// best is the greatest weight of a witness so far, and reported their number.
	best, reported int
}

// The weights of witnesses that are not benign.
const (
	possibleWeight  = int(Possible + Confirmed)
	likelyWeight    = int(Likely + Confirmed)
	confirmedWeight = int(Confirmed + Confirmed)
)

func (s *scan) findLosses(items []*item, versionsOrder bool) {
	var changes byColumn
	for _, it := range items {
		if it.Op.Changes() {
			changes.add(it)
		}
	}
	var space [4]base
	for _, w := range items {
		if !overwrites(w) {
			continue
		}
		best := 0
		for _, b := range s.bases(w, space[:0]) {
			// Only a base that is recorded can better a likely loss.
			if best == confirmedWeight || best == likelyWeight && b.premise.Basis != history.Recorded {
				break
			}
			l := loss{scan: s, write: w, base: b, versionsOrder: versionsOrder}
			changes.each(w, l.search)
			best = max(best, l.best)
		}
	}
}

// search tests the rivals on both sides of the stretch from the read to the
// write, and those within it until one is proved: nearer rivals must not hide that one.
func (l *loss) search(r *rivals) {
	const mostWithin = 256
	w := l.write
	first := r.place(l.base.start)
	last := max(first, r.place(w.at))
	for tests := 0; first+tests < last && (l.best < confirmedWeight || l.reported < nearest); tests++ {
		if tests == mostWithin {
			l.warnOfLimit()
			break
		}
		// From both ends inwards.
		l.test(r.items[[2]int{first + tests/2, last - 1 - tests/2}[tests%2]], l.reported >= nearest)
	}
	outside := func(x *item) outcome { return l.test(x, false) }
	r.before(first, outside)
	r.walk(last, +1, outside)
	// A slow request may reach into the stretch from beyond the nearest.
	if l.best < confirmedWeight && !r.reaching(first, last, l.base.start, w.until, func(x *item) bool {
		l.test(x, true)
		return l.best < confirmedWeight
	}) {
		l.warnOfLimit()
	}
	if l.best < possibleWeight {
		l.withinClockError(r, w, l.base.start, w.end, func(x *item) bool {
			l.best = max(l.best, possibleWeight-1)
			l.test(x, true)
			return l.best < possibleWeight
		})
	}
}

func (l *loss) warnOfLimit() {
	if l.best < confirmedWeight {
		l.warn("search-limit", func() string {
			return fmt.Sprintf("writes had too many rivals to test them all, so a race may be more certain than is shown (first: %s)", l.Source(l.write.Start))
		})
	}
}
