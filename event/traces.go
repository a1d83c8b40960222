package event

import (
	"cmp"
	"math"
	"slices"

	"github.com/causal/causal/event/parallel"
)

// trace is the records of one trace, and then its distinct spans.
type trace struct {
	id    TraceID
	start int64
	spans []*Span
}

// mergeSpans orders traces by time. Records mostly arrive that way, so every
// later pass over the set reads memory nearly in sequence.
func mergeSpans(batches []*Batch) []*Span {
	const tracesAtOnce = 1024
	traces, total := groupByTrace(batches)
	parallel.Ranges(len(traces), tracesAtOnce, func() func(first, end int) {
		var keys []spanKey
		return func(first, end int) {
			for i := first; i < end; i++ {
				keys = traces[i].merge(keys[:0])
			}
		}
	})
	slices.SortFunc(traces, func(a, b trace) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return a.id.Compare(b.id)
	})
	spans := make([]*Span, 0, total)
	for i := range traces {
		spans = append(spans, traces[i].spans...)
	}
	return spans
}

func groupByTrace(batches []*Batch) (traces []trace, total int) {
	for _, b := range batches {
		total += len(b.Spans)
	}
	numbers, traceOf := make(map[TraceID]int32, total/8), make([]int32, 0, total)
	var sizes []int32
	for _, b := range batches {
		number := int32(0)
		for i := range b.Spans {
			if id := b.Spans[i].Trace; i == 0 || id != b.Spans[i-1].Trace {
				var known bool
				if number, known = numbers[id]; !known {
					number, sizes = int32(len(sizes)), append(sizes, 0)
					numbers[id] = number
				}
			}
			sizes[number]++
			traceOf = append(traceOf, number)
		}
	}
	traces = make([]trace, len(sizes))
	space := make([]*Span, total)
	for i, size := range sizes {
		traces[i].spans, space = space[:0:size], space[size:]
	}
	for _, b := range batches {
		for i := range b.Spans {
			t := &traces[traceOf[i]]
			t.spans = append(t.spans, &b.Spans[i])
		}
		traceOf = traceOf[len(b.Spans):]
	}
	return traces, total
}

// spanKey keeps an id beside its span, so that sorting seldom follows the pointer.
type spanKey struct {
	bits uint64
	span *Span
}

func (a spanKey) compare(b spanKey) int {
	if a.bits != b.bits {
		return cmp.Compare(a.bits, b.bits)
	}
	return a.span.ID.Compare(b.span.ID)
}

// merge sorts the records and joins those of each span. It returns keys for reuse.
func (t *trace) merge(keys []spanKey) []spanKey {
	for _, s := range t.spans {
		keys = append(keys, spanKey{s.ID.bits, s})
	}
	slices.SortFunc(keys, spanKey.compare)
	t.id, t.start, t.spans = keys[0].span.Trace, math.MaxInt64, t.spans[:0]
	for i := 0; i < len(keys); {
		first := len(t.spans)
		for start := i; i < len(keys) && (i == start || keys[start].compare(keys[i]) == 0); i++ {
			t.spans = append(t.spans, keys[i].span)
		}
		if versions := t.spans[first:]; len(versions) > 1 {
			t.spans = append(t.spans[:first], joinHalves(versions)...)
		}
	}
	for _, s := range t.spans {
		if s.Start != NoTime {
			t.start = min(t.start, s.Start)
		}
	}
	return keys
}
