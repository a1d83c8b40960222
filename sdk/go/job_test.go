package causal_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/propagation"

	causal "github.com/causal/causal/sdk/go"
)

func TestJobsOutsideAnySpanRace(t *testing.T) {
	for _, together := range []bool{true, false} {
		d := newDump(t)
		clock := causal.New("worker", causal.WithEventLog(d.log("worker")))
		var bothRead, jobs sync.WaitGroup
		bothRead.Add(2)
		for range 2 {
			jobs.Go(func() {
				clock.Record(t.Context(), causal.Read("k"))
				if bothRead.Done(); together {
					bothRead.Wait()
				}
				clock.Record(t.Context(), causal.Write("k"))
			})
			if !together {
				jobs.Wait()
			}
		}
		jobs.Wait()
		if got := alarmsOf(t, d); slices.Equal(got, []string{"confirmed lost-update k"}) != together || len(got) > 0 != together {
			t.Errorf("together is %t: got %q", together, got)
		}
	}
}

func TestJobsThatHoldAnOutsideLockInTurnDoNotOverlap(t *testing.T) {
	d := newDump(t)
	for i, name := range []string{"east", "west"} {
		clock := causal.New(name, causal.WithEventLog(d.log(name)),
			causal.WithTimeSource(func() time.Time { return time.Now().Add(time.Duration(i) * time.Hour) }))
		for _, event := range []causal.Event{causal.Acquire("lock"), causal.Read("k"), causal.Write("k"), causal.Release("lock")} {
			clock.Record(t.Context(), event)
		}
	}
	if got := conflictsOf(t, d.analyze()); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestAMessageOrdersJobs(t *testing.T) {
	for _, told := range []bool{true, false} {
		d, message := newDump(t), propagation.MapCarrier{}
		for _, name := range []string{"east", "west"} {
			clock := causal.New(name, causal.WithEventLog(d.log(name)))
			if told && name == "west" {
				clock.Receive(t.Context(), "turn", message)
			}
			clock.Record(t.Context(), causal.Read("k"))
			clock.Record(t.Context(), causal.Write("k"))
			clock.Send(t.Context(), "turn", message)
		}
		if got := conflictsOf(t, d.analyze()); (len(got) == 0) != told {
			t.Errorf("told is %t: got %q", told, got)
		}
	}
}
