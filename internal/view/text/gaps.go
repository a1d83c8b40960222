package text

import (
	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Doubt gives some of its patterns, and why they could not be checked in full.
func Doubt(d analysis.Doubt) string { return words.Few(d.Patterns, 3) + ": " + d.Why }

// Gaps gives a sentence for each doubt.
func Gaps(g analysis.Gaps) (lines []string) {
	for _, d := range g.Doubts {
		lines = append(lines, "A race could be missed on "+Doubt(d)+".")
	}
	return lines
}

func printGaps(p *Printer, g analysis.Gaps) {
	if len(g.Doubts) > 0 {
		p.Line("")
		p.Line("Where a race could be missed (see causal resources):")
	}
	for _, d := range g.Doubts {
		p.Line("  %s", Doubt(d))
	}
}
