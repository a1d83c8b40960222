package load_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/causal/causal/ingest"
	"github.com/causal/causal/internal/source/load"
)

func TestInterruptEndsAWaitForInputAndStoresNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, feed := io.Pipe()
	defer func() { must(t, feed.Close()) }()
	go func() {
		_, _ = io.WriteString(feed, `{"process":"a","msg":"hello"}`+"\n")
		cancel()
	}()
	db := filepath.Join(t.TempDir(), "run.db")
	lamport := filepath.Join("..", "..", "..", "testdata", "lamport.jsonl")
	if _, err := load.Store(ctx, load.Options{Inputs: []string{lamport, "-"}, Stdin: stdin, DB: db}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancellation", err)
	}
	if _, err := load.Set(t.Context(), load.Options{DB: db}); !errors.Is(err, ingest.ErrNoRecords) {
		t.Errorf("got %v, want an empty database", err)
	}
}
