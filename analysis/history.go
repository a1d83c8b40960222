package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/conflict"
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
	index, err := r.findResource(name)
	if err != nil {
		return History{}, err
	}
	resource := &r.accesses().Resources[index]
	accesses := r.inOrder(resource)
	notes := r.historyNotes(index, accesses)
	var shown []int
	for i, a := range accesses {
		if v.showsEvent(a.Start) {
			shown = append(shown, i)
		}
	}
	return History{Resource: resource.Name, Store: resource.Store, Count: len(shown), Entries: func(yield func(HistoryEntry) bool) {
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

func (r *Run) findResource(name string) (access.ResourceIndex, error) {
	var names, containing []string
	found := access.ResourceIndex(0)
	for i, resource := range r.accesses().Resources {
		if resource.Name == name {
			return access.ResourceIndex(i), nil
		}
		if names = append(names, resource.Name); strings.Contains(resource.Name, name) || resource.Pattern == name {
			containing, found = append(containing, resource.Name), access.ResourceIndex(i)
		}
	}
	slices.Sort(containing)
	switch len(containing) {
	case 0:
		slices.Sort(names)
		return 0, fmt.Errorf("there is no resource %q%s", name, lookup.Suggest(name, names))
	case 1:
		return found, nil
	}
	return 0, fmt.Errorf("%q may be any of the resources %s", name, lookup.SomeOf(containing))
}

func (r *Run) inOrder(resource *access.Resource) []*access.Access {
	accesses := resource.All()
	places := make(map[*access.Access]int64, len(accesses))
	byLamport := slices.ContainsFunc(accesses, func(a *access.Access) bool {
		return Time(r.graph.Events[a.Start].Time) == NoTime || r.oracle().SelfContained(a.Start)
	})
	for _, a := range accesses {
		if places[a] = int64(r.graph.Events[a.Visible].Lamport); !byLamport {
			places[a] = r.clocks().Estimate(a.Visible)
		}
	}
	slices.SortStableFunc(accesses, func(a, b *access.Access) int { return cmp.Compare(places[a], places[b]) })
	return accesses
}

// historyNotes says of each change what became of it.
func (r *Run) historyNotes(resource access.ResourceIndex, accesses []*access.Access) []HistoryEntry {
	notes, numbers := make([]HistoryEntry, len(accesses)), make(map[*access.Access]int, len(accesses))
	next := 0
	for i, a := range slices.Backward(accesses) {
		numbers[a] = i + 1
		if next > 0 && a.Op.Changes() {
			if _, surely := a.Meets(accesses[next-1]); surely && r.timing().Earlier(a.End, accesses[next-1].Visible).Holds {
				notes[i].OverwrittenBy = next
			}
		}
		if a.Op == access.Write {
			next = i + 1
		}
	}
	r.groups(false)
	for _, c := range r.races.result.Conflicts {
		if c.Resource != resource || c.Kind != conflict.LostUpdate || c.Certainty != conflict.Confirmed {
			continue
		}
		write, change := numbers[c.A.Main], numbers[c.B.Main]
		if c.Basis != conflict.Between && c.Basis != conflict.VersionBetween {
			notes[max(write, change)-1].Unseen = min(write, change)
		} else if lost := &notes[change-1].LostTo; *lost == 0 || write < *lost {
			*lost = write
		}
	}
	return notes
}
