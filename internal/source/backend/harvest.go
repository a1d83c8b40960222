package backend

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/event"
	"github.com/causal/causal/event/summary"
)

// harvest gathers the answers. A trace comes back for several services and periods, and is kept once.
type harvest struct {
	mutex    sync.Mutex
	spans    map[event.Digest]*event.Span
	traces   map[event.TraceID]bool
	problems []event.Problem
	progress func(step string)
	shown    time.Time
}

func newHarvest(progress func(string)) *harvest {
	if progress == nil {
		progress = func(string) {}
	}
	progress("being searched")
	return &harvest{spans: map[event.Digest]*event.Span{}, traces: map[event.TraceID]bool{}, progress: progress}
}

// keep returns how many spans there are now.
func (h *harvest) keep(a answer) int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, span := range a.spans {
		if digest := span.Digest(); h.spans[digest] == nil {
			h.spans[digest], h.traces[span.Trace] = new(span), true
		}
	}
	h.problems = append(h.problems, a.problems...)
	for _, cause := range a.cuts {
		h.problems = append(h.problems, event.Problem{Code: summary.Cut, Message: "the result is cut: " + cause, Count: 1})
	}
	if time.Since(h.shown) >= 100*time.Millisecond {
		h.shown = time.Now()
		h.progress(fmt.Sprintf("sending traces: %s, with %s", words.Number(len(h.traces)), words.Count(len(h.spans), "span")))
	}
	return len(h.spans)
}

func (h *harvest) cut(cause string) { h.keep(answer{cuts: []string{cause}}) }

// claim reports whether a trace is still to be fetched, and takes that on.
func (h *harvest) claim(id event.TraceID) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	known := h.traces[id]
	h.traces[id] = true
	return !known
}

func (h *harvest) waiting(wait time.Duration) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.progress("busy; asking again in " + wait.Round(100*time.Millisecond).String())
}

// batches gives the same records, with the same sources, in whatever order the answers came.
func (h *harvest) batches(name string) (batches []*event.Batch) {
	type entry struct {
		digest event.Digest
		span   *event.Span
	}
	entries := make([]entry, 0, len(h.spans))
	for digest, span := range h.spans {
		entries = append(entries, entry{digest, span})
	}
	h.spans = nil
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.span.Start, b.span.Start), bytes.Compare(a.digest[:], b.digest[:]))
	})
	source := event.Source{File: name}
	for chunk := range slices.Chunk(entries, 4096) {
		batch := &event.Batch{Spans: make([]event.Span, len(chunk))}
		for i, e := range chunk {
			source.Record++
			e.span.Source = source
			batch.Spans[i] = *e.span
		}
		clear(chunk)
		batches = append(batches, batch)
	}
	// A database keeps one row for equal problems.
	slices.SortFunc(h.problems, func(a, b event.Problem) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	var problems []event.Problem
	for _, p := range h.problems {
		if n := len(problems) - 1; n >= 0 && problems[n].Code == p.Code && problems[n].Message == p.Message {
			problems[n].Count += p.Count
			continue
		}
		p.Source = event.Source{File: name}
		problems = append(problems, p)
	}
	return append(batches, &event.Batch{Problems: problems})
}
