package analysis

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

func TestTimelineIsLamportsTotalOrder(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		g := drawGossip(t)
		count, sequence, err := g.run.Timeline(Filter{})
		if err != nil {
			t.Fatal(err)
		}
		entries := slices.Collect(sequence)
		if count != len(g.names) || len(entries) != count {
			t.Fatalf("counted %d and listed %d of %d", count, len(entries), len(g.names))
		}
		for i, e := range entries {
			longest := 0
			for j, other := range entries {
				if g.precedes[g.index(other.Event)][g.index(e.Event)] {
					longest = max(longest, other.Lamport)
				}
				if j < i && (other.Lamport > e.Lamport || other.Lamport == e.Lamport && other.Process >= e.Process) {
					t.Fatalf("%s is listed before %s", other.ID, e.ID)
				}
			}
			if e.Lamport != longest+1 {
				t.Fatalf("%s has Lamport time %d, and its latest cause %d", e.ID, e.Lamport, longest)
			}
		}
	})
}
