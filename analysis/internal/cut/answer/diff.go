package answer

import (
	"maps"
	"reflect"
	"slices"
)

// Diff is what changes from one cut to another.
type Diff struct {
	// Relation is the first cut's to the second: "before" when the second holds
	// all of it, "after", "same" or "concurrent".
	Relation string   `json:"relation"`
	From     Frontier `json:"from"`
	To       Frontier `json:"to"`
	Meet     Frontier `json:"meet"`
	Join     Frontier `json:"join"`
	// Processes are those at which the cuts differ.
	Processes []ProcessDiff `json:"processes"`
	// Departed are in flight only at the second cut, and Arrived only at the first.
	Departed []Message `json:"departed"`
	Arrived  []Message `json:"arrived"`
}

// ProcessDiff is what changes in one process between two cuts.
type ProcessDiff struct {
	Process string `json:"process"`
	// Opened and Acquired are so only at the second cut; Closed and Released only at the first.
	Opened   []OpenSpan `json:"opened"`
	Closed   []OpenSpan `json:"closed"`
	Acquired []HeldLock `json:"acquired"`
	Released []HeldLock `json:"released"`
	// State has both values of each variable that differs. An unset one is nil.
	State map[string][2]any `json:"state"`
}

// Diff compares the global states at two cuts of one run.
func (c Cut) Diff(to Cut) Diff {
	meet := c.Frontier.Meet(to.Frontier)
	diff := Diff{Relation: "concurrent", From: c.Frontier, To: to.Frontier, Meet: meet, Join: c.Frontier.Join(to.Frontier), Processes: []ProcessDiff{}}
	switch before, after := maps.Equal(meet, c.Frontier), maps.Equal(meet, to.Frontier); {
	case before && after:
		diff.Relation = "same"
	case before:
		diff.Relation = "before"
	case after:
		diff.Relation = "after"
	}
	diff.Arrived, diff.Departed = apart(c.InFlight, to.InFlight, func(m Message) [2]string {
		if m.Receive == nil {
			return [2]string{m.Send}
		}
		return [2]string{m.Send, *m.Receive}
	})
	states := map[string][2]ProcessState{}
	for side, processes := range [][]ProcessState{c.Processes, to.Processes} {
		for _, state := range processes {
			pair := states[state.Process]
			pair[side] = state
			states[state.Process] = pair
		}
	}
	for _, process := range slices.Sorted(maps.Keys(states)) {
		if c.Frontier[process] != to.Frontier[process] {
			diff.Processes = append(diff.Processes, diffProcess(process, states[process][0], states[process][1]))
		}
	}
	return diff
}

func diffProcess(process string, from, to ProcessState) ProcessDiff {
	diff := ProcessDiff{Process: process, State: map[string][2]any{}}
	diff.Closed, diff.Opened = apart(from.OpenSpans, to.OpenSpans, func(s OpenSpan) string { return s.Start })
	diff.Released, diff.Acquired = apart(from.Locks, to.Locks, func(l HeldLock) HeldLock { return l })
	for _, state := range []map[string]any{from.State, to.State} {
		for name := range state {
			if !reflect.DeepEqual(from.values[name], to.values[name]) {
				diff.State[name] = [2]any{from.State[name], to.State[name]}
			}
		}
	}
	return diff
}

// apart returns the items of each list that the other lacks.
func apart[T any, K comparable](a, b []T, key func(T) K) (onlyA, onlyB []T) {
	without := func(items, others []T) []T {
		keys := map[K]bool{}
		for _, other := range others {
			keys[key(other)] = true
		}
		return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return keys[key(item)] })
	}
	return without(a, b), without(b, a)
}
