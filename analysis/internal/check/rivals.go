package check

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/skew"
)

const (
	// nearest is how many rivals an operation is tested against, in each direction.
	nearest = 3
	// farthest is how many that cannot conflict are passed over on the way.
	farthest = 64
)

// outcome is what testing one rival showed.
type outcome uint8

const (
	tested   outcome = iota
	excluded         // it cannot conflict, and does not count
	locked           // excluded by a lock
	tooFar           // and so are those beyond it
)

// rivals lists operations that may conflict with one, in order of effect.
type rivals struct {
	items []*item
	// longest is, for each place, the item up to there that ends last.
	longest []*item
	// earliest is, for each place, the first time at which an item from there on, or its read, began.
	earliest []int64
	// runs are the places where the first lock that guards the items changes.
	runs []int
	// slack is the greatest of the items', or 0 until that is measured.
	slack int64
}

func firstLock(it *item) *history.Resource {
	if len(it.Guards) == 0 {
		return nil
	}
	return it.Guards[0].Lock()
}

func (r *rivals) add(it *item) {
	longest := it
	if n := len(r.items); n > 0 {
		if r.longest[n-1].end > it.end {
			longest = r.longest[n-1]
		}
		if firstLock(r.items[n-1]) != firstLock(it) {
			r.runs = append(r.runs, n)
		}
	}
	r.items, r.longest = append(r.items, it), append(r.longest, longest)
}

// place returns where the first item that takes effect at or after a time is.
func (r *rivals) place(time int64) int {
	return sort.Search(len(r.items), func(i int) bool { return r.items[i].at >= time })
}

// walk tests the nearest rivals from a place on, backwards (-1) or forwards
// (+1). Past the first few, it skips whole runs under one lock.
func (r *rivals) walk(at, direction int, test func(*item) outcome) {
	for count, guarded, steps := 0, 0, 0; at >= 0 && at < len(r.items) && count < nearest && steps < farthest; steps++ {
		switch test(r.items[at]) {
		case tooFar:
			return
		case tested:
			count++
		case locked:
			if guarded++; guarded > nearest {
				at = r.endOfRun(at, direction)
			}
		}
		at += direction
	}
}

func (r *rivals) endOfRun(at, direction int) int {
	next, _ := slices.BinarySearch(r.runs, at+1)
	switch {
	case direction < 0 && next == 0:
		return 0
	case direction < 0:
		return r.runs[next-1]
	case next == len(r.runs):
		return len(r.items) - 1
	}
	return r.runs[next] - 1
}

// before tests the nearest rivals before a place, and the one of all
// those that ends last.
func (r *rivals) before(place int, test func(*item) outcome) {
	if place == 0 {
		return
	}
	longest := r.longest[place-1]
	r.walk(place-1, -1, func(it *item) outcome {
		if it == longest {
			longest = nil
		}
		return test(it)
	})
	if longest != nil {
		test(longest)
	}
}

// began is when an operation, or the read that it follows, did.
func (it *item) began() int64 {
	if it.read != nil {
		return min(it.start, it.read.start)
	}
	return it.start
}

// reaching tests the rivals before the place first that were taking effect at
// the time from, and those from the place last on that had begun by the time to,
// for as long as test asks for more. It reports false if there were too many.
func (r *rivals) reaching(first, last int, from, to int64, test func(*item) (more bool)) bool {
	const mostTests, mostSteps = 64, 4096
	if len(r.items) <= nearest {
		return true
	}
	if len(r.earliest) != len(r.items) {
		r.earliest = make([]int64, len(r.items))
		earliest := int64(math.MaxInt64)
		for i, it := range slices.Backward(r.items) {
			earliest = min(earliest, it.began())
			r.earliest[i] = earliest
		}
	}
	tests := 0
	for at := last; at < min(len(r.items), last+mostSteps) && r.earliest[at] <= to && tests < mostTests; at++ {
		if x := r.items[at]; x.began() <= to {
			if tests++; !test(x) {
				return true
			}
		}
	}
	for at := first - 1; at >= max(0, first-mostSteps) && r.longest[at].end >= from && tests < mostTests; at-- {
		if x := r.items[at]; x.until >= from {
			if tests++; !test(x) {
				return true
			}
		}
	}
	return tests < mostTests
}

// withinClockError goes on to the rivals on badly known clocks, which only seem
// far from a stretch of time, for as long as test asks for more.
func (s *scan) withinClockError(r *rivals, own *item, from, to int64, test func(*item) (more bool)) {
	const mostTests, mostSteps = 8, 4096
	if len(r.items) <= nearest || !s.timed {
		return
	}
	s.measureSlack(r)
	process := s.Events[own.Start].Process
	for _, direction := range [...]int{-1, +1} {
		at := r.place(from) + min(direction, 0)
		for tests, steps := 0, 0; at >= 0 && at < len(r.items) && tests < mostTests && steps < mostSteps; at, steps = at+direction, steps+1 {
			x := r.items[at]
			apart := max(from-x.end, x.at-to) - own.slack
			if apart > r.slack {
				break
			}
			if apart <= x.slack && (s.Events[x.Start].Process != process || s.Processes[process].Anonymous) {
				if tests++; !test(x) {
					return
				}
			}
		}
	}
}

func (s *scan) measureSlack(r *rivals) {
	const unbounded = math.MaxInt64 / 4
	if r.slack > 0 {
		return
	}
	for _, it := range r.items {
		if it.slack == 0 {
			it.slack = unbounded
			if estimate, within := s.Clocks.At(it.Start); within.Min != skew.NoMin && within.Max != skew.NoMax {
				it.slack = 1 + max(estimate-within.Min, within.Max-estimate)
			}
			if s.ProcessOf(it.Start).Anonymous {
				it.slack += int64(s.options.MaxSkew)
			}
		}
		r.slack = max(r.slack, it.slack)
	}
}

// byColumn sorts operations by column, so that those of other columns do not crowd out real rivals.
type byColumn struct {
	all, whole rivals
	named      map[string]*rivals
}

func isWhole(it *item) bool { return it.Others != history.Untouched || it.Named == nil }

// topColumn leaves out a path into a document's field.
func topColumn(c history.Column) string {
	name, _, _ := strings.Cut(c.Name, ".")
	return name
}

func (b *byColumn) add(it *item) {
	if !isWhole(it) && b.named == nil {
		b.named = map[string]*rivals{}
		for _, earlier := range b.all.items {
			b.whole.add(earlier)
		}
	}
	b.all.add(it)
	if isWhole(it) {
		if b.named != nil {
			b.whole.add(it)
		}
		return
	}
	for _, column := range it.Named {
		name := topColumn(column)
		if b.named[name] == nil {
			b.named[name] = &rivals{}
		}
		if r := b.named[name]; len(r.items) == 0 || r.items[len(r.items)-1] != it {
			r.add(it)
		}
	}
}

// each visits the lists of the operations that may touch the same data as it.
func (b *byColumn) each(it *item, visit func(*rivals)) {
	if isWhole(it) || b.named == nil {
		visit(&b.all)
		return
	}
	visit(&b.whole)
	for _, column := range it.Named {
		if r := b.named[topColumn(column)]; r != nil {
			// Where every operation names this column, the others have nothing to add.
			if visit(r); len(r.items)+len(b.whole.items) == len(b.all.items) {
				return
			}
		}
	}
}
