package lab

import (
	"flag"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/causal/causal/analysis"
)

var (
	seed         = flag.Uint64("seed", 1, "decides the requests and their think times")
	transactions = flag.Int("transactions", 600, "run until this many requests were contended")
	tempoName    = flag.String("tempo", "application", "how fast the requests are: application or tight")
	only         = flag.String("only", "", "run the workloads whose KIND/STORE/NAME matches this `regexp`")
	dump         = flag.String("dump", "", "keep truth.jsonl, and each form as FORM.jsonl and FORM.flaws.txt, in this `folder`")
)

// fullSize is the number of contended transactions for each workload from which a run is held to every target.
const fullSize = 80

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planned also says whether the run is of full size.
func planned(t *testing.T, wanted func(*workload) bool) (p plan, full bool) {
	tempo, known := tempos[*tempoName]
	if !known {
		t.Fatalf("there is no tempo %q", *tempoName)
	}
	pattern, err := regexp.Compile(*only)
	check(t, err)
	workloads := slices.DeleteFunc(allWorkloads(), func(w *workload) bool { return !wanted(w) || !pattern.MatchString(w.String()) })
	if len(workloads) == 0 {
		t.Skipf("no workload matches %q", *only)
	}
	p = plan{workloads: workloads, tempo: tempo, seed: *seed, contended: *transactions}
	if full = *transactions >= fullSize*len(workloads); full {
		p.encores = 200
	} else {
		t.Logf("with -transactions below %d, only confirmed conflicts are held to their target", fullSize*len(workloads))
	}
	return p, full
}

// played runs a plan, and gives the folder for its files. It skips the test if no workload has its stores.
func played(t *testing.T, p plan) (run *recording, folder string) {
	run, err := record(t.Context(), p)
	if err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
	for name, why := range run.absent {
		t.Run(name, func(t *testing.T) {
			if os.Getenv("CAUSAL_REQUIRE_STORES") != "" {
				t.Fatal(why)
			}
			t.Skip(why)
		})
	}
	if len(run.workloads) == 0 {
		t.Skip("no workload has its stores")
	}
	contended := countContended(run.truth.requests)
	t.Logf("seed %d: %d workloads, %d transactions, %d contended, %d spans", *seed, len(run.workloads), len(run.truth.requests), contended, len(run.spans))
	if folder = *dump; folder == "" {
		folder = t.TempDir()
	}
	check(t, os.MkdirAll(folder, 0o755))
	check(t, writeTruth(filepath.Join(folder, "truth.jsonl"), run.truth))
	return run, folder
}

func analysed(t *testing.T, folder, name string, spans tracetest.SpanStubs) iter.Seq[analysis.Conflict] {
	path := filepath.Join(folder, name+".jsonl")
	check(t, writeSpans(t.Context(), path, spans))
	conflicts, err := conflictsIn(t.Context(), path, len(spans))
	check(t, err)
	return conflicts
}

func writeFlaws(t *testing.T, folder, name string, all scores) {
	check(t, os.WriteFile(filepath.Join(folder, name+".flaws.txt"), []byte(strings.Join(flaws(all[topic{}]), "\n")+"\n"), 0o644))
}

func TestAccuracy(t *testing.T) {
	p, full := planned(t, func(*workload) bool { return true })
	run, folder := played(t, p)
	t.Run("instrumentation", func(t *testing.T) { checkInstrumentation(t, run.spans, run.workloads) })
	t.Run("workloads", func(t *testing.T) { checkWorkloads(t, run, full) })
	summary := []string{"form" + scoreHeader}
	for _, f := range forms {
		t.Run(f.name, func(t *testing.T) {
			all := run.truth.judge(f, analysed(t, folder, f.name, f.apply(run.spans)))
			writeFlaws(t, folder, f.name, all)
			summary = append(summary, f.name+figures(all[topic{}]))
			logScores(t, all)
			checkTargets(t, f, all, full)
		})
	}
	logTable(t, summary)
}

// checkInstrumentation shows that the libraries still record what the forms take away or rely on.
func checkInstrumentation(t *testing.T, spans tracetest.SpanStubs, workloads []*workload) {
	seen := map[string]bool{}
	for _, span := range spans {
		seen[span.InstrumentationScope.Name] = true
		for _, a := range span.Attributes {
			seen[string(a.Key)] = true
		}
	}
	needed := map[string][]string{
		onPostgres: {pgxScope, queryText, pgxParameters, pgxRowCount, pgxPrepared},
		onMySQL:    {otelsqlScope, queryText, parameterPrefix + "0"},
		onMongo:    {mongoScope, queryText},
		onRedis:    {redisScope, redisStatement},
	}
	for _, w := range workloads {
		for _, name := range append(needed[w.store], "http.route", "url.path") {
			if !seen[name] {
				t.Fatalf("no span has %s", name)
			}
		}
	}
}

// checkWorkloads shows that the correct workloads did no harm and, given enough requests, that the buggy ones did theirs.
func checkWorkloads(t *testing.T, run *recording, full bool) {
	requests := map[*workload][]*request{}
	for _, r := range run.truth.requests {
		requests[r.workload] = append(requests[r.workload], r)
	}
	occurred := map[topic]int{}
	for _, a := range run.truth.anomalies {
		w := run.truth.workloads[a.Traces[0]]
		occurred[topic{kind: a.Kind, workload: a.Workload}]++
		if len(w.harms) == 0 && !a.Benign || a.Kind == foreignUnlock && !slices.Contains(w.harms, a.Kind) {
			t.Errorf("seed %d: %s should have had no %s, but did between traces %v", *seed, w, a.Kind, a.Traces)
		}
	}

	table := []string{"workload\ttable\ttransactions\tcontended\tanomalies\trow without parameters"}
	for _, w := range run.workloads {
		table = append(table, fmt.Sprintf("%s\t%s\t%d\t%d\t%d\t%s",
			w, w.table, len(requests[w]), countContended(requests[w]), occurred[topic{kind: w.kind, workload: w.String()}], w.hidden))
		if full && !run.truth.didItsHarms(w) {
			t.Errorf("seed %d: %s did not have each of %v", *seed, w, w.harms)
		}
	}
	logTable(t, table)
}
