package skew

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/graph"
)

const (
	// mostRounds limits how often the clocks are cut and checked again. What
	// then still contradicts is unbounded when it is asked for.
	mostRounds = 6
	// A clock with more than mostSteps is not trusted at any time.
	mostSteps = 1000
	// A suspect is compared with this many other clocks, by this many facts on each side.
	mostWitnesses = 8
	witnessFacts  = 16
)

// suspect is a clock of a contradiction, and when it would have stepped.
type suspect struct {
	clock *clock
	period
	// margin covers the readings that a step backwards makes the clock show twice.
	margin int64
	size   int64
}

// separateSteps builds the network, cutting out the periods in which clocks stepped.
func (c *Clocks) separateSteps(channels []*channel) {
	steps := make([][]period, len(c.g.Processes))
	var first []suspect
	for round := 1; ; round++ {
		c.net = c.newNetwork(channels, steps)
		found := c.net.contradictions(round == mostRounds)
		if len(found) == 0 || round == mostRounds {
			break
		}
		var culprits []suspect
		for _, one := range found {
			culprits = append(culprits, c.blame(one)...)
		}
		slices.SortStableFunc(culprits, func(x, y suspect) int { return cmp.Compare(x.length(), y.length()) })
		for _, s := range culprits {
			steps[s.clock.process] = withStep(steps[s.clock.process], s)
		}
		if round == 1 {
			first = c.blame(found[0])
		}
	}
	c.warnOfSteps(steps, first)
	c.warnOfReplicas()
	c.net.merged = nil
	for _, l := range c.net.links {
		l.facts = nil
	}
}

func (p period) length() int64 { return sub(p.to, p.from) }

func (c *Clocks) stepped(process graph.ProcessIndex) bool { return len(c.net.ofProcess[process]) > 1 }

// withStep adds a period to a sorted list, unless a shorter one there explains it.
func withStep(steps []period, s suspect) []period {
	added := period{sub(s.from, s.margin), add(s.to, s.margin)}
	first := sort.Search(len(steps), func(i int) bool { return add(steps[i].to, 1) >= added.from })
	end := first
	for ; end < len(steps) && sub(steps[end].from, 1) <= added.to; end++ {
		if step := steps[end]; step.length() < s.length() && step.from <= s.to && s.from <= step.to {
			return steps
		}
	}
	if end > first {
		added = period{min(added.from, steps[first].from), max(added.to, steps[end-1].to)}
	}
	if len(steps) >= mostSteps {
		return []period{{NoMin, NoMax}}
	}
	return slices.Replace(steps, first, end, added)
}

// blame picks the clocks of a contradiction that others speak most against.
// When nothing tells them apart, that is all of them.
func (c *Clocks) blame(found contradiction) (culprits []suspect) {
	var worst int
	for i, in := range found.hops {
		out := found.hops[(i+1)%len(found.hops)]
		s := suspect{in.link.to, period{min(in.received, out.sent), max(in.received, out.sent)}, add(found.size, found.size), found.size}
		if len(found.hops) == 2 && in.sent < out.received {
			// By the other clock the step was forwards, unless the two messages crossed.
			s.margin = min(s.margin, sub(out.received, in.sent))
		}
		guilt := c.guilt(s, found)
		if len(culprits) == 0 || guilt > worst {
			culprits, worst = culprits[:0], guilt
		}
		if guilt == worst {
			culprits = append(culprits, s)
		}
	}
	return culprits
}

// guilt counts the other clocks against which a suspect moved, less those against which it held still.
func (c *Clocks) guilt(s suspect, found contradiction) (guilt int) {
	if c.g.Processes[s.clock.process].Browser {
		return mostWitnesses + 1
	}
	out := s.clock.out
	for _, l := range out[:min(len(out), mostWitnesses)] {
		if l.reverse == nil || slices.ContainsFunc(found.hops, func(h hop) bool { return h.link.to == l.to }) {
			continue
		}
		before, from := offsetBeside(l, sub(s.from, s.margin), -witnessFacts)
		after, to := offsetBeside(l, add(s.to, s.margin), witnessFacts)
		if !before.bounded() || !after.bounded() {
			continue
		}
		switch change := after.minus(before); {
		case change.beyond(max(s.size/2, 2*c.drift.between(from, to))):
			guilt++
		case change.Min > -s.size && change.Max < s.size:
			guilt--
		}
	}
	return guilt
}

// offsetBeside is the offset along a link by count facts each way after a time,
// or before it when count is negative, and the time of the furthest.
func offsetBeside(l *link, time int64, count int) (Interval, int64) {
	beside := func(facts []fact, at int) []fact {
		return facts[max(0, min(at, at+count)):min(len(facts), max(at, at+count))]
	}
	back := l.reverse.facts
	out := beside(l.facts, firstSent(l.facts, time))
	back = beside(back, sort.Search(len(back), func(i int) bool { return back[i].received >= time }))
	if len(out) == 0 || len(back) == 0 {
		return unbounded, time
	}
	furthest := max(out[len(out)-1].sent, back[len(back)-1].received)
	if count < 0 {
		furthest = min(out[0].sent, back[0].received)
	}
	return Interval{Min: negate(tightest(back)), Max: tightest(out)}.ordered(), furthest
}

func (c *Clocks) warnOfSteps(steps [][]period, first []suspect) {
	for _, own := range steps {
		if len(own) == 0 {
			continue
		}
		c.Warnings.Add("clock-step", len(own), func() string {
			var names []string
			for _, s := range first {
				names = append(names, c.g.Processes[s.clock.process].Name)
			}
			return fmt.Sprintf("periods have messages that no steady clock explains, as after a clock step, so their times prove nothing "+
				"(first: %s, by %s or more, near %s)", strings.Join(names, " or "), roughly(first[0].size),
				time.Unix(0, first[0].from).UTC().Format("2006-01-02T15:04:05.000Z"))
		})
	}
}

// warnOfReplicas reports the contradictions that were put down to an anonymous process's replicas.
func (c *Clocks) warnOfReplicas() {
	for _, l := range c.net.links {
		if !l.from.anonymous && !l.to.anonymous || len(c.net.pairContradictions(l, 0)) == 0 {
			continue
		}
		c.Warnings.Add("clock-replicas", 1, func() string {
			return fmt.Sprintf("pairs of services have messages that one clock each cannot explain, as if from several replicas "+
				"(first: %s and %s); set service.instance.id or pass --process-by",
				c.g.Processes[l.from.process].Name, c.g.Processes[l.to.process].Name)
		})
	}
}

// roughly cuts a lower bound down to three digits, or to whole seconds.
func roughly(nanoseconds int64) string {
	unit := int64(1)
	for nanoseconds/unit >= 1000 && unit < int64(time.Second) {
		unit *= 10
	}
	text := time.Duration(nanoseconds / unit * unit).String()
	if number := strings.TrimRight(text, "nµms"); nanoseconds < int64(time.Minute) {
		return number + " " + text[len(number):]
	}
	return text
}
