package picture

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
)

// A shading is the stretch that a picture shades: mostly that in which another request could do harm.
type shading struct {
	// from and to are the first and last of the events.
	from, to diagram.ID
	events   []diagram.ID
	label    string
}

// findShading falls back on all the steps.
func findShading(s *scene, told analysis.Shading) shading {
	sh := shading{label: told.Label}
	for _, name := range told.Events {
		sh.events = append(sh.events, s.graph.Find(name))
	}
	if len(sh.events) == 0 {
		sh.label = "the steps of this finding"
		for _, m := range s.marks {
			sh.events = append(sh.events, m.start)
		}
	}
	return sh
}

// order finds the shading's ends, given each event's place.
func (sh *shading) order(place func(diagram.ID) int) {
	byPlace := func(a, b diagram.ID) int { return cmp.Compare(place(a), place(b)) }
	sh.from, sh.to = slices.MinFunc(sh.events, byPlace), slices.MaxFunc(sh.events, byPlace)
}
