package cut

import (
	"slices"
	"sort"
)

// Condition is a statement about a cut: a Local, a Global, or else that at
// least Least of Parts hold.
type Condition struct {
	Local  *Local
	Global *Global
	Least  int
	Parts  []*Condition
}

// Local is a condition on one process.
type Local struct {
	Process   int32
	Initially bool
	// Flips are the events that change its truth, in order.
	Flips []int32
}

// Global is a condition that does not fall apart into conditions on one process each.
type Global struct {
	// Changes are all the events that can change its truth.
	Changes []Point
	Holds   func(Frontier) bool
	// Steps is the cost of Holds.
	Steps int64
}

// flipsBy counts the flips among the first n events.
func (l *Local) flipsBy(n int32) int {
	return sort.Search(len(l.Flips), func(i int) bool { return l.Flips[i] > n })
}

func (l *Local) holdsAfter(flips int) bool { return l.Initially == (flips%2 == 0) }

// Holds evaluates the condition.
func (c *Condition) Holds(f Frontier) bool {
	switch {
	case c.Local != nil:
		return c.Local.holdsAfter(c.Local.flipsBy(f[c.Local.Process]))
	case c.Global != nil:
		return c.Global.Holds(f)
	}
	missing := c.Least
	for i := 0; missing > 0 && missing <= len(c.Parts)-i; i++ {
		if c.Parts[i].Holds(f) {
			missing--
		}
	}
	return missing <= 0
}

// Support returns just enough of a condition to make it hold at a cut where it does.
func (c *Condition) Support(f Frontier) *Condition {
	if !c.isGate() {
		return c
	}
	support := &Condition{Least: c.Least}
	for _, part := range c.Parts {
		if len(support.Parts) < c.Least && part.Holds(f) {
			support.Parts = append(support.Parts, part.Support(f))
		}
	}
	return support
}

func (c *Condition) isGate() bool { return c.Local == nil && c.Global == nil }

func (c *Condition) eachLeaf(visit func(*Condition)) {
	if !c.isGate() {
		visit(c)
	}
	for _, part := range c.Parts {
		part.eachLeaf(visit)
	}
}

// steps is the cost of Holds.
func (c *Condition) steps() (steps int64) {
	c.eachLeaf(func(leaf *Condition) {
		if steps++; leaf.Global != nil {
			steps += leaf.Global.Steps
		}
	})
	return steps
}

// conjuncts returns the parts of a conjunction of conditions on different processes, or nil.
func (c *Condition) conjuncts() (locals []*Local) {
	if c.Local != nil {
		return []*Local{c.Local}
	}
	if c.Least != len(c.Parts) {
		return nil
	}
	seen := map[int32]bool{}
	for _, part := range c.Parts {
		if part.Local == nil || seen[part.Local.Process] {
			return nil
		}
		locals, seen[part.Local.Process] = append(locals, part.Local), true
	}
	return locals
}

// disjuncts returns conditions of which one must hold.
func (c *Condition) disjuncts() []*Condition {
	if c.isGate() && c.Least == 1 {
		return c.Parts
	}
	return []*Condition{c}
}

// Deciding lists for each process, in order, the events in a range that can change the truth.
func (c *Condition) Deciding(within Range) [][]int32 {
	events := make([][]int32, len(within.Low))
	add := func(e Point) {
		if within.Low[e.Process] < e.N && e.N <= within.High[e.Process] {
			events[e.Process] = append(events[e.Process], e.N)
		}
	}
	c.eachLeaf(func(leaf *Condition) {
		if leaf.Global != nil {
			for _, e := range leaf.Global.Changes {
				add(e)
			}
			return
		}
		for _, n := range leaf.Local.Flips {
			add(Point{leaf.Local.Process, n})
		}
	})
	for p := range events {
		slices.Sort(events[p])
		events[p] = slices.Compact(events[p])
	}
	return events
}
