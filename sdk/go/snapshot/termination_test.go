package snapshot

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/sdk/go/internal/sim"
)

// diffuse starts jobs that take a while and then send up to two smaller ones. It
// returns how many are under way or being worked on, as an outside observer sees it.
func diffuse(w *sim.World, depth int) (initiator *Node, left *atomic.Int64) {
	network, nodes := w.Network(sim.AnyOrder), make([]*Node, len(w.Members))
	left = new(atomic.Int64)
	// A job that came over TCP is not ordered after the set-up for the race detector.
	ready := make(chan struct{})
	for i, m := range w.Members {
		working, r := 0, w.Rand("jobs", i)
		finish := func(depth int, send Send) (err error) {
			for range min(depth, 1+r.IntN(2)) {
				left.Add(1)
				err = errors.Join(err, send(w.Members[r.IntN(len(nodes))].Name, fmt.Append(nil, depth-1)))
			}
			working--
			left.Add(-1)
			return err
		}
		var err error
		nodes[i], err = New(m.Clock, network.End(m), Config{
			Initiator: "a",
			State: func() State {
				return State{Idle: working == 0, Data: fmt.Append(nil, working), Variables: []attribute.KeyValue{attribute.Int("balance", working)}}
			},
			Handle: func(job Message, _ Send) error {
				working++
				time.AfterFunc(sim.Upto(r, sim.MaxDelay/4), func() {
					<-ready
					if err := nodes[i].Do(context.Background(), func(send Send) error { return finish(number(job.Body), send) }); err != nil {
						w.Error(err)
					}
				})
				return nil
			},
		})
		w.Check(err)
	}
	close(ready)
	left.Add(1)
	w.Check(nodes[0].Do(w.Context(), func(send Send) error { return send("b", fmt.Append(nil, depth)) }))
	return nodes[0], left
}

func TestTerminationSchedules(t *testing.T) {
	deceptive := 0
	for seed := range *sim.Schedules {
		var snapshots []Global
		record := sim.Virtual(t, seed, 2+seed%3, func(w *sim.World) {
			initiator, left := diffuse(w, 4)
			for ended := false; !ended; time.Sleep(sim.Upto(w.Rand("pause", len(snapshots)), sim.MaxDelay)) {
				before := left.Load()
				g, err := initiator.Take(w.Context())
				w.Check(err)
				if ended = g.Terminated(); ended && left.Load() > 0 || !ended && before == 0 {
					w.Fatalf("%d jobs were left before %+v, and %d after", before, g, left.Load())
				}
				if !ended && (Global{States: g.States}).Terminated() {
					deceptive++
				}
				snapshots = append(snapshots, g)
			}
		})
		verify(t, snapshots, record)
	}
	if t.Logf("in %d snapshots all were idle, but a job was in flight", deceptive); deceptive == 0 {
		t.Error("the schedules are too tame")
	}
}

func TestAwaitTermination(t *testing.T) {
	for _, run := range []sim.Runner{sim.Virtual, sim.OverTCP} {
		run(t, 1, 3, func(w *sim.World) {
			initiator, left := diffuse(w, 6)
			g, err := initiator.AwaitTermination(w.Context(), time.Millisecond)
			if w.Check(err); !g.Terminated() || left.Load() > 0 {
				w.Errorf("%d jobs are left after %+v", left.Load(), g)
			}
		})
	}
	sim.Virtual(t, 1, 2, func(w *sim.World) {
		_, err := openBank(w, w.Network(sim.AnyOrder))[0].AwaitTermination(w.Within(time.Second), time.Minute)
		w.WantError(err, "a-1 had [a b] busy and 0 in flight: context deadline exceeded")
	})
}
