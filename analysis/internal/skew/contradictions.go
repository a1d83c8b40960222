package skew

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event/parallel"
)

// hop is one fact of a chain.
type hop struct {
	link *link
	fact
}

// timed is a hop at its time on one of its two clocks.
type timed struct {
	time int64
	hop
}

// contradiction is a closed chain by which a clock would be behind itself. One
// of its clocks stepped between the fact that reaches it and the one that leaves.
type contradiction struct {
	hops []hop
	// size is the least that the step can have been.
	size int64
}

// shortfall is by how much a closed chain is impossible, when positive.
func (n *network) shortfall(hops ...hop) int64 {
	var sum int64
	for i, h := range hops {
		sum = add(add(sum, h.most), n.drift.between(h.received, hops[(i+1)%len(hops)].sent))
	}
	return negate(sum)
}

// pairContradictions finds the places where two clocks' facts disagree by more than tolerance.
func (n *network) pairContradictions(out *link, tolerance int64) (found []contradiction) {
	back := out.reverse
	if back == nil || out.number > back.number || negate(add(out.tightest, back.tightest)) <= tolerance {
		return nil
	}
	merged := n.merged[:0]
	for _, f := range out.facts {
		merged = append(merged, timed{f.sent, hop{out, f}})
	}
	for _, f := range back.facts {
		merged = append(merged, timed{f.received, hop{back, f}})
	}
	n.merged = merged
	slices.SortStableFunc(merged, func(x, y timed) int { return cmp.Compare(x.time, y.time) })
	best := [2]int{graph.None, graph.None} // the tightest so far, out and back
	for i, next := range merged {
		way := 0
		if next.link == back {
			way = 1
		}
		contradicts := func(j int) bool {
			return merged[j].link != next.link && n.shortfall(merged[j].hop, next.hop) > tolerance
		}
		if rival := best[1-way]; rival != graph.None && contradicts(rival) {
			size := n.shortfall(merged[rival].hop, next.hop)
			for rival = i - 1; !contradicts(rival); {
				rival--
			}
			// The next few facts may show more of the step than the first.
			for _, later := range merged[i:min(i+witnessFacts, len(merged))] {
				if later.link == next.link {
					size = max(size, n.shortfall(merged[best[1-way]].hop, later.hop))
				}
			}
			found = append(found, contradiction{[]hop{merged[rival].hop, next.hop}, size})
			best = [2]int{graph.None, graph.None}
		}
		if j := best[way]; j == graph.None || next.most <= add(merged[j].most, 2*n.drift.between(merged[j].time, next.time)) {
			best[way] = i
		}
	}
	return found
}

// contradictions looks at pairs of clocks, and at longer chains once those
// agree. It weighs the eras, unless a pair disagrees and all is false.
func (n *network) contradictions(all bool) (found []contradiction) {
	for _, l := range n.links {
		found = append(found, n.pairContradictions(l, add(n.toll(l.from), n.toll(l.to)))...)
	}
	if len(found) > 0 && !all {
		return found
	}
	cycles := make([][]contradiction, len(n.eras))
	parallel.For(len(n.eras), 1, func(i, _ int) {
		if via := n.weigh(&n.eras[i]); via != nil {
			cycles[i] = n.cycles(&n.eras[i], via)
		}
	})
	return append(found, slices.Concat(cycles...)...)
}

// cycles finds the contradictions among the links by which clocks were last reached.
func (n *network) cycles(e *era, via tree) (found []contradiction) {
	walk := make([]int, len(via))
	for start := range via {
		at := int32(start)
		for walk[at] == 0 && via[at] != graph.None {
			walk[at], at = start+1, n.links[via[at]].from.number
		}
		if walk[at] != start+1 {
			continue
		}
		var hops []hop
		var tolls int64
		for k := at; len(hops) == 0 || k != at; {
			l := n.links[via[k]]
			hops, tolls, k = append(hops, hop{l, n.factIn(e, l)}), add(tolls, n.toll(l.to)), l.from.number
		}
		slices.Reverse(hops)
		if size := n.shortfall(hops...); size > tolls {
			found = append(found, contradiction{hops, size})
		}
	}
	return found
}
