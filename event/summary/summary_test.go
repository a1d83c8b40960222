package summary

import (
	"slices"
	"testing"

	"github.com/causal/causal/event"
)

func TestFactsReadBack(t *testing.T) {
	facts := []Fact{{7, 1741943643000000123, 1741943642000000001}, {1, -5, 9}, {300, 1 << 62, 1<<62 + 1}}
	var attrs event.AttrsBuilder
	Add(&attrs, 42, facts)
	if events, got, ok := Read(attrs.Build()); !ok || events != 42 || !slices.Equal(got, facts) {
		t.Errorf("got %d events and %v", events, got)
	}
}

func TestDamagedFactsAreRefused(t *testing.T) {
	for _, text := range []string{"not base64", "AgI=", "AgKA"} {
		if _, facts, ok := Read(event.StringAttrs(Key, text)); ok || facts != nil {
			t.Errorf("%s gave %v", text, facts)
		}
	}
}
