package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/store"
)

// A retention is what --keep asks for. The zero value keeps everything.
type retention struct {
	described string
	interval  time.Duration
	prune     func(context.Context, *store.Store) (store.Pruned, error)
}

var sizeUnits = map[string]float64{"MB": 1e6, "GB": 1e9, "TB": 1e12, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}

func parseRetention(given string) (retention, error) {
	if given == "" {
		return retention{}, nil
	}
	if age, err := time.ParseDuration(given); err == nil && age > 0 {
		return retention{
			"the last " + age.String(), min(max(age/10, time.Second), 10*time.Minute),
			func(ctx context.Context, db *store.Store) (store.Pruned, error) {
				return db.Prune(ctx, time.Now().Add(-age))
			},
		}, nil
	}
	digits := strings.TrimRight(given, "MGTiB")
	number, err := strconv.ParseFloat(digits, 64)
	if size := number * sizeUnits[given[len(digits):]]; err == nil && size >= 1e6 && size < math.MaxInt64 {
		return retention{
			"the newest " + given, time.Second,
			func(ctx context.Context, db *store.Store) (store.Pruned, error) { return db.Shrink(ctx, int64(size)) },
		}, nil
	}
	return retention{}, fmt.Errorf("--keep: cannot read %q: give an age in h, m or s, as 36h, or a size of 1MB or more, as 500MB or 2GiB", given)
}

// enforce prunes until ctx ends, and returns how many spans and logs it removed.
func (r retention) enforce(ctx context.Context, db *store.Store, warn func(string)) (spans, logs int) {
	for r.prune != nil && ctx.Err() == nil {
		pruned, err := r.prune(ctx, db)
		spans, logs = spans+pruned.Spans, logs+pruned.Logs
		wait := r.interval
		if err != nil && ctx.Err() == nil {
			warn("--keep: " + err.Error())
			wait = max(wait, 10*time.Second)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return spans, logs
}

// start enforces r in the background. Its result stops that, and tells what was removed.
func (r retention) start(ctx context.Context, db *store.Store, warn func(string)) (stop func() (removed string)) {
	ctx, cancel := context.WithCancel(ctx)
	removed := make(chan string)
	go func() {
		spans, logs := r.enforce(ctx, db, warn)
		removed <- words.Count(spans, "span") + ", " + words.Count(logs, "log record")
	}()
	return func() string {
		cancel()
		return <-removed
	}
}
