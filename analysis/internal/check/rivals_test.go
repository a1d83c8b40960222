package check

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/causal/causal/analysis/internal/adapter"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/analysis/internal/skew"
	"github.com/causal/causal/event"
)

const (
	selectRow = "SELECT * FROM t WHERE id = 5"
	writeRow  = "UPDATE t SET n = 1 WHERE id = 5"
)

var programs = [][]string{
	{selectRow, writeRow},
	{selectRow, selectRow, writeRow},
	{selectRow, "UPDATE t SET m = 1 WHERE id = 5"},
	{selectRow, "UPDATE t SET m = 1, n = 1 WHERE id = 5"},
	{selectRow, writeRow + " AND n > 0"},
	{"UPDATE t SET n = n + 1 WHERE id = 5"},
	{"BEGIN", selectRow, writeRow, "COMMIT"},
	{"BEGIN", selectRow + " FOR UPDATE", writeRow, "COMMIT"},
	{"BEGIN", selectRow, writeRow, "ROLLBACK"},
	{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "BEGIN", "SELECT a FROM u WHERE id = 1", selectRow, writeRow, "COMMIT"},
}

// contendedRow has requests for one row, from a few hosts, that may be slow or fail.
func contendedRow(random *rand.Rand) *graph.Graph {
	var batch event.Batch
	hosts, period := 1+random.IntN(3), []int64{20e6, 200e6, 2e9}[random.IntN(3)]
	scope := []string{"@opentelemetry/instrumentation-mysql2", "io.opentelemetry.jdbc"}[random.IntN(2)]
	nextID := func() event.SpanID { return event.ParseSpanID(fmt.Sprintf("%016x", len(batch.Spans)+1)) }
	for request := range 2 + random.IntN(40) {
		host := fmt.Sprint("h", random.IntN(hosts))
		root := event.Span{
			Trace: event.ParseTraceID(fmt.Sprintf("%032x", request+1)), ID: nextID(), Name: "handle", Kind: event.Server, Start: 1_750_000_000e9 + random.Int64N(period),
			Resource: event.NewResource(event.StringAttrs("service.name", "app", "service.instance.id", host, "host.name", host)),
		}
		if random.IntN(8) == 0 {
			root.Status = event.StatusError
		}
		place, now := len(batch.Spans), root.Start
		batch.Spans = append(batch.Spans, root)
		pass := func() int64 {
			now += 1 + random.Int64N([]int64{1e6, 3e6, 3e6, 30e6}[random.IntN(4)])
			return now
		}
		for _, statement := range programs[random.IntN(len(programs))] {
			batch.Spans = append(batch.Spans, event.Span{
				Trace: root.Trace, ID: nextID(), Parent: root.ID, Name: "query", Kind: event.Client, Start: pass(), End: pass(), Resource: root.Resource, Scope: scope,
				Attrs: event.StringAttrs("db.system.name", "mysql", "db.query.text", statement, "server.address", "db"),
			})
		}
		batch.Spans[place].End = pass()
	}
	return graph.Build(event.Merge(&batch), graph.Options{})
}

// bestLosses gives each write the certainty of the surest loss that a search finds it to cause.
func bestLosses(s *scan, r *history.Resource, search func()) map[*history.Operation]Certainty {
	s.relied = &reliances{}
	s.found = make([]findings, r.Index+1)
	s.load(r)
	search()
	best := map[*history.Operation]Certainty{}
	for _, w := range s.findingsOn(r).witnesses {
		if w.Certainty >= Possible {
			best[w.A().Main] = max(best[w.A().Main], w.Certainty)
		}
	}
	return best
}

func (s *scan) testEveryRival() {
	for _, w := range s.data {
		if !overwrites(w) {
			continue
		}
		for _, b := range s.bases(w, nil) {
			l := loss{scan: s, write: w, base: b}
			for _, x := range s.data {
				if x.Op.Changes() {
					l.test(x, false)
				}
			}
		}
	}
}

func TestNearestRivalsAreAsCertainAsAll(t *testing.T) {
	seen := map[Certainty]int{}
	for seed := range uint64(1000) {
		g := contendedRow(rand.New(rand.NewPCG(seed, 0)))
		options := Options{Window: time.Second, MaxSkew: []time.Duration{100 * time.Millisecond, 5 * time.Millisecond}[seed%2], SkewKnown: seed%4 < 2}
		oracle := order.Oracle{Graph: g, Search: g.NewSearcher()}
		h := adapter.Build(oracle, adapter.Options{})
		s := &scan{
			Timing: order.Timing{Oracle: oracle, Clocks: skew.Measure(g, skew.Options{MaxSkew: options.MaxSkew, MaxDrift: 100, Reference: graph.None})},
			search: &search{options: options, failedLocks: make([]bool, len(h.Resources))},
		}
		row := h.Resources[slices.IndexFunc(h.Resources, func(r *history.Resource) bool { return r.Name == "t:5" })]
		nearest, all := bestLosses(s, row, func() { findLostUpdates(s) }), bestLosses(s, row, s.testEveryRival)
		for _, o := range row.Operations {
			if seen[all[o]]++; nearest[o] != all[o] {
				t.Errorf("seed %d: %s is %s by its nearest rivals, and %s by all", seed, g.Name(o.Start), nearest[o], all[o])
			}
		}
	}
	if min(seen[Possible], seen[Likely], seen[Confirmed]) < 100 {
		t.Errorf("some certainty was rare: %v", seen)
	}
}
