// Package skew bounds the error between the clocks of processes, and so says
// what the recorded times prove about real time.
//
// A clock's error is its reading minus real time. A fact, that one event
// preceded another, limits how far the second clock's error exceeds the
// first's. Moving along a clock to the next fact costs its drift. Every chain
// of facts is therefore a true bound: how chains are chosen decides only how
// tight an answer is.
package skew

import (
	"math"
	"sync"
	"time"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// Options are the assumptions about clocks.
type Options struct {
	// MaxSkew bounds an offset that no message bounds.
	MaxSkew time.Duration
	// MaxDrift is how fast each clock may gain or lose, in parts per million.
	MaxDrift float64
	// Reference is the process on whose clock times are shown, or graph.None to choose one.
	Reference graph.ProcessIndex
}

// The ends of an unbounded Interval.
const (
	NoMin = math.MinInt64
	NoMax = math.MaxInt64
)

// Interval is a closed range of nanoseconds that holds the true value.
type Interval struct {
	Min, Max int64
	// MinAssumed and MaxAssumed say that the side rests on MaxSkew.
	MinAssumed, MaxAssumed bool
}

var unbounded = Interval{Min: NoMin, Max: NoMax}

// Clocks knows the clock error of one graph. It is safe for concurrent use.
type Clocks struct {
	Reference graph.ProcessIndex
	Warnings  graph.Warnings

	g       *graph.Graph
	maxSkew int64
	drift   rate
	net     *network
	// standard is the clock taken to be right. It is the default Reference.
	standard graph.ProcessIndex
	// inverted says that some clocks provably disagree.
	inverted   bool
	splitHosts map[string]bool
	knotted    []sync.Once // for each process
	// summarized counts the events of each process that has a summary.
	summarized map[graph.ProcessIndex]int64
}

// Measure derives the clock error from the messages in g.
func Measure(g *graph.Graph, options Options) *Clocks {
	c := &Clocks{Reference: options.Reference, g: g, maxSkew: int64(options.MaxSkew), drift: newRate(options.MaxDrift)}
	c.knotted = make([]sync.Once, len(g.Processes))
	channels := c.gather()
	c.splitHosts = findSplitHosts(g, channels)
	c.separateSteps(channels)
	c.standard = c.chooseStandard()
	if c.Reference == graph.None {
		c.Reference = c.standard
	}
	if c.net.tightFacts >= fewestFactsForLandmarks {
		c.net.placeLandmarks(c.net.ofProcess[c.standard])
	}
	c.warnOfInversions(channels)
	return c
}

// Between bounds the real time from event a to event b, resolution included.
// Min > 0 proves that a was earlier, and Max < 0 that b was.
func (c *Clocks) Between(a, b graph.ID) Interval {
	if a == b {
		return Interval{}
	}
	from, to := c.readingOf(a), c.readingOf(b)
	if from.clock == nil || to.clock == nil {
		return unbounded
	}
	apart, step := sub(to.time, from.time), max(c.g.Resolution(a), c.g.Resolution(b))
	recorded := Interval{Min: apart, Max: apart}.widen(step - 1)
	if from.clock.process != to.clock.process {
		widened := recorded.widen(c.drift.over(2 * step))
		offset := c.alongCalls(a, b, c.errorBetween(from, to, c.measureForOrder(from, to, widened), true))
		if c.shareClock(from.clock.process, to.clock.process) && !offset.beyond(0) {
			return c.drift.stretch(recorded)
		}
		return widened.minus(offset)
	}
	if from.clock != to.clock {
		return unbounded
	}
	if !from.clock.anonymous || c.entryOf(a) != graph.None && c.entryOf(a) == c.entryOf(b) {
		return c.drift.stretch(recorded)
	}
	limit := c.skewOver(from, to)
	return recorded.widen(c.drift.over(2 * step)).minus(c.alongCalls(a, b, Interval{-limit, limit, true, true}))
}

// Disagree reports whether some clocks are provably off.
func (c *Clocks) Disagree() bool { return c.inverted }

// shareClock reports whether two processes name one host, and nothing shows that
// its clock stepped or that its processes disagree.
func (c *Clocks) shareClock(a, b graph.ProcessIndex) bool {
	host := c.g.Processes[a].Host
	return host != "" && host == c.g.Processes[b].Host && !c.splitHosts[host] && !c.stepped(a) && !c.stepped(b)
}

// findSplitHosts lists the hosts on which a message arrived before it was sent.
func findSplitHosts(g *graph.Graph, channels []*channel) map[string]bool {
	split := map[string]bool{}
	for _, ch := range channels {
		if host := g.Processes[ch.from].Host; ch.inversions > 0 && host == g.Processes[ch.to].Host {
			split[host] = true
		}
	}
	return split
}

// readingOf has no clock for an event without a time, or one near a clock step.
func (c *Clocks) readingOf(id graph.ID) reading {
	e := &c.g.Events[id]
	if e.Time == event.NoTime {
		return reading{}
	}
	return reading{c.net.clockAt(e.Process, e.Time), e.Time}
}
