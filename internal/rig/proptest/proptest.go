// Package proptest runs property tests from a fixed seed, so that a failure
// means a change in the code. Pass -rapid.seed=N to explore from another one.
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed default seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1978"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
