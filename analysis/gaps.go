package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/check"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

// Gaps are where something may have gone wrong that no finding tells.
type Gaps struct {
	// Doubts are the reasons why a race could be missed, that of the most patterns first.
	Doubts []Doubt `json:"doubts"`
	// Deadlocks is nil if no store reported one.
	Deadlocks *Deadlocks `json:"deadlocks,omitempty"`
}

// Doubt is one thing that could not be checked, and the patterns that it holds for.
type Doubt struct {
	Why      string   `json:"why"`
	Patterns []string `json:"patterns"`
}

// Deadlocks counts the calls that a store refused for a deadlock.
type Deadlocks struct {
	Count int `json:"count"`
	// Example is the first one, and Request and Statement are its own.
	Example   Event  `json:"example"`
	Request   string `json:"request"`
	Statement string `json:"statement,omitempty"`
}

// Remainder is what a check that passes must still tell: the parts of a Report that bear on races.
type Remainder struct {
	Findings, Accepted []Finding
	Exposures          []Exposure
	Coverage           Coverage
	Gaps               Gaps
}

// Remainder costs less than Report, as it leaves out cuts and counts of events.
func (r *Run) Remainder(filter Filter) (Remainder, error) {
	s, err := r.selection(filter)
	if err != nil {
		return Remainder{}, err
	}
	accepted := slices.DeleteFunc(s.rank(), func(g ranked) bool { return g.accepted == nil })
	return Remainder{r.findings(s.open()), r.findings(accepted), r.exposures(s.view), r.Coverage(), r.gaps(s.view)}, nil
}

// Gaps says what the findings that pass a filter leave open.
func (r *Run) Gaps(filter Filter) (Gaps, error) {
	v, err := r.compile(filter)
	if err != nil {
		return Gaps{}, err
	}
	return r.gaps(v), nil
}

func (r *Run) gaps(v *view) Gaps {
	gaps := Gaps{Doubts: []Doubt{}, Deadlocks: r.deadlocks(v)}
	for _, t := range r.tallies(v, v.showsFamily) {
		for _, why := range t.verdict.Doubts {
			at := slices.IndexFunc(gaps.Doubts, func(d Doubt) bool { return d.Why == why })
			if at < 0 {
				at, gaps.Doubts = len(gaps.Doubts), append(gaps.Doubts, Doubt{Why: why})
			}
			gaps.Doubts[at].Patterns = append(gaps.Doubts[at].Patterns, t.Pattern)
		}
	}
	slices.SortFunc(gaps.Doubts, func(a, b Doubt) int {
		return cmp.Or(cmp.Compare(len(b.Patterns), len(a.Patterns)), strings.Compare(a.Why, b.Why))
	})
	return gaps
}

// deadlockErrors are how PostgreSQL, MySQL, SQL Server, Oracle and their drivers tell a victim.
var deadlockErrors = []string{"deadlock detected", "deadlockdetected", "40p01", "deadlock found", "er_lock_deadlock", "deadlock victim", "ora-00060"}

func isDeadlockVictim(s *graph.Span) bool {
	if s.Marks&graph.HasStore == 0 {
		return false
	}
	attrs := s.Record.Attrs
	errorType := attrs.Text("error.type")
	return (s.Record.Status == event.StatusError || errorType != "") &&
		call.Mentions(strings.ToLower(s.ErrorText()+" "+errorType+" "+attrs.Text("db.response.status_code")), deadlockErrors...)
}

// victims lists the calls that were refused for a deadlock. Of one that an ORM
// and its driver both traced it keeps one span, with a statement if either has one.
func (r *Run) victims() (victims []*graph.Span) {
	spans := r.graph.Spans
	var all []*graph.Span
	for i := range spans {
		if isDeadlockVictim(&spans[i]) {
			all = append(all, &spans[i])
		}
	}
	slices.SortFunc(all, func(a, b *graph.Span) int {
		return cmp.Or(cmp.Compare(a.Entry, b.Entry), cmp.Compare(a.Start, b.Start))
	})
	for i, s := range all {
		if i == 0 || !tracesOneCall(all[i-1], s) {
			victims = append(victims, s)
		} else if call.Statement(s.Record.Attrs) != "" {
			victims[len(victims)-1] = s
		}
	}
	return victims
}

func tracesOneCall(first, second *graph.Span) bool {
	a, b := first.Record, second.Record
	return first.Entry == second.Entry && (b.Parent == a.ID || a.Scope != b.Scope && b.Start <= a.End)
}

func (r *Run) deadlocks(v *view) *Deadlocks {
	victims := slices.DeleteFunc(r.victims(), func(s *graph.Span) bool { return !v.showsEvent(s.Start) })
	if v.resources != nil && len(victims) > 0 {
		touching := r.requestsTouching(v)
		victims = slices.DeleteFunc(victims, func(s *graph.Span) bool { return !touching[s.Entry] })
	}
	if len(victims) == 0 {
		return nil
	}
	first := slices.MinFunc(victims, func(a, b *graph.Span) int {
		return cmp.Compare(r.clocks().Estimate(a.Start), r.clocks().Estimate(b.Start))
	})
	return &Deadlocks{
		Count: len(victims), Example: r.event(first.Start), Statement: r.redactor().Name(call.Statement(first.Record.Attrs)),
		Request: r.label(r.graph.Spans[first.Entry].Start),
	}
}

// requestsTouching marks the entry spans of the requests that used, or tried to change, a resource that is shown.
func (r *Run) requestsTouching(v *view) map[graph.SpanIndex]bool {
	touching := map[graph.SpanIndex]bool{}
	for _, resource := range r.history().Resources {
		if v.showsFamily(resource) {
			for _, o := range resource.All() {
				touching[o.Entry()] = true
			}
		}
	}
	for _, o := range r.history().Undone {
		if v.showsResource(o.Key) || o.Table != "" && v.showsResource(check.Family(&history.Resource{Table: o.Table})) {
			touching[o.Entry()] = true
		}
	}
	return touching
}
