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
	truth, err := truthOf(h, &workload{store: onMySQL, harms: []string{lostUpdate}, hidden: unknown})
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
		{"likely lost-update wallets:1 A B C", 0, 1},
		{"likely lost-update wallets:1 B C", 1, 0},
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
		s := truth.judge(form{}, slices.Values([]analysis.Conflict{conflict}))[topic{}]
		if wrong := len(s.confirmed.wrong) + len(s.likely.wrong); wrong != c.wrong || s.found() != c.found || s.visible != 1 || len(s.alarms) > 0 {
			t.Errorf("%s: got %+v, want %d false and %d of 1 found", c.claim, s, c.wrong, c.found)
		}
	}

	s := truth.judge(form{hidesRows: true}, slices.Values([]analysis.Conflict{}))[topic{kind: lostUpdate, store: onMySQL}]
	if s.happened != 1 || s.visible != 0 {
		t.Errorf("a loss on an unknown row is scored as %+v", s)
	}
}

func TestAlarmsInACorrectWorkload(t *testing.T) {
	victim := &request{trace: "A", attempt: 1, waits: []wait{{deadlocked: true}}}
	truth, err := truthOf(&history{requests: []*request{victim}}, &workload{})
	check(t, err)
	for benign, alarms := range map[string]int{"": 1, "it tried again": 0} {
		conflict := analysis.Conflict{Certainty: analysis.Confirmed, Kind: deadlock, Benign: benign, Accesses: []analysis.Access{{TraceID: "A"}}}
		s := truth.judge(form{}, slices.Values([]analysis.Conflict{conflict}))[topic{}]
		if len(s.alarms) != alarms || len(s.confirmed.wrong) > 0 || s.happened > 0 {
			t.Errorf("with the reason %q: got %+v, want %d alarms, all true", benign, s, alarms)
		}
	}
}

func TestReaches(t *testing.T) {
	// The least counts whose binomial tail is at least one in 100,000.
	for _, c := range []struct{ least, whole, percent int }{{9405, 10000, 95}, {68, 100, 85}, {5, 10, 95}} {
		if !reaches(c.least, c.whole, c.percent) || reaches(c.least-1, c.whole, c.percent) {
			t.Errorf("%d of %d is not the least that reaches %d%%", c.least, c.whole, c.percent)
		}
	}
	if !reaches(0, 0, 95) {
		t.Error("an empty sample fails")
	}
}
