// Package grouptest gives the examples' tests the analyzer's view of a dump.
package grouptest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest"
)

// Analyze does what the causal command does. It fails the test unless the dump is
// whole: three processes, no flawed record, and the arrival of every message.
func Analyze(t *testing.T, dump string) (*analysis.Run, []analysis.Conflict) {
	t.Helper()
	files, err := os.ReadDir(dump)
	if err != nil {
		t.Fatal(err)
	}
	var batches []*event.Batch
	for _, file := range files {
		log, err := os.ReadFile(filepath.Join(dump, file.Name()))
		if err == nil {
			_, err = ingest.Read(t.Context(), file.Name(), bytes.NewReader(log), ingest.Options{}, func(b *event.Batch) error {
				batches = append(batches, b)
				return nil
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	run, err := analysis.New(event.Merge(batches...), analysis.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	// The clocks are skewed on purpose.
	flaws := slices.DeleteFunc(run.Warnings(), func(w analysis.Warning) bool { return w.Code == "clock-inversion" })
	if lost := run.Cuts().Termination().InFlight; len(flaws) > 0 || len(lost) > 0 || run.Summary().Processes != 3 {
		t.Errorf("the dump has %+v, with the flaws %+v and no arrival of %+v", run.Summary(), flaws, lost)
	}
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	return run, slices.Collect(conflicts)
}
