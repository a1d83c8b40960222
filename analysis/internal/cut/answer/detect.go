package answer

import (
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/cut/predicate"
	"github.com/causal/causal/analysis/internal/describe"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/lookup"
)

var verdictNames = [...]string{cut.Unknown: "unknown", cut.False: "false", cut.True: "true"}

// Detection says whether a condition on the global state held.
type Detection struct {
	// Verdict is "true", "false", or "unknown" when the budget ran out.
	Verdict string `json:"verdict"`
	// Cut is one at which the condition holds, when the verdict is true.
	Cut *Cut `json:"cut"`
	// Clocks is set when the clocks say that the state at Cut ended before it began.
	Clocks *ClockDispute `json:"clocks,omitempty"`
	// Order avoids the condition, and is nil unless Definitely is false. It lists the events
	// that can change the condition; the others may fall wherever causality lets them.
	Order iter.Seq[describe.Event] `json:"-"`
	// OrderLength is how many events Order yields.
	OrderLength int `json:"order_length,omitempty"`
	// Notes name what may be a slip, such as a value that never occurs.
	Notes []string `json:"notes,omitempty"`
}

// ClockDispute is two concurrent events that the clocks put in the order that avoids a state.
type ClockDispute struct {
	// Ends is the next event to change the condition in one process, and Begins the last to in another.
	Ends   describe.Event `json:"ends"`
	Begins describe.Event `json:"begins"`
	// Proved says that they are further apart than the clock error, so that in this run only
	// timing prevented the state. Assumed says that this rests on Options.MaxSkew.
	Proved  bool `json:"proved"`
	Assumed bool `json:"assumed,omitempty"`
}

// Possibly says whether a condition holds at some consistent cut. The language
// of conditions is described in docs/cuts.md.
func (x *Index) Possibly(condition string, scope Scope) (Detection, error) {
	p, q, err := x.query(condition, scope)
	if err != nil {
		return Detection{}, err
	}
	verdict, f := q.Possibly()
	d := Detection{Verdict: verdictNames[verdict], Notes: p.Notes}
	if verdict == cut.True {
		d.Cut, d.Clocks = x.witness(p, f), x.clockDispute(q, f)
	}
	return d, p.Err()
}

// Definitely says whether every order of events that happens-before allows
// passes through a cut at which a condition holds.
func (x *Index) Definitely(condition string, scope Scope) (Detection, error) {
	p, q, err := x.query(condition, scope)
	if err != nil {
		return Detection{}, err
	}
	verdict, order := q.Definitely()
	d := Detection{Verdict: verdictNames[verdict], Notes: p.Notes}
	if verdict == cut.False {
		d.OrderLength, d.Order = len(order), func(yield func(describe.Event) bool) {
			for _, id := range order {
				if !yield(x.describer.Event(id)) {
					return
				}
			}
		}
	}
	if verdict == cut.True {
		if found, f := q.Possibly(); found == cut.True {
			d.Cut = x.witness(p, f)
		}
	}
	return d, p.Err()
}

func (x *Index) query(condition string, scope Scope) (*predicate.Predicate, *cut.Query, error) {
	within, err := x.rangeOf(scope)
	if err != nil {
		return nil, nil, err
	}
	p, err := predicate.Compile(condition, x.History, predicate.Names{Glob: lookup.Globs, Suggest: lookup.Suggest, Redact: x.describer.Redactor != nil})
	if err != nil {
		return nil, nil, err
	}
	return p, &cut.Query{Graph: x.graph, Poset: x.poset, Range: within, Condition: p.Condition, Budget: scope.budget()}, nil
}

func (x *Index) witness(p *predicate.Predicate, f cut.Frontier) *Cut {
	focus := make([]graph.ID, len(p.Processes))
	for i, process := range p.Processes {
		focus[i] = f.Last(x.graph, process)
	}
	return new(x.describeCut(f, "witness", "the condition holds here", focus...))
}

// clockDispute compares the latest event that the condition needs at a cut with
// the earliest that would change what it needs.
func (x *Index) clockDispute(q *cut.Query, f cut.Frontier) *ClockDispute {
	begins, ends := graph.ID(graph.None), graph.ID(graph.None)
	timed := func(id graph.ID) bool { return describe.Time(x.graph.Events[id].Time) != describe.NoTime }
	for p, events := range q.Condition.Support(f).Deciding(q.Range) {
		before := x.graph.Processes[p].First - 1
		next, _ := slices.BinarySearch(events, f[p]+1)
		if next > 0 {
			if id := before + graph.ID(events[next-1]); timed(id) && (begins == graph.None || x.soonerEvent(begins, id)) {
				begins = id
			}
		}
		if next < len(events) {
			if id := before + graph.ID(events[next]); timed(id) && (ends == graph.None || x.soonerEvent(id, ends)) {
				ends = id
			}
		}
	}
	if begins == graph.None || ends == graph.None || !x.soonerEvent(ends, begins) || x.graph.Events[begins].Process == x.graph.Events[ends].Process {
		return nil
	}
	apart := x.describer.Clocks().Between(ends, begins)
	return &ClockDispute{Ends: x.describer.Event(ends), Begins: x.describer.Event(begins), Proved: apart.Min > 0, Assumed: apart.Min > 0 && apart.MinAssumed}
}
