package analysis

import (
	"cmp"
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
)

// Entry is one line of a timeline.
type Entry struct {
	Event
	// From names the events of other processes whose messages arrive here.
	From []string `json:"from,omitempty"`
}

// Timeline counts and lists the events in Lamport's total order: by Lamport
// time, then by process name. No effect comes before its cause.
func (r *Run) Timeline(filter Filter) (count int, entries iter.Seq[Entry], err error) {
	shown, err := r.shownEvents(filter)
	if err != nil {
		return 0, nil, err
	}
	r.sortByLamport(shown)
	return len(shown), func(yield func(Entry) bool) {
		messages := r.graph.Messages()
		for _, id := range shown {
			entry := Entry{Event: r.event(id)}
			for at := graph.FirstInto(messages, id); at < len(messages) && messages[at].To == id; at++ {
				entry.From = append(entry.From, r.graph.Name(messages[at].From))
			}
			if !yield(entry) {
				return
			}
		}
	}, nil
}

func (r *Run) sortByLamport(ids []graph.ID) {
	events := r.graph.Events
	slices.SortFunc(ids, func(x, y graph.ID) int {
		return cmp.Or(cmp.Compare(events[x].Lamport, events[y].Lamport), cmp.Compare(x, y))
	})
}

// shownEvents lists the events that pass the whole filter, by ID. With
// resource globs, those are the events of the accesses to such a resource.
func (r *Run) shownEvents(filter Filter) ([]graph.ID, error) {
	v, err := r.compile(filter)
	if err != nil {
		return nil, err
	}
	var touches []bool
	if len(filter.Resources) > 0 {
		touches = r.touchingEvents(v)
	}
	var shown []graph.ID
	for id := range graph.ID(len(r.graph.Events)) {
		if (touches == nil || touches[id]) && v.showsEvent(id) {
			shown = append(shown, id)
		}
	}
	return shown, nil
}

// touchingEvents marks the first and last event of each access to a shown resource.
func (r *Run) touchingEvents(v *view) []bool {
	touches := make([]bool, len(r.graph.Events))
	for _, resource := range r.history().Resources {
		if !v.showsPattern(resource) {
			continue
		}
		for _, a := range resource.All() {
			if touches[a.Start], touches[a.Done] = true, true; a.Tx != nil && a.Tx.Traced && a.End != graph.None {
				touches[a.End] = true
			}
		}
	}
	return touches
}
