package check

// These find the exposures in which a race may have happened that the spans cannot show.

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
)

// markBlind finds the exposures in which requests overlapped on rows that are unknown.
func markBlind(t order.Timing, h *history.History, exposures map[string]*Exposure) {
	changes, hidden := map[string][]*history.Operation{}, map[string]bool{}
	for _, r := range h.Resources {
		hidden[Family(r)] = hidden[Family(r)] || r.Unknown
	}
	for _, r := range h.Resources {
		if exposures[Family(r)] == nil || !hidden[Family(r)] {
			continue
		}
		for _, o := range r.Operations {
			if o.Op.Changes() && !o.Is(history.Inserts|history.OwnRow|history.Bookkeeping) {
				changes[Family(r)] = append(changes[Family(r)], o)
			}
		}
	}
	for pattern, own := range changes {
		exposures[pattern].Blind = overlapsBlindly(t, exposures[pattern].Writes, own)
	}
}

func overlapsBlindly(t order.Timing, writes []Exposed, changes []*history.Operation) bool {
	var all rivals
	items := make([]*item, len(changes))
	for i, o := range changes {
		items[i] = &item{Operation: o}
		items[i].at, items[i].end = underWay(t, o)
	}
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(a.at, b.at) })
	for _, it := range items {
		all.add(it)
	}
	return slices.ContainsFunc(writes, func(e Exposed) (found bool) {
		from, to := underWay(t, e.Write)
		all.before(all.place(to+1), func(x *item) outcome {
			may, _ := canLose(e.Read.Shape, e.Write, x.Operation)
			found = found || may && x.Party() != e.Write.Party() && (x.end >= from || from == event.NoTime) && (x.Resource.Unknown || e.Write.Resource.Unknown)
			if found {
				return tooFar
			}
			return excluded
		})
		return found
	})
}

// underWay estimates when an operation's request began and ended.
func underWay(t order.Timing, o *history.Operation) (from, to int64) {
	first, last := o.Start, o.Done
	if o.Request != nil {
		if span := &t.Spans[o.Request.Span]; span.End != graph.None {
			first, last = span.Start, span.End
		}
	}
	return t.Clocks.Estimate(first), max(t.Clocks.Estimate(last), t.Clocks.Estimate(o.Done))
}

// overlapEachOther reports whether two requests were in the exposed code at once, one of them on hidden rows.
func overlapEachOther(t order.Timing, writes []Exposed) bool {
	type stay struct {
		Exposed
		from, to int64
	}
	stays := make([]stay, len(writes))
	for i, e := range writes {
		stays[i].Exposed = e
		stays[i].from, stays[i].to = underWay(t, e.Write)
	}
	slices.SortStableFunc(stays, func(a, b stay) int { return cmp.Compare(a.from, b.from) })
	longest := stays[0]
	for _, next := range stays[1:] {
		if next.from <= longest.to && next.Write.Party() != longest.Write.Party() && (next.hidesRows() || longest.hidesRows()) {
			return true
		}
		if next.to > longest.to {
			longest = next
		}
	}
	return false
}
