package lab

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
)

// leastConfirmed is the share, in percent, of the anomalies that the SDK's spans must prove.
const leastConfirmed = 95

// TestProofsWithTheSDK counts an anomaly as found only if it is confirmed.
func TestProofsWithTheSDK(t *testing.T) {
	kinds := []string{lostUpdate, duplicateInsert, writeSkew}
	for name, tracing := range map[string]tracing{"causalsql": wrapped, "causalpgx": pgxOnly} {
		t.Run(name, func(t *testing.T) {
			p, full := planned(t, func(w *workload) bool {
				return slices.Contains(kinds, w.kind) && w.store != onMongo && (tracing == wrapped || w.store == onPostgres)
			})
			p.tracing = tracing
			run, folder := played(t, p)
			checkNoValues(t, run.spans)
			conflicts := analysed(t, folder, name, run.spans)
			all, proofs := run.truth.judge(forms[0], conflicts), run.truth.judge(forms[0], onlyConfirmed(conflicts))
			writeFlaws(t, folder, name, proofs)
			logScores(t, proofs)
			for _, about := range sortedTopics(all) {
				if about.store != "" && about.workload == "" {
					for _, m := range slices.Concat(all[about].confirmedAreTrue(), proofs[about].fixesAreQuiet()) {
						t.Errorf("seed %d: %s/%s/%s: %s", *seed, about.kind, about.store, m.target, m.how)
					}
				}
			}
			proved, happened := 0, 0
			for _, kind := range kinds {
				if s := proofs[topic{kind: kind}]; s != nil {
					proved, happened = proved+s.found(), happened+s.visible
				}
			}
			t.Logf("%d of %d are confirmed: %s", proved, happened, share(proved, happened))
			if full && tracing == wrapped && *tempoName == "application" && !reaches(proved, happened, leastConfirmed) {
				t.Errorf("seed %d: want %d%%", *seed, leastConfirmed)
			}
		})
	}
}

func onlyConfirmed(conflicts iter.Seq[analysis.Conflict]) iter.Seq[analysis.Conflict] {
	return slices.Values(slices.DeleteFunc(slices.Collect(conflicts), func(c analysis.Conflict) bool { return c.Certainty != analysis.Confirmed }))
}

var anyDigest = regexp.MustCompile(`#[0-9a-f]{16}`)

// boundValue matches the ids, codes and balances that the workloads bind.
var boundValue = regexp.MustCompile(`\b(SAVE)?\d{7,}\b`)

// checkNoValues leaves out the requests' own spans, whose URLs have ids, the keys of Redis, and the errors that otelsql copies.
func checkNoValues(t *testing.T, spans tracetest.SpanStubs) {
	digests := 0
	for _, span := range spans {
		if system, _ := textOf(&span, "db.system.name"); system != onPostgres && system != onMySQL {
			continue
		}
		said := []string{span.Name, span.Status.Description}
		for _, e := range span.Events {
			said = append(said, fmt.Sprint(e.Attributes))
		}
		for _, a := range span.Attributes {
			if value := a.Value.String(); attr.IsDigest(value) {
				digests++
			} else if a.Key != attr.Transaction {
				said = append(said, anyDigest.ReplaceAllString(value, ""))
			}
		}
		if text := strings.Join(said, " "); strings.Contains(span.InstrumentationScope.Name, "causal") && boundValue.MatchString(text) {
			t.Fatalf("a span shows a value: %s", text)
		}
	}
	if digests == 0 {
		t.Error("no span has a digest")
	}
}
