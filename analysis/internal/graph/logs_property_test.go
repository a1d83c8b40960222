package graph

import (
	"encoding/json"
	"maps"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/internal/rig/proptest"
)

func pick(t *rapid.T, n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }

// act is one event of a message-passing run. Any event may be received.
type act struct {
	process string
	hears   int // an earlier act, or None
	clock   map[string]int
}

func drawRun(t *rapid.T) []act {
	run, latest := make([]act, 1+pick(t, 40)), map[string]map[string]int{}
	for i := range run {
		a := act{process: strconv.Itoa(pick(t, 5)), hears: pick(t, i+1) - 1, clock: map[string]int{}}
		maps.Copy(a.clock, latest[a.process])
		if a.hears != None {
			for process, n := range run[a.hears].clock {
				a.clock[process] = max(a.clock[process], n)
			}
		}
		a.clock[a.process]++
		run[i], latest[a.process] = a, a.clock
	}
	return run
}

// checkActs compares happens-before among logs whose bodies are their acts' numbers.
func checkActs(t *rapid.T, g *Graph, want func(x, y int) bool) {
	checkAgainstBruteForce(t, g)
	s := g.NewSearcher()
	for a := range ID(len(g.Events)) {
		for b := range ID(len(g.Events)) {
			x, _ := strconv.Atoi(g.Label(a))
			y, _ := strconv.Atoi(g.Label(b))
			if got := s.HappensBefore(a, b); got != want(x, y) {
				t.Fatalf("act %d before act %d: %v", x, y, got)
			}
		}
	}
}

func TestMessageLogsGiveTheTrueOrder(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var s fixture
		run, coarseness := drawRun(t), 1+pick(t, 10)
		for i, a := range run {
			attrs := []string{attr.Send, strconv.Itoa(i)}
			if a.hears != None {
				attrs = append(attrs, attr.Receive, strconv.Itoa(a.hears))
			}
			skew := int(a.process[0]) * 37 % 100
			s.log(a.process, strconv.Itoa(i), float64(i/coarseness+skew), attrs...)
		}
		checkActs(t, s.graph(), func(x, y int) bool {
			return x != y && run[x].clock[run[x].process] <= run[y].clock[run[x].process]
		})
	})
}

func TestClockLogsWithGapsAndTrimmedClocks(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		var s fixture
		run, trimming := drawRun(t), pick(t, 2) == 1
		recorded := make([]map[string]int, len(run))
		for i, a := range run {
			if pick(t, 4) == 3 {
				continue
			}
			recorded[i] = maps.Clone(a.clock)
			for process := range 5 {
				if name := strconv.Itoa(process); trimming && name != a.process && pick(t, 3) == 2 {
					delete(recorded[i], name)
				}
			}
			text, _ := json.Marshal(recorded[i])
			s.log(a.process, strconv.Itoa(i), float64(pick(t, 20)), attr.Clock, string(text))
		}
		s.logs = rapid.Permutation(s.logs).Draw(t, "lines")
		want := newRelation(len(run))
		for x, a := range run {
			for y := range run {
				want[x][y] = x != y && recorded[x] != nil && a.clock[a.process] <= recorded[y][a.process]
			}
		}
		want = want.closed()
		checkActs(t, s.graph(), func(x, y int) bool { return want[x][y] })
	})
}
