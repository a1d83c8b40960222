package answer_test

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/proptest"
)

type cutFailer interface {
	Helper()
	Fatalf(string, ...any)
}

func cutEqual[T any](t cutFailer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestCheckCutMatchesTheLattice(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		for range 10 {
			f := rapid.SampledFrom(w.frontiers).Draw(t, "frontier")
			check, err := w.run.Cuts().Check(w.named(f))
			cutEqual(t, "error", err, nil)
			cutEqual(t, "consistent", check.Consistent, slices.Contains(w.lattice, f))
			cutEqual(t, "crossing", spellMessages(check.Crossing), w.crossing(f))
			cutEqual(t, "in flight", spellMessages(check.InFlight), w.inFlight(f))
			cutEqual(t, "below", w.point(check.Below), w.greatest(func(c cutPoint) bool { return c.within(f) }))
			cutEqual(t, "above", w.point(check.Above), w.least(f.within))
			if !check.Consistent {
				continue
			}
			for _, state := range check.Cut.Processes {
				p, want := slices.Index(w.names, state.Process), any(nil)
				if x := w.values[p][f[p]]; x >= 0 {
					want = x
				}
				cutEqual(t, state.Process+".x", state.State["x"], want)
				cutEqual(t, "last event", state.Last.ID, fmt.Sprint(state.Process, "#", f[p]))
			}
		}
	})
}

func TestConsistentCutsAreClosedUnderMeetAndJoin(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		a, b := rapid.SampledFrom(w.lattice).Draw(t, "a"), rapid.SampledFrom(w.lattice).Draw(t, "b")
		cutEqual(t, "meet", w.point(w.named(a).Meet(w.named(b))), w.greatest(func(c cutPoint) bool { return c.within(a) && c.within(b) }))
		cutEqual(t, "join", w.point(w.named(a).Join(w.named(b))), w.least(func(c cutPoint) bool { return a.within(c) && b.within(c) }))

		from, _ := w.run.Cuts().Check(w.named(a))
		to, _ := w.run.Cuts().Check(w.named(b))
		diff := from.Cut.Diff(*to.Cut)
		relations := map[[2]bool]string{{true, true}: "same", {true, false}: "before", {false, true}: "after", {false, false}: "concurrent"}
		cutEqual(t, "relation", diff.Relation, relations[[2]bool{a.within(b), b.within(a)}])
		cutEqual(t, "departed", spellMessages(diff.Departed), w.spell(func(m cutMessage) bool {
			return m.sent(b) && !m.received(b) && (!m.sent(a) || m.received(a))
		}))
	})
}

func TestCutsBesideAnEventMatchTheLattice(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		p := rapid.IntRange(0, len(w.names)-1).Draw(t, "process")
		n := rapid.IntRange(1, len(w.values[p])-1).Draw(t, "event")
		name := fmt.Sprint(w.names[p], "#", n)
		after, _ := w.run.Cuts().After(name)
		cutEqual(t, "after", w.point(after.Frontier), w.least(func(c cutPoint) bool { return c[p] >= n }))
		before, _ := w.run.Cuts().Before(name)
		cutEqual(t, "before", w.point(before.Frontier), w.greatest(func(c cutPoint) bool { return c[p] < n }))
		at, _ := w.run.Cuts().AtEvent(name)
		if f := w.point(at.Frontier); f[p] != n || !slices.Contains(w.lattice, f) {
			t.Fatalf("the cut at %s is %v", name, f)
		}
	})
}

func TestCutAtATimeIsTheGreatestThatTheClocksAllow(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		at := 1e18 + rapid.Int64Range(-5, 30).Draw(t, "ms")*1e6
		var byClock cutPoint
		_, events, err := w.run.Timeline(analysis.Filter{})
		cutEqual(t, "error", err, nil)
		var passed [len(byClock)]bool
		for e := range events {
			p := slices.Index(w.names, e.Process)
			if passed[p] = passed[p] || int64(e.At.Time) > at; !passed[p] {
				byClock[p]++
			}
		}
		c, err := w.run.Cuts().At(time.Unix(0, at))
		cutEqual(t, "error", err, nil)
		f := w.point(c.Frontier)
		cutEqual(t, "frontier", f, w.greatest(func(c cutPoint) bool { return c.within(byClock) }))
		for _, moved := range c.Timing.Moved {
			f[slices.Index(w.names, moved.Process)] += moved.Last - moved.First + 1
		}
		cutEqual(t, "with what moved", f, byClock)
		cutEqual(t, "crossing", spellMessages(c.Timing.Crossing), w.crossing(byClock))
	})
}

func TestCountAndListMatchTheLattice(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		scope, all := w.drawScope(t)
		for quiet, want := range map[bool][]cutPoint{false: all, true: w.where(all, func(f cutPoint) bool { return w.inFlight(f) == nil })} {
			set, err := w.run.Cuts().Within(scope, quiet)
			cutEqual(t, "error", err, nil)
			listed := []cutPoint{}
			for c := range set.All() {
				listed = append(listed, w.point(c.Frontier))
			}
			cutEqual(t, "list", listed, want)
			count := set.Count()
			cutEqual(t, "count", fmt.Sprint(count.Count, count.Exact, count.AtMost), fmt.Sprint(len(want), true, len(want)))
			for budget := int64(1); budget < 1000; budget *= 5 {
				set, err := w.run.Cuts().Within(analysis.CutScope{From: scope.From, To: scope.To, Budget: budget}, quiet)
				cutEqual(t, "error", err, nil)
				count, n := set.Count(), int64(len(want))
				if count.Count.Int64() > n || count.AtMost.Int64() < n || count.Exact && count.Count.Int64() != n {
					t.Fatalf("with a budget of %d: %+v, but there are %d", budget, count, n)
				}
			}
		}
	})
}

func TestRestorePointsDescendThroughQuietCuts(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		scope, all := w.drawScope(t)
		quiet := w.where(all, func(f cutPoint) bool { return w.inFlight(f) == nil })
		points, err := w.run.Cuts().RestorePoints(scope)
		cutEqual(t, "error", err, nil)
		chain := slices.Collect(points.Cuts)
		cutEqual(t, "count", points.Count, len(chain))
		cutEqual(t, "none", len(chain) == 0, len(quiet) == 0)
		for i, c := range chain {
			f := w.point(c.Frontier)
			if i == 0 {
				cutEqual(t, "latest", f, quiet[len(quiet)-1])
			} else if later := w.point(chain[i-1].Frontier); !slices.Contains(quiet, f) || !f.within(later) || f == later {
				t.Fatalf("%v follows %v", f, later)
			}
		}
	})
}

func TestTerminationIsTheFirstCutThatStaysAtRest(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		restless := w.where(w.lattice, func(f cutPoint) bool {
			for p := range w.names {
				if !w.idle[p][f[p]] {
					return true
				}
			}
			return w.inFlight(f) != nil
		})
		stable := w.where(w.lattice, func(f cutPoint) bool { return !slices.ContainsFunc(restless, f.within) })
		got := w.run.Cuts().Termination()
		cutEqual(t, "verdict", got.Verdict, fmt.Sprint(len(stable) > 0))
		cutEqual(t, "sent", got.Sent, len(w.messages))
		if len(stable) > 0 {
			cutEqual(t, "cut", w.point(got.Cut.Frontier), stable[0])
		}
	})
}

func independentProcesses(t interface{ Fatal(...any) }) *analysis.Run {
	var logs cutLogs
	for i := range 20 * 10 {
		logs.add(fmt.Sprint("p", i%20), event.NoTime)
	}
	return logs.run(t)
}

// Etcd 21928.
func TestIndependentProcessesMultiply(t *testing.T) {
	set, err := independentProcesses(t).Cuts().Within(analysis.CutScope{Budget: 1}, false)
	cutEqual(t, "error", err, nil)
	want := new(big.Int).Exp(big.NewInt(11), big.NewInt(20), nil)
	cutEqual(t, "count", set.Count(), analysis.CutCount{Count: want, Exact: true, AtMost: want})
}

func TestSnapshotsAreVerified(t *testing.T) {
	for _, c := range []struct {
		name, kind, frontier string
		inFlight             []string
		lines                []string
	}{
		{"a transfer in flight", "snapshot", "a=2,b=1", []string{"a#1>b#2"}, []string{"a send=m", "a snapshot=s", "b snapshot=s", "b receive=m"}},
		{"recorded on receiving the marker", "snapshot", "a=1,b=1", nil, []string{"a snapshot=s", "a send=marker", "b", "b receive=marker snapshot=s"}},
		{"a transfer from the future", "repaired", "a=2,b=2", nil, []string{"a snapshot=s", "a send=m", "b receive=m", "b snapshot=s"}},
	} {
		cuts := runOf(t, c.lines...).Cuts().Candidates()
		cutEqual(t, c.name, len(cuts), 1)
		cutEqual(t, c.name, []any{cuts[0].Kind, cuts[0].Frontier.String(), spellMessages(cuts[0].InFlight)}, []any{c.kind, c.frontier, c.inFlight})
		cutEqual(t, cuts[0].Why, strings.Contains(cuts[0].Why, "inconsistent"), c.kind == "repaired")
	}
}

// failingCalls has a failure that a retry absorbed, and a later one that reached its root.
func failingCalls(t *testing.T) *analysis.Run {
	var batch event.Batch
	add := func(service, name, id, parent string, kind event.Kind, start, end int64, status event.Status) {
		batch.Spans = append(batch.Spans, event.Span{
			Trace: event.ParseTraceID(id[:1]), ID: event.ParseSpanID(id), Parent: event.ParseSpanID(parent), Name: name, Kind: kind, Status: status,
			Start: 1e18 + start*1e6 + 1, End: 1e18 + end*1e6 + 1, Resource: event.NewResource(event.StringAttrs("service.name", service)),
		})
	}
	add("web", "GET /", "a1", "", event.Server, 0, 20, event.StatusUnset)
	add("web", "try", "a2", "a1", event.Internal, 1, 5, event.StatusError)
	add("web", "POST /pay", "b1", "", event.Server, 30, 60, event.StatusError)
	add("web", "call bank", "b2", "b1", event.Client, 31, 59, event.StatusError)
	add("bank", "charge", "b3", "b2", event.Server, 32, 58, event.StatusError)
	add("bank", "lookup", "b4", "b3", event.Internal, 33, 40, event.StatusUnset)
	run, err := analysis.New(event.Merge(&batch), analysis.DefaultOptions())
	cutEqual(t, "error", err, nil)
	return run
}

func TestCandidateBeforeTheFirstErrorThatReachesARoot(t *testing.T) {
	cuts := failingCalls(t).Cuts().Candidates()
	cutEqual(t, "cuts", len(cuts), 1)
	cutEqual(t, "frontier", cuts[0].Frontier.String(), "bank=3,web=6")
	var open []string
	for _, state := range cuts[0].Processes {
		for _, span := range state.OpenSpans {
			open = append(open, fmt.Sprint(span.Name, " ", span.Innermost))
		}
	}
	cutEqual(t, "open spans", open, []string{"charge true", "POST /pay false", "call bank true"})
}

func TestParseFrontier(t *testing.T) {
	for text, want := range map[string]analysis.Frontier{
		"p=3,q=5": {"p": 3, "q": 5}, " p = 3, q#5, ": {"p": 3, "q": 5}, "Thread[main,5,main]=2,k=v=1": {"Thread[main,5,main]": 2, "k=v": 1},
		"": nil, "p": nil, "p=": nil, "p=x,q=1": nil, "=3": nil, "p=1,p=2": nil,
	} {
		got, err := analysis.ParseFrontier(text)
		cutEqual(t, text, got, want)
		cutEqual(t, text+" fails", err != nil, want == nil)
	}
}
