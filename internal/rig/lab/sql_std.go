package lab

import (
	"context"
	"database/sql"
	"errors"
)

// A dialect is what differs between the drivers of database/sql.
type dialect struct {
	spell func(text string) string
	// planned tells the errors that workloads intend from the others.
	planned func(error) error
	// levelByStatement says that a statement sets the isolation level, on a pinned connection.
	levelByStatement bool
}

// A stdDatabase is the pool, a connection or a transaction of database/sql.
type stdDatabase struct {
	handle interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	*dialect
}

func (d stdDatabase) exec(ctx context.Context, text string, args ...any) (int64, error) {
	result, err := d.handle.ExecContext(ctx, d.spell(text), args...)
	if err != nil {
		return 0, d.planned(err)
	}
	return result.RowsAffected()
}

func (d stdDatabase) query(ctx context.Context, text string, args, into []any, each func()) error {
	rows, err := d.handle.QueryContext(ctx, d.spell(text), args...)
	if err != nil {
		return d.planned(err)
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return errors.Join(err, rows.Close())
		}
		each()
	}
	return d.planned(rows.Err())
}

func (d stdDatabase) pin(ctx context.Context) (database, func() error, error) {
	conn, err := d.handle.(*sql.DB).Conn(ctx)
	return stdDatabase{conn, d.dialect}, conn.Close, err
}

var levels = map[isolation]sql.IsolationLevel{readCommitted: sql.LevelReadCommitted, repeatableRead: sql.LevelRepeatableRead, serializable: sql.LevelSerializable}

func (d stdDatabase) begin(ctx context.Context, level isolation) (transaction, error) {
	if level != byDefault && d.levelByStatement {
		if _, err := d.exec(ctx, "SET TRANSACTION ISOLATION LEVEL "+string(level)); err != nil {
			return transaction{}, err
		}
		level = byDefault
	}
	tx, err := d.handle.(interface {
		BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
	}).BeginTx(ctx, &sql.TxOptions{Isolation: levels[level]})
	return transaction{stdDatabase{tx, d.dialect}, func() error { return d.planned(tx.Commit()) }, tx.Rollback}, err
}

// keep gives a replica a pool, and closes that with it.
func (r *replica) keep(store string, d *dialect, pool *sql.DB) {
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	r.pools[store], r.closers = stdDatabase{pool, d}, append(r.closers, func() { _ = pool.Close() })
}
