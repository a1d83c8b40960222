package lab

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest"
	causal "github.com/causal/causal/sdk/go"
)

// The least shares, in percent, of likely conflicts that are true, and of visible lost updates that are found.
const (
	leastLikelyTrue = 95
	leastFound      = 90
)

// writeSpans makes a file of OTLP JSON lines, replacing any that is there.
func writeSpans(ctx context.Context, path string, spans tracetest.SpanStubs) error {
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		return err
	}
	exporter, err := causal.NewFileExporter(path)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(spans, 512) {
		err = errors.Join(err, exporter.ExportSpans(ctx, batch.Snapshots()))
	}
	return errors.Join(err, exporter.Shutdown(ctx))
}

// conflictsIn lists what the causal command lists for a file of so many spans, without flags.
func conflictsIn(ctx context.Context, path string, spans int) (iter.Seq[analysis.Conflict], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var batches []*event.Batch
	_, err = ingest.Read(ctx, path, file, ingest.Options{}, func(batch *event.Batch) error {
		batches = append(batches, batch)
		return nil
	})
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	set := event.Merge(batches...)
	if len(set.Spans) != spans {
		return nil, fmt.Errorf("%s: read %d spans of %d", path, len(set.Spans), spans)
	}
	run, err := analysis.New(set, analysis.DefaultOptions())
	if err != nil {
		return nil, err
	}
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	return conflicts, err
}

// A tally is the claims of one certainty.
type tally struct {
	claims int
	// wrong describes the false ones.
	wrong []string
}

// A score holds the conflicts in one form against the truth.
type score struct {
	confirmed, likely, possible tally
	// lost counts the true lost updates, and visible those whose row is recorded or inferable.
	lost, visible int
	// missed describes the visible ones that are neither confirmed nor likely.
	missed []string
}

// judge scores a form as a whole, and by the name of each workload.
func (t *truth) judge(f form, conflicts iter.Seq[analysis.Conflict]) (total *score, byWorkload map[string]*score) {
	total, byWorkload = &score{}, map[string]*score{}
	scoresOf := func(name string) []*score {
		if byWorkload[name] == nil {
			byWorkload[name] = &score{}
		}
		return []*score{total, byWorkload[name]}
	}

	type party struct{ trace, table string }
	found := map[party]bool{}
	for c := range conflicts {
		table, traces := tableOf(c.Resource), partiesOf(c)
		name := "no workload"
		if len(traces) > 0 && t.requests[traces[0]] != nil {
			name = t.requests[traces[0]].workload.name
		}
		for _, s := range scoresOf(name) {
			claims := map[string]*tally{"confirmed": &s.confirmed, "likely": &s.likely, "possible": &s.possible}[c.Certainty]
			if claims == nil {
				continue // a latent conflict claims no incident
			}
			claims.claims++
			if !t.bears(c.Kind, table, traces) {
				claims.wrong = append(claims.wrong, fmt.Sprintf("%s: %s on %s between traces %v", name, c.Kind, c.Resource, traces))
			}
		}
		if c.Kind == lostUpdate && (c.Certainty == "confirmed" || c.Certainty == "likely") {
			for _, trace := range traces {
				found[party{trace, table}] = true
			}
		}
	}

	for _, l := range t.losses {
		w := l.writer.workload
		for _, s := range scoresOf(w.name) {
			s.lost++
			if f.rowOf(w) == unknown {
				continue
			}
			s.visible++
			if !found[party{l.writer.trace, l.table}] {
				s.missed = append(s.missed, fmt.Sprintf("%s: trace %s overwrote %v on %s", w.name, l.writer.trace, l.rivals, keyOf(l.writer.row)))
			}
		}
	}
	return total, byWorkload
}

func partiesOf(c analysis.Conflict) (traces []string) {
	for _, access := range c.Accesses {
		if !slices.Contains(traces, access.TraceID) {
			traces = append(traces, access.TraceID)
		}
	}
	return traces
}

func (t tally) right() int { return t.claims - len(t.wrong) }

func (s *score) found() int { return s.visible - len(s.missed) }

func (s *score) likelyAreTrue() bool {
	return reaches(s.likely.right(), s.likely.claims, leastLikelyTrue)
}

func (s *score) lostAreFound() bool { return reaches(s.found(), s.visible, leastFound) }

// reaches reports whether a sample's share is within three standard errors of a
// percentage, or above it. A seed does not fix how requests interleave, so a share varies from run to run.
func reaches(part, whole, percent int) bool {
	p, n := float64(percent)/100, float64(whole)
	return float64(part) >= n*p-3*math.Sqrt(n*p*(1-p))
}
