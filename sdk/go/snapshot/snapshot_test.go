package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/analysis"
	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/internal/sim"
	"github.com/causal/causal/sdk/go/transport"
)

const opening = 1000

func number(text []byte) int {
	n, _ := strconv.Atoi(string(text))
	return n
}

// branch is a member of a bank, whose messages are amounts.
type branch struct {
	*Node
	balance int
}

func (b *branch) state() State {
	return State{Data: fmt.Append(nil, b.balance), Variables: []attribute.KeyValue{attribute.Int("balance", b.balance)}}
}

func (b *branch) pay(to string, amount int) error {
	return b.Do(context.Background(), func(send Send) error {
		b.balance -= amount
		return send(to, fmt.Append(nil, amount))
	})
}

func openBank(w *sim.World, network *sim.Network) (bank []*branch) {
	for _, m := range w.Members {
		b := &branch{balance: opening}
		var err error
		b.Node, err = New(m.Clock, network.End(m), Config{Initiator: "a", State: b.state, Handle: func(m Message, _ Send) error {
			b.balance += number(m.Body)
			return nil
		}})
		w.Check(err)
		bank = append(bank, b)
	}
	return bank
}

// trade has each branch make ten payments, some to itself.
func trade(w *sim.World, bank []*branch) {
	for i, b := range bank {
		w.Go(func() {
			r := w.Rand("payments", i)
			for range 10 {
				time.Sleep(sim.Upto(r, sim.MaxDelay))
				if err := b.pay(w.Members[r.IntN(len(bank))].Name, 1+r.IntN(100)); err != nil {
					w.Error(err)
				}
			}
		})
	}
}

func total(g Global) (sum int) {
	for _, state := range g.States {
		sum += number(state.Data)
	}
	for _, m := range g.InFlight {
		sum += number(m.Body)
	}
	return sum
}

type audit struct {
	snapshots            []Global
	abandoned, overtaken int
}

// audited takes three snapshots of a busy bank, and gives up on some others half-way.
func audited(t *testing.T, run sim.Runner, seed int) (a audit, record sim.Record) {
	record = run(t, seed, 1+seed%4, func(w *sim.World) {
		network := w.Network(sim.AnyOrder)
		bank, r := openBank(w, network), w.Rand("audits")
		trade(w, bank)
		for len(a.snapshots) < 3 {
			time.Sleep(sim.Upto(r, sim.MaxDelay/2))
			ctx := context.Background()
			if r.IntN(4) == 0 {
				ctx = w.Within(sim.Upto(r, sim.MaxDelay/2))
			}
			g, err := bank[0].Take(ctx)
			if errors.Is(err, context.DeadlineExceeded) {
				a.abandoned++
				continue
			}
			if w.Check(err); total(g) != opening*len(bank) || len(g.States) != len(bank) {
				w.Errorf("%+v adds up to %d", g, total(g))
			}
			a.snapshots = append(a.snapshots, g)
		}
		w.Settle()
		a.overtaken = network.Overtaken()
	})
	return a, record
}

// verify holds each snapshot against the state that the analyzer works out from the records alone.
func verify(t *testing.T, snapshots []Global, record sim.Record) {
	t.Helper()
	run := record.Analyze(t)
	cuts := run.Cuts().Candidates()
	if found := sim.Findings(t, run); found != nil || slices.ContainsFunc(cuts, func(c analysis.Cut) bool { return c.Kind != "snapshot" }) {
		t.Fatalf("seed %d: the analyzer found %q and %+v", record.Seed, found, cuts)
	}
	for _, g := range snapshots {
		at := slices.IndexFunc(cuts, func(c analysis.Cut) bool { return strings.Contains(c.Why, strconv.Quote(g.ID)) })
		if at < 0 {
			t.Fatalf("seed %d: the analyzer does not show %s", record.Seed, g.ID)
		}
		var taken, derived []string
		for name, state := range g.States {
			taken = append(taken, fmt.Sprintf("member/%s has %s", name, state.Data))
		}
		for _, m := range g.InFlight {
			taken = append(taken, fmt.Sprintf("member/%s to member/%s", m.From, m.To))
		}
		for _, p := range cuts[at].Processes {
			derived = append(derived, fmt.Sprintf("%s has %v", p.Process, p.State["balance"]))
		}
		for _, m := range cuts[at].InFlight {
			if m.Name == "send "+kindMessage {
				derived = append(derived, m.From+" to "+m.To)
			}
		}
		slices.Sort(taken)
		if slices.Sort(derived); !slices.Equal(taken, derived) {
			t.Fatalf("seed %d: %s is %q, but the analyzer has %q", record.Seed, g.ID, taken, derived)
		}
	}
}

func TestSchedules(t *testing.T) {
	var snapshots, inFlight, abandoned, overtaken int
	for seed := range *sim.Schedules {
		a, record := audited(t, sim.Virtual, seed)
		verify(t, a.snapshots, record)
		for _, g := range a.snapshots {
			snapshots, inFlight = snapshots+1, inFlight+len(g.InFlight)
		}
		abandoned, overtaken = abandoned+a.abandoned, overtaken+a.overtaken
	}
	t.Logf("%d snapshots caught %d messages in flight; %d others were abandoned, and %d messages overtook another", snapshots, inFlight, abandoned, overtaken)
	if min(inFlight, abandoned, overtaken) == 0 {
		t.Error("the schedules are too tame")
	}
	sim.Repeats(t, func(seed int) sim.Record {
		_, record := audited(t, sim.Virtual, seed)
		return record
	})
}

func TestOverTCP(t *testing.T) {
	for seed := range 4 {
		a, record := audited(t, sim.OverTCP, seed)
		verify(t, a.snapshots, record)
	}
}

// Every branch records its balance when its own wall clock shows an agreed time.
// It is even given the messages in flight for free, and still money appears.
func TestBrokenByWallClock(t *testing.T) {
	inconsistent := 0
	for seed := range 200 {
		var sum atomic.Int64
		var early atomic.Bool
		record := sim.Virtual(t, seed, 3, func(w *sim.World) {
			network, agreed := w.Network(sim.AnyOrder), time.Now().Add(2*sim.MaxSkew)
			recorded := make([]atomic.Bool, len(w.Members))
			for i, m := range w.Members {
				// A body is an amount of 1, and says whether its sender had recorded.
				balance := opening
				node, err := New(m.Clock, network.End(m), Config{Initiator: "a", State: func() State { return State{} }, Handle: func(m Message, _ Send) error {
					balance++
					if sentAfter, receivedAfter := string(m.Body) == "true", recorded[i].Load(); sentAfter && !receivedAfter {
						early.Store(true)
					} else if !sentAfter && receivedAfter {
						sum.Add(1)
					}
					return nil
				}})
				w.Check(err)
				w.Go(func() {
					for r := w.Rand("payments", i); m.Clock.Now().Before(agreed.Add(sim.MaxSkew)); time.Sleep(sim.Upto(r, sim.MaxDelay)) {
						_ = node.Do(w.Context(), func(send Send) error {
							balance--
							return send(w.Members[r.IntN(len(w.Members))].Name, fmt.Append(nil, recorded[i].Load()))
						})
					}
				})
				w.Go(func() {
					time.Sleep(agreed.Sub(m.Clock.Now()))
					_ = node.Do(w.Context(), func(Send) error {
						recorded[i].Store(true)
						sum.Add(int64(balance))
						m.Clock.Record(w.Context(), causal.Snapshot("noon", attribute.Int("balance", balance)))
						return nil
					})
				})
			}
		})
		cuts := record.Analyze(t).Cuts().Candidates()
		if wrong := sum.Load() != 3*opening; len(cuts) != 1 || wrong != early.Load() || strings.Contains(cuts[0].Why, "is inconsistent") != wrong {
			t.Fatalf("seed %d: the total is %d, and the analyzer shows %+v", seed, sum.Load(), cuts)
		} else if wrong {
			inconsistent++
			record.Keep(t)
		}
	}
	if t.Logf("the total was wrong in %d schedules", inconsistent); inconsistent == 0 {
		t.Error("the wall clock never failed")
	}
}

func TestErrorsSayWho(t *testing.T) {
	sim.Virtual(t, 1, 3, func(w *sim.World) {
		network, lose := w.Network(sim.AnyOrder), true
		network.Copies = func(m transport.Message) int {
			if lose && m.To == "c" {
				return 0
			}
			return 1
		}
		bank := openBank(w, network)
		w.Go(func() {
			time.Sleep(time.Millisecond)
			_, err := bank[0].Take(w.Within(time.Millisecond * 100))
			w.WantWaiting(err, "a report", "c")
		})
		_, err := bank[0].Take(w.Within(time.Second))
		w.WantError(err, "snapshot: waiting for a report from c: context deadline exceeded")

		lose = false
		g, err := bank[0].Take(w.Context())
		if w.Check(err); total(g) != 3*opening {
			w.Errorf("after a timeout, the next snapshot is %+v", g)
		}

		lose = true
		w.Check(bank[1].pay("c", 5))
		lose = false
		_, err = bank[0].Take(w.Within(time.Second))
		w.WantWaiting(err, "the copy of a message in flight", "c")
	})
}

func TestMisuse(t *testing.T) {
	sim.Virtual(t, 1, 2, func(w *sim.World) {
		a, b := w.Members[0], w.Members[1]
		network := w.Network(sim.AnyOrder)
		bank := openBank(w, network)
		_, err := bank[1].Take(w.Context())
		w.WantError(err, "only a takes snapshots, and this is b")
		w.WantError(bank[0].pay("z", 0), `"z" is not among the members`)
		var kept Send
		w.WantError(bank[0].Do(w.Context(), func(send Send) error {
			kept = send
			return send("b", make([]byte, transport.MaxBody+1))
		}), "over the limit")
		w.WantError(kept("b", nil), "after its step had ended")

		network.Copies = func(transport.Message) int { return 2 }
		w.Check(bank[0].pay("b", 5))
		w.WantError(bank[1].Wait(), "message 1 from a came twice")
		if w.WantError(bank[1].pay("a", 0), "b has stopped"); bank[1].balance != opening+5 {
			w.Errorf("b has %d", bank[1].balance)
		}

		network = w.Network(sim.AnyOrder)
		config := Config{
			Initiator: "a", Handle: func(Message, Send) error { return errors.New("no such account") },
			State: func() State { return State{Data: make([]byte, transport.MaxBody+1)} },
		}
		large, err := New(b.Clock, network.End(b), config)
		w.Check(err)
		config.State = bank[0].state
		small, err := New(a.Clock, network.End(a), config)
		w.Check(err)
		_, err = small.Take(w.Context())
		w.WantError(err, "snapshot: b: a state of 16777217 bytes is over the limit")
		w.Check(small.Do(w.Context(), func(send Send) error { return send("b", nil) }))
		w.WantError(large.Wait(), "b has stopped: no such account")

		_, err = New(a.Clock, network.End(a), Config{Initiator: "z"})
		w.WantError(err, `the initiator: "z" is not among`)
		_, err = New(a.Clock, network.End(a), Config{Initiator: "a"})
		w.WantError(err, "Handle and State are needed")
	})
}
