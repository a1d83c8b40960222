package cut

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// Range is the cuts of a poset from Low to High, both of which are cuts of it.
type Range struct{ Low, High Frontier }

func (o *Poset) boxOf(within Range) *box {
	return &box{Poset: o, low: slices.Clone(within.Low), high: slices.Clone(within.High), undoable: true}
}

// Each visits the cuts of a range in lexical order until visit returns false.
// The frontier is valid only during the call, and steps is the work done so far.
func (o *Poset) Each(within Range, visit func(f Frontier, steps int64) bool) {
	// Halving a process's range leaves two boxes, neither empty, so every descent ends at a cut.
	type upperHalf struct {
		trail int
		from  Point
	}
	b := o.boxOf(within)
	var later []upperHalf
	for p := int32(0); ; {
		for ; p < o.width(); p++ {
			for b.steps++; b.low[p] < b.high[p]; {
				middle := Point{p, b.low[p] + (b.high[p]-b.low[p]+1)/2}
				later = append(later, upperHalf{len(b.trail), middle})
				b.exclude(middle)
			}
		}
		if !visit(b.low, b.steps) || len(later) == 0 {
			return
		}
		next := later[len(later)-1]
		later, p = later[:len(later)-1], next.from.Process
		b.undo(next.trail)
		b.include(next.from)
	}
}

// Count returns bounds on the number of cuts in a range. They are equal
// unless the budget of steps ran out.
func (o *Poset) Count(within Range, budget int64) (least, most *big.Int) {
	c := &counter{box: o.boxOf(within), budget: budget, group: make([]int32, o.width()), known: map[string]*big.Int{}}
	all := make([]int32, o.width())
	for p := range all {
		all[p] = int32(p)
	}
	total := c.product(all)
	return total.least, total.most
}

// counter splits a box on one rule at a time, until it falls into groups of
// processes that no rule joins, whose counts multiply.
type counter struct {
	*box
	budget int64
	group  []int32 // union-find over processes
	depth  int

	known      map[string]*big.Int
	knownBytes int
}

const (
	// countMemory caps the counts that are remembered, in bytes.
	countMemory = 32 << 20
	// countDepth caps the nesting of splits.
	countDepth = 10_000
	// splitSteps is the fixed cost of one split.
	splitSteps = 40
)

// bounds share one number when they are exact, and are never changed.
type bounds struct{ least, most *big.Int }

func exactly(n *big.Int) bounds { return bounds{n, n} }

func (a bounds) combine(b bounds, op func(z, x, y *big.Int) *big.Int) bounds {
	least := op(new(big.Int), a.least, b.least)
	if a.least == a.most && b.least == b.most {
		return exactly(least)
	}
	return bounds{least, op(new(big.Int), a.most, b.most)}
}

func (c *counter) choices(process int32) *big.Int {
	return big.NewInt(int64(c.high[process]-c.low[process]) + 1)
}

func (c *counter) product(processes []int32) bounds {
	total := exactly(big.NewInt(1))
	for _, group := range c.groups(processes) {
		if len(group) == 1 {
			total = total.combine(exactly(c.choices(group[0])), (*big.Int).Mul)
		} else {
			total = total.combine(c.split(group), (*big.Int).Mul)
		}
	}
	return total
}

// undecided returns the causes of a process's events between low and high.
// Those above low still bind.
func (c *counter) undecided(process int32) []Point {
	causes := c.between(&c.causes, process, c.low[process], c.high[process])
	c.steps += int64(len(causes)) + 1
	return causes
}

func (c *counter) groups(processes []int32) (groups [][]int32) {
	find := func(p int32) int32 {
		for c.group[p] != p {
			c.group[p] = c.group[c.group[p]]
			p = c.group[p]
		}
		return p
	}
	free := slices.DeleteFunc(slices.Clone(processes), func(p int32) bool { return c.low[p] == c.high[p] })
	for _, p := range free {
		c.group[p] = p
	}
	for _, p := range free {
		for _, cause := range c.undecided(p) {
			if cause.N > c.low[cause.Process] {
				x, y := find(p), find(cause.Process)
				c.group[max(x, y)] = min(x, y)
			}
		}
	}
	slices.SortStableFunc(free, func(p, q int32) int { return int(find(p) - find(q)) })
	for first, i := 0, 1; i <= len(free); i++ {
		if i == len(free) || find(free[i]) != find(free[first]) {
			groups, first = append(groups, free[first:i]), i
		}
	}
	return groups
}

func (c *counter) split(group []int32) bounds {
	var key []byte
	for _, p := range group {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(c.first[p]+p+c.low[p])), uint64(c.high[p]-c.low[p]))
	}
	c.steps += splitSteps + int64(len(key))
	if n, ok := c.known[string(key)]; ok {
		return exactly(n)
	}
	if c.steps > c.budget || c.depth == countDepth {
		return c.estimate(group)
	}
	pivot, trail := c.pivot(group), len(c.trail)
	c.depth++
	c.exclude(pivot)
	without := c.product(group)
	c.undo(trail)
	c.include(pivot)
	total := without.combine(c.product(group), (*big.Int).Add)
	c.undo(trail)
	c.depth--
	if total.least == total.most {
		c.remember(string(key), total.least)
	}
	return total
}

func (c *counter) remember(key string, n *big.Int) {
	const overhead = 120
	if c.knownBytes += len(key) + n.BitLen()/8 + overhead; c.knownBytes > countMemory {
		clear(c.known)
		c.knownBytes = 0
	}
	c.known[key] = n
}

// pivot returns the middle binding cause of the process that has the most.
func (c *counter) pivot(group []int32) (pivot Point) {
	most := 0
	for _, p := range group {
		c.pending = c.pending[:0]
		for _, cause := range c.undecided(p) {
			if cause.N > c.low[cause.Process] {
				c.pending = append(c.pending, cause)
			}
		}
		if len(c.pending) > most {
			most, pivot = len(c.pending), c.pending[len(c.pending)/2]
		}
	}
	return pivot
}

// estimate bounds a group's count without search. Below, it counts the cuts on
// one path from low to high, which has one for each event unless rules tie
// events together. Above, it counts every frontier.
func (c *counter) estimate(group []int32) bounds {
	path, most := int64(1), big.NewInt(1)
	for _, p := range group {
		path += int64(c.high[p] - c.low[p])
		most.Mul(most, c.choices(p))
	}
	if c.cyclic {
		path = 2
	}
	return bounds{big.NewInt(path), most}
}
