package diagram_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/causal/causal/analysis/diagram"
)

// future marks all that a search from an event reaches.
func future(g *diagram.Graph, out map[diagram.ID][]diagram.ID, from diagram.ID) []bool {
	reached := make([]bool, len(g.Events))
	for stack := []diagram.ID{from}; len(stack) > 0; {
		id := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; id == diagram.None || reached[id] {
			continue
		}
		reached[id], stack = true, append(stack, out[id]...)
		if int(id)+1 < len(g.Events) && g.ProcessOf(id+1) == g.ProcessOf(id) {
			stack = append(stack, id+1)
		}
	}
	return reached
}

func successors(g *diagram.Graph) map[diagram.ID][]diagram.ID {
	out := map[diagram.ID][]diagram.ID{}
	for _, e := range g.Edges {
		out[e.From] = append(out[e.From], e.To)
	}
	return out
}

func TestNarrowingKeepsNamesAndHappensBefore(t *testing.T) {
	paths := 0
	for seed := range uint64(150) {
		whole := simulatedDiagram(t, seed)
		random, extra := rand.New(rand.NewPCG(seed, 4)), map[diagram.ID][]string{}
		var kept []diagram.ID
		for _, p := range whole.Processes {
			share := []float64{0, 0.1, 0.5, 1}[random.IntN(4)]
			for id := p.First; id < p.First+diagram.ID(p.Count); id++ {
				if whole.Events[id].Shown = random.Float64() < share; whole.Shows(id) {
					kept = append(kept, id)
				} else if random.IntN(50) == 0 {
					kept, extra[id] = append(kept, id), nil
				}
			}
		}
		g := whole.Narrow(extra)
		for old := range diagram.ID(len(whole.Events)) {
			name, want := whole.Name(old), diagram.ID(slices.Index(kept, old))
			if got := g.Find(name); got != want || got != diagram.None && (g.Name(got) != name || g.Describe(got).Source != whole.Describe(old).Source) {
				t.Fatalf("seed %d: %s is event %d, want %d", seed, name, got, want)
			}
		}
		before, after := successors(whole), successors(g)
		for a, oldA := range kept {
			want, got := future(whole, before, oldA), future(g, after, diagram.ID(a))
			for b, oldB := range kept {
				if got[b] != want[oldB] || got[b] && g.Rank[a] > g.Rank[b] {
					t.Fatalf("seed %d: %s before %s is %t, want %t", seed, whole.Name(oldA), whole.Name(oldB), got[b], want[oldB])
				}
			}
		}
		for _, e := range g.Edges {
			if e.Kind.Name == diagram.Path {
				paths++
			}
		}
	}
	if paths < 100 {
		t.Errorf("only %d paths led through dropped events", paths)
	}
}

func TestNarrowingEndsWhatADroppedEventEnded(t *testing.T) {
	whole := &diagram.Graph{
		Processes: []diagram.Process{{Name: "p", Count: 3}}, Events: []diagram.Event{{Shown: true}, {}, {Shown: true}},
		Spans: []diagram.Span{{Start: 0, End: 1, Failed: true}}, Holds: []diagram.Hold{{From: 0, To: 1, Shown: true}},
		Variables: []diagram.Variable{{Settings: []diagram.Setting{{Event: 0, Value: "leader"}, {Event: 1, Value: "follower"}}}},
	}
	whole.Arrange()
	g := whole.Narrow(nil)
	if s := g.Spans[0]; s.End != 1 || s.Failed || g.Holds[0].To != 1 ||
		!slices.Equal(g.Variables[0].Settings, []diagram.Setting{{Event: 0, Value: "leader"}, {Event: 1, Value: diagram.NotShown}}) {
		t.Errorf("got %+v, %+v and %+v", g.Spans, g.Holds, g.Variables)
	}
}
