package analysis

import (
	"slices"
	"strings"
	"testing"
)

// played runs requests that are written as in a scenario: "SETTINGS: STEP | STEP".
func played(t *testing.T, requests ...string) *Run {
	t.Helper()
	var in incident
	for _, request := range requests {
		own, steps, _ := strings.Cut(request, ": ")
		in.play(t, settings{"lib": "pg"}.and(own), steps)
	}
	return in.run(t)
}

func gapsOf(t *testing.T, r *Run, resources ...string) Gaps {
	t.Helper()
	gaps, err := r.Gaps(Filter{Resources: resources})
	if err != nil {
		t.Fatal(err)
	}
	return gaps
}

func TestInsertsAfterReadsAreDoubted(t *testing.T) {
	r := played(t,
		": 10 SELECT id FROM members WHERE email = 'a' | 20 INSERT INTO members (email) VALUES ('a')",
		": 10 SELECT n FROM t WHERE id = 1 | 20 INSERT INTO t (id) VALUES (1) | 30 SELECT n FROM t WHERE id = 2 | 40 UPDATE t SET n = 1 WHERE id = 2",
		": 10 UPDATE views SET n = n + 1 WHERE id = 1")
	resources, _ := r.Resources(Filter{Resources: []string{"members:email=*"}})
	if len(resources) != 1 || resources[0].Verdict != "unknown" {
		t.Errorf("a predicate of a table that gained rows: %+v", resources)
	}
	wantMentions(t, gapsOf(t, r, "members:*"), "inserts one", "members:email=*")
	wantMentions(t, gapsOf(t, r, "t:*"), "inserts one") // though its verdict is worse
	if gaps := gapsOf(t, r, "views:*"); len(gaps.Doubts) > 0 {
		t.Errorf("an atomic pattern is doubted: %+v", gaps)
	}
}

func TestAnUnguardedPatternKeepsItsDoubts(t *testing.T) {
	r := played(t, ": 10 UPDATE t SET n = 1 WHERE id = 2 | 20 CALL bump(2)")
	wantMentions(t, gapsOf(t, r, "t:*"), "not understood")
}

func TestReachAtTheFindingsOwnCertainty(t *testing.T) {
	findings, _ := played(t,
		": 10 SELECT n FROM t WHERE id = 1 | 30 UPDATE t SET n = 1 WHERE id = 1",
		": 12 SELECT n FROM t WHERE id = 1 | 20 UPDATE t SET n = 1 WHERE id = 1",
		": 10 SELECT n FROM t WHERE id = 2 | 30 UPDATE t SET n = $1 WHERE id = $2",
		": 12 SELECT n FROM t WHERE id = 2 | 20 UPDATE t SET n = $1 WHERE id = $2").Findings(Filter{})
	if f := findings[0]; f.CertainKeys != 1 || f.CertainRequests != 2 || f.Keys.Affected != 2 || f.Requests.Affected != 4 {
		t.Errorf("got %+v", f)
	}
}

func TestACommitIsToldAfterItsWrite(t *testing.T) {
	// Which of two tied spans comes first is an accident, so both orders are tried.
	for _, tied := range []string{
		"30-30 COMMIT | 30-30 UPDATE t SET n = 1 WHERE id = 1", "30-30 UPDATE t SET n = 1 WHERE id = 1 | 30-30 COMMIT",
	} {
		e, err := played(t,
			": 5 BEGIN | 10 SELECT n FROM t WHERE id = 1 | "+tied,
			": 12 SELECT n FROM t WHERE id = 1 | 20 UPDATE t SET n = 2 WHERE id = 1").Explain("1", Filter{})
		var actions []string
		for _, s := range e.Steps {
			if s.Party == "A" {
				actions = append(actions, s.Action)
			}
		}
		if !slices.Equal(actions, []string{"read", "write", "commit"}) {
			t.Errorf("%s: got %v, %v", tied, actions, err)
		}
	}
}

func TestPremisesNameTheirStatement(t *testing.T) {
	const where = "route=/wallets/{id}, path=/wallets/5, server=localhost, instance="
	r := played(t,
		where+"1: 10 SELECT n FROM wallets WHERE id = $1 | 900 UPDATE wallets SET n = $1 WHERE id = $2",
		where+"2: 400 UPDATE wallets SET n = $1 WHERE id = $2")
	wantMentions(t, allConflicts(t, r), "A's read and B's write is hidden, and is taken from the URL",
		"The row of A's write is hidden, and is taken from a nearby", "set no host.name")
}
