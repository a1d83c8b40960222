package history

import (
	"cmp"
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// Fill is what led up to a write that fills a cache.
type Fill struct {
	// Miss is the read of its key.
	Miss *Operation
	// Fetches are the last few reads of other stores since then, the latest first. A service's answer is not among them.
	Fetches []*Operation
}

const mostFetches = 32

// source is a statement, or a table, that may feed the keys of a pattern.
type source struct{ pattern, feed string }

// findFills marks the writes that fill a cache: each follows a read of its key and then a call
// to another store or service, and it expires or something invalidates its like. Where coarse times hide
// whether the call came between, it did, unless another run shows that statement outside.
func (b *Builder) findFills() {
	var calls map[*Request][]graph.ID
	doubtful, outside := map[*Operation]*Fill{}, map[source]bool{}
	invalidated, cleared := b.invalidatedSources()
	mayFill := func(o *Operation) bool {
		return o.Table == "" && (o.Op == Write && !o.Is(Deletes) || o.Op == CAS && !o.Is(Watched)) && (o.Is(Expires) || o.Op == Write && cleared[o.Resource.Pattern])
	}
	for _, r := range b.Requests {
		if !slices.ContainsFunc(r.Operations, mayFill) {
			continue
		}
		if calls == nil {
			calls = b.serviceCalls()
		}
		ofKey, ofSystem := map[*Resource][]*Operation{}, map[string][]*Operation{}
		for _, o := range r.Operations {
			if o.Op == Read {
				ofKey[o.Resource], ofSystem[o.Store.System] = append(ofKey[o.Resource], o), append(ofSystem[o.Store.System], o)
			}
		}
		for _, o := range r.Operations {
			if !mayFill(o) {
				continue
			}
			misses := b.upTo(ofKey[o.Resource], o)
			if len(misses) == 0 || misses[len(misses)-1].Is(Found) {
				continue
			}
			fill := &Fill{Miss: misses[len(misses)-1]}
			fill.Fetches = b.fetchesBetween(ofSystem, fill.Miss, o)
			if !o.Is(Expires) && !slices.ContainsFunc(fill.Fetches, func(f *Operation) bool { return invalidated[source{o.Resource.Pattern, f.Table}] }) {
				continue
			}
			own := calls[r]
			next := sort.Search(len(own), func(i int) bool { return own[i] > fill.Miss.Start })
			between := func(id graph.ID) bool { return fill.Miss.Start < id && id < o.Start }
			switch {
			case next < len(own) && between(own[next]), slices.ContainsFunc(fill.Fetches, func(f *Operation) bool { return between(f.Start) }):
				o.Fill, o.Flags = fill, o.Flags|Fills
			case len(fill.Fetches) > 0, next < len(own) && b.tied(own[next], o.Start), next > 0 && b.tied(own[next-1], fill.Miss.Start):
				doubtful[o] = fill
			default:
				for _, other := range b.fetchesBetween(ofSystem, r.Operations[0], o) {
					outside[source{o.Resource.Pattern, other.Statement}] = true
				}
			}
		}
	}
	for o, fill := range doubtful {
		if len(fill.Fetches) == 0 || slices.ContainsFunc(fill.Fetches, func(f *Operation) bool { return !outside[source{o.Resource.Pattern, f.Statement}] }) {
			o.Fill, o.Flags = fill, o.Flags|Fills
		}
	}
}

// invalidatedSources finds the patterns of keys that a request deletes, each with the tables that it changes.
func (b *Builder) invalidatedSources() (sources map[source]bool, patterns map[string]bool) {
	sources, patterns = map[source]bool{}, map[string]bool{}
	for _, r := range b.Requests {
		for i, key := range r.Operations {
			if key.Table != "" || !key.Is(Deletes) {
				continue
			}
			for _, o := range r.Operations[max(0, i-mostFetches):min(len(r.Operations), i+mostFetches)] {
				if o.Table != "" && o.Op.Changes() {
					sources[source{key.Resource.Pattern, o.Table}], patterns[key.Resource.Pattern] = true, true
				}
			}
		}
	}
	return sources, patterns
}

// tied reports whether two events of one process lie in one step of its clock.
func (b *Builder) tied(x, y graph.ID) bool { return b.Events[x].Time == b.Events[y].Time }

// upTo cuts a list by start after the last that may have come before an operation.
func (b *Builder) upTo(list []*Operation, o *Operation) []*Operation {
	return list[:sort.Search(len(list), func(i int) bool { return list[i].Start > o.Start && !b.tied(list[i].Start, o.Start) })]
}

func (b *Builder) fetchesBetween(reads map[string][]*Operation, miss, write *Operation) (fetches []*Operation) {
	for system, own := range reads {
		if system == write.Store.System {
			continue
		}
		own = b.upTo(own, write)
		for _, read := range own[max(0, len(own)-mostFetches):] {
			if read.Start > miss.Start || b.tied(read.Start, miss.Start) {
				fetches = append(fetches, read)
			}
		}
	}
	slices.SortStableFunc(fetches, func(x, y *Operation) int { return cmp.Compare(y.Start, x.Start) })
	return fetches
}

// serviceCalls lists the starts of each request's calls to anything but a store.
func (b *Builder) serviceCalls() map[*Request][]graph.ID {
	calls := map[*Request][]graph.ID{}
	for id := range b.Events {
		if e := &b.Events[id]; e.Type == graph.SpanStart && e.Marks&graph.HasStore == 0 && b.Spans[e.Span].Kind == event.Client {
			if r := b.requests[b.Spans[e.Span].Entry]; r != nil {
				calls[r] = append(calls[r], graph.ID(id))
			}
		}
	}
	return calls
}
