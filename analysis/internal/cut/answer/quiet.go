package answer

import (
	"iter"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
)

// RestorePoints is a chain of cuts with nothing in flight, at which the
// processes' own states are the whole state.
type RestorePoints struct {
	Count int `json:"count"`
	// Unreceived are the messages whose arrival was never recorded. No cut that holds one is quiet.
	Unreceived []Message `json:"unreceived"`
	// Cuts yields the latest first. Each is the greatest that lacks the last message of the one before.
	Cuts iter.Seq[Cut] `json:"-"`
}

// RestorePoints finds the quiet cuts to go back to from the end of a scope.
func (x *Index) RestorePoints(scope Scope) (RestorePoints, error) {
	set, err := x.Within(scope, true)
	if err != nil {
		return RestorePoints{}, err
	}
	points := RestorePoints{Unreceived: x.unreceived(), Cuts: func(func(Cut) bool) {}}
	if set.poset == nil {
		return points, nil
	}
	chain := x.History.RestorePoints(set.poset, set.within)
	for range chain {
		points.Count++
	}
	points.Cuts = func(yield func(Cut) bool) {
		for f := range chain {
			if !yield(x.describeCut(f, "quiet", "nothing is in flight")) {
				return
			}
		}
	}
	return points, nil
}

func (x *Index) unreceived() []Message {
	return x.describeMessages(x.History.InFlight(cut.Whole(x.graph)))
}

// Termination says whether the run came to rest.
type Termination struct {
	// Verdict is "true" or "false".
	Verdict  string `json:"verdict"`
	Sent     int    `json:"sent"`
	Received int    `json:"received"`
	// Cut is the least from which on all processes are idle and nothing is in flight.
	Cut *Cut `json:"cut"`
	// Busy and InFlight are what is left at the end of a run that did not terminate.
	Busy     []ProcessState `json:"busy"`
	InFlight []Message      `json:"in_flight"`
}

// Termination finds the first cut at which every process is idle for good and
// sent minus received is zero. A process is idle when it has no open span and
// its variables idle and active, if it has them, say so. With neither spans nor
// those it is idle after its last event.
func (x *Index) Termination() Termination {
	f := x.emptyCut()
	t := Termination{Verdict: verdictNames[cut.False], Received: len(x.History.Messages), Busy: []ProcessState{}, InFlight: x.unreceived()}
	t.Sent = t.Received + len(t.InFlight)
	whole := cut.Whole(x.graph)
	for p := range graph.ProcessIndex(len(f)) {
		var idle bool
		if f[p], idle = x.History.Settled(p); !idle {
			t.Busy = append(t.Busy, x.processState(whole, p))
		}
	}
	if len(t.Busy) > 0 || len(t.InFlight) > 0 {
		return t
	}
	for _, m := range x.History.Messages {
		at := cut.PointOf(x.graph, m.To)
		f[at.Process] = max(f[at.Process], at.N)
	}
	t.Verdict = verdictNames[cut.True]
	t.Cut = new(x.describeCut(x.poset.Above(f), "termination", "the first cut from which on all processes are idle and nothing is in flight"))
	return t
}
