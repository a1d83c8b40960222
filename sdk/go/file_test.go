//go:build unix

package causal_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	causal "github.com/causal/causal/sdk/go"
)

func TestDumpFileIsForItsOwnerAlone(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := t.TempDir()
	if err := os.Symlink("target.jsonl", filepath.Join(dir, "link.jsonl")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"spans.jsonl", "link.jsonl"} {
		path := filepath.Join(dir, name)
		if err := must(causal.NewFileExporter(path)).Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}
