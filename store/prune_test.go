package store

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/proptest"
)

// agedRecords makes one span or log for each number from first, in a few traces and over a few seconds.
func agedRecords(t *rapid.T, first int) *event.Batch {
	batch := &event.Batch{}
	for i := range rapid.IntRange(0, 6).Draw(t, "records") {
		resource := event.NewResource(event.StringAttrs("service.name", oneOf(t, "a", "b", "c")))
		source := event.Source{File: fmt.Sprint("file-", first), Record: uint32(i + 1)}
		at := func() int64 { return oneOf(t, event.NoTime, 1, 2, 3, 4) }
		if oneOf(t, true, false) {
			batch.Spans = append(batch.Spans, event.Span{
				Trace: event.ParseTraceID(oneOf(t, "ac000000000000001", "2", "request-3")), ID: event.ParseSpanID(fmt.Sprint(first + i + 1)),
				Start: at(), End: at(), Resource: resource, Source: source,
			})
			continue
		}
		log := event.Log{Trace: event.ParseTraceID(oneOf(t, "", "c000000000000001")), Time: at(), Body: fmt.Sprint(first + i), Resource: resource, Source: source}
		new(event.LogIdentifier).Identify(&log)
		batch.Logs = append(batch.Logs, log)
	}
	return batch
}

func pruneByHand(all *event.Batch, before int64) (pruned Pruned) {
	drops := func(trace event.TraceID, latest int64) bool {
		young := slices.ContainsFunc(all.Spans, func(s event.Span) bool { return s.Trace.Matches(trace) && max(s.Start, s.End) >= before }) ||
			slices.ContainsFunc(all.Logs, func(l event.Log) bool { return l.Trace.Matches(trace) && l.Time >= before })
		switch {
		case latest == event.NoTime:
			pruned.Untimed++
		case latest >= before:
		case young && !trace.IsZero():
			pruned.Ongoing++
		default:
			return true
		}
		return false
	}
	spans := slices.DeleteFunc(slices.Clone(all.Spans), func(s event.Span) bool { return drops(s.Trace, max(s.Start, s.End)) })
	logs := slices.DeleteFunc(slices.Clone(all.Logs), func(l event.Log) bool { return drops(l.Trace, l.Time) })
	pruned.Spans, pruned.Logs, all.Spans, all.Logs = len(all.Spans)-len(spans), len(all.Logs)-len(logs), spans, logs
	return pruned
}

func TestLoadsAndPrunesInAnyOrder(outer *testing.T) {
	s := openNew(outer)
	check(outer, s.writer.exec("PRAGMA synchronous = OFF"))
	proptest.Check(outer, func(t *rapid.T) {
		for _, table := range []string{"span_rows", "span_blocks", "log_rows", "log_blocks"} {
			check(t, s.writer.exec("DELETE FROM "+table))
		}
		all := &event.Batch{}
		for step := range 4 {
			batch := agedRecords(t, 10*step)
			load(outer, s, batch)
			all.Spans, all.Logs = append(all.Spans, batch.Spans...), append(all.Logs, batch.Logs...)
			before := rapid.Int64Range(0, 5).Draw(t, "before")
			got, err := s.Prune(outer.Context(), time.Unix(0, before))
			check(t, err)
			if want := pruneByHand(all, before); got != want {
				t.Fatalf("pruned %+v, want %+v", got, want)
			}
			expect(t, s, all)
			rows := describeRows(outer, s, "SELECT (SELECT count(*) FROM spans) AS spans, (SELECT count(*) FROM logs) AS logs")
			if want := fmt.Sprintf("spans=%d logs=%d", len(all.Spans), len(all.Logs)); rows != want {
				t.Fatalf("the rows are %s, want %s", rows, want)
			}
		}
	})
}

func TestPruneGivesSpaceBackAndForgetsEmptyFiles(t *testing.T) {
	s := openNew(t)
	size := func() int64 {
		check(t, s.writer.query("PRAGMA wal_checkpoint(TRUNCATE)", nil, func(*sql.Rows) error { return nil }))
		info, err := os.Stat(s.path)
		check(t, err)
		return info.Size()
	}
	old := traffic(0, 10_000)
	old.Problems = []event.Problem{{Code: "damaged-record", Source: old.Spans[0].Source, Count: 1}}
	load(t, s, old)
	full := size()
	_, err := s.Prune(t.Context(), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))
	check(t, err)
	expect(t, s)
	if left := describeRows(t, s, "SELECT id FROM files UNION SELECT id FROM resources"); left != "" || size() > full/10 {
		t.Errorf("%d of %d bytes are left, and the files and resources %q", size(), full, left)
	}
	if counts := load(t, s, old); counts.NewSpans != len(old.Spans) {
		t.Errorf("loading the pruned spans again counted %+v", counts)
	}
}

func TestAppendingAddsUpProblems(t *testing.T) {
	s, batch := openNew(t), &event.Batch{Problems: sample().Problems}
	for range 2 {
		l, err := s.BeginAppend(t.Context())
		check(t, err)
		check(t, l.Add(batch))
		_, err = l.Commit()
		check(t, err)
	}
	batch.Problems[0].Count *= 2
	expect(t, s, batch)
}
