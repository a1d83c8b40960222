package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/analysis"
)

func TestJudge(t *testing.T) {
	// B overwrote A's change, and C followed B.
	h := historyOf([]int64{v1, v2, v3}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial)), changing("C", writes(v3, v2)))
	for _, r := range h.requests {
		r.workload = &workload{name: "credit", hidden: unknown}
	}
	truth, err := h.truth()
	check(t, err)

	for _, c := range []struct {
		claim        string
		wrong, found int
	}{
		{"confirmed lost-update wallets:1 A B", 0, 1},
		{"likely lost-update public.wallets:id=1 B B A", 0, 1},
		{"possible lost-update wallets:1 A B", 0, 0},
		{"confirmed write-write wallets:1 A B", 0, 0},
		{"confirmed lost-update wallets:1 A C", 1, 0},
		{"likely lost-update wallets:1 A B C", 1, 1},
		{"confirmed lost-update owners:1 A B", 1, 0},
		{"likely deadlock wallets:1 A B", 1, 0},
		{"confirmed lost-update wallets:1 A", 1, 0},
		{"confirmed lost-update wallets:1", 1, 0},
	} {
		words := strings.Fields(c.claim)
		conflict := analysis.Conflict{Certainty: words[0], Kind: words[1], Resource: words[2]}
		for _, trace := range words[3:] {
			conflict.Accesses = append(conflict.Accesses, analysis.Access{TraceID: trace})
		}
		s, _ := truth.judge(form{}, slices.Values([]analysis.Conflict{conflict}))
		if wrong := len(s.confirmed.wrong) + len(s.likely.wrong); wrong != c.wrong || s.found() != c.found || s.visible != 1 {
			t.Errorf("%s: got %+v, want %d false and %d of 1 found", c.claim, s, c.wrong, c.found)
		}
	}

	if _, by := truth.judge(form{hidesRows: true}, slices.Values([]analysis.Conflict{})); by["credit"].lost != 1 || by["credit"].visible != 0 {
		t.Errorf("a loss on an unknown row is scored as %+v", by["credit"])
	}
}

// Three standard errors of 10,000 trials are 65 at 95%, and 90 at 90%.
func TestThresholds(t *testing.T) {
	within := score{likely: tally{10000, make([]string, 565)}, visible: 10000, missed: make([]string, 1089)}
	below := score{likely: tally{10000, make([]string, 566)}, visible: 10000, missed: make([]string, 1091)}
	if !within.likelyAreTrue() || !within.lostAreFound() || below.likelyAreTrue() || below.lostAreFound() {
		t.Error("the thresholds are not 95% and 90%, less three standard errors")
	}
}
