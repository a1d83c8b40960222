package trino

import (
	"crypto/sha256"
	"slices"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/summary"
)

const millisecond = 1_000_000

// summarize makes two spans for each origin, at its last and its first time.
// Their trace's id comes from their content, so a repeated fetch stores nothing new.
func (f *fetcher) summarize() *event.Batch {
	batch := &event.Batch{}
	for _, o := range f.origins {
		f.addSummary(batch, o, o.Last, o.Resolution, o.Events, o.facts)
	}
	for _, o := range f.origins {
		f.addSummary(batch, o, o.First, o.Resolution, 0, nil)
	}
	content := sha256.New()
	for i := range batch.Spans {
		digest := batch.Spans[i].Digest()
		content.Write(digest[:])
	}
	trace := event.TraceIDFromBytes(content.Sum(nil)[:16])
	for i := range batch.Spans {
		batch.Spans[i].Trace = trace
	}
	return batch
}

func (f *fetcher) addSummary(batch *event.Batch, o origin, time, resolution, events int64, facts []summary.Fact) {
	// The analysis takes a process's resolution from its times, so this one must show it exactly.
	if time -= time % resolution; time%(10*resolution) == 0 && resolution < millisecond {
		time -= resolution
	}
	addSorted(&f.decoder.builder, o.Identity)
	summary.Add(&f.decoder.builder, events, facts)
	s := event.Span{
		ID: summary.ID(uint32(len(batch.Spans) + 1)), Name: summary.Name, Kind: event.Internal, Start: time, End: time,
		Resource: f.decoder.resource(o.Service, o.Resource), Attrs: f.decoder.builder.Build(), Source: f.decoder.source,
	}
	if len(batch.Spans) > 0 {
		s.Trace = batch.Spans[0].Trace
	}
	batch.Spans = append(batch.Spans, s)
}

// keepResolutions adds empty summaries to a process until most of its starts are
// whole milliseconds just if they are in the table, for the analysis goes by the majority.
func (f *fetcher) keepResolutions(fetched spanList) {
	type vote struct {
		inTable, fetched int64
		finest           origin
	}
	type identity struct {
		resource       *event.Resource
		process, other string
	}
	identify := func(s *event.Span) identity {
		return identity{s.Resource, s.Attrs.Text(attr.Process), s.Attrs.Text(f.ProcessBy)}
	}
	votes, voteOf := make([]vote, len(f.origins)), map[identity]*vote{}
	for i, o := range f.origins {
		v := &votes[o.process]
		if v.inTable += o.Rounded; v.finest.Resolution == 0 || o.Resolution < v.finest.Resolution {
			v.finest = o
		}
		voteOf[identify(&f.summaries.Spans[i])] = v
	}
	for _, s := range event.Merge(append(slices.Clip(fetched), f.summaries)...).Spans {
		switch v := voteOf[identify(s)]; {
		case v == nil: // it arrived during the search
		case s.Start%millisecond == 0:
			v.fetched++
		default:
			v.fetched--
		}
	}
	for _, v := range votes {
		for ; v.inTable > 0 && v.fetched <= 0; v.fetched++ {
			f.addSummary(f.summaries, v.finest, v.finest.First, millisecond, 0, nil)
		}
		for ; v.inTable <= 0 && v.fetched > 0 && v.finest.Resolution < millisecond; v.fetched-- {
			f.addSummary(f.summaries, v.finest, v.finest.First, v.finest.Resolution, 0, nil)
		}
	}
}
