package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/proptest"
)

// gossip is a random run of logs that pass messages, with its true order.
type gossip struct {
	run       *Run
	names     []string
	processes []string
	// precedes[a][b] is happens-before, by brute force.
	precedes [][]bool
}

func drawGossip(t *rapid.T) gossip {
	var g gossip
	var batch event.Batch
	var identifier event.LogIdentifier
	var sends []int
	n, width := rapid.IntRange(1, 16).Draw(t, "events"), rapid.IntRange(1, 4).Draw(t, "processes")
	counts := map[string]int{}
	for i := range n {
		process := fmt.Sprint("p", rapid.IntRange(1, width).Draw(t, "process"))
		counts[process]++
		g.names, g.processes = append(g.names, fmt.Sprint(process, "#", counts[process])), append(g.processes, process)
		g.precedes = append(g.precedes, make([]bool, n))
		attrs, sender := event.StringAttrs(attr.Send, fmt.Sprint(i)), -1
		if len(sends) > 0 && rapid.Bool().Draw(t, "receives") {
			sender = rapid.SampledFrom(sends).Draw(t, "sender")
			attrs = event.StringAttrs(attr.Receive, fmt.Sprint(sender))
		} else {
			sends = append(sends, i)
		}
		for cause := range i {
			if cause == sender || g.processes[cause] == process {
				for before := range i {
					g.precedes[before][i] = g.precedes[before][i] || before == cause || g.precedes[before][cause]
				}
			}
		}
		log := event.Log{
			Time: event.NoTime, Resource: event.NewResource(event.StringAttrs(attr.Process, process)),
			Attrs: attrs, Source: event.Source{File: "run", Line: uint32(i + 1)},
		}
		identifier.Identify(&log)
		batch.Logs = append(batch.Logs, log)
	}
	var err error
	if g.run, err = New(event.Merge(&batch), DefaultOptions()); err != nil {
		t.Fatal(err)
	}
	return g
}

func (g gossip) concurrent(a, b int) bool { return a != b && !g.precedes[a][b] && !g.precedes[b][a] }
func (g gossip) index(e Event) int        { return slices.Index(g.names, e.ID) }

func TestOrderMatchesBruteForce(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		g := drawGossip(t)
		for a := range g.names {
			for b := range g.names {
				o, err := g.run.Order(g.names[a], g.names[b])
				got := fmt.Sprint(o.Relation, " ", o.Enforced, " ", o.RealTime, " ", err)
				want := "same false unknown <nil>"
				switch {
				case g.precedes[a][b]:
					want = "before true before <nil>"
					g.checkPath(t, o.Path, a, b)
				case g.precedes[b][a]:
					want = "after true after <nil>"
					g.checkPath(t, o.Path, b, a)
				case a != b:
					want = "concurrent false unknown <nil>"
					g.checkCommonCause(t, o.CommonCause, a, b)
				}
				if got != want {
					t.Fatalf("%s and %s: got %s, want %s", g.names[a], g.names[b], got, want)
				}
			}
		}
	})
}

func (g gossip) checkPath(t *rapid.T, path []Hop, at, end int) {
	for _, hop := range path {
		next := g.index(hop.To)
		if g.index(hop.From) != at || !g.precedes[at][next] || g.processes[at] != g.processes[next] && hop.Reason != "message" {
			t.Fatalf("from %s, the hop %+v is no edge", g.names[at], hop)
		}
		at = next
	}
	if at != end {
		t.Fatalf("the path ends at %s, not %s", g.names[at], g.names[end])
	}
}

func (g gossip) checkCommonCause(t *rapid.T, cause *Event, a, b int) {
	if cause != nil && (!g.precedes[g.index(*cause)][a] || !g.precedes[g.index(*cause)][b]) {
		t.Fatalf("%s does not precede both %s and %s", cause.ID, g.names[a], g.names[b])
	}
	for other, name := range g.names {
		if g.precedes[other][a] && g.precedes[other][b] && (cause == nil || g.precedes[g.index(*cause)][other]) {
			t.Fatalf("%s is a later common cause than %v", name, cause)
		}
	}
}

// runOfSpans builds a run from lines of "process trace span parent kind start
// end", with times in microseconds and "-" for no end. Starts are exact to the
// nanosecond unless the process is called coarse.
func runOfSpans(t *testing.T, lines ...string) *Run {
	t.Helper()
	kinds := map[string]event.Kind{"internal": event.Internal, "server": event.Server, "client": event.Client}
	var batch event.Batch
	for i, line := range lines {
		f := strings.Fields(line)
		at := func(text string) int64 {
			offset, err := time.ParseDuration(text + "us")
			if err != nil {
				return event.NoTime
			}
			if f[0] != "coarse" {
				offset++
			}
			return orderEpoch.Add(offset).UnixNano()
		}
		service, instance, _ := strings.Cut(f[0], "/")
		batch.Spans = append(batch.Spans, event.Span{
			Trace: event.ParseTraceID(f[1]), ID: event.ParseSpanID(f[2]), Parent: event.ParseSpanID(f[3]), Name: f[2],
			Kind: kinds[f[4]], Start: at(f[5]), End: at(f[6]), Source: event.Source{File: "spans", Line: uint32(i + 1)},
			Resource: event.NewResource(event.StringAttrs("service.name", service, "service.instance.id", instance)),
		})
	}
	run, err := New(event.Merge(&batch), DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	return run
}

var orderEpoch = time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC)

func TestOrderOfSpans(t *testing.T) {
	run := runOfSpans(t,
		"web/1 1 a 0 server 0 10000",
		"web/1 1 b a client 1000 5000",
		"db/1 1 c b server 1500 4800",
		"web/1 1 d a internal 6000 7000",
		"web/1 2 e 0 server 20000 21000",
		"far/1 3 f 0 server 30000 31000",
		"far/1 4 f2 0 server 900000 901000",
		"lost/1 1 a1 dead server 2000 3000",
		"open/1 5 b1 0 server 0 -",
		"open/1 6 b2 0 server 5000 6000",
		"coarse 7 c1 0 server 1000 2000",
		"coarse 8 c2 0 server 2000 3000",
	)
	for _, c := range []struct{ why, a, b, want string }{
		{"siblings in turn", "b", "d", "before enforced, before by clocks"},
		{"the other way round", "d", "b", "after enforced, after by clocks"},
		{"two requests of one process", "a", "e", "before, before by clocks"},
		{"a call within the clock error", "b.start", "c.start", "before enforced, before by happens-before"},
		{"a reply within the clock error", "c.end", "b.end", "before enforced, unknown"},
		{"a parent and its child", "a", "c", "concurrent overlap, unknown"},
		{"unrelated clocks, close", "e", "f", "concurrent, unknown"},
		{"unrelated clocks, far apart", "e", "f2", "concurrent, before by max-skew"},
		{"an orphan", "c", "a1", "concurrent, unknown, missing 000000000000dead"},
		{"a span with no end", "b1", "b2", "concurrent, unknown"},
		{"its start", "b1.start", "b2", "before, before by clocks"},
		{"times within the resolution", "c1", "c2", "before, unknown"},
		{"two spellings", "a.start", "web#1", "same, unknown"},
	} {
		o, err := run.Order(c.a, c.b)
		if err != nil {
			t.Fatal(err)
		}
		got := o.Relation
		for _, part := range []struct {
			holds bool
			text  string
		}{
			{o.Enforced, " enforced"}, {o.Overlap, " overlap"}, {true, ", " + o.RealTime}, {o.RealTimeBasis != "", " by " + o.RealTimeBasis},
			{len(o.MissingSpans) > 0, ", missing " + strings.Join(o.MissingSpans, " ")},
		} {
			if part.holds {
				got += part.text
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
