package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/causal/causal/analysis/internal/history"
)

// The limits of the search for one victim's cycle.
const mostParties, mostWaiters, mostTests = 8, 512, 4096

const (
	// lateReply is about the longest that a store's answer usually takes to end its span.
	lateReply = int64(50 * time.Millisecond)
	// longWait is one of which a late answer can be only a small part.
	longWait = 10 * lateReply
)

// cycle has the victim's wait first. Each waits for the next, and the last for the victim.
type cycle []blocking

// hunt is the search for one victim's cycle.
type hunt struct {
	*scan
	victim timedAsk
	// waiters are the other requests' calls that were under way as the victim's was refused.
	waiters []timedAsk
	tests   int
	// slack is how far an estimated time may be off.
	slack int64
	// cutShort says that there may be cycles that it did not find.
	cutShort bool
}

// findCycle looks by the estimated times, and then wherever the clocks' error allows.
// It returns no cycle unless one is proved, or stands out from all the others.
func (s *scan) findCycle(victim ask, all *timetable) (cycle, *Account) {
	h := &hunt{scan: s, victim: s.timeOf(victim)}
	step := s.Resolution(victim.bid().Start)
	for _, h.slack = range []int64{step, step + int64(s.options.MaxSkew)} {
		h.gather(all)
		if named := h.cycles(true); len(named) > 0 {
			return h.chooseNamed(named)
		}
		cycles := h.cycles(false)
		if h.cutShort {
			s.warn("deadlock-crowd", func() string {
				return fmt.Sprintf("deadlocks came amid so many waiting calls that the other party was not found (first: %s)", s.Source(victim.bid().Start))
			})
			break
		}
		if len(cycles) > 0 {
			return h.chooseFreed(cycles, likeliestParty)
		}
	}
	return nil, victimAlone
}

// chooseNamed takes the cycle that formed first: the victim's refusal let the later calls and holders in.
// Another victim makes that unsure, since it may have been refused, and let others in, just before.
func (h *hunt) chooseNamed(cycles []cycle) (cycle, *Account) {
	// One whose other victim was refused sooner had probably been broken by that.
	broken := func(c cycle) bool {
		return slices.ContainsFunc(c, func(e blocking) bool { return e.wanted.Victim && h.place(e.wanted.Done) < h.victim.done })
	}
	if cycles = slices.DeleteFunc(cycles, broken); len(cycles) == 0 {
		return nil, victimAlone
	}
	first := slices.MinFunc(cycles, func(a, b cycle) int {
		return slices.CompareFunc(a, b, func(x, y blocking) int {
			return cmp.Or(cmp.Compare(h.place(x.wanted.Start), h.place(y.wanted.Start)), cmp.Compare(h.place(x.held.Done), h.place(y.held.Done)))
		})
	})
	unsure := slices.ContainsFunc(first[1:], func(e blocking) bool {
		return e.wanted.Victim && h.place(e.wanted.Done)-h.victim.done <= lateReply
	})
	switch {
	case len(cycles) > 1 && (unsure || slices.ContainsFunc(first, func(e blocking) bool { return e.held.Presumed })):
		return h.chooseFreed(cycles, likeliestCycle)
	case !unsure && !h.cutShort && h.isProved(first):
		return first, inCycle
	}
	return first, likeliestCycle
}

// chooseFreed takes the only cycle, or else the only one that the victim's refusal is seen to end.
func (h *hunt) chooseFreed(cycles []cycle, account *Account) (cycle, *Account) {
	if len(cycles) > 1 {
		cycles = slices.DeleteFunc(cycles, func(c cycle) bool { return !h.wasFreed(c) })
	}
	if len(cycles) != 1 {
		return nil, victimAlone
	}
	return cycles[0], account
}

// lag is how much sooner than the victim a request may have learnt that the deadlock was over.
func (h *hunt) lag() int64 {
	waited := h.victim.done - h.victim.start
	if waited < longWait {
		return waited
	}
	return waited / 4
}

func (h *hunt) gather(all *timetable) {
	h.waiters, h.tests = h.waiters[:0], 0
	victim, seen := h.victim.bid(), 0
	from := h.victim.done - h.lag() - h.slack
	for a := range all.around(from, h.victim.done+h.slack) {
		if seen++; seen > mostWaiters {
			h.cutShort = true
			return
		}
		b := a.bid()
		switch {
		case a.done < from, a.locker == h.victim.locker, b.Resource.Scope != victim.Resource.Scope:
		case !h.Earlier(b.Done, victim.Start).Holds && !h.Earlier(victim.Done, b.Start).Holds:
			h.waiters = append(h.waiters, a)
		}
	}
}

// cycles lists all those through named locks alone, or else the shortest through any.
func (h *hunt) cycles(named bool) (cycles []cycle) {
	blocks := func(holder, waiter ask) (blocking, bool) {
		if h.tests++; h.tests > mostTests {
			h.cutShort = true
			return blocking{}, false
		}
		edge, may := holder.blocks(waiter)
		return edge, may && (edge.named || !named)
	}
	type path struct {
		edges cycle
		last  ask
		// All its calls were under way from start to done.
		start, done int64
	}
	paths := []path{{nil, h.victim.ask, h.victim.start, h.victim.done}}
	for parties := 2; parties <= mostParties && (named || len(cycles) == 0); parties++ {
		var longer []path
		for _, p := range paths {
			for i := 0; i < len(h.waiters) && h.tests <= mostTests; i++ {
				next := h.waiters[i].ask
				start, done := max(p.start, h.waiters[i].start), min(p.done, h.waiters[i].done)
				if start > done+h.slack || slices.ContainsFunc(p.edges, func(e blocking) bool { return e.held.Request == next.bid().Request }) {
					continue
				}
				edge, may := blocks(next, p.last)
				if !may {
					continue
				}
				edges := append(slices.Clip(p.edges), edge)
				if closing, closes := blocks(h.victim.ask, next); closes {
					cycles = append(cycles, append(edges, closing))
				} else {
					longer = append(longer, path{edges, next, start, done})
				}
			}
		}
		paths = longer
	}
	return cycles
}

// isProved reports whether the spans leave no doubt of a cycle: all its calls overlap, and each lock was kept
// by a traced transaction, and was taken too early to have been one that the victim's refusal freed.
func (h *hunt) isProved(c cycle) bool {
	middle := h.victim.start + (h.victim.done-h.victim.start)/2
	for _, edge := range c {
		wanted := edge.wanted
		store, _ := wanted.Store.Same(edge.held.Store)
		if edge.held.Presumed || edge.held.NoWait && edge.held.Op == history.Acquire || store.Basis != history.Recorded || h.place(edge.held.Done) > middle {
			return false
		}
		for _, other := range c {
			if other.wanted != wanted && !h.recorded(h.proved(wanted.Start, other.wanted.Done, [2]*history.Store{wanted.Store, other.wanted.Store})) {
				return false
			}
		}
	}
	return true
}

// wasFreed reports whether the call that waits for the victim did wait, and ended as the victim's did.
// After a short wait, the delay of the replies hides that.
func (h *hunt) wasFreed(c cycle) bool {
	const share = 20
	last, near := c[len(c)-1].wanted, (h.victim.done-h.victim.start)/share
	done := h.place(last.Done)
	return !last.Victim && near >= longWait/share && h.place(last.Start) < h.victim.done-near && max(done-h.victim.done, h.victim.done-done) <= near
}
