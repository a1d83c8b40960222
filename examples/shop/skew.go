package main

import (
	"time"

	causal "github.com/causal/causal/sdk/go"
)

// skewed stands in for a machine whose clock is wrong. A real service leaves it out.
func skewed(spec serviceSpec) causal.Option {
	return causal.WithTimeSource(func() time.Time { return time.Now().Add(spec.Skew) })
}
