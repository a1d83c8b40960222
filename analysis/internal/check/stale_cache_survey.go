package check

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

// surveyCaches does what no one key shows: the exposures, and the races on keys that are hidden.
func surveyCaches(s *scan, h *history.History) {
	var fills, deletes []*history.Operation
	for _, r := range h.Resources {
		for _, o := range r.Operations {
			if o.Is(history.Fills) {
				fills = append(fills, o)
			} else if mayInvalidate(o) && o.Is(history.Deletes) {
				deletes = append(deletes, o)
			}
		}
	}
	if fills == nil || deletes == nil {
		return
	}
	s.exposeFills(fills, deletes)
	if isHidden := func(o *history.Operation) bool { return o.Resource.Unknown }; slices.ContainsFunc(fills, isHidden) || slices.ContainsFunc(deletes, isHidden) {
		s.meetBySource(fills, deletes)
	}
}

// exposeFills notes the fills of what some request invalidates, unless a lock is
// common to the two. Hidden keys are told apart by the tables behind them.
func (s *scan) exposeFills(fills, deletes []*history.Operation) {
	type cached struct {
		scope          history.Scope
		pattern, table string
	}
	cachedBy := func(o *history.Operation, sources []*history.Operation) (all []cached) {
		if !o.Resource.Unknown {
			return []cached{{o.Resource.Scope, o.Resource.Pattern, ""}}
		}
		for _, source := range sources {
			all = append(all, cached{o.Resource.Scope, "", Family(source.Resource)})
		}
		return all
	}
	// locks has, for all that is invalidated, the locks under which that is always done.
	locks := map[cached][]string{}
	for _, o := range deletes {
		held := lockPatterns(o)
		for _, c := range cachedBy(o, causesOf(o)) {
			if common, seen := locks[c]; seen {
				locks[c] = slices.DeleteFunc(common, func(lock string) bool { return !slices.Contains(held, lock) })
			} else {
				locks[c] = slices.Clone(held)
			}
		}
	}
	for _, fill := range fills {
		miss, fetches := fill.Fill.Miss, fill.Fill.Fetches
		if slices.ContainsFunc(fetches, func(fetch *history.Operation) bool { return s.holdsSource(fetch, fill) }) {
			continue
		}
		if len(fetches) > 0 {
			miss = fetches[len(fetches)-1]
		}
		if slices.ContainsFunc(cachedBy(fill, fetches), func(c cached) bool {
			common, invalidated := locks[c]
			return invalidated && !slices.ContainsFunc(common, func(lock string) bool {
				return slices.Contains(lockPatterns(miss), lock) && slices.Contains(lockPatterns(fill), lock)
			})
		}) {
			s.expose(miss, fill)
		}
	}
}

func lockPatterns(o *history.Operation) (patterns []string) {
	for _, hold := range o.Guards {
		patterns = append(patterns, hold.Lock().Pattern)
	}
	return patterns
}

// meetBySource pairs fills and deletes, of which one hides its key, by the row
// that one fetched and the other changed. That row is then the witness's resource.
func (s *scan) meetBySource(fills, deletes []*history.Operation) {
	var rows []*history.Resource
	filled, cleared := map[*history.Resource][]*item{}, map[*history.Resource][]*item{}
	file := func(under map[*history.Resource][]*item, it *item, sources []*history.Operation) {
		for _, source := range sources {
			row := source.Resource
			if own := under[row]; !row.Unknown && (own == nil || own[len(own)-1] != it) {
				if filled[row] == nil && cleared[row] == nil {
					rows = append(rows, row)
				}
				under[row] = append(own, it)
			}
		}
	}
	for _, o := range fills {
		it := new(s.itemOf(o))
		it.read = new(s.itemOf(o.Fill.Miss))
		file(filled, it, o.Fill.Fetches)
	}
	for _, o := range deletes {
		if !invalidatesAgain(o) {
			file(cleared, new(s.itemOf(o)), causesOf(o))
		}
	}
	for _, s.Resource = range rows {
		slices.SortStableFunc(cleared[s.Resource], func(a, b *item) int { return cmp.Compare(a.at, b.at) })
		meetFills(filled[s.Resource], cleared[s.Resource], func(fill, x *item) outcome {
			a, b := fill.Resource, x.Resource
			if fetch, _ := commonSource(fill.Operation, x.Operation); !a.Unknown && !b.Unknown || a.Scope != b.Scope || fetch == nil || fetch.Resource != s.Resource {
				return excluded
			}
			return s.testFill(fill, x)
		})
	}
}
