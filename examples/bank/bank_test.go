package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/causal/causal/examples/internal/group"
	"github.com/causal/causal/examples/internal/grouptest"
)

func TestMain(m *testing.M) {
	group.ServeIfMember(work)
	m.Run()
}

func TestEverySnapshotAddsUp(t *testing.T) {
	dump := t.TempDir()
	results, err := group.Run[[]audit](t.Context(), "bank", dump, struct{}{}, branches...)
	if err != nil {
		t.Fatal(err)
	}
	audits := results[0]
	run, conflicts := grouptest.Analyze(t, dump)
	cuts, screen := run.Cuts().Candidates(), describe(audits)
	if len(conflicts) > 0 || len(cuts) != len(audits) || strings.Count(screen, " 3000") != len(audits) || strings.Count(screen, "has ended") != 1 {
		t.Fatalf("the analyzer has %+v and %d cuts for\n%s", conflicts, len(cuts), screen)
	}
	inFlight := 0
	for i, a := range audits {
		if inFlight += a.InFlight; !strings.Contains(cuts[i].Why, a.ID) || !strings.Contains(cuts[i].Why, "verified to be consistent") {
			t.Errorf("the cut for %s is %s", a.ID, cuts[i].Why)
		}
		for _, p := range cuts[i].Processes {
			if fmt.Sprint(p.State["balance"]) != fmt.Sprint(a.Balances[strings.TrimPrefix(p.Process, "bank/")]) {
				t.Errorf("the analyzer has %v at %s, but the snapshot is %+v", p.State, p.Process, a)
			}
		}
	}
	if inFlight == 0 {
		t.Errorf("no snapshot caught a payment in flight:\n%s", screen)
	}
}
