package skew

import (
	"cmp"
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event/parallel"
)

// period is a closed range of one process's readings.
type period struct{ from, to int64 }

// clock is a process's clock for as long as it runs without a step.
type clock struct {
	period
	number    int32
	process   graph.ProcessIndex
	anonymous bool
	// out and in are sorted with the busiest link first.
	out, in  []*link
	messages int
	// receivers and senders find those links by their other end.
	receivers, senders directory
	// hub is the busiest of the clocks that links join to this one, in any direction.
	hub *clock
	// rough is about how far it is ahead of its hub. It only guides searches.
	rough int64
	knots []knot
	// landmark is nil unless placeLandmarks found it one.
	landmark                 *clock
	toLandmark, fromLandmark link
}

// directory holds links, sorted by the numbers of their other ends.
type directory struct {
	numbers []int32
	links   []*link
}

func newDirectory(links []*link, other func(*link) *clock) directory {
	d := directory{make([]int32, len(links)), slices.Clone(links)}
	slices.SortFunc(d.links, func(x, y *link) int { return cmp.Compare(other(x).number, other(y).number) })
	for i, l := range d.links {
		d.numbers[i] = other(l).number
	}
	return d
}

// find returns nil when there is no such link.
func (d *directory) find(other *clock) *link {
	if i, found := slices.BinarySearch(d.numbers, other.number); found {
		return d.links[i]
	}
	return nil
}

// reading is a time on a clock.
type reading struct {
	clock *clock
	time  int64
}

// link holds the facts from one clock to another.
type link struct {
	number   int32
	from, to *clock
	reverse  *link
	// facts is dropped once the search for steps is over.
	facts, envelope []fact
	messages        int
	tightest        int64
}

// network is the clocks and the links between them.
type network struct {
	drift     rate
	maxSkew   int64
	clocks    []*clock
	ofProcess [][]*clock
	links     []*link
	// tightFacts counts those in the links' envelopes.
	tightFacts int
	// merged is the memory of pairContradictions, until the search for steps is over.
	merged []timed
	routes
}

// newNetwork cuts each process's clock at its steps, and drops the facts near them.
func (c *Clocks) newNetwork(channels []*channel, steps [][]period) *network {
	n := &network{drift: c.drift, maxSkew: c.maxSkew, ofProcess: make([][]*clock, len(steps))}
	for p, own := range steps {
		from := int64(NoMin)
		addUntil := func(to int64) {
			k := &clock{period: period{from, to}, number: int32(len(n.clocks)), process: graph.ProcessIndex(p), anonymous: c.g.Processes[p].Anonymous}
			n.clocks, n.ofProcess[p] = append(n.clocks, k), append(n.ofProcess[p], k)
		}
		for _, step := range own {
			addUntil(sub(step.from, 1))
			from = add(step.to, 1)
		}
		addUntil(NoMax)
	}
	for _, ch := range channels {
		n.addChannel(ch)
	}
	parallel.For(len(n.clocks), 1, func(i, _ int) {
		k := n.clocks[i]
		k.receivers = newDirectory(k.out, func(l *link) *clock { return l.to })
		k.senders = newDirectory(k.in, func(l *link) *clock { return l.from })
		for _, l := range k.out {
			l.envelope, l.messages, l.tightest = envelope(l.facts, n.drift), len(l.facts), tightest(l.facts)
			l.reverse = k.senders.find(l.to)
		}
	})
	for _, l := range n.links {
		l.from.messages += l.messages
		l.to.messages += l.messages
		n.tightFacts += len(l.envelope)
	}
	busiestFirst := func(x, y *link) int { return cmp.Compare(y.messages, x.messages) }
	for _, k := range n.clocks {
		slices.SortStableFunc(k.out, busiestFirst)
		slices.SortStableFunc(k.in, busiestFirst)
	}
	n.findHubs()
	n.planRoutes()
	return n
}

func (n *network) addChannel(ch *channel) {
	if senders, receivers := n.ofProcess[ch.from], n.ofProcess[ch.to]; len(senders) == 1 && len(receivers) == 1 {
		n.join(senders[0], receivers[0]).facts = ch.facts
		return
	}
	links := map[[2]*clock]*link{}
	for _, f := range ch.facts {
		if from, to := n.clockAt(ch.from, f.sent), n.clockAt(ch.to, f.received); from != nil && to != nil {
			ends := [2]*clock{from, to}
			if links[ends] == nil {
				links[ends] = n.join(from, to)
			}
			links[ends].facts = append(links[ends].facts, f)
		}
	}
}

func (n *network) join(from, to *clock) *link {
	l := &link{number: int32(len(n.links)), from: from, to: to}
	n.links, from.out, to.in = append(n.links, l), append(from.out, l), append(to.in, l)
	return l
}

// clockAt is nil near a step.
func (n *network) clockAt(process graph.ProcessIndex, time int64) *clock {
	own := n.ofProcess[process]
	if len(own) == 1 {
		return own[0]
	}
	if k := own[sort.Search(len(own), func(i int) bool { return own[i].to >= time })]; k.from <= time {
		return k
	}
	return nil
}

// findHubs sets hub and rough, going by links that have a reverse while there are any.
func (n *network) findHubs() {
	type arrival struct {
		clock *clock
		rough int64
	}
	busiest := slices.Clone(n.clocks)
	slices.SortStableFunc(busiest, func(x, y *clock) int { return cmp.Compare(y.messages, x.messages) })
	for _, hub := range busiest {
		var sure, unsure []arrival
		for sure = append(sure, arrival{hub, 0}); len(sure)+len(unsure) > 0; sure = sure[1:] {
			if len(sure) == 0 {
				sure, unsure = append(sure, unsure[0]), unsure[1:]
			}
			k := sure[0].clock
			if k.hub != nil {
				continue
			}
			k.hub, k.rough = hub, sure[0].rough
			for _, l := range k.out {
				if l.reverse != nil {
					sure = append(sure, arrival{l.to, add(k.rough, l.tightest/2-l.reverse.tightest/2)})
				} else {
					unsure = append(unsure, arrival{l.to, add(k.rough, min(0, l.tightest))})
				}
			}
			for _, l := range k.in {
				unsure = append(unsure, arrival{l.from, sub(k.rough, min(0, l.tightest))})
			}
		}
	}
}

// common is the reading's rough time on its hub's clock.
func (r reading) common() int64 { return sub(r.time, r.clock.rough) }

// on gives about the same instant on another clock.
func (r reading) on(other *clock) reading { return reading{other, add(r.common(), other.rough)} }

// meanwhile gives about the same instant in a process. It has no clock near a step of that process.
func (n *network) meanwhile(r reading, process graph.ProcessIndex) reading {
	own := n.ofProcess[process]
	there := r.on(own[sort.Search(len(own)-1, func(i int) bool { return r.on(own[i]).time <= own[i].to })])
	if there.time < there.clock.from {
		return reading{}
	}
	return there
}

// best picks the tightest fact for a time on the sending clock.
func (l *link) best(time int64, drift rate) fact {
	i := firstSent(l.envelope, time)
	before, after := l.envelope[max(0, i-1)], l.envelope[min(i, len(l.envelope)-1)]
	if add(before.most, 2*drift.between(before.sent, time)) <= add(after.most, 2*drift.between(after.sent, time)) {
		return before
	}
	return after
}

// toll is what passing through a clock costs: its replicas may differ by MaxSkew.
func (n *network) toll(k *clock) int64 {
	if k.anonymous {
		return n.maxSkew
	}
	return 0
}
