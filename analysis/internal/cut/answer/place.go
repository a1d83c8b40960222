package answer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/describe"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/lookup"
	"github.com/causal/causal/event"
)

// Timing says how well the clocks could place a cut.
type Timing struct {
	// Time is what was asked for.
	Time describe.Time `json:"time"`
	// Moved are the events that the clocks put inside, but that had to leave
	// because of the Crossing messages, which they put outside when sent.
	Moved    []EventRange `json:"moved"`
	Crossing []Message    `json:"crossing"`
	// EitherSide are the events that the clock error lets lie on either side of Time.
	EitherSide []EventRange `json:"doubtful"`
}

// EventRange is the events First to Last of a process, counted from 1.
type EventRange struct {
	Process string `json:"process"`
	First   int    `json:"first"`
	Last    int    `json:"last"`
}

// ranges returns the events that high holds and low does not.
func (x *Index) ranges(low, high cut.Frontier) []EventRange {
	ranges := []EventRange{}
	for p := range low {
		if low[p] < high[p] {
			ranges = append(ranges, EventRange{x.graph.Processes[p].Name, int(low[p]) + 1, int(high[p])})
		}
	}
	return ranges
}

// After returns the least consistent cut that holds an event, or all of a
// span: the event and everything that could have caused it.
func (x *Index) After(name string) (Cut, error) {
	_, id, err := lookup.Event(x.graph, name)
	if err != nil {
		return Cut{}, err
	}
	why := fmt.Sprintf("after %s (%q) and all that could have caused it", x.graph.Name(id), x.describer.Label(id))
	return x.describeCut(x.pastOf(id), "after", why, id), nil
}

// Before returns the greatest consistent cut without an event, or any of a
// span: everything that it cannot have affected.
func (x *Index) Before(name string) (Cut, error) {
	id, _, err := lookup.Event(x.graph, name)
	if err != nil {
		return Cut{}, err
	}
	why := fmt.Sprintf("before %s (%q), with all that it cannot have affected", x.graph.Name(id), x.describer.Label(id))
	return x.describeCut(x.graph.Unaffected(id), "before", why, id), nil
}

// AtEvent returns the consistent cut that ends a process at an event, with
// the other processes where the clocks put them at that moment.
func (x *Index) AtEvent(name string) (Cut, error) {
	id, _, err := lookup.Event(x.graph, name)
	if err != nil {
		return Cut{}, err
	}
	why := fmt.Sprintf("at %s (%q), with the other processes placed by their clocks", x.graph.Name(id), x.describer.Label(id))
	if x.graph.Events[id].Time == event.NoTime {
		why = fmt.Sprintf("at %s (%q), which has no time, so with only what could have caused it", x.graph.Name(id), x.describer.Label(id))
	}
	return x.describeCut(x.around(id, x.graph.Position(id)), "at", why, id), nil
}

// around holds n events of id's process and id's causes in the others, and
// places the events that are concurrent with id by the clock.
func (x *Index) around(id graph.ID, n int32) cut.Frontier {
	f := x.pastOf(id)
	if at := x.describer.Clocks().Estimate(id); at != event.NoTime {
		timed, _ := x.byClock(at)
		f = cut.Join(f, timed)
	}
	f[x.graph.Events[id].Process] = n
	return x.poset.Below(f)
}

// byClock cuts each process at a time on the reference clock: timed ends with
// its last event up to then, and limit takes in the events without a time that
// follow. Neither need be consistent.
func (x *Index) byClock(at int64) (timed, limit cut.Frontier) {
	clocks, timed, limit := x.describer.Clocks(), x.emptyCut(), x.emptyCut()
	for p, process := range x.graph.Processes {
		for n := range process.Count {
			estimate := clocks.Estimate(process.First + graph.ID(n))
			if estimate > at {
				break
			}
			if limit[p] = n + 1; estimate != event.NoTime {
				timed[p] = n + 1
			}
		}
	}
	return timed, limit
}

// atTime returns the cut that the clocks give, with the untimed events that it
// depends on, and the greatest consistent cut within that.
func (x *Index) atTime(at int64) (byClock, repaired cut.Frontier) {
	timed, limit := x.byClock(at)
	byClock = cut.Meet(x.poset.Above(timed), limit)
	return byClock, x.poset.Below(byClock)
}

// nanoseconds converts a time, which may lie beyond the range of nanoseconds.
func (x *Index) nanoseconds(t time.Time) (int64, error) {
	if !slices.ContainsFunc(x.graph.Events, func(e graph.Event) bool { return e.Time != event.NoTime }) {
		return 0, errors.New("no event in the input has a time; name an event instead")
	}
	return max(int64(t.Sub(time.Unix(0, 0))), math.MinInt64+1), nil
}

// At returns the cut at a time on the reference clock, moved back as little
// as makes it consistent.
func (x *Index) At(t time.Time) (Cut, error) {
	at, err := x.nanoseconds(t)
	if err != nil {
		return Cut{}, err
	}
	byClock, f := x.atTime(at)
	why := fmt.Sprintf("at %s on the clock of %s", t.UTC().Format(time.RFC3339Nano), x.graph.Processes[x.describer.Clocks().Reference].Name)
	if first, last := x.describer.Period(); describe.Time(at) < first || describe.Time(at) > last {
		why += fmt.Sprintf(", outside the recording (%s to %s)", first, last)
	}
	c := x.describeCut(f, "at", why)
	c.Timing = &Timing{
		Time: describe.Time(at), Moved: x.ranges(f, byClock), EitherSide: x.ranges(x.bracket(byClock, at)),
		Crossing: x.describeMessages(cut.Backward(x.graph, x.History.Messages, byClock)),
	}
	return c, nil
}

// bracket widens a cut both ways to the events whose side of a time is proved,
// by their own clock or by happens-before.
func (x *Index) bracket(f cut.Frontier, at int64) (surely, perhaps cut.Frontier) {
	surely, perhaps = slices.Clone(f), slices.Clone(f)
	for p, process := range x.graph.Processes {
		for ; surely[p] > 0; surely[p]-- {
			if _, within := x.describer.Clocks().At(process.First + graph.ID(surely[p]-1)); within.Max <= at {
				break
			}
		}
		for ; perhaps[p] < process.Count; perhaps[p]++ {
			if _, within := x.describer.Clocks().At(process.First + graph.ID(perhaps[p])); within.Min > at {
				break
			}
		}
	}
	return x.poset.Above(surely), x.poset.Below(perhaps)
}

// Narrow keeps of a cut's state the processes, traces and locks that are shown,
// and the messages of those processes and traces. The frontier stays whole.
func (x *Index) Narrow(c Cut, showsProcess func(graph.ProcessIndex) bool, showsTrace func(event.TraceID) bool, showsLock func(string) bool) Cut {
	shown := map[string]bool{}
	for p, process := range x.graph.Processes {
		shown[process.Name] = showsProcess(graph.ProcessIndex(p))
	}
	hidesTrace := func(id string) bool { return !showsTrace(event.ParseTraceID(id)) }
	c.InFlight = slices.DeleteFunc(slices.Clone(c.InFlight), func(m Message) bool { return !shown[m.From] && !shown[m.To] || hidesTrace(m.TraceID) })
	c.Processes = slices.DeleteFunc(slices.Clone(c.Processes), func(s ProcessState) bool { return !shown[s.Process] })
	for i := range c.Processes {
		s := &c.Processes[i]
		s.OpenSpans = slices.DeleteFunc(slices.Clone(s.OpenSpans), func(span OpenSpan) bool { return hidesTrace(span.TraceID) })
		s.Locks = slices.DeleteFunc(slices.Clone(s.Locks), func(lock HeldLock) bool { return !showsLock(lock.Lock) })
	}
	return c
}
