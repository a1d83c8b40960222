package skew

import (
	"cmp"
	"slices"

	"github.com/causal/causal/event/parallel"
)

// fewestFactsForLandmarks is where a search for each question starts to cost
// more than comparing every clock with a landmark once.
const fewestFactsForLandmarks = 20_000

// hearing is a fact on the way through all of them in time.
type hearing struct {
	at       int64
	from, to int32
	fact
}

// mark bounds a clock against its landmark at one of its readings.
type mark struct {
	time, most int64
	// drift is the part of most that the waits between facts add.
	drift int64
}

// placeLandmarks gives each clock links to and from one clock of its component,
// which sum up the chains of facts between the two. Anonymous clocks take no part.
func (n *network) placeLandmarks(preferred []*clock) {
	landmarks := map[*clock]*clock{}
	for _, k := range preferred {
		if known := landmarks[k.hub]; known == nil || k.messages > known.messages {
			landmarks[k.hub] = k
		}
	}
	for _, k := range n.clocks {
		if landmark := cmp.Or(landmarks[k.hub], k.hub); !k.anonymous && !landmark.anonymous {
			k.landmark = landmark
		}
	}
	hearings := make([]hearing, 0, n.tightFacts)
	for _, l := range n.links {
		for _, f := range l.envelope {
			if l.from.landmark != nil && l.to.landmark != nil {
				hearings = append(hearings, hearing{reading{l.from, f.sent}.common(), l.from.number, l.to.number, f})
			}
		}
	}
	slices.SortFunc(hearings, func(x, y hearing) int { return cmp.Compare(x.at, y.at) })
	parallel.Do(func() { n.relay(hearings, true) }, func() { n.relay(hearings, false) })
}

// relay passes the best bound so far along each fact, forwards and then
// backwards in time. Outward bounds lead from the landmarks, the others to them.
func (n *network) relay(hearings []hearing, outward bool) {
	facts := make([][]fact, len(n.clocks))
	for _, pass := range [...]func(func(int, hearing) bool){slices.All(hearings), slices.Backward(hearings)} {
		latest := slices.Repeat([]mark{{most: NoMax}}, len(n.clocks))
		for _, h := range pass {
			near, far := reading{n.clocks[h.from], h.sent}, reading{n.clocks[h.to], h.received}
			if !outward {
				near, far = far, near
			}
			next, ok := n.extend(latest[near.clock.number], near, far, h.most)
			if known := &latest[far.clock.number]; ok && next.most < add(known.most, 2*n.drift.between(known.time, next.time)) {
				f := fact{far.on(far.clock.landmark).time, far.time, next.most}
				if !outward {
					f.sent, f.received = f.received, f.sent
				}
				*known, facts[far.clock.number] = next, append(facts[far.clock.number], f)
			}
		}
	}
	for i, k := range n.clocks {
		slices.SortFunc(facts[i], func(x, y fact) int { return cmp.Compare(x.sent, y.sent) })
		if kept := envelope(facts[i], n.drift); outward {
			k.fromLandmark = link{from: k.landmark, to: k, envelope: kept}
		} else {
			k.toLandmark = link{from: k, to: k.landmark, envelope: kept}
		}
	}
}

// extend carries the near clock's mark across a fact. It refuses a chain with
// much drift in it, which later passes could not tell from a measurement.
func (n *network) extend(m mark, near, far reading, most int64) (next mark, ok bool) {
	landmark := near.clock.landmark
	if near.clock == landmark {
		m = mark{time: near.time}
	}
	if m.most == NoMax || far.clock == landmark {
		return mark{}, false
	}
	drift := add(n.drift.between(m.time, near.time), n.drift.between(reading{near.clock, m.time}.on(landmark).time, far.on(landmark).time))
	next = mark{far.time, add(add(m.most, most), drift), add(m.drift, drift)}
	return next, next.drift <= n.maxSkew/8 && next.most != NoMin
}

// throughLandmark is a quick upper, which may be less tight.
func (n *network) throughLandmark(from, to reading) bound {
	landmark := from.clock.landmark
	if landmark == nil || landmark != to.clock.landmark {
		return noBound
	}
	route := make([]*link, 0, 2)
	if from.clock != landmark {
		route = append(route, &from.clock.toLandmark)
	}
	if to.clock != landmark {
		route = append(route, &to.clock.fromLandmark)
	}
	if slices.ContainsFunc(route, func(l *link) bool { return len(l.envelope) == 0 }) {
		return noBound
	}
	return n.follow(from, to, route...)
}

// measureQuickly goes by the landmark alone. It reports false unless that gives
// a sound measurement from facts close in time.
func (c *Clocks) measureQuickly(from, to reading) (m measurement, width int64, ok bool) {
	m = measurement{c.net.throughLandmark(from, to), c.net.throughLandmark(to, from)}
	width = add(m.up.most, m.down.most)
	return m, width, from.clock != to.clock && c.isNear(m.up) && c.isNear(m.down) && width >= 0
}

// measureForOrder is thorough only where the order of two readings is close.
func (c *Clocks) measureForOrder(from, to reading, apart Interval) measurement {
	const clearBy = 4
	if m, width, ok := c.measureQuickly(from, to); ok && width < NoMax/clearBy && apart.minus(m.interval()).beyond(clearBy*width) {
		return m
	}
	return c.net.measure(from, to)
}

// measureInstant compares two readings of about one instant. A chain from the
// landmark itself is already the best that is known.
func (c *Clocks) measureInstant(from, to reading) measurement {
	if from.clock == to.clock.landmark {
		if m, width, ok := c.measureQuickly(from, to); ok && width <= agreement {
			return m
		}
	}
	return c.net.measure(from, to)
}
