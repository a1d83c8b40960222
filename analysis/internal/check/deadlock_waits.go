package check

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/history"
)

// locker is one request's bids.
type locker struct {
	bids []*history.Bid
	// byLock and byTable give the places of the bids that were granted. They are made when first needed.
	byLock  map[*history.Resource][]int
	byTable map[lockTable][]int
}

// lockTable is a table, or all the named locks of a store, or with no name anything in it.
type lockTable struct {
	scope history.Scope
	name  string
}

func tableOf(b *history.Bid) lockTable {
	if b.Op == history.Acquire {
		return lockTable{b.Resource.Scope, history.AdvisoryPrefix}
	}
	return lockTable{b.Resource.Scope, b.Table}
}

// isNamed reports whether a bid's span records which lock it is for.
func isNamed(b *history.Bid) bool {
	return !b.Resource.Unknown && b.Basis(history.Row) == history.Recorded && b.Key != history.AdvisoryPrefix+"?"
}

// excludes reports whether two bids for one lock could not both be granted.
func excludes(a, b *history.Bid) bool { return !a.Shared || !b.Shared }

// mayCollide reports whether two bids may be for the same lock, in modes that exclude each other.
func mayCollide(a, b *history.Bid) bool {
	x, y := tableOf(a), tableOf(b)
	if !excludes(a, b) || x.scope != y.scope || x.name != y.name && x.name != "" && y.name != "" {
		return false
	}
	return a.Resource == b.Resource || !isNamed(a) || !isNamed(b) || a.Op != history.Acquire && a.Resource.Pattern != b.Resource.Pattern
}

func (l *locker) index() {
	if l.byLock != nil {
		return
	}
	l.byLock, l.byTable = map[*history.Resource][]int{}, map[lockTable][]int{}
	for i, b := range l.bids {
		if b.Granted {
			l.byLock[b.Resource], l.byTable[tableOf(b)] = append(l.byLock[b.Resource], i), append(l.byTable[tableOf(b)], i)
		}
	}
}

// ask is one call's bids: those of a locker from first up to end.
type ask struct {
	*locker
	first, end int
}

func (l *locker) asks() iter.Seq[ask] {
	return func(yield func(ask) bool) {
		for a := (ask{locker: l}); a.end < len(l.bids); {
			for a.first = a.end; a.end < len(l.bids) && l.bids[a.end].Start == a.bid().Start; {
				a.end++
			}
			if !yield(a) {
				return
			}
		}
	}
}

func (a ask) bid() *history.Bid { return a.bids[a.first] }

// mostLocks is how many of a call's rows, or of the locks taken just before it, are compared one by one.
const mostLocks = 64

func (a ask) rows() []*history.Bid { return a.bids[a.first:min(a.end, a.first+mostLocks)] }

// lastHeld is the place of the latest lock that was held during the call, or -1.
func (a ask) lastHeld() int {
	for i := a.first - 1; i >= max(0, a.first-mostLocks); i-- {
		if a.bids[i].Last >= a.first {
			return i
		}
	}
	return -1
}

// holding returns the earliest bid, among some places, that fits and was held during the call.
func (a ask) holding(places []int, fits func(*history.Bid) bool) *history.Bid {
	end := sort.SearchInts(places, a.first)
	for _, i := range places[max(0, end-mostLocks):end] {
		if b := a.bids[i]; b.Last >= a.first && fits(b) {
			return b
		}
	}
	return nil
}

// blocking says that one call may have waited for a lock of another's request.
type blocking struct {
	wanted, held *history.Bid
	// named says that both spans record the lock, and that an earlier call took it.
	named bool
	// within says that the holder took it, if at all, in the very call in which it waited.
	within bool
}

// blocks looks for a lock that a request had during its call, and that a waiter asked for.
func (a ask) blocks(waiter ask) (blocking, bool) {
	if _, may := a.bid().Store.Same(waiter.bid().Store); !may {
		return blocking{}, false
	}
	a.index()
	waiter.index()
	for _, wanted := range waiter.rows() {
		if !isNamed(wanted) {
			continue
		}
		// An insert can wait for a gap that its own request has locked too.
		has := waiter.holding(waiter.byLock[wanted.Resource], func(b *history.Bid) bool { return isNamed(b) && !b.Shared && !b.Presumed })
		held := a.holding(a.byLock[wanted.Resource], func(b *history.Bid) bool { return isNamed(b) && excludes(b, wanted) })
		if held != nil && (has == nil || wanted.Is(history.Inserts)) {
			return blocking{wanted: wanted, held: held, named: true}, true
		}
	}
	for _, wanted := range waiter.rows() {
		collides := func(b *history.Bid) bool { return mayCollide(b, wanted) }
		held := cmp.Or(a.holding(a.byTable[tableOf(wanted)], collides), a.holding(a.byTable[lockTable{scope: wanted.Resource.Scope}], collides))
		if last := a.lastHeld(); held == nil && last >= 0 && collides(a.bids[last]) {
			held = a.bids[last]
		}
		if held != nil {
			return blocking{wanted: wanted, held: held}, true
		}
		if at := slices.IndexFunc(a.rows(), func(b *history.Bid) bool { return b.Several && collides(b) }); at >= 0 {
			return blocking{wanted: wanted, held: a.rows()[at], within: true}, true
		}
	}
	return blocking{}, false
}

// timedAsk is an ask with its estimated times.
type timedAsk struct {
	ask
	start, done int64
}

// timetable holds the calls that may wait for one lock while they hold another.
// They are classed by the logarithm of their duration, and then in order of start.
type timetable [65][]timedAsk

func (s *scan) timeOf(a ask) timedAsk {
	start := s.place(a.bid().Start)
	return timedAsk{a, start, max(start, s.place(a.bid().Done))}
}

func (s *scan) newTimetable(lockers []*locker) *timetable {
	var t timetable
	for _, l := range lockers {
		for a := range l.asks() {
			if !a.bid().NoWait && (a.bid().Several || a.lastHeld() >= 0) {
				timed := s.timeOf(a)
				class := bits.Len64(uint64(timed.done - timed.start))
				t[class] = append(t[class], timed)
			}
		}
	}
	for _, class := range t {
		slices.SortStableFunc(class, func(a, b timedAsk) int { return cmp.Compare(a.start, b.start) })
	}
	return &t
}

// around yields the calls that may have been under way at some time in a stretch, the longest
// first. It also yields some that had just ended.
func (t *timetable) around(from, to int64) iter.Seq[timedAsk] {
	return func(yield func(timedAsk) bool) {
		for length, class := range slices.Backward(t[:]) {
			end := sort.Search(len(class), func(i int) bool { return class[i].start > to })
			for _, a := range slices.Backward(class[:end]) {
				if a.start < from && bits.Len64(uint64(from-a.start)) > length {
					break
				}
				if !yield(a) {
					return
				}
			}
		}
	}
}
