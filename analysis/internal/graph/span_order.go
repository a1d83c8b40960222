package graph

import (
	"cmp"
	"slices"

	"github.com/causal/causal/event"
)

// largeTrace is a number of spans whose events no longer fit in the cache.
const largeTrace = 4096

// inTimeOrder sorts the spans of each large trace by start, keeping the halves
// of a shared id together. It returns the new place of each, or nil if none moved.
func inTimeOrder(records []*event.Span) (arranged []*event.Span, moved []SpanIndex) {
	arranged = records
	for probe := 0; probe+largeTrace < len(records); probe += largeTrace {
		trace := records[probe].Trace
		if records[probe+largeTrace].Trace != trace {
			continue
		}
		if moved == nil {
			arranged, moved = slices.Clone(records), make([]SpanIndex, len(records))
			for i := range moved {
				moved[i] = SpanIndex(i)
			}
		}
		first, end := probe, probe
		for first > 0 && records[first-1].Trace == trace {
			first--
		}
		for end < len(records) && records[end].Trace == trace {
			end++
		}
		for i, from := range byStart(records[first:end]) {
			arranged[first+i], moved[first+from] = records[first+from], SpanIndex(first+i)
		}
		probe = end - largeTrace
	}
	return arranged, moved
}

// byStart returns the places of one trace's records in order of start.
func byStart(records []*event.Span) []int {
	starts, places := make([]int64, len(records)), make([]int, len(records))
	for i, record := range records {
		if starts[i], places[i] = record.Start, i; i > 0 && record.ID == records[i-1].ID {
			starts[i] = starts[i-1]
		}
	}
	slices.SortFunc(places, func(x, y int) int { return cmp.Or(cmp.Compare(starts[x], starts[y]), cmp.Compare(x, y)) })
	return places
}
