package history

import (
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// findFills marks the writes that fill a cache: each expires, and follows a read
// of its key and then a call to another store or service.
func (b *Builder) findFills() {
	var calls map[*Request][]graph.ID
	for _, r := range b.listed {
		if !slices.ContainsFunc(r.Operations, func(o *Operation) bool { return o.Op == Write && o.Is(Expires) }) {
			continue
		}
		if calls == nil {
			calls = b.serviceCalls()
		}
		lastRead := map[*Resource]graph.ID{}
		// fetched is, for each system, the start of the last read from it.
		fetched := map[string]graph.ID{}
		for _, o := range r.Operations {
			if o.Op == Read {
				lastRead[o.Resource], fetched[o.Store.System] = o.Start, o.Start
			}
			read, wasRead := lastRead[o.Resource]
			if o.Op != Write || !o.Is(Expires) || !wasRead {
				continue
			}
			own := calls[r]
			next := sort.Search(len(own), func(i int) bool { return own[i] > read })
			fills := next < len(own) && own[next] < o.Start
			for system, at := range fetched {
				fills = fills || system != o.Store.System && at > read
			}
			if fills {
				o.Flags |= Fills
			}
		}
	}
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
