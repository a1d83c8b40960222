package store

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/causal/causal/event"
)

func TestShrinkKeepsTheNewestWholeTraces(t *testing.T) {
	s, all := openNew(t), traffic(0, 10_000)
	for i := range all.Spans {
		all.Spans[i].Start, all.Spans[i].End = int64(i), int64(i+1)
	}
	load(t, s, all)
	if pruned, err := s.Shrink(t.Context(), 1e9); err != nil || pruned != (Pruned{}) {
		t.Fatalf("below the limit it gave %+v, %v", pruned, err)
	}
	const limit = 3e6
	pruned, err := s.Shrink(t.Context(), limit)
	check(t, err)
	info, err := os.Stat(s.path)
	if check(t, err); info.Size() > limit || info.Size() < 0.8*limit || pruned.Spans%10 != 0 {
		t.Errorf("%d bytes are left after %+v", info.Size(), pruned)
	}
	expect(t, s, &event.Batch{Spans: all.Spans[pruned.Spans:]})
	if _, err := s.Shrink(t.Context(), 1); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	expect(t, s, &event.Batch{Spans: all.Spans[9990:]})
}

func TestShrinkStopsJustPastALargeOldTrace(t *testing.T) {
	s, all := openNew(t), traffic(0, 10_000)
	const job = 6000
	for i := range all.Spans {
		if all.Spans[i].Start, all.Spans[i].End = int64(i), int64(i+1); i < job {
			all.Spans[i].Trace = all.Spans[0].Trace
		}
	}
	load(t, s, all)
	var size int64
	check(t, s.readers.QueryRow("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size))
	_, err := s.Shrink(t.Context(), size*6/10)
	check(t, err)
	expect(t, s, &event.Batch{Spans: all.Spans[job:]})
}

func TestStepsHalveUntilTheyFit(t *testing.T) {
	for room, want := range map[int][]int{2: {8, 4, 2}, 0: {8, 4, 2, 1}} {
		var tried []int
		err := (&pacer{store: openNew(t)}).step(t.Context(), &stride{8, 8}, func(_ *Load, size int) error {
			if tried = append(tried, size); size > room {
				return sqlite3.Error{Code: sqlite3.ErrFull}
			}
			return nil
		})
		if !slices.Equal(tried, want) || lacksRoom(err) != (room == 0) {
			t.Errorf("with room for %d it tried %v and gave %v", room, tried, err)
		}
	}
}

func TestWhatComesBackIntoUseIsNotForgotten(t *testing.T) {
	for name, reuse := range map[string]*event.Batch{"by a new row": traffic(5, 1), "by an old row": traffic(0, 1)} {
		s, first := openNew(t), traffic(0, 1)
		first.Spans[0].Source.File = "z"
		problem := &event.Batch{Problems: []event.Problem{{Code: "damaged-record", Source: reuse.Spans[0].Source, Count: 1}}}
		load(t, s, first, problem)
		files := references[1]
		u, err := s.findUnused(t.Context(), files)
		if check(t, err); len(u.ids) != 1 {
			t.Fatalf("%s: %+v", name, u)
		}
		load(t, s, reuse)
		check(t, s.writer.deleteUnused(files, u, 1))
		expect(t, s, first, reuse)
	}
}

func TestAnotherWriterCommitsWhilePruneIsUnderWay(t *testing.T) {
	const old = 30_000
	s := openNew(t)
	load(t, s, traffic(0, old))
	other, err := Open(t.Context(), s.path)
	check(t, err)
	done := make(chan error, 1)
	go func() {
		_, err := s.Prune(t.Context(), time.Unix(0, traffic(100*old, 1).Spans[0].Start))
		done <- err
	}()
	young, midway := &event.Batch{}, 0
	for i := 0; len(done) == 0; i++ {
		batch := traffic(200*old+i, 1)
		l := begin(t.Context(), t, other, batch)
		left, err := other.writer.number("SELECT count(*) FROM span_rows WHERE id <= ?", old)
		if check(t, err); left > 0 && left < old {
			midway++
		}
		_, err = l.Commit()
		check(t, err)
		young.Spans = append(young.Spans, batch.Spans...)
		time.Sleep(5 * time.Millisecond)
	}
	if check(t, <-done); midway == 0 {
		t.Error("no commit fell between the steps")
	}
	expect(t, other, young)
	check(t, other.Close())
}

func TestStreamLeavesRoomForPruning(t *testing.T) {
	const disk = 6 << 20
	s := openNew(t)
	s.writer.free = func(path string) (int64, bool) {
		free := int64(disk)
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(path + suffix)
			check(t, err)
			free -= info.Size()
		}
		return free, true
	}
	stored := 0
	for ; stored < 20_000; stored += 200 {
		l, err := s.BeginAppend(t.Context())
		check(t, err)
		check(t, l.Add(traffic(stored, 200)))
		if _, err = l.Commit(); errors.Is(err, errReserve) {
			break
		}
		check(t, err)
	}
	if free, _ := s.writer.free(s.path); free < reserve || free > reserve+1e6 {
		t.Errorf("%d bytes are free after %d spans", free, stored)
	}
	expect(t, s, traffic(0, stored))
}
