package analysis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/event"
)

// lockManager plays transactions that lock random rows, a millisecond at a time. It
// refuses one that has waited for a while in a cycle, and its replies come late.
type lockManager struct {
	incident
	random   *rand.Rand
	patience int
	holders  map[int]*lockingRequest
	// cycles gives each victim's trace, and then those of the others in its cycle.
	cycles map[string][]string
}

type lockingRequest struct {
	fakeSpan
	rows []int
	// It has the first few rows, and asks for the next at a time.
	has, asks int
}

func (m *lockManager) cycleOf(victim *lockingRequest, now int) (traces []string) {
	for r := victim; r != nil && r.has < len(r.rows) && r.asks <= now && !slices.Contains(traces, r.Trace.String()); {
		traces = append(traces, r.Trace.String())
		if r = m.holders[r.rows[r.has]]; r == victim {
			return traces
		}
	}
	return nil
}

// advance reports whether the request is over.
func (m *lockManager) advance(r *lockingRequest, now int) bool {
	if now < r.asks {
		return false
	}
	reply := now + 1 + m.random.IntN(4)
	call := func(statement string, start, end int) fakeSpan {
		return r.child("query", event.Client, float64(start)-0.4, float64(end)-0.5, "db.system.name", "postgresql", "db.query.text", statement, "server.address", "store")
	}
	if r.has == len(r.rows) {
		call("COMMIT", r.asks, reply)
	} else {
		row := r.rows[r.has]
		statement := fmt.Sprintf("SELECT n FROM t WHERE id = %d FOR UPDATE", row)
		if m.holders[row] == nil {
			call(statement, r.asks, reply)
			m.holders[row], r.has, r.asks = r, r.has+1, reply
			return false
		}
		cycle := m.cycleOf(r, now)
		if now-r.asks < m.patience || cycle == nil {
			return false
		}
		m.cycles[cycle[0]] = cycle
		call(statement, r.asks, reply).fails("deadlock detected")
		call("ROLLBACK", reply, reply+1)
		r.fails("deadlock detected")
	}
	for _, row := range r.rows[:r.has] {
		delete(m.holders, row)
	}
	r.End = r.child("reply", event.Internal, float64(reply+1), float64(reply+2)).End
	return true
}

func playLocks(seed uint64, requests, patience int) *lockManager {
	const clients, rows = 8, 7
	m := &lockManager{random: rand.New(rand.NewPCG(seed, 0)), patience: patience, holders: map[int]*lockingRequest{}, cycles: map[string][]string{}}
	var running []*lockingRequest
	for now := 0; requests > 0 || len(running) > 0; now++ {
		if requests > 0 && len(running) < clients {
			begun := m.request(float64(now), float64(now)).do(fmt.Sprint(now, " sql BEGIN"))
			running, requests = append(running, &lockingRequest{fakeSpan: begun, rows: m.random.Perm(rows)[:2+m.random.IntN(2)], asks: now + 2}), requests-1
		}
		running = slices.DeleteFunc(running, func(r *lockingRequest) bool { return m.advance(r, now) })
	}
	return m
}

func TestDeadlocksAgainstALockManager(t *testing.T) {
	for _, patience := range []int{0, 10, 200} {
		m := playLocks(uint64(patience), 600, patience)
		var victims, right, proved, long int
		for _, c := range allConflicts(t, m.run(t)) {
			var traces []string
			for _, a := range c.Accesses {
				traces = append(traces, a.TraceID)
			}
			traces = slices.Compact(traces)
			cycle, asFact := m.cycles[traces[0]], strings.Contains(c.Summary, "deadlock: A held")
			if victims++; c.Kind != "deadlock" || c.Certainty != Confirmed || cycle == nil || asFact && !slices.Equal(traces, cycle) {
				t.Errorf("patience %d: %s among %v, but the cycle was %v", patience, c.Summary, traces, cycle)
			}
			if slices.Equal(traces, cycle) {
				right++
			}
			if asFact {
				proved++
				long += min(1, len(traces)-2)
			}
		}
		t.Logf("patience %d: %d victims, %d with the right cycle, %d proved, %d of those longer than two", patience, victims, right, proved, long)
		if victims != len(m.cycles) || 100*right < 95*victims || long == 0 {
			t.Errorf("patience %d: too few of %d deadlocks were found", patience, len(m.cycles))
		}
	}
}

// BenchmarkDeadlocks has a few hot rows, on which about every third request deadlocks.
func BenchmarkDeadlocks(b *testing.B) {
	for _, requests := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(requests), func(b *testing.B) {
			var batch event.Batch
			for _, span := range playLocks(1, requests, 10).spans {
				batch.Spans = append(batch.Spans, *span)
			}
			for b.Loop() {
				if findings, err := analyse(b, []*event.Batch{&batch}).Findings(Filter{}); err != nil || len(findings) == 0 {
					b.Fatal(findings, err)
				}
			}
		})
	}
}
