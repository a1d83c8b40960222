package store

import (
	"context"
	"database/sql"
	"fmt"
)

// A reference is a table that records refer to by a column.
type reference struct {
	table, column string
	deletes       []string // each takes an id
}

var references = []reference{
	{"resources", "resource_id", []string{"DELETE FROM resources WHERE id = ?"}},
	{"files", "file_id", []string{
		"DELETE FROM problems WHERE file = (SELECT name FROM files WHERE id = ?)", "DELETE FROM files WHERE id = ?",
	}},
}

// usedAfter is the SQL for the ids in use by the spans and logs after two row ids.
func (r reference) usedAfter() string {
	return fmt.Sprintf("SELECT %[1]s FROM span_rows WHERE id > ? UNION SELECT %[1]s FROM log_rows WHERE id > ?", r.column)
}

// unused is what no record referred to at one moment.
type unused struct {
	ids                         []int64
	lastSpan, lastLog, rewrites int64
}

// findUnused reads every row, and so does it without the lock.
func (s *Store) findUnused(ctx context.Context, r reference) (u unused, err error) {
	tx, err := s.readers.BeginTx(ctx, nil)
	if err != nil {
		return u, err
	}
	defer func() { _ = tx.Rollback() }()
	err = tx.QueryRowContext(ctx, `SELECT (SELECT coalesce(max(id), 0) FROM span_rows),
		(SELECT coalesce(max(id), 0) FROM log_rows), rewrites FROM seal`).Scan(&u.lastSpan, &u.lastLog, &u.rewrites)
	if err != nil {
		return u, err
	}
	rows, err := tx.QueryContext(ctx, "SELECT id FROM "+r.table+" WHERE id NOT IN ("+r.usedAfter()+")", 0, 0)
	if err != nil {
		return u, err
	}
	err = eachRow(rows, func(rows *sql.Rows) error {
		u.ids = append(u.ids, 0)
		return rows.Scan(&u.ids[len(u.ids)-1])
	})
	return u, err
}

// deleteUnused deletes those of u's first n ids that have not come into use.
// If older rows have changed it cannot tell, and leaves them to the next pruning.
func (w *writer) deleteUnused(r reference, u unused, n int) error {
	if rewrites, err := w.number("SELECT rewrites FROM seal"); err != nil || rewrites != u.rewrites {
		return err
	}
	used := map[int64]bool{}
	err := w.query(r.usedAfter(), []any{u.lastSpan, u.lastLog}, func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		used[id] = true
		return err
	})
	for _, id := range u.ids[:n] {
		for _, statement := range r.deletes {
			if err == nil && !used[id] {
				err = w.exec(statement, id)
			}
		}
	}
	return err
}

// forgetUnused removes the resources and files that no record refers to, and those files' problems.
func (p *pruning) forgetUnused(ctx context.Context) error {
	for _, r := range references {
		u, err := p.store.findUnused(ctx, r)
		if err != nil {
			return p.store.named(err)
		}
		for pace := (stride{256, 1024}); len(u.ids) > 0; {
			var n int
			err := p.step(ctx, &pace, func(_ *Load, size int) error {
				n = min(size, len(u.ids))
				return p.store.writer.deleteUnused(r, u, n)
			})
			if err != nil {
				return err
			}
			u.ids = u.ids[n:]
		}
	}
	return nil
}
