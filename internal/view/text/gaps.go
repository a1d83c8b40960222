package text

import (
	"cmp"
	"fmt"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Doubt gives some of its patterns, and why they could not be checked in full.
func Doubt(d analysis.Doubt) string { return words.Few(d.Patterns, 3) + ": " + d.Why }

// Deadlocks counts them in a sentence.
func Deadlocks(d *analysis.Deadlocks) string {
	return fmt.Sprintf("A store refused %s for a deadlock. Deadlocks are counted, but not analysed.", words.Count(d.Count, "call"))
}

// Gaps gives a sentence for any deadlocks, and one for each doubt.
func Gaps(g analysis.Gaps) (lines []string) {
	if g.Deadlocks != nil {
		lines = append(lines, Deadlocks(g.Deadlocks))
	}
	for _, d := range g.Doubts {
		lines = append(lines, "A race could be missed on "+Doubt(d)+".")
	}
	return lines
}

func printGaps(p *Printer, g analysis.Gaps) {
	if d := g.Deadlocks; d != nil {
		p.Line("")
		p.Line("%s", Deadlocks(d))
		p.Line("  such as %s", Statement(cmp.Or(d.Statement, d.Example.Name)))
		p.Line("  in %s, trace %s, at %s", Shorten(d.Request, cellWidth), d.Example.TraceID, Moment(d.Example.At))
	}
	if len(g.Doubts) > 0 {
		p.Line("")
		p.Line("Where a race could be missed (see causal resources):")
	}
	for _, d := range g.Doubts {
		p.Line("  %s", Doubt(d))
	}
}
