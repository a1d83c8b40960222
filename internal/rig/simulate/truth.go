package simulate

import (
	"math"
	"time"

	"github.com/causal/causal/event"
)

// Epoch is the true time at which every run begins. True times are nanoseconds
// since the Unix epoch on a perfect clock.
const Epoch int64 = 1_700_000_000_000_000_000

// Result is what a run recorded, and what really happened.
type Result struct {
	Batch *event.Batch
	// Accesses are in the order of their effects.
	Accesses    []*Access
	LostUpdates []LostUpdate
	// Holds are in the order in which they were granted.
	Holds  []*Hold
	Clocks []Clock
	// MaxSkew is the largest difference between two clocks during the run, and
	// MaxDrift the largest drift of one, in parts per million.
	MaxSkew  time.Duration
	MaxDrift float64
	// Damaged holds the traces that lost a span.
	Damaged map[event.TraceID]bool
}

// Span is the truth about one span.
type Span struct {
	Trace event.TraceID
	ID    event.SpanID
	// Process is a place in Result.Clocks.
	Process    int
	Start, End int64
	// Lost says that the span is missing from the batch.
	Lost bool
}

// Access is one operation on a data key.
type Access struct {
	*Span
	Key string
	// Op is attr.OpRead, OpWrite, OpUpdate or OpCAS.
	Op       string
	Workload Workload
	// Request numbers the request, which a message carries into a second trace.
	Request int
	// Task numbers the branches of a request. A retry is in the branch of the first attempt.
	Task int
	// Effect is when the store applied it: after Start and before End.
	Effect int64
	// Version and Value are what it read or made. Both are 0 in a new key.
	Version, Value int64
	// Rejected marks a cas that changed nothing. It has the Version that it met.
	Rejected bool
}

// LostUpdate is a plain write that overwrote changes made since its own read.
type LostUpdate struct {
	Read, Write *Access
	Rivals      []*Access
}

// Hold is one grant of the lock "lock:KEY".
type Hold struct {
	Lock             string
	Acquire, Release *Span
	// The store kept the lock for it From the grant Until it expired or anyone
	// deleted it. Its own release took effect at Released.
	From, Until, Released int64
}

// Clock is the clock of one process.
type Clock struct {
	// Instance is the service.instance.id, which an Anonymous process omits.
	Service, Instance string
	Anonymous         bool
	Milliseconds      bool
	// Initial is the offset at Epoch, and Drift its growth in parts per million.
	Initial time.Duration
	Drift   float64
}

// Offset is how far the clock is ahead at a true time.
func (c Clock) Offset(at int64) time.Duration {
	return c.Initial + time.Duration(math.Round(float64(at-Epoch)*c.Drift/1e6))
}

// record gives the times that the process writes for a span.
func (c Clock) record(s *Span) (start, end int64) {
	start, end = s.Start+int64(c.Offset(s.Start)), s.End+int64(c.Offset(s.End))
	if c.Milliseconds {
		cut := start % int64(time.Millisecond)
		return start - cut, end - cut
	}
	return start, end
}

// measureClocks sets MaxSkew and MaxDrift. Offsets are linear, so their spread
// is widest at one end of the run, but for a nanosecond of rounding.
func (r *Result) measureClocks(end int64) {
	for _, at := range []int64{Epoch, end} {
		least, most := time.Duration(math.MaxInt64), time.Duration(math.MinInt64)
		for _, c := range r.Clocks {
			least, most = min(least, c.Offset(at)), max(most, c.Offset(at))
			r.MaxDrift = max(r.MaxDrift, math.Abs(c.Drift))
		}
		r.MaxSkew = max(r.MaxSkew, most-least)
	}
	if r.MaxDrift > 0 {
		r.MaxSkew++
	}
}
