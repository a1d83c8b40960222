package analysis

import (
	"fmt"
	"iter"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

func pairNames(pairs iter.Seq[Pair]) (names []string) {
	for p := range pairs {
		names = append(names, min(p.A.ID, p.B.ID)+" "+max(p.A.ID, p.B.ID))
	}
	slices.Sort(names)
	return names
}

func TestConcurrentMatchesBruteForce(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		g := drawGossip(t)
		filter := Filter{Services: rapid.SliceOfN(rapid.SampledFrom(g.processes), 0, 2).Draw(t, "services")}
		shown := func(i int) bool { return len(filter.Services) == 0 || slices.Contains(filter.Services, g.processes[i]) }
		with := rapid.IntRange(0, len(g.names)-1).Draw(t, "with")
		var want, wantWith []string
		for a, first := range g.names {
			for b, second := range g.names {
				if g.concurrent(a, b) && first < second && (shown(a) || shown(b)) {
					want = append(want, first+" "+second)
				}
				if g.concurrent(a, b) && a == with && shown(b) {
					wantWith = append(wantWith, min(first, second)+" "+max(first, second))
				}
			}
		}
		expect := func(want []string) func(uint64, iter.Seq[Pair], error) {
			return func(count uint64, pairs iter.Seq[Pair], err error) {
				if err != nil {
					t.Fatal(err)
				}
				slices.Sort(want)
				if got := pairNames(pairs); int(count) != len(want) || !slices.Equal(got, want) {
					t.Fatalf("got %d: %v, want %v", count, got, want)
				}
				for range pairs {
					break // an iterator that went on would panic
				}
			}
		}
		expect(want)(g.run.Concurrent(filter))
		expect(wantWith)(g.run.ConcurrentWith(g.names[with], filter))
	})
}

func TestConcurrentAcrossManyProcesses(t *testing.T) {
	const processes = vectorWidth + 10
	var lines []string
	for i := range processes {
		lines = append(lines, fmt.Sprintf("p%03d/1 %x 1 0 server 0 1", i, i+1))
	}
	count, pairs, err := runOfSpans(t, lines...).Concurrent(Filter{Services: []string{"p000", fmt.Sprint("p", processes-1)}})
	if err != nil {
		t.Fatal(err)
	}
	// Each of the two has 2 × 2 pairs with every other process, and they share one such set.
	const want = 4 * (2*(processes-1) - 1)
	if listed := len(slices.Compact(pairNames(pairs))); count != want || listed != want {
		t.Errorf("counted %d and listed %d, want %d", count, listed, want)
	}
}

func TestConcurrentWithWholeSpan(t *testing.T) {
	run := runOfSpans(t, "web/1 1 a 0 server 0 30", "web/1 2 b 0 server 10 50", "web/1 3 c 0 server 60 70", "db/1 4 d 0 server 0 -")
	_, pairs, err := run.ConcurrentWith("b", Filter{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := pairNames(pairs), []string{"db/1#1 web/1#2", "web/1#2 web/1#3"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
