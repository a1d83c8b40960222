package load_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/rig/proptest"
	"github.com/causal/causal/internal/source/load"
)

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func analyse(t fataler, options load.Options) *analysis.Run {
	set, err := load.Set(context.Background(), options)
	must(t, err)
	run, err := analysis.New(set, analysis.DefaultOptions())
	must(t, err)
	return run
}

// drawFiles makes dirty inputs: spans that tie in time, lack parents or ends
// and repeat across files; logs that pass messages; and damaged lines.
func drawFiles(t *rapid.T) map[string]string {
	pick := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }
	const epoch, millisecond = 1_700_000_000_000_000_000, 1_000_000
	files := map[string]string{}
	for id := range 1 + pick(12) {
		start := epoch + pick(20)*millisecond
		span := fmt.Sprintf(`"traceId":"%032x","spanId":"%016x","parentSpanId":"%016x","name":"s%d","kind":%d,"startTimeUnixNano":"%d"`,
			1+pick(2), id+1, pick(id+1), id, 1+pick(5), start)
		service := pick(3)
		for range 1 + pick(2) {
			end := ""
			if pick(5) > 0 {
				end = fmt.Sprintf(`,"endTimeUnixNano":"%d"`, start+pick(10)*millisecond)
			}
			files[fmt.Sprintf("spans%d.json", pick(3))] += fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":`+
				`[{"key":"service.name","value":{"stringValue":"svc%d"}}]},"scopeSpans":[{"spans":[{%s%s}]}]}]}`+"\n", service, span, end)
		}
	}
	for range pick(12) {
		name := fmt.Sprintf("log%d.jsonl", pick(2))
		files[name] += fmt.Sprintf(`{"process":"p%d","msg":"step","causal.%s":"m%d"}`+"\n",
			pick(3), []string{"send", "receive"}[pick(2)], pick(4))
		if pick(6) == 0 {
			files[name] += `{"process":"p0","msg` + "\n"
		}
	}
	return files
}

// answers gives, as JSON, what the commands would print.
func answers(t fataler, run *analysis.Run) string {
	_, entries, err := run.Timeline(analysis.Filter{})
	must(t, err)
	_, pairs, err := run.Concurrent(analysis.Filter{})
	must(t, err)
	events := slices.Collect(entries)
	all := []any{run.Summary(), run.Warnings(), run.Clocks(), events}
	for pair := range pairs {
		all = append(all, pair.A.ID+" "+pair.B.ID)
	}
	for _, e := range events {
		ordering, err := run.Order(events[len(events)/2].ID, e.ID)
		must(t, err)
		all = append(all, ordering)
	}
	var text strings.Builder
	for _, answer := range all {
		must(t, json.NewEncoder(&text).Encode(answer))
	}
	return text.String()
}

func TestAnswersDoNotDependOnHowInputsArrive(t *testing.T) {
	newFolder := t.TempDir
	proptest.Check(t, func(t *rapid.T) {
		scratch := newFolder()
		folder := filepath.Join(scratch, "inputs")
		must(t, os.Mkdir(folder, 0o700))
		var paths []string
		for name, content := range drawFiles(t) {
			paths = append(paths, filepath.Join(folder, name))
			must(t, os.WriteFile(paths[len(paths)-1], []byte(content), 0o600))
		}
		slices.Sort(paths)
		want := answers(t, analyse(t, load.Options{Inputs: paths}))
		same := func(way string, options load.Options) {
			if got := answers(t, analyse(t, options)); got != want {
				t.Fatalf("%s gives\n%s\nwant\n%s", way, got, want)
			}
		}

		repeats := rapid.SliceOfN(rapid.SampledFrom(paths), 0, 3).Draw(t, "repeats")
		shuffled := rapid.Permutation(slices.Concat(paths, repeats)).Draw(t, "order")
		same("another order", load.Options{Inputs: shuffled})
		same("the folder and its files", load.Options{Inputs: append([]string{folder + "/"}, repeats...)})

		db, split := filepath.Join(scratch, "run.db"), rapid.IntRange(1, len(shuffled)).Draw(t, "split")
		_, err := load.Store(context.Background(), load.Options{Inputs: shuffled[:split], DB: db})
		must(t, err)
		same("two loads", load.Options{Inputs: shuffled[split:], DB: db})
		same("the database alone", load.Options{DB: db})
	})
}
