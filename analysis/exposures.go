package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/causal/causal/analysis/internal/check"
	"github.com/causal/causal/analysis/internal/history"
)

// Exposure is code that can race: it reads a table, and then overwrites it with
// no guard. It needs no key and no contention, and claims no incident.
type Exposure struct {
	// ID is the same for the same table in another dump.
	ID string `json:"id"`
	// Kind is that of the race that it can have.
	Kind    string `json:"kind"`
	Pattern string `json:"pattern"`
	// Operations are the names of the requests that do so, the commonest first.
	Operations []string `json:"operations"`
	// Statements are a read and the write that follows it, for each of the first few.
	Statements []string `json:"statements"`
	// Count is the number of such writes.
	Count int `json:"count"`
	// Blind says that such requests overlapped, and that their rows are unknown.
	Blind bool `json:"blind"`
	// Accepted is the reason that a rule gives for it.
	Accepted string `json:"accepted,omitempty"`
}

func (r *Run) exposures(v *view) []Exposure {
	r.groups(false)
	shown := func(o *history.Operation) bool {
		return (v.showsPattern(o.Resource) || v.showsResource(check.Family(o.Resource))) && v.showsEvent(o.Start)
	}
	exposures := []Exposure{}
	for _, e := range check.Exposures(r.timing(), r.history(), r.races.result, r.requestName, shown) {
		exposures = append(exposures, r.exposure(e))
	}
	slices.SortStableFunc(exposures, func(a, b Exposure) int { return cmp.Compare(min(len(a.Accepted), 1), min(len(b.Accepted), 1)) })
	return exposures
}

func (r *Run) exposure(e *check.Exposure) Exposure {
	const mostExamples = 3
	described := Exposure{
		ID: stableID("exposure", "%s %q", check.LostUpdate, e.Pattern), Kind: check.LostUpdate, Pattern: e.Pattern, Count: len(e.Writes), Blind: e.Blind,
	}
	if rule := r.acceptance(described.ID, described.Kind, e.Pattern); rule != nil {
		described.Accepted = rule.Reason
	}
	counts, examples := map[string]int{}, map[string]check.Exposed{}
	for _, write := range e.Writes {
		name := cmp.Or(r.requestName(write.Write), r.graph.ProcessOf(write.Write.Start).Service)
		if counts[name]++; counts[name] == 1 {
			examples[name] = write
		}
	}
	described.Operations = slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, name := range described.Operations[:min(len(counts), mostExamples)] {
		for _, o := range []*history.Operation{examples[name].Read, examples[name].Write} {
			described.Statements = append(described.Statements, cmp.Or(r.statement(o), r.label(o.Start)))
		}
	}
	return described
}
