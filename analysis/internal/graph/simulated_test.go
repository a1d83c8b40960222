package graph

import (
	"testing"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/simulate"
)

func TestSimulatedAccessesAreOrderedAsTheyHappened(t *testing.T) {
	for seed := range uint64(200) {
		config := simulate.Varied(seed)
		run, err := simulate.Run(config)
		if err != nil {
			t.Fatal(err)
		}
		g := Build(event.Merge(run.Batch), Options{})
		spans := map[event.SpanID]*Span{}
		for i := range g.Spans {
			spans[g.Spans[i].Record.ID] = &g.Spans[i]
		}
		s := g.NewSearcher()
		for i, first := range run.Accesses {
			for _, second := range run.Accesses[i+1:] {
				if first.Lost || second.Lost {
					continue
				}
				a, b := spans[first.ID], spans[second.ID]
				if s.Enforced(b.End, a.Start) {
					t.Errorf("seed %d: %s took effect first, yet is enforced after %s", seed, g.Name(a.Start), g.Name(b.End))
				}
				readThenWrite := a.Record.Parent == b.Record.Parent && first.Op == attr.OpRead && second.Op == attr.OpWrite
				if readThenWrite && g.Resolution(a.End) < ms && !s.Enforced(a.End, b.Start) {
					t.Errorf("seed %d: a handler's read %s is not enforced before its write", seed, g.Name(a.End))
				}
			}
		}
	}
}

// BenchmarkBuild has the merge that precedes it as its baseline.
func BenchmarkBuild(b *testing.B) {
	var batches []*event.Batch
	if err := simulate.Stream(simulate.Large(1_000_000), func(batch *event.Batch) error {
		batches = append(batches, batch)
		return nil
	}); err != nil {
		b.Fatal(err)
	}
	set := event.Merge(batches...)
	g := Build(set, Options{})
	for name, work := range map[string]func(){
		"merge": func() { event.Merge(batches...) },
		"build": func() { Build(set, Options{}) },
		"pairs": func() { g.ConcurrentPairs() },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
