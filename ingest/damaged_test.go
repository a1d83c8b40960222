package ingest

import (
	"strings"
	"testing"

	"github.com/causal/causal/event"
)

func TestEveryDamagedSpanOfOneDocumentIsCounted(t *testing.T) {
	const sound = `{"traceId":"0123456789abcdef0123456789abcdef","spanId":"0123456789abcdef","name":"a"}`
	group := func(resource string, damaged int) string {
		return `{"scopeSpans":[{"spans":[` + strings.Repeat("{},", damaged) + sound + `]}],"resource":` + resource + `}`
	}
	// The second group's resource is damaged, so its 301 spans count once each.
	document := `{"resourceSpans":[` + group("{}", 5000) + "," + group(`{"attributes":7}`, 300) + "]}\n"
	counted, listed := 0, 0
	_, err := Read(t.Context(), "a.json", strings.NewReader(document), Options{}, func(batch *event.Batch) error {
		for _, problem := range batch.Problems {
			counted, listed = counted+problem.Count, listed+1
		}
		return nil
	})
	if err != nil || counted != 5301 || listed != 101 {
		t.Errorf("%d problems are counted and %d listed, want 5301 and 101 (%v)", counted, listed, err)
	}
}
