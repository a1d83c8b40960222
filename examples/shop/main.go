// Shop is a small system with a real overselling bug, instrumented with the SDK.
// It starts a gateway, two inventory replicas and a worker as processes on
// loopback, with clocks that disagree, sends shoppers at them, and shows what
// causal finds in the dump.
//
//	go run ./examples/shop
//	go run ./examples/shop --fixed
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// settings are those of one run.
type settings struct {
	Dump  string
	Fixed bool
	// Redis is an address, or empty for SQLite.
	Redis string
}

func main() {
	if err := start(); err != nil {
		fmt.Fprintln(os.Stderr, "shop:", err)
		os.Exit(1)
	}
}

func start() error {
	if spec := os.Getenv(serviceVariable); spec != "" {
		return runService(spec)
	}
	var s settings
	flag.StringVar(&s.Dump, "out", "shop-dump", "the `folder` for spans and logs; those of an earlier run are replaced")
	flag.BoolVar(&s.Fixed, "fixed", false, "write the stock only if it is still as it was read")
	flag.StringVar(&s.Redis, "redis", "", "keep the stock in the Redis at this `address`, overwriting its keys stock:1 to stock:8")
	if flag.Parse(); flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	return demonstrate(context.Background(), s, os.Stdout)
}

func demonstrate(ctx context.Context, s settings, out io.Writer) error {
	items, files, err := trade(ctx, s)
	if err != nil {
		return err
	}
	run, err := analyze(ctx, files)
	if err != nil {
		return err
	}
	return show(out, s, items, run)
}

// trade runs the system and returns what really happened, and the files of the dump.
func trade(ctx context.Context, s settings) (items []item, files []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := os.MkdirAll(s.Dump, 0o750); err != nil {
		return nil, nil, err
	}
	var shelves shelves
	var database string
	if s.Redis != "" {
		shelves = newRedisStore(s.Redis)
	} else {
		store, err := newScratchStore(ctx)
		if err != nil {
			return nil, nil, err
		}
		shelves, database = store, store.file
	}
	var running processes
	defer func() { err = errors.Join(err, running.stop(), shelves.Close()) }()

	spec := func(role, file string, skew time.Duration, calls ...string) serviceSpec {
		files = append(files, filepath.Join(s.Dump, file))
		return serviceSpec{settings: s, Role: role, File: files[len(files)-1], Skew: skew, Calls: calls}
	}
	behind, err := running.launch(ctx,
		spec("worker", "worker.log", -120*time.Millisecond),
		spec("inventory", "inventory-1.jsonl", 250*time.Millisecond, database),
		spec("inventory", "inventory-2.jsonl", -300*time.Millisecond, database))
	if err != nil {
		return nil, nil, err
	}
	gateway, err := running.launch(ctx, spec("gateway", "gateway.jsonl", 0, behind...))
	if err != nil {
		return nil, nil, err
	}
	items, err = shop(ctx, gateway[0], shelves)
	return items, files, err
}
