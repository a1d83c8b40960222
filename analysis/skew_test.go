package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// checker is a request that reads, and then commits a change. Each call takes a millisecond.
type checker struct {
	reads, changes string
	readAt, commit float64
}

// missed reports whether a's read provably ended before the commit of b's change to what it read began.
func (a checker) missed(b checker) bool { return a.reads == b.changes && a.readAt+1 < b.commit }

// playCheckers has requests count a parent's children and add one, look for an address and insert it, or read one row and set another.
func playCheckers(random *rand.Rand, count int) (*incident, map[string]checker) {
	in, checkers := &incident{}, map[string]checker{}
	sort := random.IntN(3)
	for range count {
		start, key := random.Float64()*float64(8*count), 1+random.IntN(3)
		c := checker{fmt.Sprint(key), fmt.Sprint(key), start + 2, start + 8 + 30*random.Float64()}
		read, change := "SELECT count(*) FROM t WHERE event_id = %s", "INSERT INTO t (event_id) VALUES (%s)"
		switch sort {
		case 1:
			read, change = "SELECT id FROM t WHERE code = %s LIMIT 1", "INSERT INTO t (code) VALUES (%s)"
		case 2:
			read, change, c.changes = "SELECT n FROM t WHERE id = %s", "UPDATE t SET n = 0 WHERE id = %s", fmt.Sprint(1+(key+random.IntN(2))%3)
		}
		end := []string{"COMMIT", "COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(4)]
		request := in.request(start, c.commit+2).do(timed(start+0.5, "sql BEGIN"), timed(c.readAt, "sql "+fmt.Sprintf(read, c.reads)),
			timed(start+4, "sql "+fmt.Sprintf(change, c.changes)), timed(c.commit, "sql "+end))
		if end == "COMMIT" {
			checkers[request.Trace.String()] = c
		}
	}
	return in, checkers
}

// inCycle tries every order of the others for a cycle of two or three.
func inCycle(own string, checkers map[string]checker) bool {
	a := checkers[own]
	for second, b := range checkers {
		if second == own || !a.missed(b) {
			continue
		}
		for third, c := range checkers {
			if third == own && b.missed(a) || third != own && third != second && b.missed(c) && c.missed(a) && a.reads != a.changes {
				return true
			}
		}
	}
	return false
}

func TestSkewsAgainstBruteForce(t *testing.T) {
	cycles := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 15))
		in, checkers := playCheckers(random, 2+random.IntN(7))
		named := map[string]bool{}
		for _, c := range allConflicts(t, in.run(t)) {
			if c.Kind != "write-skew" && c.Kind != "duplicate-insert" {
				continue
			}
			var traces []string
			for _, a := range c.Accesses {
				traces, named[a.TraceID] = append(traces, a.TraceID), true
			}
			traces = slices.Compact(traces)
			for i, trace := range traces {
				a, committed := checkers[trace]
				b := checkers[traces[(i+1)%len(traces)]]
				if !committed || a.reads != b.changes || c.Certainty == Confirmed && !a.missed(b) || a.readAt > b.commit+1 {
					t.Fatalf("seed %d: %s %s, but %+v did not miss %+v", seed, c.Certainty, c.Kind, a, b)
				}
			}
		}
		for trace := range checkers {
			if inCycle(trace, checkers) {
				if cycles++; !named[trace] {
					t.Errorf("seed %d: %+v is in a cycle and in no conflict", seed, checkers[trace])
				}
			}
		}
	}
	if cycles < 100 {
		t.Errorf("only %d requests were in cycles", cycles)
	}
}
