package lab

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

var (
	seed         = flag.Uint64("seed", 1, "decides the requests and their think times")
	transactions = flag.Int("transactions", 600, "run until this many requests were contended")
	tempoName    = flag.String("tempo", "application", "how fast the requests are: application or tight")
	dump         = flag.String("dump", "", "keep each form in this `folder`, as FORM.jsonl")
)

// fullSize is the number of contended transactions from which shares are held to their thresholds.
const fullSize = 5000

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAccuracy(t *testing.T) {
	tempo, known := tempos[*tempoName]
	if !known {
		t.Fatalf("there is no tempo %q", *tempoName)
	}
	run, err := record(t.Context(), tempo, *seed, *transactions)
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" && os.Getenv("CAUSAL_REQUIRE_STORES") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
	contended := countContended(slices.Collect(maps.Values(run.truth.requests)))
	t.Logf("seed %d: %d transactions, %d contended, %d spans", *seed, len(run.truth.requests), contended, len(run.spans))
	if contended < fullSize {
		t.Logf("with fewer than %d contended, shares are shown but not held to their thresholds", fullSize)
	}
	t.Run("instrumentation", func(t *testing.T) { checkInstrumentation(t, run.spans) })
	t.Run("workloads", func(t *testing.T) { checkWorkloads(t, run.truth) })

	folder := *dump
	if folder == "" {
		folder = t.TempDir()
	}
	check(t, os.MkdirAll(folder, 0o755))
	summary := []string{"form" + scoreHeader}
	for _, f := range forms {
		t.Run(f.name, func(t *testing.T) {
			path, spans := filepath.Join(folder, f.name+".jsonl"), f.apply(run.spans)
			check(t, writeSpans(t.Context(), path, spans))
			conflicts, err := conflictsIn(t.Context(), path, len(spans))
			check(t, err)
			total, byWorkload := run.truth.judge(f, conflicts)
			summary = append(summary, f.name+figures(total))
			logFlawed(t, byWorkload)

			if wrong := total.confirmed.wrong; len(wrong) > 0 {
				t.Errorf("seed %d: %d confirmed conflicts are false%s", *seed, len(wrong), examples(wrong))
			}
			if contended >= fullSize && !total.likelyAreTrue() {
				t.Errorf("seed %d: %s of likely conflicts are true, want %d%%%s",
					*seed, share(total.likely.right(), total.likely.claims), leastLikelyTrue, examples(total.likely.wrong))
			}
			// With every degradation at once, or in tight races, the spans lack the order of too many.
			if contended >= fullSize && *tempoName == "application" && len(f.degradations) <= 1 && !total.lostAreFound() {
				t.Errorf("seed %d: %s of lost updates are found, want %d%%%s",
					*seed, share(total.found(), total.visible), leastFound, examples(total.missed))
			}
		})
	}
	logTable(t, summary)
}

// checkInstrumentation shows that the libraries still record what the forms take away or rely on.
func checkInstrumentation(t *testing.T, spans tracetest.SpanStubs) {
	seen := map[string]bool{}
	for _, span := range spans {
		seen[span.InstrumentationScope.Name] = true
		for _, a := range span.Attributes {
			seen[string(a.Key)] = true
		}
	}
	for _, name := range []string{pgxScope, pgxStatement, pgxParameters, pgxRowCount, pgxPrepared, redisScope, redisStatement, "http.route", "url.path"} {
		if !seen[name] {
			t.Errorf("no span has %s", name)
		}
	}
}

// checkWorkloads shows that the buggy workloads did their harm, and the correct ones none.
func checkWorkloads(t *testing.T, truth *truth) {
	requests := map[*workload][]*request{}
	for _, r := range truth.requests {
		requests[r.workload] = append(requests[r.workload], r)
	}
	lost := map[*workload]int{}
	for _, l := range truth.losses {
		lost[l.writer.workload]++
	}
	occurred := map[*workload]map[string]fact{}
	for _, w := range workloads {
		occurred[w] = map[string]fact{}
	}
	for f := range truth.facts {
		occurred[truth.requests[f.a].workload][f.kind] = f
	}

	table := []string{"workload\ttable\ttransactions\tcontended\tlost updates\trow without parameters"}
	for _, w := range workloads {
		table = append(table, fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%s", w.name, w.table, len(requests[w]), countContended(requests[w]), lost[w], w.hidden))
		if len(w.harms) == 0 && len(occurred[w]) > 0 {
			t.Errorf("seed %d: %s should be correct, but had %v", *seed, w.name, occurred[w])
		}
		for _, kind := range w.harms {
			if _, ok := occurred[w][kind]; !ok {
				t.Errorf("seed %d: %s had no %s", *seed, w.name, kind)
			}
		}
	}
	logTable(t, table)
}

const scoreHeader = "\tconfirmed\tfalse\tlikely\tfalse\ttrue\tpossible\ttrue\tlost updates\twith a row\tmissed\tfound"

func figures(s *score) string {
	return fmt.Sprintf("\t%d\t%d\t%d\t%d\t%s\t%d\t%s\t%d\t%d\t%d\t%s",
		s.confirmed.claims, len(s.confirmed.wrong),
		s.likely.claims, len(s.likely.wrong), share(s.likely.right(), s.likely.claims),
		s.possible.claims, share(s.possible.right(), s.possible.claims),
		s.lost, s.visible, len(s.missed), share(s.found(), s.visible))
}

// share rounds down, so that a figure below a threshold never reads as meeting it.
func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*part/whole)/10)
}

// logFlawed shows the workloads in which something was false or missed.
func logFlawed(t *testing.T, byWorkload map[string]*score) {
	t.Helper()
	table := []string{"workload" + scoreHeader}
	for _, name := range slices.Sorted(maps.Keys(byWorkload)) {
		if s := byWorkload[name]; len(s.confirmed.wrong)+len(s.likely.wrong)+len(s.missed) > 0 {
			table = append(table, name+figures(s))
		}
	}
	logTable(t, table)
}

// logTable aligns a header and its rows, if there are any.
func logTable(t *testing.T, lines []string) {
	t.Helper()
	if len(lines) == 1 || !testing.Verbose() {
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(columns, strings.Join(lines, "\n"))
	check(t, errors.Join(err, columns.Flush()))
	t.Log("\n" + text.String())
}

// examples gives the first two descriptions of each workload, whose name begins them.
func examples(descriptions []string) string {
	shown := []string{", such as"}
	count := map[string]int{}
	for _, description := range descriptions {
		name, _, _ := strings.Cut(description, ":")
		if count[name]++; count[name] <= 2 {
			shown = append(shown, description)
		}
	}
	slices.Sort(shown[1:])
	return strings.Join(shown, "\n")
}
