package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/check"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/lookup"
)

// History is every access to one key or lock.
type History struct {
	Resource string `json:"resource"`
	Store    string `json:"store,omitempty"`
	Count    int    `json:"count"`
	// Entries are in order of their estimated time of effect.
	Entries iter.Seq[HistoryEntry] `json:"-"`
}

// HistoryEntry is one access in a History.
type HistoryEntry struct {
	// Number is its place among all the resource's accesses, from 1.
	Number int `json:"number"`
	Access
	// Ordered says that the access before it provably ended first.
	Ordered bool `json:"ordered"`
	// OverwrittenBy is the number of the next plain write, if that provably followed this change.
	OverwrittenBy int `json:"overwritten_by,omitempty"`
	// LostTo is the number of a write that provably overwrote this change without having read it.
	LostTo int `json:"lost_to,omitempty"`
	// Unseen is the number of a change that this write raced, where one of the two was lost.
	Unseen int `json:"unseen,omitempty"`
}

// History lists the accesses to the resource with a name, or to the only one whose name contains it.
func (r *Run) History(name string, filter Filter) (History, error) {
	v, err := r.compile(filter)
	if err != nil {
		return History{}, err
	}
	resource, err := r.findResource(r.asRecorded(name)[0])
	if err != nil {
		return History{}, err
	}
	accesses := r.inOrder(resource)
	notes := r.historyNotes(resource, accesses)
	var shown []int
	for i, a := range accesses {
		if v.showsEvent(a.Start) {
			shown = append(shown, i)
		}
	}
	return History{Resource: resource.Name, Store: r.storeOf(accesses[0]), Count: len(shown), Entries: func(yield func(HistoryEntry) bool) {
		for _, i := range shown {
			entry := notes[i]
			entry.Number, entry.Access = i+1, r.access(accesses[i], "")
			entry.Ordered = i == 0 || r.timing().Earlier(accesses[i-1].End, accesses[i].Visible).Holds
			if !yield(entry) {
				return
			}
		}
	}}, nil
}

func (r *Run) findResource(name string) (*history.Resource, error) {
	var names, containing []string
	var found *history.Resource
	for _, resource := range r.history().Resources {
		if resource.Name == name || r.recorded(resource.Name) == name {
			return resource, nil
		}
		if names = append(names, resource.Name); strings.Contains(resource.Name, name) || strings.Contains(r.recorded(resource.Name), name) ||
			resource.Pattern == name {
			containing, found = append(containing, resource.Name), resource
		}
	}
	slices.Sort(containing)
	switch len(containing) {
	case 0:
		slices.Sort(names)
		return nil, fmt.Errorf("there is no resource %q%s", name, cmp.Or(r.digestAdvice(name), lookup.Suggest(name, names)))
	case 1:
		return found, nil
	}
	return nil, fmt.Errorf("%q may be any of the resources %s", name, lookup.SomeOf(containing))
}

func (r *Run) inOrder(resource *history.Resource) []*history.Operation {
	accesses := resource.All()
	if len(accesses) == 0 && len(resource.Holds) > 0 { // a row that was only locked
		accesses = append(accesses, resource.Holds[0].Acquire)
	} else if len(accesses) == 0 {
		accesses = append(accesses, resource.Bids[0])
	}
	places := make(map[*history.Operation]int64, len(accesses))
	byLamport := slices.ContainsFunc(accesses, func(a *history.Operation) bool {
		return Time(r.graph.Events[a.Start].Time) == NoTime || r.oracle().SelfContained(a.Start)
	})
	for _, a := range accesses {
		from, _ := a.Expected()
		if places[a] = int64(r.graph.Events[from].Lamport); !byLamport {
			places[a] = r.clocks().Estimate(from)
		}
	}
	slices.SortStableFunc(accesses, func(a, b *history.Operation) int { return cmp.Compare(places[a], places[b]) })
	return accesses
}

// historyNotes says of each change what became of it.
func (r *Run) historyNotes(resource *history.Resource, accesses []*history.Operation) []HistoryEntry {
	notes, numbers := make([]HistoryEntry, len(accesses)), make(map[*history.Operation]int, len(accesses))
	next := 0
	for i, a := range slices.Backward(accesses) {
		numbers[a] = i + 1
		if next > 0 && a.Op.Changes() && !resource.Unknown {
			if _, surely := history.Share(history.Part{Shape: a.Shape, Fits: history.Changes}, history.Part{Shape: accesses[next-1].Shape, Fits: history.Overwrites}); surely && r.timing().Earlier(a.End, accesses[next-1].Visible).Holds {
				notes[i].OverwrittenBy = next
			}
		}
		if a.Op == history.Write {
			next = i + 1
		}
	}
	r.groups(false)
	for _, c := range r.races.result.Witnesses {
		if c.Resource != resource || c.Kind.Name != check.LostUpdate || c.Certainty != check.Confirmed {
			continue
		}
		write, change := numbers[c.A().Main], numbers[c.B().Main]
		if !c.Overwrote() {
			notes[max(write, change)-1].Unseen = min(write, change)
		} else if lost := &notes[change-1].LostTo; *lost == 0 || write < *lost {
			*lost = write
		}
	}
	return notes
}
