package lab

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/causal/causal/analysis"
)

// A tally is the claims of one certainty.
type tally struct {
	claims int
	// wrong describes the false ones.
	wrong []string
}

// A score holds conflicts against the truth.
type score struct {
	confirmed, likely, possible tally
	// happened counts the harms that workloads intend, and visible those that the form does not hide.
	happened, visible int
	// missed describes the visible ones that are neither confirmed nor likely.
	missed []string
	// alarms describes the confirmed and likely conflicts in correct workloads, true or not.
	alarms []string
}

// A topic is what a score is about. An empty part stands for all.
type topic struct{ kind, store, workload string }

// scores has those of a whole form, of each kind, of each kind in each store, and of each kind in each workload.
type scores map[topic]*score

func (all scores) of(kind string, w *workload) (each []*score) {
	for _, t := range []topic{{}, {kind: kind}, {kind: kind, store: w.store}, {kind, w.store, w.String()}} {
		if all[t] == nil {
			all[t] = &score{}
		}
		each = append(each, all[t])
	}
	return each
}

// A party is a trace in an anomaly of some kind.
type party struct{ kind, trace string }

// judge scores the conflicts of one form. A harm is found when its subject takes part in a true confirmed or likely conflict of its kind.
func (t *truth) judge(f form, conflicts iter.Seq[analysis.Conflict]) scores {
	all, found := scores{{}: &score{}}, map[party]bool{}
	for c := range conflicts {
		if c.Benign != "" || c.Certainty == analysis.Latent {
			continue // it claims no incident
		}
		t.weigh(c, all, found)
		if c.Kind == lockOverlap && strings.Contains(c.Summary, "deleted the lock") {
			c.Kind = foreignUnlock
			t.weigh(c, all, found)
		}
	}

	counted := map[party]bool{}
	for _, a := range t.anomalies {
		subject, w := party{a.Kind, a.Traces[0]}, t.workloads[a.Traces[0]]
		if counted[subject] || a.Benign || !slices.Contains(w.harms, a.Kind) {
			continue
		}
		counted[subject] = true
		for _, s := range all.of(a.Kind, w) {
			if s.happened++; f.hides(w) {
				continue
			}
			if s.visible++; !found[subject] {
				s.missed = append(s.missed, fmt.Sprintf("%s: missed %s on %s between traces %v", w, a.Kind, a.Tables[0], a.Traces))
			}
		}
	}
	return all
}

// weigh adds one claim to its scores, and notes the parties that it finds.
func (t *truth) weigh(c analysis.Conflict, all scores, found map[party]bool) {
	// A presumed party is a claim of its own, and only a likely one.
	if proved := slices.DeleteFunc(slices.Clone(c.Accesses), func(a analysis.Access) bool { return a.Presumed }); c.Certainty == analysis.Confirmed && len(proved) < len(c.Accesses) {
		alone := c
		alone.Accesses, c.Certainty = proved, analysis.Likely
		t.weigh(alone, all, found)
	}
	traces, w := partiesOf(c), &workload{store: "no store"}
	if len(traces) > 0 && t.workloads[traces[0]] != nil {
		w = t.workloads[traces[0]]
	}
	borne, sure := t.bears(c.Kind, tablesOf(c), traces), c.Certainty != analysis.Possible
	description := fmt.Sprintf("%s: %s %s on %s between traces %v", w, c.Certainty, c.Kind, c.Resource, traces)
	for _, s := range all.of(c.Kind, w) {
		claims := map[string]*tally{analysis.Confirmed: &s.confirmed, analysis.Likely: &s.likely, analysis.Possible: &s.possible}[c.Certainty]
		if claims.claims++; !borne {
			claims.wrong = append(claims.wrong, description)
		}
		if sure && len(traces) > 0 && len(w.harms) == 0 {
			s.alarms = append(s.alarms, description)
		}
	}
	for _, trace := range traces {
		if sure && borne {
			found[party{c.Kind, trace}] = true
		}
	}
}

func partiesOf(c analysis.Conflict) (traces []string) {
	for _, access := range c.Accesses {
		if !slices.Contains(traces, access.TraceID) {
			traces = append(traces, access.TraceID)
		}
	}
	return traces
}

func tablesOf(c analysis.Conflict) []string {
	tables := []string{tableOf(c.Resource)}
	for _, resource := range c.Resources {
		tables = append(tables, tableOf(resource))
	}
	return tables
}

func (t tally) right() int { return t.claims - len(t.wrong) }

func (s *score) found() int { return s.visible - len(s.missed) }

// chance is how rarely a share that is on its target may fail it. A run holds some sixty shares to theirs.
const chance = 1e-5

// reaches reports whether a sample may come from a share of at least a percentage.
// A seed does not fix how requests interleave, so a share varies from run to run.
// Some samples are small, so this sums the binomial distribution's tail.
func reaches(part, whole, percent int) bool {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	p, tail := float64(percent)/100, 0.0
	for k := range part + 1 {
		tail += math.Exp(logFactorial(whole) - logFactorial(k) - logFactorial(whole-k) + float64(k)*math.Log(p) + float64(whole-k)*math.Log(1-p))
	}
	return tail >= chance
}
