package answer_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/cut/answer"
	"github.com/causal/causal/analysis/internal/describe"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/proptest"
)

// cutClaim is a condition as text, and its meaning.
type cutClaim struct {
	text  string
	holds func(cutPoint) bool
}

var cutComparisons = []struct {
	text  string
	holds func(a, b int) bool
}{
	{"==", func(a, b int) bool { return a == b }},
	{"!=", func(a, b int) bool { return a != b }},
	{">=", func(a, b int) bool { return a >= b }},
	{">", func(a, b int) bool { return a > b }},
	{"<", func(a, b int) bool { return a < b }},
	{"<=", func(a, b int) bool { return a <= b }},
}

func (w *cutWorld) drawLocal(t *rapid.T, p int) cutClaim {
	op, n := rapid.SampledFrom(cutComparisons).Draw(t, "comparison"), rapid.IntRange(0, 2).Draw(t, "number")
	return cutClaim{fmt.Sprintf("p%d.x %s %d", p, op.text, n), func(f cutPoint) bool {
		if x := w.values[p][f[p]]; x >= 0 {
			return op.holds(x, n)
		}
		return op.text == "!="
	}}
}

func joinClaims(operator string, parts ...cutClaim) cutClaim {
	var texts []string
	for _, part := range parts {
		texts = append(texts, "("+part.text+")")
	}
	return cutClaim{strings.Join(texts, " "+operator+" "), func(f cutPoint) bool {
		decisive := operator == "||"
		return slices.ContainsFunc(parts, func(c cutClaim) bool { return c.holds(f) == decisive }) == decisive
	}}
}

func (w *cutWorld) drawConjunction(t *rapid.T) cutClaim {
	var parts []cutClaim
	for p := range w.names {
		parts = append(parts, w.drawLocal(t, p))
	}
	return joinClaims("&&", parts...)
}

func (w *cutWorld) drawClaim(t *rapid.T, depth int) cutClaim {
	process := rapid.IntRange(0, len(w.names)-1)
	p, q := process.Draw(t, "p"), process.Draw(t, "q")
	op, n := rapid.SampledFrom(cutComparisons).Draw(t, "comparison"), rapid.IntRange(0, 3).Draw(t, "number")
	kinds := []string{"&&", "||", "!", "list", "count", "sum", "flight", "channel", "local"}
	if depth == 0 {
		kinds = kinds[4:]
	}
	switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
	case "&&", "||":
		return joinClaims(kind, w.drawClaim(t, depth-1), w.drawClaim(t, depth-1))
	case "!":
		inner := w.drawClaim(t, depth-1)
		return cutClaim{"!(" + inner.text + ")", func(f cutPoint) bool { return !inner.holds(f) }}
	case "list":
		a, b, c := w.drawClaim(t, depth-1), w.drawClaim(t, depth-1), w.drawLocal(t, p)
		return cutClaim{fmt.Sprintf("%d %s count([%s, %s, %s])", n, op.text, a.text, b.text, c.text), func(f cutPoint) bool {
			return op.holds(n, len(slices.DeleteFunc([]cutClaim{a, b, c}, func(c cutClaim) bool { return !c.holds(f) })))
		}}
	case "count":
		return cutClaim{fmt.Sprintf("count(processes, .x > 0) %s %d", op.text, n), func(f cutPoint) bool {
			count := 0
			for p := range w.names {
				count += min(1, max(0, w.values[p][f[p]]))
			}
			return op.holds(count, n)
		}}
	case "sum":
		return cutClaim{fmt.Sprintf("p%d.x + p%d.x %s %d", p, q, op.text, n), func(f cutPoint) bool {
			a, b := w.values[p][f[p]], w.values[q][f[q]]
			return a >= 0 && b >= 0 && op.holds(a+b, n)
		}}
	case "flight":
		return cutClaim{fmt.Sprintf("in_flight() %s %d", op.text, n), func(f cutPoint) bool { return op.holds(len(w.inFlight(f)), n) }}
	case "channel":
		return cutClaim{fmt.Sprintf(`in_flight(p%d, "p%d") > 0`, p, q), func(f cutPoint) bool {
			return slices.ContainsFunc(w.messages, func(m cutMessage) bool {
				return m.from == p && m.to == q && m.receive != 0 && m.sent(f) && !m.received(f)
			})
		}}
	}
	return w.drawLocal(t, p)
}

// avoidable reports whether some path from the first cut to the last passes only allowed ones.
func avoidable(cuts []cutPoint, allowed func(cutPoint) bool) bool {
	reached := map[cutPoint]bool{}
	for i, f := range cuts {
		entered := i == 0
		for p := range f {
			before := f
			before[p]--
			entered = entered || reached[before]
		}
		reached[f] = entered && allowed(f)
	}
	return reached[cuts[len(cuts)-1]]
}

// checkClaim wants a verdict unless unknown is allowed, and checks the evidence for it.
func (w *cutWorld) checkClaim(t *rapid.T, claim cutClaim, scope analysis.CutScope, cuts []cutPoint, unknown bool) {
	possibly, err := w.run.Cuts().Possibly(claim.text, scope)
	cutEqual(t, claim.text, err, nil)
	definitely, err := w.run.Cuts().Definitely(claim.text, scope)
	cutEqual(t, claim.text, err, nil)
	if !unknown || possibly.Verdict != "unknown" {
		cutEqual(t, "possibly "+claim.text, possibly.Verdict, fmt.Sprint(slices.ContainsFunc(cuts, claim.holds)))
	}
	if !unknown || definitely.Verdict != "unknown" {
		cutEqual(t, "definitely "+claim.text, definitely.Verdict, fmt.Sprint(!avoidable(cuts, func(f cutPoint) bool { return !claim.holds(f) })))
	}
	if possibly.Verdict == "true" {
		if f := w.point(possibly.Cut.Frontier); !claim.holds(f) || !slices.Contains(cuts, f) {
			t.Fatalf("%v is no witness of %s", f, claim.text)
		}
	}
	if definitely.Verdict != "false" {
		return
	}
	order := slices.Collect(definitely.Order)
	follows := func(f cutPoint) bool {
		left := false
		for _, e := range order {
			n, _ := strconv.Atoi(e.ID[len("p0#"):])
			inside := n <= f[slices.Index(w.names, e.Process)]
			if left = left || !inside; inside && left {
				return false
			}
		}
		return true
	}
	if !avoidable(cuts, follows) || slices.ContainsFunc(w.where(cuts, follows), claim.holds) {
		t.Fatalf("%v does not avoid %s", order, claim.text)
	}
}

func TestConditionsMatchTheLattice(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		for range 5 {
			scope, cuts := w.drawScope(t)
			claim := w.drawClaim(t, 3)
			w.checkClaim(t, claim, scope, cuts, false)
			scope.Budget = rapid.Int64Range(1, 500).Draw(t, "budget")
			w.checkClaim(t, claim, scope, cuts, true)
		}
	})
}

func TestConjunctionsNeedNoBudget(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		w := drawCutWorld(t)
		var terms []cutClaim
		for range 20 {
			scope, cuts := w.drawScope(t)
			scope.Budget, terms = 1, append(terms, w.drawConjunction(t))
			w.checkClaim(t, terms[len(terms)-1], scope, cuts, false)
		}
		for _, some := range [][]cutClaim{terms[:2], terms} {
			claim := joinClaims("||", some...)
			got, err := w.run.Cuts().Possibly(claim.text, analysis.CutScope{Budget: 1})
			cutEqual(t, "error", err, nil)
			cutEqual(t, claim.text, got.Verdict, fmt.Sprint(slices.ContainsFunc(w.lattice, claim.holds)))
		}
	})
}

func TestConditionLanguage(t *testing.T) {
	logs := runOf(t,
		"inventory/inv-0 state.leader=true state.id=7 state.raft.term=2", "inventory/inv-0 state.leader=False send=m",
		"inventory/inv-1 receive=m", "inventory/inv-1 state.leader=true state.id=12e45", "24464 state.role=main", "web/0 state.n=1.5")
	spans := failingCalls(t)
	for _, c := range []struct {
		run             *analysis.Run
		condition, want string
	}{
		{logs, `inventory/inv-0.leader && inventory/inv-1.leader`, "false"},
		{logs, `process("inventory/inv-0").leader == true and inventory/inv-1.leader == nil`, "true"},
		{logs, `count(inventory, .leader) >= 2`, "false"},
		{logs, `len(filter("inventory/*", .leader)) == 1`, "true"},
		{logs, `one(processes("inventory/*"), .leader) && none([web], .n > 2)`, "true"},
		{logs, `len(filter(processes, .leader)) > 1`, "false"},
		{logs, `inventory/inv-0.raft.term-inventory/inv-0.id == -5 && inventory/inv-0["raft.term"] == 2`, "true"},
		{logs, `inventory/inv-0.id == "7" && inventory/inv-1.id in ["12e45"]`, "true"},
		{logs, `24464.role == "main" && web.n == 1.5 && 24464.0 > 1`, "true"},
		{logs, `sum(inventory, .raft.term ?? 0) == 2 && max(map(inventory, .leader ? 1 : 0)) == 1`, "true"},
		{logs, `any(1..3, # > 1 && # == inventory/inv-0.raft.term)`, "true"},
		{logs, `in_flight("inventory") == 1 && inventory/inv-0.leader`, "false"},
		{logs, `24464.role == "Main"`, `no process sets role to "Main"; did you mean main?`},
		{logs, `web.leader`, "web/0.leader is never set"},
		{logs, `inventory/inv-2.leader`, "did you mean inventory/inv-0"},
		{logs, `wbe.n > 1`, `there is no process "wbe"`},
		{logs, `web.leeder`, "did you mean leader?"},
		{logs, `inventory.leader`, "fits 2 processes"},
		{logs, `leader`, "say whose leader"},
		{logs, `web.n`, "where true or false is needed"},
		{logs, `24464.role > 1`, "cannot work out 24464.role > 1"},
		{logs, `24464.role == web`, "put text in quotes"},
		{logs, `web.n >`, "cannot read the condition"},
		{logs, `now() != nil`, "cannot use now()"},
		{logs, `web.holds("x")`, "the input has no locks"},
		{spans, `bank.open("lookup") && web.open("POST *") && web.spans() == 2`, "true"},
		{spans, `bank.open() && web.open("try")`, "false"},
		{spans, `bank.open("lookp")`, "did you mean lookup?"},
	} {
		got, err := c.run.Cuts().Possibly(c.condition, analysis.CutScope{})
		if said := fmt.Sprint(got.Verdict, got.Notes, err); !strings.Contains(said, c.want) {
			t.Errorf("%s: got %s, want %s", c.condition, said, c.want)
		}
	}
}

// cutChatter is 16 processes that pass messages and keep changing x. Between
// p0 and p1, x is a token, so the two never have it at once.
func cutChatter(events int) *cutLogs {
	var logs cutLogs
	random, holder := rand.New(rand.NewPCG(1, 2)), 0
	for m := range events / 2 {
		from := random.IntN(16)
		to := (from + 1 + random.IntN(15)) % 16
		x := [2]int{random.IntN(2), random.IntN(2)}
		if from < 2 || to < 2 {
			from, to, x, holder = holder, 1-holder, [2]int{0, 1}, 1-holder
		}
		for side, p := range [2]int{from, to} {
			logs.add(fmt.Sprint("p", p), 1e18+int64(2*m+side)*1001,
				attr.StatePrefix+"x", strconv.Itoa(x[side]), [2]string{attr.Send, attr.Receive}[side], strconv.Itoa(m))
		}
		if m%64 == 0 { // a second receiver, which ties the rest to the token's holders
			logs.add(fmt.Sprint("p", 2+m/64%14), 1e18+int64(2*m+1)*1001+1, attr.Receive, strconv.Itoa(m))
		}
	}
	return &logs
}

// BenchmarkConjunction has the verdict false, for which a search must cross
// the whole run. Its baseline merges the records and builds the graph, and
// leaves out reading them.
func BenchmarkConjunction(b *testing.B) {
	logs := cutChatter(1_000_000)
	const condition = `all(processes, .x == 1)`
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			logs.run(b)
		}
	})
	d := describe.Describer{Graph: graph.Build(event.Merge(&logs.batch), graph.Options{})}
	for name, ask := range map[string]func(*answer.Index, string, answer.Scope) (answer.Detection, error){
		"possibly": (*answer.Index).Possibly, "definitely": (*answer.Index).Definitely,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				index := answer.New(d, func() []cut.Hold { return nil })
				if got, err := ask(index, condition, answer.Scope{}); err != nil || got.Verdict != "false" {
					b.Fatal(got.Verdict, err)
				}
			}
		})
	}
}

func BenchmarkCountIndependent(b *testing.B) {
	run := independentProcesses(b)
	for b.Loop() {
		if set, err := run.Cuts().Within(analysis.CutScope{}, false); err != nil || !set.Count().Exact {
			b.Fatal(err)
		}
	}
}
