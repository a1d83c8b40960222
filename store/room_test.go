//go:build linux

package store

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/causal/causal/event"
)

func fileSize(t *testing.T, path string) int64 {
	info, err := os.Stat(path)
	check(t, err)
	return info.Size()
}

// fill stores spans in no order of time, so that a block's rows are all over the index, and closes the file.
func fill(t *testing.T, path string, n int) *event.Batch {
	all := traffic(0, n)
	for i := range all.Spans {
		all.Spans[i].Start, all.Spans[i].End = int64(i), int64(i+1)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(n, func(i, j int) { all.Spans[i], all.Spans[j] = all.Spans[j], all.Spans[i] })
	s, err := Open(t.Context(), path)
	check(t, err)
	load(t, s, all)
	check(t, s.Close())
	return all
}

// pruneMost removes the first three quarters of what fill stored, and expects the file to halve.
func pruneMost(t *testing.T, path string, all *event.Batch) {
	full, before := fileSize(t, path), int64(len(all.Spans)*3/4+5)
	s, err := Open(t.Context(), path)
	check(t, err)
	got, err := s.Prune(t.Context(), time.Unix(0, before))
	check(t, err)
	ongoing := map[event.TraceID]bool{}
	for _, span := range all.Spans {
		ongoing[span.Trace] = ongoing[span.Trace] || span.End >= before
	}
	left := slices.DeleteFunc(slices.Clone(all.Spans), func(span event.Span) bool { return !ongoing[span.Trace] })
	want := Pruned{Spans: len(all.Spans) - len(left)}
	for _, span := range left {
		if span.End < before {
			want.Ongoing++
		}
	}
	if size := fileSize(t, path); got != want || size > full*6/10 {
		t.Errorf("pruned %+v, want %+v; %d of %d bytes are left", got, want, size, full)
	}
	expect(t, s, &event.Batch{Spans: left})
	check(t, s.Close())
}

func TestPrunesOnAFullDisk(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=48m"); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	defer func() { check(t, syscall.Unmount(disk, syscall.MNT_DETACH)) }()
	path := filepath.Join(disk, "full.db")
	all := fill(t, path, 30_000)
	var room syscall.Statfs_t
	check(t, syscall.Statfs(disk, &room))
	check(t, os.WriteFile(filepath.Join(disk, "ballast"), make([]byte, int64(room.Bavail)*room.Bsize-1e6), 0o600))
	pruneMost(t, path, all)
}

// The limit is the size of the database, since it also stops writes within a file. It holds for a whole process.
func TestPrunesUnderAFileSizeLimit(t *testing.T) {
	const child = "CAUSAL_TEST_LIMITED"
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1")
		if said, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		return
	}
	path := filepath.Join(t.TempDir(), "limited.db")
	all := fill(t, path, 3000)
	size := uint64(fileSize(t, path))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}))
	pruneMost(t, path, all)
}
