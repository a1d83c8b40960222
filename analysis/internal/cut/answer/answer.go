// Package answer answers the questions about a run's cuts in a user's terms:
// names and times go in, and plain values come out.
package answer

import (
	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/describe"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event/parallel"
)

// Index is what the questions about one run's cuts share.
type Index struct {
	// History is each process's state over time, and the messages between them.
	History *cut.History

	poset     *cut.Poset
	graph     *graph.Graph
	describer describe.Describer
}

// New indexes a run. It calls holds once, while it orders the events.
func New(d describe.Describer, holds func() []cut.Hold) *Index {
	x := &Index{graph: d.Graph, describer: d}
	parallel.Do(func() { x.History = cut.NewHistory(d.Graph, holds()) }, func() { x.poset = cut.New(d.Graph) })
	return x
}
