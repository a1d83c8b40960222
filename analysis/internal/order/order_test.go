package order

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// randomTrace has spans of all kinds, some of which overlap, outlast their parents or are lost.
func randomTrace(random *rand.Rand) *graph.Graph {
	var batch event.Batch
	resource := event.NewResource(event.StringAttrs("service.name", "app", "service.instance.id", "0"))
	step, count := []int64{1, 1e6}[random.IntN(2)], 0
	var grow func(parent event.SpanID, kind event.Kind, start, end int64, depth int)
	grow = func(parent event.SpanID, kind event.Kind, start, end int64, depth int) {
		count++
		id := event.ParseSpanID(fmt.Sprintf("%016x", count))
		if depth == 0 || random.IntN(40) > 0 {
			const epoch = 1_750_000_000e9
			batch.Spans = append(batch.Spans, event.Span{
				Trace: event.ParseTraceID(fmt.Sprintf("%032x", 1)), ID: id, Parent: parent, Name: "work", Kind: kind, Resource: resource,
				Start: epoch + start/step*step, End: epoch + start/step*step + end - start,
			})
		}
		kinds := []event.Kind{event.Internal, event.Internal, event.Client, event.Producer, event.Consumer, event.Server}
		for i := 0; depth < 3 && i < 5-depth; i++ {
			from := start + random.Int64N(end-start+1)
			grow(id, kinds[random.IntN(len(kinds))], from, from+random.Int64N((end-start)/4+1), depth+1)
		}
	}
	grow(event.SpanID{}, event.Server, 0, 60e6, 0)
	return graph.Build(event.Merge(&batch), graph.Options{})
}

func TestAwaitedAgreesWithTheSearch(t *testing.T) {
	settled := 0
	for seed := range uint64(200) {
		g := randomTrace(rand.New(rand.NewPCG(seed, 0)))
		o := Oracle{g, g.NewSearcher()}
		for x := range graph.ID(len(g.Events)) {
			for y := range graph.ID(len(g.Events)) {
				if !o.awaited(x, y) {
					continue
				}
				if settled++; !o.Search.Enforced(x, y) {
					t.Fatalf("seed %d: %s is awaited before %s, but no path leads there", seed, g.Name(x), g.Name(y))
				}
			}
		}
	}
	if settled < 1000 {
		t.Errorf("the shortcut settled only %d pairs", settled)
	}
}
