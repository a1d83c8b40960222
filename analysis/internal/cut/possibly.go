package cut

import (
	"math"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
)

// Verdict is the answer to a Query.
type Verdict uint8

// The verdicts. Unknown means that the budget ran out.
const (
	Unknown Verdict = iota
	False
	True
)

// Query asks whether a condition held within a range of a run.
type Query struct {
	Graph *graph.Graph
	// Poset is New(Graph).
	Poset     *Poset
	Range     Range
	Condition *Condition
	// Budget is the steps left for the searches that can take exponential time.
	Budget int64
}

// fewConjunctions is how many are cheaper to try on the whole run than on a projection.
const fewConjunctions = 16

// Possibly says whether the condition holds at some cut, and returns one.
func (q *Query) Possibly() (Verdict, Frontier) {
	disjuncts := q.Condition.disjuncts()
	polynomial := !slices.ContainsFunc(disjuncts, func(c *Condition) bool { return c.conjuncts() == nil })
	s := q.whole()
	if !polynomial || len(disjuncts) > fewConjunctions {
		s = q.project()
	}
	budget := &q.Budget
	if polynomial {
		budget = new(int64(math.MaxInt64))
	}
	verdict, found := s.choose(budget)
	if verdict == Unknown {
		if f := q.alongOneOrder(); f != nil {
			return True, f
		}
		verdict, found = s.walk(budget)
	}
	if verdict != True {
		return verdict, nil
	}
	b := q.Poset.boxOf(q.Range)
	for p, n := range found {
		if n > s.Low[p] {
			b.include(s.original(Point{int32(p), n}))
		}
	}
	return True, b.low
}

// alongOneOrder tries the cuts on a single path through the range, with up to
// half the budget. It reaches the end of a long run, which a walk may never do.
func (q *Query) alongOneOrder() Frontier {
	each, floor := q.Condition.steps(), q.Budget/2
	b := &box{Poset: q.Poset, low: slices.Clone(q.Range.Low)}
	for _, id := range q.order(nil) {
		if q.Budget -= each; q.Budget < floor {
			break
		}
		if b.include(PointOf(q.Graph, id)); q.Condition.Holds(b.low) {
			return b.low
		}
	}
	return nil
}

// walk tries every cut.
func (s space) walk(budget *int64) (verdict Verdict, found Frontier) {
	verdict = False
	each, spent := s.condition.steps(), int64(0)
	s.Each(s.Range, func(f Frontier, steps int64) bool {
		*budget, spent = *budget-each-(steps-spent), steps
		if *budget < 0 {
			verdict = Unknown
		} else if s.condition.Holds(f) {
			verdict, found = True, slices.Clone(f)
		}
		return verdict == False
	})
	return verdict, found
}

// chooser tries each set of local conditions that would make the whole true,
// keeping the least cut at which those chosen so far all hold (Garg and Waldecker).
type chooser struct {
	*box
	condition *Condition
	budget    int64
	chosen    []*Local
	// open says that some choice could not be ruled out.
	open bool
}

// goal is a list of gates that each still need some of their parts.
type goal struct {
	needed int
	parts  []*Condition
	rest   *goal
}

// choose decides a condition made of Locals. With Globals it may leave it Unknown.
func (s space) choose(budget *int64) (Verdict, Frontier) {
	c := &chooser{box: s.boxOf(s.Range), condition: s.condition, budget: *budget}
	s.condition.eachLeaf(func(leaf *Condition) {
		if leaf.Global != nil {
			c.budget = *budget / 2 // the rest is for the walk
		}
	})
	found := c.reach(&goal{1, []*Condition{s.condition}, nil})
	*budget -= c.steps
	switch {
	case found:
		return True, c.low
	case c.open:
		return Unknown, nil
	}
	return False, nil
}

// reach nests no deeper than the condition is long.
func (c *chooser) reach(g *goal) bool {
	for g != nil && g.needed <= 0 {
		g = g.rest
	}
	if g == nil {
		c.open = true
		c.steps += c.condition.steps()
		return c.condition.Holds(c.low)
	}
	for i := 0; g.needed <= len(g.parts)-i; i++ {
		if c.steps++; c.steps > c.budget {
			c.open = true
			return false
		}
		part, rest := g.parts[i], &goal{g.needed - 1, g.parts[i+1:], g.rest}
		trail, chosen := len(c.trail), len(c.chosen)
		if part.isGate() {
			rest = &goal{part.Least, part.Parts, rest}
		}
		if (part.Local == nil || c.require(part.Local)) && c.reach(rest) {
			return true
		}
		c.undo(trail)
		c.chosen = c.chosen[:chosen]
	}
	return false
}

// require raises low to the least cut at which one more condition holds too.
// While one of them is false, no cut can do without its next flip.
func (c *chooser) require(local *Local) bool {
	c.chosen = append(c.chosen, local)
	for i, holding := len(c.chosen)-1, 0; holding < len(c.chosen); i = (i + 1) % len(c.chosen) {
		l := c.chosen[i]
		flips := l.flipsBy(c.low[l.Process])
		if c.steps++; l.holdsAfter(flips) {
			holding++
			continue
		}
		if flips == len(l.Flips) || l.Flips[flips] > c.high[l.Process] {
			return false
		}
		c.include(Point{l.Process, l.Flips[flips]})
		holding = 1
	}
	return true
}
