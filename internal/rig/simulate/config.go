package simulate

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// Workload is what a request does to its key.
type Workload uint8

// The workloads.
const (
	Racy     Workload = iota // reads, then writes
	Atomic                   // increments in one step
	Locked                   // reads and writes under a lock
	Lease                    // the same, but the lock may expire while held
	Watch                    // WATCH, read, MULTI/EXEC, and again if that is rejected
	Serial                   // Racy, one request at a time
	FanOut                   // writes from several calls at once, without reading
	ReadOnly                 // reads
	workloads
)

// String is also the prefix of the workload's keys, as in "racy:3".
func (w Workload) String() string {
	return [...]string{"racy", "atomic", "locked", "lease", "watch", "serial", "fanout", "readonly"}[w]
}

// Mix weighs the workloads, as in Mix{Racy: 3, Atomic: 1}.
type Mix [workloads]int

// Config describes a run. Each float64 but Drift is a share, from 0 to 1.
type Config struct {
	Seed uint64

	// Each of the Services has Replicas processes. A request enters at the first
	// service, and reaches the store after 1 to Hops calls or messages (or none,
	// when Hops is 0).
	Services, Replicas, Hops int
	Requests                 int
	Mix                      Mix

	// Each workload has Keys keys. The Hot share of requests go to the first
	// HotKeys of them.
	Keys, HotKeys int
	Hot           float64
	// Shared requests use the keys "shared:N", where workloads meet. Serial ones never do.
	Shared float64

	// Mean delays: between arrivals, one way between services, one way to the
	// store, and between the steps of a handler.
	Interval, Network, Store, Work time.Duration

	// Skew bounds the difference between any two clocks when the run begins.
	Skew time.Duration
	// Drift bounds how fast each clock gains or loses, in parts per million.
	Drift float64

	// LateServers is the share of server spans that end after their reply.
	LateServers float64
	// Timeouts is the share of last calls that have a deadline and a slow server.
	// A caller that times out tries once more, while that server goes on.
	Timeouts float64
	// Queued is the share of last hops that are a message, handled in a linked trace.
	Queued float64
	// LostSpans is the share of spans left unrecorded. It changes nothing else in the run.
	LostSpans float64
	// Milliseconds is the share of services that cut starts to whole
	// milliseconds and add an exact duration, as Node does.
	Milliseconds float64
	// Anonymous is the share of services whose replicas name no instance.
	Anonymous float64
	// Annotated is the share of keys recorded with causal.* attributes instead of
	// Redis statements, and Versioned the share of those that also give versions.
	Annotated, Versioned float64
}

// Default is a small, busy system with skewed clocks and clean Redis spans.
func Default() Config {
	return Config{
		Services: 3, Replicas: 2, Hops: 2, Requests: 100, Mix: Mix{1, 1, 1, 1, 1, 1, 1, 1}, Keys: 2,
		Interval: time.Millisecond, Network: 500 * time.Microsecond, Store: 500 * time.Microsecond, Work: 500 * time.Microsecond,
		Skew: 50 * time.Millisecond, Drift: 50,
	}
}

// Varied is a small run for property tests, whose every setting depends on the
// seed. Each flaw is absent from half of the runs.
func Varied(seed uint64) Config {
	random := rand.New(rand.NewPCG(seed, configStream))
	sometimes := func(most float64) float64 { return float64(random.IntN(2)) * most * random.Float64() }
	delay := func() time.Duration { return 50 * time.Microsecond << random.IntN(8) }
	c := Config{
		Seed: seed, Services: 1 + random.IntN(5), Replicas: 1 + random.IntN(3), Hops: random.IntN(4),
		Requests: 10 + random.IntN(50), Keys: 1 + random.IntN(4), HotKeys: 1, Hot: sometimes(1), Shared: sometimes(0.5),
		Interval: 4 * delay(), Network: delay(), Store: delay(), Work: delay(),
		Skew: time.Duration(sometimes(float64(500 * time.Millisecond))), Drift: sometimes(100),
		LateServers: sometimes(0.5), Timeouts: sometimes(0.3), Queued: sometimes(0.5), LostSpans: sometimes(0.1),
		Milliseconds: sometimes(1), Anonymous: sometimes(1), Annotated: sometimes(1), Versioned: sometimes(1),
	}
	for range 1 + random.IntN(8) {
		c.Mix[random.IntN(len(c.Mix))]++
	}
	return c
}

// Large is a run of about that many spans for benchmarks: 200 processes in 20
// services, with hot keys and links, where about a fifth of the spans are accesses.
func Large(spans int) Config {
	const spansPerRequest = 9.2
	c := Default()
	c.Services, c.Replicas, c.Hops, c.Requests = 20, 10, 5, int(float64(spans)/spansPerRequest)
	c.Mix = Mix{Racy: 8, Atomic: 3, Locked: 2, Lease: 1, Watch: 2, Serial: 1, FanOut: 1, ReadOnly: 2}
	c.Keys, c.HotKeys, c.Hot = 5000, 3, 0.3
	c.LateServers, c.Timeouts, c.Queued = 0.02, 0.01, 0.1
	return c
}

func (c Config) validate() error {
	shares := []float64{
		c.Hot, c.Shared, c.LateServers, c.Timeouts, c.Queued, c.LostSpans, c.Milliseconds, c.Anonymous, c.Annotated, c.Versioned,
	}
	switch {
	case min(c.Services, c.Replicas, c.Keys) < 1:
		return errors.New("simulate: a run needs at least one service, replica and key")
	case min(c.Hops, c.Requests, c.HotKeys) < 0, min(c.Interval, c.Network, c.Store, c.Work, c.Skew) < 0:
		return errors.New("simulate: a count or duration is negative")
	case c.HotKeys > c.Keys, c.Hot > 0 && c.HotKeys == 0:
		return errors.New("simulate: HotKeys must be from 1 to Keys")
	case slices.Min(c.Mix[:]) < 0, c.Mix == Mix{}:
		return errors.New("simulate: Mix needs a positive weight and no negative one")
	case slices.ContainsFunc(shares, func(share float64) bool { return !(0 <= share && share <= 1) }):
		return errors.New("simulate: a share is outside 0 to 1")
	case !(0 <= c.Drift && c.Drift < 1e6):
		return errors.New("simulate: Drift must be from 0 to under a million parts per million")
	}
	return nil
}
