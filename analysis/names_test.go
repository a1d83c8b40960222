package analysis

import (
	"strings"
	"testing"

	"github.com/causal/causal/analysis/internal/lookup"
)

func runWithNames(t *testing.T) *Run {
	return runOfSpans(t,
		"cart/a 4bf92f3577b34da6a3ce929d0e0e4736 eee19b7ec3c1b173 0 server 0 10",
		"cart/b 4bf92f3577b34da6a3ce929d0e0e4736 eee2000000000001 0 server 0 10",
		"checkout/x 77be01aabbccddee eee2000000000001 0 server 1000000 1000010",
		"checkout/x 77be01aabbccddee ffffffffffffffff 0 server 1000020 -",
		"c#/1 9 opaque/id 0 server 5000000 5000010",
	)
}

func TestEventNames(t *testing.T) {
	run := runWithNames(t)
	for name, want := range map[string]string{
		"cart/a#2":              "cart/a#2 cart/a#2",
		" checkout#1 ":          "checkout/x#1 checkout/x#1",
		"ch#3":                  "checkout/x#3 checkout/x#3",
		"c##1":                  "c#/1#1 c#/1#1",
		"eee19b7ec3c1b173":      "cart/a#1 cart/a#2",
		"EEE1.start":            "cart/a#1 cart/a#1",
		"7uGbfsPBsXM=.end":      "cart/a#2 cart/a#2",
		"4bf9/eee2":             "cart/b#1 cart/b#2",
		"77be/eee2.end":         "checkout/x#2 checkout/x#2",
		"77be///////////8=":     "checkout/x#3 checkout/x#3",
		"opaque/id":             "c#/1#1 c#/1#2",
		"9/opaque/id.start":     "c#/1#1 c#/1#1",
		"ffff.end":              "span ffffffffffffffff has no recorded end",
		"eee2000000000001":      `"eee2000000000001" fits 2 spans: 000000000000000077be01aabbccddee/eee2`,
		"cart#1":                `"cart" fits 2 processes: cart/a, cart/b`,
		"chekout#1":             `there is no process "chekout"; did you mean checkout/x?`,
		"#1":                    `there is no process ""; the input has c#/1, cart/a`,
		"cart/a#0":              "there is no event cart/a#0: that process has events 1 to 2",
		"cart/a#99999999999999": "there is no event cart/a#99999999999999",
		"checkout":              `"checkout" is a process: name one of its events, checkout/x#1 to checkout/x#3`,
		"4bf92f":                `"4bf92f" is a trace`,
		"":                      `there is no event ""`,
	} {
		var got string
		if first, last, err := lookup.Event(run.graph, name); err != nil {
			got = err.Error()
		} else {
			got = run.graph.Name(first) + " " + run.graph.Name(last)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

// Any name is an error, or is the same as itself.
func FuzzEventName(f *testing.F) {
	for _, seed := range []string{"cart/a#2", "c##1", "eee19b7ec3c1b173.end", "77be/eee2.start", "9/opaque/id"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		run := runWithNames(t)
		if _, _, err := lookup.Event(run.graph, name); err != nil {
			return
		}
		if order, err := run.Order(name, name); err != nil || order.Relation != "same" {
			t.Fatalf("%q against itself: %q, %v", name, order.Relation, err)
		}
	})
}
