// Package load gathers records from files, folders, standard input and the
// database, so that every command sees the same set whichever way it came.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
	"github.com/causal/causal/ingest"
	"github.com/causal/causal/store"
)

// Options say what to load.
type Options struct {
	// Inputs are files, folders, or "-" for Stdin.
	Inputs []string
	Stdin  io.Reader
	// Fetched, unless nil, is a further input that is in memory already.
	Fetched *Fetched
	// DB is the path of a database, or empty.
	DB string
	// Strict makes an error of a damaged record, and of a skipped file that may hold records.
	Strict bool
	Ingest ingest.Options
	// Progress, unless nil, is told how many bytes of the inputs have been read,
	// and their total, which is -1 when that is unknown.
	Progress func(read, total int64)
}

// Fetched holds the records of a remote input.
type Fetched struct {
	Name, Format string
	Batches      []*event.Batch
}

// Report says what the inputs held.
type Report struct {
	Files []File
	// Problems are what the readers skipped or interpreted, and the files of
	// folders that were passed over, as SkippedFile.
	Problems []event.Problem
	// Counts is set when the inputs went into a database.
	Counts store.Counts
}

// File is one input that held records, repeats included.
type File struct {
	Name    string `json:"name"`
	Format  string `json:"format"`
	Spans   int    `json:"spans"`
	Logs    int    `json:"logs"`
	Skipped int    `json:"skipped"`
}

// SkippedFile is the code of the problem that stands for a file in a folder
// that holds no traces or logs.
const SkippedFile = "skipped-file"

// ErrNoInput means that there is neither an input nor a database.
var ErrNoInput = errors.New("no input: name files or folders, - for standard input, or --db FILE")

// Set returns the distinct records of the inputs. With a database, it loads
// any inputs into it and returns all that it then holds.
func Set(ctx context.Context, options Options) (*event.Set, error) {
	if err := options.Ingest.Validate(); err != nil {
		return nil, err
	}
	if options.DB != "" {
		return storedSet(ctx, options)
	}
	sources, err := listSources(options)
	if err != nil {
		return nil, err
	}
	var batches []*event.Batch
	_, err = readSources(ctx, sources, options, func(batch *event.Batch) error {
		batches = append(batches, batch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return event.Merge(batches...), nil
}

func storedSet(ctx context.Context, options Options) (*event.Set, error) {
	if len(options.Inputs) > 0 || options.Fetched != nil {
		if _, err := Store(ctx, options); err != nil {
			return nil, err
		}
	}
	db, err := store.OpenReadOnly(ctx, options.DB)
	if err != nil {
		return nil, err
	}
	batches, err := db.Read(ctx)
	if err = errors.Join(err, db.Close()); err != nil {
		return nil, err
	}
	// An earlier version stored credentials.
	var masker secret.Masker
	for _, batch := range batches {
		masker.Batch(batch)
	}
	set := event.Merge(append(batches, &event.Batch{Problems: masker.Report(event.Source{File: options.DB})})...)
	if len(set.Spans)+len(set.Logs) == 0 {
		return nil, fmt.Errorf("%s: %w", options.DB, ingest.ErrNoRecords)
	}
	if options.Strict {
		return set, refuseDamage(set.Problems)
	}
	return set, nil
}

// Store loads the inputs into the database, which it creates if need be. After
// an error the database holds what it held before.
func Store(ctx context.Context, options Options) (_ Report, err error) {
	if err := options.Ingest.Validate(); err != nil {
		return Report{}, err
	}
	sources, err := listSources(options)
	if err != nil {
		return Report{}, err
	}
	db, err := store.Open(ctx, options.DB)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	transaction, err := db.Begin(ctx)
	if err != nil {
		return Report{}, err
	}
	defer transaction.Rollback()
	report, err := readSources(ctx, sources, options, transaction.Add)
	if err != nil {
		return Report{}, err
	}
	report.Counts, err = transaction.Commit()
	return report, err
}

func refuseDamage(problems []event.Problem) error {
	for _, p := range problems {
		if err := refuseSkipped(p); err != nil {
			return err
		}
		if p.Skipped {
			return fmt.Errorf("%s: %s (without --strict, damaged records are skipped)", p.Source, p.Message)
		}
	}
	return nil
}
