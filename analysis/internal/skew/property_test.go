package skew

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/internal/rig/proptest"
)

// drawHosts keeps every two clocks within twice spread, drift aside.
func drawHosts(t *rapid.T, w *world, spread int64, anonymous bool) []*host {
	hosts := make([]*host, rapid.IntRange(2, 7).Draw(t, "hosts"))
	for i := range hosts {
		hosts[i] = newHost(fmt.Sprint("p", i), w.random.Int64N(2*spread)-spread)
		if anonymous && w.random.IntN(2) == 0 {
			hosts[i] = newReplica(fmt.Sprint("s", w.random.IntN(2)), hosts[i].offset)
		}
		hosts[i].ppm = []float64{-100, 100, 200*w.random.Float64() - 100}[w.random.IntN(3)]
		hosts[i].tick = []int64{1, us, ms}[w.random.IntN(3)]
		if hosts[i].resource.Attrs().Text("service.instance.id") == "" {
			hosts[i].tick = us
		}
	}
	return hosts
}

// checkBetween compares answers with the truth, where the filter lets it.
func checkBetween(t *rapid.T, w *world, c *Clocks, trusted func(Interval) bool) {
	for range 1500 {
		a, b := w.anyEvent(), w.anyEvent()
		if w.random.IntN(2) == 0 {
			b = w.g.Spans[max(0, w.g.Events[a].Span-graph.SpanIndex(w.random.IntN(4)))].Start
		}
		_, from := w.real(a)
		_, to := w.real(b)
		if got := c.Between(a, b); trusted(got) && !got.holds(to-from) {
			t.Fatalf("from %s at %d to %s: %+v lacks %d", w.g.Name(a), from, w.g.Name(b), got, to-from)
		}
	}
}

// drawMethod lets a small run use the methods of a large one.
func drawMethod(t *rapid.T, c *Clocks) {
	c.net.exhaustive = rapid.Bool().Draw(t, "exhaustive")
	if rapid.Bool().Draw(t, "landmarks") {
		c.net.placeLandmarks(c.net.ofProcess[c.standard])
	}
}

func always(Interval) bool { return true }

func measuredOnly(i Interval) bool { return !i.MinAssumed && !i.MaxAssumed }

func (w *world) randomTraffic(t *rapid.T, hosts []*host) {
	length := rapid.SampledFrom([]int64{20 * ms, second, 40 * second}).Draw(t, "length")
	for range rapid.IntRange(1, 120).Draw(t, "messages") {
		from, to, at := hosts[w.random.IntN(len(hosts))], hosts[w.random.IntN(len(hosts))], w.random.Int64N(length)
		if w.random.IntN(3) == 0 {
			w.message(from, to, at, w.delay()<<w.random.IntN(12))
		} else {
			w.call(from, to, at)
		}
	}
}

func TestBetweenHoldsTheTruthWithinMaxSkew(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"))
		w.randomTraffic(t, drawHosts(t, w, 45*ms, rapid.Bool().Draw(t, "anonymous")))
		c := w.measure(defaults)
		drawMethod(t, c)
		if got := warning(c, "clock-step"); got.Count > 0 {
			t.Fatalf("no clock stepped: %s", got.Message)
		}
		checkBetween(t, w, c, always)
	})
}

func TestMeasuredBoundsHoldTheTruthAtAnySkew(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"))
		w.randomTraffic(t, drawHosts(t, w, rapid.SampledFrom([]int64{ms, 300 * ms, 86400 * second}).Draw(t, "spread"), false))
		c := w.measure(defaults)
		drawMethod(t, c)
		checkBetween(t, w, c, measuredOnly)
		reference, _ := w.real(w.g.Processes[c.Reference].First)
		for i, p := range w.g.Processes {
			offset, last := c.Periods(graph.ProcessIndex(i))[0].Offset, int64(NoMin)
			ids := make([]graph.ID, p.Count)
			for j := range ids {
				ids[j] = p.First + graph.ID(j)
			}
			slices.SortFunc(ids, func(x, y graph.ID) int { return int(w.g.Events[x].Time - w.g.Events[y].Time) })
			for _, id := range ids {
				h, now := w.real(id)
				if want := h.exact(now) - reference.exact(now); !offset.holds(want) {
					t.Fatalf("%s: offset %+v lacks %d", p.Name, offset, want)
				}
				estimate, within := c.At(id)
				if h != reference && measuredOnly(within) && !within.holds(reference.exact(now)) {
					t.Fatalf("%s: %+v lacks %d", w.g.Name(id), within, reference.exact(now))
				}
				if estimate < last {
					t.Fatalf("%s: the estimate runs backwards", w.g.Name(id))
				}
				last = estimate
			}
		}
	})
}

func TestBetweenHoldsTheTruthAcrossAStep(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"))
		hosts := drawHosts(t, w, 300*ms, false)
		stepper := hosts[w.random.IntN(len(hosts))]
		stepper.stepAt = second/2 + w.random.Int64N(second)
		stepper.step = rapid.SampledFrom([]int64{20 * ms, 150 * ms, 3 * second, 3600 * second}).Draw(t, "step")
		if rapid.Bool().Draw(t, "backwards") {
			stepper.step = -stepper.step
		}
		for i := 1; i < len(hosts); i++ {
			for range 1 + w.random.IntN(2) {
				caller, gap := hosts[w.random.IntN(i)], 20*ms<<w.random.IntN(4)
				for at := w.random.Int64N(gap); at < 2*second; at += gap {
					w.call(caller, hosts[i], at)
				}
			}
		}
		c := w.measure(defaults)
		if warning(c, "clock-step").Count == 0 {
			t.Fatal("the step went unnoticed")
		}
		if rapid.Bool().Draw(t, "landmarks") {
			c.net.placeLandmarks(c.net.ofProcess[c.standard])
		}
		checkBetween(t, w, c, measuredOnly)
	})
}

func TestTheShortcutKeepsEveryOrder(t *testing.T) {
	shortcuts := 0
	proptest.Check(t, func(t *rapid.T) {
		w := newWorld(rapid.Uint64().Draw(t, "seed"))
		w.randomTraffic(t, drawHosts(t, w, 300*ms, false))
		c := w.measure(defaults)
		c.net.placeLandmarks(c.net.ofProcess[c.standard])
		for range 500 {
			from, to := c.readingOf(w.anyEvent()), c.readingOf(w.anyEvent())
			apart := Interval{Min: to.time - from.time, Max: to.time - from.time}
			quick, thorough := c.measureForOrder(from, to, apart), c.net.measure(from, to)
			if quick == thorough {
				continue
			}
			shortcuts++
			got, want := apart.minus(c.errorBetween(from, to, quick, true)), apart.minus(c.errorBetween(from, to, thorough, true))
			if got.Min > 0 != (want.Min > 0) || got.Max < 0 != (want.Max < 0) {
				t.Fatalf("the shortcut gives %+v for %+v", got, want)
			}
		}
	})
	if shortcuts == 0 {
		t.Error("the shortcut never differed from the thorough search")
	}
}
