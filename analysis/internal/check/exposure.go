package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
)

// Exposed is two steps of one request between which a kind of race can come:
// mostly a read, and a write that follows it with no guard. It needs no key and no rival.
type Exposed struct {
	Kind        *Kind
	Read, Write *history.Operation
}

// expose notes that the kind at hand can come between two steps. It counts for the second one's resource.
func (s *scan) expose(first, second *history.Operation) {
	own := s.findingsOn(second.Resource)
	own.exposed = append(own.exposed, Exposed{s.kind, first, second})
}

// exposes reports whether a change overwrites what its request read, with nothing to keep a rival out.
func (s *scan) exposes(it *item) bool {
	return it.Op == history.Write && !it.Is(history.Fills|history.Bookkeeping|history.OwnRow|history.MayBeIsolated|history.Deletes) &&
		(it.read != nil && it.readGap.Kind != order.MissingSpan || it.Source != nil && informs(it.Source, it.Operation)) && len(holdsAround(it)) == 0
}

func (s *scan) findExposed() {
	s.kind = kindNamed(LostUpdate)
	for _, it := range s.data {
		if !s.exposes(it) {
			continue
		}
		read := it.Source
		if it.read != nil {
			read = it.read.Operation
		}
		s.expose(read, it.Operation)
	}
}

// Exposure is the code that can have one kind of race in one table, or one pattern of keys.
type Exposure struct {
	Kind    *Kind
	Pattern string
	Writes  []Exposed
	// Blind says that a write of it and a rival's change were under way at once,
	// and that the row of one of them is unknown.
	Blind bool
}

// Fixes are the usual ones for the race that it can have.
func (e *Exposure) Fixes() []string {
	return e.Kind.Fixes.For(e.Writes[0].Write.Resource)
}

// Family is the pattern of all of a resource's table, and otherwise its own.
func Family(r *history.Resource) string {
	if r.Table != "" {
		return r.Table + ":*"
	}
	return r.Pattern
}

type place struct {
	kind   *Kind
	family string
}

// Exposures groups the exposed writes that are shown, the most pressing first. It
// leaves out the code of which a witness already tells more.
func Exposures(t order.Timing, h *history.History, result *Result, requestName func(*history.Operation) string, shown func(*history.Operation) bool) []*Exposure {
	type code struct {
		place
		request string
	}
	codeOf := func(k *Kind, o *history.Operation) code { return code{place{k, Family(o.Resource)}, requestName(o)} }
	covered := map[code]bool{}
	for _, w := range result.Witnesses {
		if w.Weight() >= possibleWeight {
			covered[codeOf(w.Kind, w.A().Main)] = true
		}
	}
	var exposures []*Exposure
	byPlace := map[place]*Exposure{}
	for _, e := range result.Exposed {
		code := codeOf(e.Kind, e.Write)
		if covered[code] && !e.Write.Resource.Unknown || !shown(e.Write) {
			continue
		}
		if byPlace[code.place] == nil {
			byPlace[code.place] = &Exposure{Kind: e.Kind, Pattern: code.family}
			exposures = append(exposures, byPlace[code.place])
		}
		byPlace[code.place].Writes = append(byPlace[code.place].Writes, e)
	}
	byPattern := map[string]*Exposure{}
	for _, e := range exposures {
		if e.Kind.Name == LostUpdate {
			byPattern[e.Pattern] = e
		}
	}
	markBlind(t, h, byPattern)
	slices.SortStableFunc(exposures, func(a, b *Exposure) int {
		if a.Blind != b.Blind {
			return map[bool]int{true: -1, false: 1}[a.Blind]
		}
		return cmp.Or(cmp.Compare(len(b.Writes), len(a.Writes)), cmp.Compare(a.Pattern, b.Pattern))
	})
	return exposures
}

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
	extent := func(o *history.Operation) (from, to int64) {
		first, last := o.Start, o.Done
		if o.Request != nil {
			if span := &t.Spans[o.Request.Span]; span.End != graph.None {
				first, last = span.Start, span.End
			}
		}
		return t.Clocks.Estimate(first), max(t.Clocks.Estimate(last), t.Clocks.Estimate(o.Done))
	}
	var all rivals
	items := make([]*item, len(changes))
	for i, o := range changes {
		items[i] = &item{Operation: o}
		items[i].at, items[i].end = extent(o)
	}
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(a.at, b.at) })
	for _, it := range items {
		all.add(it)
	}
	return slices.ContainsFunc(writes, func(e Exposed) (found bool) {
		from, to := extent(e.Write)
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
