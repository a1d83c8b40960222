package diagram_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/proptest"
	"github.com/causal/causal/internal/rig/simulate"
)

func simulatedDiagram(t *testing.T, seed uint64) *diagram.Graph {
	t.Helper()
	truth, err := simulate.Run(simulate.Varied(seed))
	if err != nil {
		t.Fatal(err)
	}
	run, err := analysis.New(event.Merge(truth.Batch), analysis.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	g, err := run.Diagram(analysis.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestNoEffectPrecedesItsCause(t *testing.T) {
	for seed := range uint64(100) {
		g := simulatedDiagram(t, seed)
		for rank, id := range g.Order {
			if int(g.Rank[id]) != rank || id > g.ProcessOf(id).First && g.Rank[id-1] > g.Rank[id] || g.Find(g.Name(id)) != id {
				t.Fatalf("seed %d: %s is out of order", seed, g.Name(id))
			}
		}
		for _, e := range g.Edges {
			if e.To != diagram.None && (g.Rank[e.From] > g.Rank[e.To] || !slices.Contains(g.Into(e.To, e.To), e)) {
				t.Fatalf("seed %d: the edge from %s to %s is out of order", seed, g.Name(e.From), g.Name(e.To))
			}
		}
	}
}

func holds(parts []diagram.Part, inner diagram.Part) bool {
	return slices.ContainsFunc(parts, func(p diagram.Part) bool { return p.From <= inner.From && inner.To <= p.To })
}

func TestNeighbourhoodsKeepTheWorstFindingWithinTheBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		whole, budget := diagram.Part{To: rapid.Int32Range(1, 300).Draw(t, "events")}, rapid.IntRange(1, 320).Draw(t, "budget")
		centres := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) diagram.Part {
			from := rapid.Int32Range(0, whole.To-1).Draw(t, "from")
			return diagram.Part{From: from, To: rapid.Int32Range(from+1, whole.To).Draw(t, "to")}
		}), 0, 5).Draw(t, "centres")
		parts, size := whole.Neighbourhoods(centres, budget), 0
		for i, p := range parts {
			if size += p.Len(); p.Len() <= 0 || !holds([]diagram.Part{whole}, p) || i > 0 && p.From <= parts[i-1].To {
				t.Fatalf("%v are not apart and in order", parts)
			}
		}
		if size > budget || whole.Len() <= budget && size != whole.Len() {
			t.Fatalf("%v hold %d events", parts, size)
		}
		if len(centres) > 0 && centres[0].Len() <= budget && !holds(parts, centres[0]) {
			t.Fatalf("%v leave out the first centre", parts)
		}
	})
}

func TestPagesHoldAnyHalfPageTogether(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		whole, size := diagram.Part{To: rapid.Int32Range(1, 200).Draw(t, "events")}, rapid.Int32Range(2, 60).Draw(t, "size")
		pages := whole.Pages(size)
		for from := range whole.To {
			if half := (diagram.Part{From: from, To: min(from+size/2, whole.To)}); !holds(pages, half) {
				t.Fatalf("%v split %v", pages, half)
			}
		}
		if slices.ContainsFunc(pages, func(p diagram.Part) bool { return p.Len() > int(size) || p.To > whole.To }) {
			t.Fatalf("%v are too large", pages)
		}
	})
}
