package trino

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// selection gathers the traces that may matter, and all that are tied to them.
type selection struct {
	// spans has a count for each trace that the cluster listed.
	spans  map[string]int64
	chosen []string
	// ties joins a trace to its messages and to the traces that it links to, in both directions.
	ties map[string][]string
}

// messageMark begins the tag of a message. No trace id has it.
const messageMark = " "

// add reads a row of the query "select".
func (s *selection) add(row string) error {
	var trace string
	var spans int64
	var matters bool
	var handovers []string
	if err := unpack(row, &trace, &spans, &matters, &handovers); err != nil {
		return err
	}
	if s.spans[trace] = spans; matters {
		s.chosen = append(s.chosen, trace)
	}
	for _, other := range handovers {
		s.ties[trace], s.ties[other] = append(s.ties[trace], other), append(s.ties[other], trace)
	}
	return nil
}

// traces returns the chosen traces and those tied to them, and how many spans they have at least.
func (s *selection) traces() (list []string, spans int64) {
	reached := map[string]bool{}
	for pending := s.chosen; len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !reached[name] {
			reached[name], spans, pending = true, spans+s.spans[name], append(pending, s.ties[name]...)
		}
	}
	maps.DeleteFunc(reached, func(name string, _ bool) bool { return strings.HasPrefix(name, messageMark) })
	return slices.Sorted(maps.Keys(reached)), spans
}

// fetchContended returns the traces from which the local engine finds the conflicts of the whole table.
func (f *fetcher) fetchContended(ctx context.Context) (list spanList, err error) {
	s := selection{chosen: f.evidence, spans: map[string]int64{}, ties: map[string][]string{}}
	err = f.ask(ctx, "select", f.parameters, func(row string) error {
		if int64(len(s.spans)) >= f.mostSpans {
			return tooMany(f.stats.Spans, "are in the period, and the search leaves out too few")
		}
		return s.add(row)
	})
	if err != nil {
		return nil, err
	}
	traces, spans := s.traces()
	switch {
	case spans > f.mostSpans:
		return nil, tooMany(spans, "could be in a conflict")
	case len(traces) > f.listLength && 2*spans > f.stats.Spans && f.stats.Spans <= f.mostSpans:
		// Each list costs a pass over the table, which is not worth the little that would be left out.
		return f.fetchAll(ctx)
	}
	p := f.parameters
	for p.Wanted = range slices.Chunk(traces, f.listLength) {
		if err := f.ask(ctx, "fetch", p, f.collect(&list)); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (f *fetcher) fetchAll(ctx context.Context) (list spanList, err error) {
	if f.stats.Spans > f.mostSpans {
		return nil, tooMany(f.stats.Spans, "are in the period")
	}
	err = f.ask(ctx, "fetch", f.parameters, f.collect(&list))
	return list, err
}
