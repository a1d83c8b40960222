package sql

import (
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

var inLatest = &history.Claim{
	Topic: history.Effect, Text: "{X}'s change was part of that transaction",
	Why: "{X} had two transactions open, and no span says which a statement ran in; each is taken to run in the later.",
}

// doubtTangled lets each change of such transactions have any guard that one of them had.
func doubtTangled(tangled []*transaction) {
	guards := slices.ContainsFunc(tangled, func(tx *transaction) bool {
		return tx.NoLostUpdate || slices.ContainsFunc(tx.holds, func(hold *history.Hold) bool { return !hold.Acquire.Op.Changes() })
	})
	done := map[*transaction]bool{}
	for _, tx := range tangled {
		for i := 0; i < len(tx.Operations) && !done[tx]; i++ {
			if o := tx.Operations[i]; o.Op.Changes() {
				if o.Assume(inLatest, history.Inferred); guards {
					o.Flags |= history.MayBeIsolated
				}
			}
		}
		done[tx] = true
	}
}
