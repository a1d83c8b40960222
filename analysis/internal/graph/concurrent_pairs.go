package graph

import (
	"sync/atomic"

	"github.com/causal/causal/event/parallel"
)

// vectorBlock is how many entries of the vector clocks are worked out at a
// time, which bounds their memory whatever the number of processes.
const vectorBlock = 256

// ConcurrentPairs counts the pairs of events that happens-before leaves
// unordered: all pairs, less each event's past. It takes time in proportion to
// the messages times the processes.
func (g *Graph) ConcurrentPairs() uint64 { return g.concurrentPairs(vectorBlock) }

func (g *Graph) concurrentPairs(block int) uint64 {
	moves, slots := g.listMoves()
	var pasts atomic.Uint64
	for _, p := range g.Processes {
		pasts.Add(uint64(p.Count) * uint64(p.Count+1) / 2)
	}
	parallel.Ranges(len(g.Processes), block, func() func(first, end int) {
		vectors := make([]int32, (len(g.Processes)+slots)*min(block, len(g.Processes)))
		return func(first, end int) {
			clear(vectors)
			pasts.Add(g.foreignPasts(moves, vectors, ProcessIndex(first), ProcessIndex(end)))
		}
	})
	n := uint64(len(g.Events))
	return n*(n+1)/2 - pasts.Load()
}

// foreignPasts sums, over all events, how many events of the processes first
// to end precede each in a process other than its own.
func (g *Graph) foreignPasts(moves []move, vectors []int32, first, end ProcessIndex) (pasts uint64) {
	width := int(end - first)
	row := func(i int) []int32 { return vectors[i*width:][:width] }
	for _, m := range moves {
		own := row(int(m.process))
		if m.slot < 0 {
			if first <= m.process && m.process < end {
				own[m.process-first] = m.position
			}
			copy(row(len(g.Processes)+int(^m.slot)), own)
			continue
		}
		// What it learns stays in the past of all its later events. It can learn nothing of itself.
		learnt := int32(0)
		for i, entry := range row(len(g.Processes) + int(m.slot))[:len(own)] {
			known := max(own[i], entry)
			learnt, own[i] = learnt+known-own[i], known
		}
		pasts += uint64(learnt) * uint64(g.Processes[m.process].Count-m.position+1)
	}
	return pasts
}
