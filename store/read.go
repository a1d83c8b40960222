package store

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/causal/causal/event"
)

// Read returns everything that was committed when it began, for event.Merge.
// It neither waits for a load nor holds one up.
func (s *Store) Read(ctx context.Context) ([]*event.Batch, error) {
	batches, err := s.read(ctx)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err() // not what the cancelled transaction made of it
	}
	return batches, s.named(err)
}

func (s *Store) read(ctx context.Context) ([]*event.Batch, error) {
	tx, err := s.readers.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	version, err := schemaVersion(ctx, tx, len(migrations))
	if err != nil {
		return nil, err
	}
	if err := verify(ctx, tx, version); err != nil {
		return nil, err
	}
	names, err := readDirectory(ctx, tx)
	if err != nil {
		return nil, err
	}
	spans, spanErr := spanTable.read(ctx, tx, names, func(b *event.Batch, spans []event.Span) { b.Spans = spans })
	logs, logErr := logTable.read(ctx, tx, names, func(b *event.Batch, logs []event.Log) { b.Logs = logs })
	problems, problemErr := readProblems(ctx, tx)
	if err := errors.Join(spanErr, logErr, problemErr); err != nil {
		return nil, err
	}
	batches := append(spans, logs...)
	if len(problems) > 0 {
		batches = append(batches, &event.Batch{Problems: problems})
	}
	return batches, nil
}

// read makes a batch of each block, unpacking on all cores.
func (t *table[R]) read(ctx context.Context, db querier, names *directory, fill func(*event.Batch, []R)) ([]*event.Batch, error) {
	type job struct {
		block block
		batch *event.Batch
	}
	jobs := make(chan job, 16)
	var damaged atomic.Bool
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for j := range jobs {
				records, err := t.unpackBlock(j.block, names)
				if err != nil {
					damaged.Store(true)
				}
				fill(j.batch, records)
			}
		})
	}
	var batches []*event.Batch
	err := queryRows(ctx, db, "SELECT checksum, packed FROM "+t.blocks+" ORDER BY id", func(rows *sql.Rows) error {
		j := job{batch: &event.Batch{}}
		if err := rows.Scan(&j.block.checksum, &j.block.packed); err != nil {
			return err
		}
		batches = append(batches, j.batch)
		jobs <- j
		return nil
	})
	close(jobs)
	workers.Wait()
	if damaged.Load() {
		return nil, errDamaged
	}
	return batches, err
}

func readProblems(ctx context.Context, db querier) (problems []event.Problem, err error) {
	const query = "SELECT file, line, record, code, message, count, skipped FROM problems"
	err = queryRows(ctx, db, query, func(rows *sql.Rows) error {
		var p event.Problem
		err := rows.Scan(&p.Source.File, &p.Source.Line, &p.Source.Record, &p.Code, &p.Message, &p.Count, &p.Skipped)
		problems = append(problems, p)
		return err
	})
	return problems, err
}
