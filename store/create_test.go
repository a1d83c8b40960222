//go:build unix

package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestNewDatabaseIsForItsOwnerAlone(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	for name, prepare := range map[string]func(path string) error{
		"absent":        func(string) error { return nil },
		"empty":         func(path string) error { return os.WriteFile(path, nil, 0o666) },
		"dangling link": func(path string) error { return os.Symlink("target.db", path) },
	} {
		path := filepath.Join(t.TempDir(), "new.db")
		check(t, prepare(path))
		s, err := Open(t.Context(), path)
		check(t, err)
		load(t, s, traffic(0, 3))
		target, err := filepath.EvalSymlinks(path)
		check(t, err)
		expectPrivate := func(suffixes ...string) {
			for _, suffix := range suffixes {
				info, err := os.Stat(target + suffix)
				if check(t, err); info.Mode().Perm() != 0o600 {
					t.Errorf("%s: %s has mode %v", name, info.Name(), info.Mode())
				}
			}
		}
		expectPrivate("", "-wal", "-shm")
		check(t, s.Close())
		runSQL(t, path, "PRAGMA journal_mode = PERSIST; CREATE TABLE mine (x)")
		expectPrivate("-journal")
	}
}
