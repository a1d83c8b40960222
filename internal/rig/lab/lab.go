// Package lab measures the analysis against real databases.
//
// Replicas with stock drivers and instrumentation serve seeded random
// workloads, buggy and correct. Every written value is unique, so the stores'
// own order of versions tells what each write overwrote, with no use of span
// times. The spans are then degraded as other libraries would have recorded
// them, and the conflicts found in each form are held against that truth.
//
//	go test ./internal/rig/lab -run TestAccuracy -v
package lab

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

// errNotInstalled means that a store's programs are absent.
var errNotInstalled = errors.New("not installed")

// A store is a running database server.
type store interface {
	// connect gives a replica its instrumented client.
	connect(ctx context.Context, r *replica, provider trace.TracerProvider) error
	// insert creates a workload's rows, leaving no span.
	insert(ctx context.Context, w *workload, ids []int) error
	// testify adds the store's own account of the run, once the last request has ended.
	testify(ctx context.Context, h *history) error
	stop() error
}

// stores starts each store that a workload can name.
var stores = map[string]func(context.Context) (store, error){
	"postgresql": startPostgres,
	"redis":      startRedis,
}

// A recording is one run: its spans, and what really happened.
type recording struct {
	spans tracetest.SpanStubs
	truth *truth
}

// record serves every workload until so many requests have been contended.
// The seed decides the requests and their think times, but not how they interleave.
func record(ctx context.Context, speed tempo, seed uint64, contended int) (_ *recording, err error) {
	running := map[string]store{}
	defer func() {
		for _, s := range running {
			err = errors.Join(err, s.stop())
		}
	}()
	for name, start := range stores {
		s, err := start(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		running[name] = s
	}

	app := newApplication()
	err = app.start(ctx, running)
	if err == nil {
		err = drive(ctx, app, running, speed, seed, contended)
	}
	spans, stopErr := app.stop(ctx)
	if err = errors.Join(err, stopErr); err != nil {
		return nil, err
	}

	h := &history{requests: app.served(), versions: map[cell][]int64{}}
	for name, s := range running {
		if err := s.testify(ctx, h); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	t, err := h.truth()
	if err != nil {
		return nil, err
	}
	return &recording{spans, t}, nil
}
