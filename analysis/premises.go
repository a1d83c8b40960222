package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/check"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/analysis/internal/skew"
	"github.com/causal/causal/analysis/words"
)

// Premise is one thing that a conflict needs to be true.
type Premise struct {
	Claim string `json:"claim"`
	// Basis is "recorded", "inferred" or "open".
	Basis string `json:"basis"`
	// Why says, unless it is recorded, what it is inferred from or what is missing.
	Why string `json:"why,omitempty"`
}

// premises puts a witness's into words, the weakest first. What holds of all parties is said once.
func (r *Run) premises(w *check.Witness) (premises []Premise) {
	sorted := slices.Clone(w.Premises)
	slices.SortStableFunc(sorted, func(a, b history.Premise) int { return cmp.Compare(b.Basis, a.Basis) })
	for _, p := range sorted {
		party := check.PartyName(int(p.Party))
		if holdsOfAll(w, p) {
			party = "each request"
		}
		fill := strings.NewReplacer("{X}", party, "{S}", stepsResting(w, p)).Replace
		described := Premise{Claim: fill(p.Text), Basis: p.Basis.String()}
		if p.Basis != history.Recorded {
			why := fill(r.why(w, p))
			described.Why = strings.ToUpper(why[:1]) + why[1:]
		}
		if !slices.Contains(premises, described) {
			premises = append(premises, described)
		}
	}
	return premises
}

// holdsOfAll reports whether there are several parties, and each has a premise.
func holdsOfAll(w *check.Witness, p history.Premise) bool {
	for i := range w.Parties {
		if p.Party = uint8(i); !slices.Contains(w.Premises, p) {
			return false
		}
	}
	return len(w.Parties) > 1
}

// stepsResting names the operations that have a premise: "A's write", or "each request's read".
// It is what {S} stands for in a claim.
func stepsResting(w *check.Witness, p history.Premise) string {
	var parties []string
	var nouns [][]string
	for i := range w.Parties {
		var own []string
		for _, o := range w.Parties[i].Steps() {
			noun := o.Op.String()
			if o.Op == history.CAS {
				noun = "conditional write"
			}
			if slices.Contains(o.Premises, p.Is(p.Basis)) && !slices.Contains(own, noun) {
				own = append(own, noun)
			}
		}
		if len(own) > 0 {
			parties, nouns = append(parties, check.PartyName(i)), append(nouns, own)
		}
	}
	if len(nouns) > 1 && len(nouns) == len(w.Parties) && len(slices.CompactFunc(slices.Clone(nouns), slices.Equal)) == 1 {
		parties = []string{"each request"}
	}
	for i := range parties {
		parties[i] += "'s " + strings.Join(nouns[i], " and ")
	}
	return cmp.Or(strings.Join(parties, " and "), "a statement")
}

func (r *Run) why(w *check.Witness, p history.Premise) string {
	switch lack := r.lackOfSpans(w); p.Why {
	case check.BySkew:
		return fmt.Sprintf("This assumes that the clocks differ by at most %s: no message bounds them. Pass --max-skew if you know.", words.Duration(r.options.MaxSkew))
	case check.ByEstimate:
		return "The order holds between the middles of the spans. " + cmp.Or(r.clockError(w), "Their times do not prove it.")
	case check.ByNothing:
		return cmp.Or(lack, r.clockError(w), "The spans overlap, or no span marks a commit, so the times cannot tell.")
	case check.ByGap:
		return r.gap(w.Gap)
	case check.ByIntent:
		return cmp.Or(lack, "They ran one after the other, but nothing shows which order the program meant.")
	}
	return p.Why
}

func (r *Run) gap(gap order.Gap) string {
	span := &r.graph.Spans[gap.Span]
	switch gap.Kind {
	case order.MissingSpan:
		return fmt.Sprintf("Span %s, the parent of %q, is missing and could hide an order.", span.Record.Parent, r.label(span.Start))
	case order.NoClient:
		return fmt.Sprintf("The call to %q has no client span, so it is unknown whether its caller waited.", r.label(span.Start))
	}
	process := &r.graph.Processes[span.Process]
	return fmt.Sprintf("The process %s records times in steps of %s, which could hide an order.", process.Name, words.Duration(time.Duration(process.SpanResolution)))
}

// lackOfSpans says that the parties are of one trace and neither has its span in the input, or is "".
func (r *Run) lackOfSpans(w *check.Witness) string {
	x, y := &r.graph.Events[w.A().Main.Start], &r.graph.Events[w.B().Main.Start]
	if x.Trace != graph.None && x.Trace == y.Trace && x.Span == graph.None && y.Span == graph.None {
		return "A and B are logs of one trace whose spans are missing, and those could hide an order."
	}
	return ""
}

// clockError names the error between two of the parties' clocks, or is "" where all have one clock.
func (r *Run) clockError(w *check.Witness) (text string) {
	for _, other := range w.Parties[1:] {
		text = cmp.Or(text, r.errorBetween(w.A().Main.Start, other.Main.Start))
	}
	return text
}

func (r *Run) errorBetween(a, b graph.ID) string {
	first, second := r.graph.ProcessOf(a), r.graph.ProcessOf(b)
	clocks := fmt.Sprintf("the clocks of %s and %s", first.Name, second.Name)
	switch gap := r.clocks().Between(a, b); {
	case first == second && !first.Anonymous:
		return ""
	case gap.Min == skew.NoMin || gap.Max == skew.NoMax:
		return fmt.Sprintf("Nothing compares %s at that time.", clocks)
	case first == second && (gap.MinAssumed || gap.MaxAssumed):
		return fmt.Sprintf("The service %s names no instance, so its replicas' clocks may differ by %s (--max-skew); set service.instance.id and host.name.",
			first.Name, words.Duration(r.options.MaxSkew))
	case gap.MinAssumed || gap.MaxAssumed:
		return fmt.Sprintf("No round trip compares %s, so they may differ by %s (--max-skew).", clocks, words.Duration(r.options.MaxSkew))
	case first != second && (first.Host == "" || first.Host != second.Host):
		return fmt.Sprintf("Messages compare %s only to within ±%s.", clocks, words.Bound(time.Duration(gap.Max-gap.Min)/2))
	}
	return ""
}
