package skew

import "github.com/causal/causal/analysis/internal/graph"

// errorBetween bounds how far the error of to exceeds that of from, with
// MaxSkew standing in where their measurement says too little. With replicas, it
// allows for an anonymous process being several.
func (c *Clocks) errorBetween(from, to reading, m measurement, replicas bool) Interval {
	result, seen := m.interval(), m.lastSeen()
	if replicas {
		ends := add(c.net.toll(from.clock), c.net.toll(to.clock))
		limit := c.skewOver(from, to)
		result.Max, result.MaxAssumed = padded(m.up, ends, limit)
		result.Min, result.MinAssumed = padded(m.down, ends, limit)
		result.Min = negate(result.Min)
	} else if from.clock.anonymous || to.clock.anonymous || m.up.tolls+m.down.tolls > 0 {
		result = result.ordered()
	}
	if result.Min > result.Max {
		return unbounded
	}
	if c.isNear(m.up) && c.isNear(m.down) {
		return result
	}
	assumed := c.assumption(from, to)
	// A clock that was too far off when last measured is not taken to have come back.
	if seen.Min > assumed.Max || seen.Max < assumed.Min {
		return result
	}
	if assumed.Max < result.Max {
		result.Max, result.MaxAssumed = assumed.Max, true
	}
	if assumed.Min > result.Min {
		result.Min, result.MinAssumed = assumed.Min, true
	}
	return result
}

// padded allows for facts that came from other replicas. The tolls need not
// add up to more than MaxSkew beyond both the measurement and zero.
func padded(b bound, ends, limit int64) (most int64, assumed bool) {
	tolls := add(b.tolls, ends)
	if tolls == 0 || b.most == NoMax {
		return b.most, false
	}
	return min(add(b.most, tolls), add(max(0, b.most), limit)), true
}

// isNear reports whether a bound comes from facts close enough in time to outrank MaxSkew.
func (c *Clocks) isNear(b bound) bool { return b.most != NoMax && b.drift <= c.maxSkew/2 }

// skewOver is MaxSkew, which holds at one instant, and the drift from one reading to the other.
func (c *Clocks) skewOver(from, to reading) int64 {
	return add(c.maxSkew, c.drift.over(add(distance(from.time, to.time), c.maxSkew)))
}

// assumption is MaxSkew to either side, and more for a clock that is known to be further off.
func (c *Clocks) assumption(from, to reading) Interval {
	return c.stray(to).minus(c.stray(from)).widen(c.skewOver(from, to))
}

// stray is zero for a clock that may be within MaxSkew of the standard one. For
// another it reaches from zero to the measured offset.
func (c *Clocks) stray(r reading) Interval {
	if !c.inverted {
		return Interval{}
	}
	standard := c.net.meanwhile(r, c.standard)
	if standard.clock == nil || standard.clock.hub != r.clock.hub {
		standard = r.on(r.clock.hub)
	}
	m := c.measureInstant(standard, r)
	if !m.lastSeen().beyond(c.maxSkew) {
		return Interval{}
	}
	return m.interval().ordered().hull(Interval{})
}

// entryOf is the request in which an event's own process recorded it, or None.
func (c *Clocks) entryOf(id graph.ID) graph.SpanIndex {
	e := &c.g.Events[id]
	if e.Span == graph.None || c.g.Spans[e.Span].Process != e.Process {
		return graph.None
	}
	return c.g.Spans[e.Span].Entry
}

// caller is a request that led to an event, with the most and least by which
// the event's error exceeds the request's at a time.
type caller struct {
	entry  graph.SpanIndex
	time   int64
	excess Interval
}

// alongCalls replaces the assumed sides of how far b's error exceeds a's with
// what the calls between them show. Each request ran on one replica, so these
// bounds need no allowance for others.
func (c *Clocks) alongCalls(a, b graph.ID, known Interval) Interval {
	if !known.MinAssumed && !known.MaxAssumed || c.g.Events[a].Trace != c.g.Events[b].Trace {
		return known
	}
	const mostCalls = 8
	var ofA, ofB [mostCalls]caller
	above := c.callers(b, ofB[:0])
	for _, x := range c.callers(a, ofA[:0]) {
		for _, y := range above {
			if x.entry == y.entry {
				return narrow(known, y.excess.minus(x.excess).widen(c.drift.between(x.time, y.time)))
			}
		}
	}
	return known
}

// narrow lets a measurement replace assumed sides that it betters or refutes.
func narrow(known, measured Interval) Interval {
	switch {
	case measured.Min > measured.Max:
		return unbounded
	case measured.Min > known.Max || measured.Max < known.Min:
		return measured
	}
	if measured.Max < known.Max {
		known.Max, known.MaxAssumed = measured.Max, false
	}
	if measured.Min > known.Min {
		known.Min, known.MinAssumed = measured.Min, false
	}
	return known
}

// callers fills list to its capacity with an event's request and those above it.
func (c *Clocks) callers(id graph.ID, list []caller) []caller {
	g := c.g
	at := caller{entry: c.entryOf(id), time: g.Events[id].Time}
	for at.entry != graph.None && len(list) < cap(list) {
		list = append(list, at)
		server := &g.Spans[at.entry]
		if !g.Awaited(at.entry) {
			break
		}
		client := &g.Spans[server.Parent]
		call, sent := c.factOf(client.Start, server.Start)
		reply, answered := c.factOf(server.Start, client.End)
		if !sent || !answered || c.stepped(server.Process) || c.stepped(client.Process) {
			break
		}
		drift := add(c.drift.between(at.time, call.received), c.drift.between(call.sent, reply.received))
		at = caller{client.Entry, call.sent, at.excess.minus(Interval{Min: negate(call.most), Max: reply.most}).widen(drift)}
	}
	return list
}
