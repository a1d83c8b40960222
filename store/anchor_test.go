//go:build unix

package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// otherDatabase is a closed file with records of its own.
func otherDatabase(t *testing.T) string {
	s := openNew(t)
	load(t, s, traffic(100, 3))
	check(t, s.Close())
	return s.path
}

func TestCommitFailsOnceThePathLeadsElsewhere(t *testing.T) {
	other := func() []byte {
		content, err := os.ReadFile(otherDatabase(t))
		check(t, err)
		return content
	}
	for name, displace := range map[string]func(path string, earlier []byte) error{
		"deleted":        func(path string, _ []byte) error { return os.Remove(path) },
		"WAL deleted":    func(path string, _ []byte) error { return os.Remove(path + "-wal") },
		"index deleted":  func(path string, _ []byte) error { return os.Remove(path + "-shm") },
		"folder deleted": func(path string, _ []byte) error { return os.RemoveAll(filepath.Dir(path)) },
		"replaced":       func(path string, _ []byte) error { return os.Rename(otherDatabase(t), path) },
		"emptied":        func(path string, _ []byte) error { return os.Truncate(path, 0) },
		"cut short":      func(path string, _ []byte) error { return os.Truncate(path, 1<<15) },
		"WAL emptied":    func(path string, _ []byte) error { return os.Truncate(path+"-wal", 0) },
		"overwritten":    func(path string, _ []byte) error { return os.WriteFile(path, other(), 0o600) },
		"restored":       func(path string, earlier []byte) error { return os.WriteFile(path, earlier, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			s := openNew(t)
			earlier, err := os.ReadFile(s.path)
			check(t, err)
			load(t, s, traffic(0, 3))
			check(t, s.writer.checkpoint())
			load(t, s, traffic(3, 3))
			l := begin(t.Context(), t, s, traffic(6, 3))
			check(t, displace(s.path, earlier))
			if _, err := l.Commit(); !errors.Is(err, ErrDisplaced) {
				t.Errorf("the open load gave %v", err)
			}
			if _, err := tryLoad(t, s, traffic(9, 3)); err == nil {
				t.Error("a later load passed")
			}
		})
	}
}

func TestMovedDatabaseIsWholeAndItsSuccessorUntouched(t *testing.T) {
	s := openNew(t)
	load(t, s, traffic(0, 3))
	check(t, os.Rename(s.path, s.path+".old"))
	check(t, os.Rename(otherDatabase(t), s.path))
	check(t, s.Close())
	for path, first := range map[string]int{s.path + ".old": 0, s.path: 100} {
		reader, err := OpenReadOnly(t.Context(), path)
		check(t, err)
		expect(t, reader, traffic(first, 3))
		check(t, reader.Close())
	}
}

func TestDeletedDatabaseLeavesANewOneAtItsPathAlone(t *testing.T) {
	s := openNew(t)
	load(t, s, traffic(0, 3))
	check(t, os.Remove(s.path))
	if _, err := s.Begin(t.Context()); !errors.Is(err, ErrDisplaced) {
		t.Errorf("got %v", err)
	}
	next, err := Open(t.Context(), s.path)
	check(t, err)
	load(t, next, traffic(100, 3))
	if _, err := s.Begin(t.Context()); !errors.Is(err, ErrDisplaced) {
		t.Errorf("got %v", err)
	}
	check(t, s.Close())
	load(t, next, traffic(103, 3))
	expect(t, next, traffic(100, 6))
	check(t, next.Close())
}
