package trino

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

const (
	// multiTag is offered by each trace with a Redis transaction. No hashed tag has its length.
	multiTag = "multi"
	// hiddenExamples is how many traces with a hidden key are fetched, for the analysis to suggest a rule from.
	hiddenExamples = 64
	// mostRounds is how often the traces that fetched ones need are looked up in turn.
	mostRounds = 32
)

// member is a trace that may be fetched. A tag names a key, a message or a
// trace, and stands for all the traces that offer it.
type member struct {
	spans    int64
	hasMulti bool
	// needs are the tags without which its own accesses could be misjudged, and
	// follows those of the traces that took its messages.
	needs, follows []string
}

// index holds the part of the table's traces that has been looked up.
type index struct {
	members map[string]*member
	// offered lists the traces of each tag that has been looked up.
	offered map[string][]string
}

// findSeeds returns the tags that could be in a conflict, and the traces
// that are evidence: on the clocks, or of hidden keys.
func (f *fetcher) findSeeds(ctx context.Context) (seeds, evidence []string, err error) {
	rows, err := askAll[[2]string](ctx, f, "contended", f.parameters)
	if err != nil {
		return nil, nil, err
	}
	if f.total.Consumers > 0 {
		streams, err := askAll[string](ctx, f, "overtaken", f.parameters)
		if err != nil {
			return nil, nil, err
		}
		for _, stream := range streams {
			rows = append(rows, [2]string{stream, "overtaken"})
		}
	}
	for _, row := range rows {
		if f.stats.Reasons[row[1]]++; row[1] == "hidden" || row[1] == "clocks" {
			evidence = append(evidence, row[0])
		} else {
			seeds = append(seeds, row[0])
		}
	}
	slices.Sort(seeds)
	return seeds, evidence, nil
}

// lookUp adds the traces of some tags to the index, then those that follow from
// them, and all that any of these need.
func (f *fetcher) lookUp(ctx context.Context, tags []string) error {
	for round := 0; ; round++ {
		tags = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(tags))), func(tag string) bool {
			_, known := f.offered[tag]
			return known
		})
		if len(tags) == 0 {
			return nil
		}
		if round == mostRounds {
			f.inexact(fmt.Sprintf("chains of messages, links or locks were followed for only %d traces", mostRounds))
			return nil
		}
		for _, tag := range tags {
			f.offered[tag] = nil
		}
		var next []string
		err := f.askAbout(ctx, "members", tags, func(row string) error {
			var trace, own string
			var offers []string
			m := &member{}
			if err := unpack(row, &trace, &own, &m.spans, &m.hasMulti, &offers, &m.needs, &m.follows); err != nil {
				return err
			}
			for _, tag := range offers {
				f.offered[tag] = append(f.offered[tag], trace)
			}
			if f.members[trace] == nil {
				if _, asked := f.offered[own]; !asked {
					f.offered[own] = []string{trace}
				}
				if f.indexed += m.spans; f.indexed > f.mostIndexed {
					return tooMany(f.indexed, "could be in a conflict")
				}
			}
			if f.members[trace], next = m, append(next, m.needs...); round == 0 {
				next = append(next, m.follows...)
			}
			return nil
		})
		if err != nil {
			return err
		}
		tags = next
	}
}

// selection is a set of traces that holds all that any of them needs.
type selection struct {
	*index
	traces, tags map[string]bool
	spans        int64
}

func (x *index) newSelection() *selection {
	return &selection{index: x, traces: map[string]bool{}, tags: map[string]bool{}}
}

func (s *selection) add(seed string) {
	pending := []string{seed}
	for _, trace := range s.offered[seed] {
		pending = append(pending, s.members[trace].follows...)
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if s.tags[pending[0]] {
			continue
		}
		s.tags[pending[0]] = true
		for _, trace := range s.offered[pending[0]] {
			if m := s.members[trace]; !s.traces[trace] {
				s.traces[trace], s.spans, pending = true, s.spans+m.spans, append(pending, m.needs...)
			}
		}
	}
}

func (s *selection) list() []string { return slices.Sorted(maps.Keys(s.traces)) }

// fetchContended returns the traces from which the local engine finds the conflicts of the whole table.
func (f *fetcher) fetchContended(ctx context.Context) (spanList, error) {
	seeds, evidence, err := f.findSeeds(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.lookUp(ctx, slices.Concat(seeds, evidence)); err != nil {
		return nil, err
	}
	if f.indexed > f.BatchSpans {
		if seeds, err = f.sift(ctx, seeds, evidence); err != nil {
			return nil, err
		}
	}
	chosen := f.newSelection()
	for _, seed := range slices.Concat(seeds, evidence) {
		chosen.add(seed)
	}
	if chosen.spans > f.mostSpans {
		return nil, tooMany(chosen.spans, "belong to keys with a conflict")
	}
	spans, err := f.fetchTraces(ctx, chosen.list())
	if err != nil {
		return nil, err
	}
	more, err := f.fetchTransactions(ctx, chosen, spans)
	return append(spans, more...), err
}

// sift analyses the seeds a batch at a time, and returns those that have a conflict.
func (f *fetcher) sift(ctx context.Context, seeds, evidence []string) (kept []string, err error) {
	for len(seeds) > 0 {
		batch, taken := f.newSelection(), 0
		for _, tag := range evidence {
			batch.add(tag)
		}
		for most := batch.spans + f.BatchSpans; taken < len(seeds) && batch.spans < most; taken++ {
			batch.add(seeds[taken])
		}
		if batch.spans > f.mostSpans {
			return nil, tooMany(batch.spans, "hang together by one key")
		}
		spans, err := f.fetchTraces(ctx, batch.list())
		if err != nil {
			return nil, err
		}
		racing, err := f.tracesWith(spans, func(analysis.Conflict, analysis.Access) bool { return true })
		if err != nil {
			return nil, err
		}
		for _, seed := range seeds[:taken] {
			if slices.ContainsFunc(f.offered[seed], func(trace string) bool { return racing[event.ParseTraceID(trace)] }) {
				kept = append(kept, seed)
			}
		}
		seeds = seeds[taken:]
		f.stats.Batches++
	}
	return kept, nil
}

// tracesWith analyses some spans, and returns the traces of the accesses in a conflict that suit.
func (f *fetcher) tracesWith(spans spanList, suits func(analysis.Conflict, analysis.Access) bool) (map[event.TraceID]bool, error) {
	run, err := analysis.New(event.Merge(append(slices.Clip(spans), f.summaries)...), f.Analysis)
	if err != nil {
		return nil, err
	}
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	if err != nil {
		return nil, err
	}
	traces := map[event.TraceID]bool{}
	for conflict := range conflicts {
		for _, access := range conflict.Accesses {
			if suits(conflict, access) {
				traces[event.ParseTraceID(access.TraceID)] = true
			}
		}
	}
	return traces, nil
}

// fetchTransactions adds the evidence on a MULTI that lost an update: whether
// its WATCH may only be unrecorded depends on all the other transactions, and
// on whether any span at all was lost.
func (f *fetcher) fetchTransactions(ctx context.Context, chosen *selection, spans spanList) (spanList, error) {
	suspects := slices.DeleteFunc(chosen.list(), func(trace string) bool { return !f.members[trace].hasMulti })
	if len(suspects) == 0 {
		return nil, nil
	}
	losers, err := f.tracesWith(spans, func(c analysis.Conflict, a analysis.Access) bool {
		return c.Kind == "lost-update" && a.Op == attr.OpWrite
	})
	if err != nil || !slices.ContainsFunc(suspects, func(trace string) bool { return losers[event.ParseTraceID(trace)] }) {
		return nil, err
	}
	tags, err := askAll[string](ctx, f, "lossy", f.parameters)
	if err != nil {
		return nil, err
	}
	tags = append(tags, multiTag)
	if err := f.lookUp(ctx, tags); err != nil {
		return nil, err
	}
	had := maps.Clone(chosen.traces)
	for _, tag := range tags {
		chosen.add(tag)
	}
	if chosen.spans > f.mostSpans {
		return nil, tooMany(chosen.spans, "bear on a Redis transaction that lost an update")
	}
	return f.fetchTraces(ctx, slices.DeleteFunc(chosen.list(), func(trace string) bool { return had[trace] }))
}
