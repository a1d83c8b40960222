package cut

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
)

// Definitely says whether every order of the range's events passes through a
// cut at which the condition holds. If not, it returns an order that does not,
// of the events that can change the condition.
func (q *Query) Definitely() (Verdict, []graph.ID) {
	if q.Condition.Holds(q.Range.Low) || q.Condition.Holds(q.Range.High) {
		return True, nil
	}
	disjuncts := q.Condition.disjuncts()
	for _, disjunct := range disjuncts {
		if locals := disjunct.conjuncts(); locals != nil {
			milestones, avoidable := q.relay(locals)
			if !avoidable {
				return True, nil
			}
			if len(disjuncts) == 1 {
				return False, q.order(milestones)
			}
		}
	}
	s := q.project()
	verdict, path := s.avoid(q.Budget / 2)
	if verdict == Unknown {
		// What cannot hold is avoided by any order, however large the lattice.
		if q.Budget /= 2; s.impossible(&q.Budget) {
			verdict = False
		}
	}
	if verdict != False {
		return verdict, nil
	}
	for i, e := range path {
		path[i] = s.original(e)
	}
	return False, q.order(path)
}

func (s space) impossible(budget *int64) bool {
	verdict, _ := s.choose(budget)
	return verdict == False
}

// leg is a stretch of one process in which its condition is false.
type leg struct {
	// start is the event that begins it, and end the one that ends it, or 0 if none does.
	start Point
	end   int32
	// previous is the leg that can last until this one has begun.
	previous *leg
}

// legAfter returns the first leg that begins after the given number of flips, or nil.
func (l *Local) legAfter(flips int, within Range) *leg {
	if flips++; l.holdsAfter(flips) {
		flips++
	}
	if flips > len(l.Flips) || l.Flips[flips-1] > within.High[l.Process] {
		return nil
	}
	return l.legAt(l.Flips[flips-1], flips, within)
}

func (l *Local) legAt(start int32, flips int, within Range) *leg {
	stretch := &leg{start: Point{l.Process, start}}
	if flips < len(l.Flips) && l.Flips[flips] <= within.High[l.Process] {
		stretch.end = l.Flips[flips]
	}
	return stretch
}

// relay avoids a conjunction by keeping one process false until another has
// become so, and returns the starts of those legs. When no relay reaches the
// end, true stretches of all processes must overlap (Garg and Waldecker). The
// search is breadth first because only a shortest relay is sure to be feasible
// as a whole (Mittal and Garg).
func (q *Query) relay(locals []*Local) (milestones []Point, ok bool) {
	within := q.Range
	// For each process: the last leg reached, the next, and the past of the next one's start.
	reached, next, pasts := make([]*leg, len(locals)), make([]*leg, len(locals)), make([]*box, len(locals))
	var fresh []*leg
	for i, l := range locals {
		flips := l.flipsBy(within.Low[l.Process])
		if !l.holdsAfter(flips) {
			fresh = append(fresh, l.legAt(within.Low[l.Process], flips, within))
		}
		next[i], pasts[i] = l.legAfter(flips, within), &box{Poset: q.Poset, low: slices.Clone(within.Low)}
	}
	for len(fresh) > 0 {
		if last := slices.IndexFunc(fresh, func(l *leg) bool { return l.end == 0 }); last >= 0 {
			for l := fresh[last]; l != nil; l = l.previous {
				milestones = append(milestones, l.start)
			}
			slices.Reverse(milestones)
			return milestones, true
		}
		clear(reached)
		for i, l := range locals {
			for next[i] != nil {
				pasts[i].include(next[i].start)
				from := slices.IndexFunc(fresh, func(f *leg) bool { return pasts[i].low[f.start.Process] < f.end })
				if from < 0 {
					break
				}
				next[i].previous = fresh[from]
				reached[i], next[i] = next[i], l.legAfter(l.flipsBy(next[i].start.N), within)
			}
		}
		fresh = slices.DeleteFunc(append(fresh[:0], reached...), func(l *leg) bool { return l == nil })
	}
	return nil, false
}

// avoid searches depth first for a path from Low to High on which the condition never holds.
func (s space) avoid(budget int64) (Verdict, []Point) {
	const overhead = 48 // bytes for each dead end; a byte costs a step, so the budget bounds memory too
	f, left := slices.Clone(s.Low), 0
	for p := range f {
		left += int(s.High[p] - s.Low[p])
	}
	var path []Point
	var key []byte
	dead := map[string]struct{}{}
	encode := func() []byte {
		key = key[:0]
		for _, n := range f {
			key = binary.AppendUvarint(key, uint64(n))
		}
		return key
	}
	each := s.condition.steps() + int64(len(f))
	for p := int32(0); len(path) < left; {
		switch budget--; {
		case budget < 0:
			return Unknown, nil
		case p == s.width() && len(path) == 0:
			return True, nil
		case p == s.width():
			dead[string(encode())] = struct{}{}
			budget -= int64(len(key)) + overhead
			p, path = path[len(path)-1].Process, path[:len(path)-1]
			f[p]--
			p++
		case !s.enabled(f, p):
			p++
		default:
			f[p]++
			budget -= each
			if _, tried := dead[string(encode())]; tried || s.condition.Holds(f) {
				f[p]--
				p++
			} else {
				path, p = append(path, Point{p, f[p]}), 0
			}
		}
	}
	return False, path
}

// enabled reports whether the next event of a process can join a cut.
func (s space) enabled(f Frontier, p int32) bool {
	return f[p] < s.High[p] && !slices.ContainsFunc(s.between(&s.causes, p, f[p], f[p]+1), func(cause Point) bool { return cause.N > f[cause.Process] })
}

// order lists the deciding events so that each milestone comes as early as it can.
func (q *Query) order(milestones []Point) (order []graph.ID) {
	g, deciding := q.Graph, q.Condition.Deciding(q.Range)
	var processes []int
	for p := range deciding {
		if len(deciding[p]) > 0 {
			processes = append(processes, p)
		}
	}
	take := func(f Frontier) {
		first := len(order)
		for _, p := range processes {
			for ; len(deciding[p]) > 0 && deciding[p][0] <= f[p]; deciding[p] = deciding[p][1:] {
				order = append(order, g.Processes[p].First+graph.ID(deciding[p][0]-1))
			}
		}
		slices.SortStableFunc(order[first:], func(a, b graph.ID) int { return cmp.Compare(g.Events[a].Lamport, g.Events[b].Lamport) })
	}
	b := &box{Poset: q.Poset, low: slices.Clone(q.Range.Low)}
	for _, e := range milestones {
		b.include(e)
		take(b.low)
	}
	take(q.Range.High)
	return order
}
