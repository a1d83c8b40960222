package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/mattn/go-sqlite3"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/causalsql"
)

// digestKey is what the services share. A real one is a secret, and has no default.
func digestKey() string { return cmp.Or(os.Getenv(attr.KeyVariable), "shop") }

// sqlStore keeps the stock in SQLite. Nothing here is annotated: the wrapped driver records it all.
type sqlStore struct{ *sql.DB }

func openSQLStore(file string) (sqlStore, error) {
	db, err := causalsql.Open("sqlite3", file+"?_journal=WAL&_sync=OFF&_timeout=30000", causalsql.WithKey(digestKey()))
	return sqlStore{db}, err
}

// rowOf is the id of the row that a key such as "stock:7" names.
func rowOf(key string) string { return strings.TrimPrefix(key, "stock:") }

func (s sqlStore) fill(ctx context.Context, key string, count int) error {
	_, err := s.ExecContext(ctx, "INSERT INTO stock (id, quantity) VALUES (?, ?)", rowOf(key), count)
	return err
}

func (s sqlStore) count(ctx context.Context, key string) (count int, err error) {
	err = s.QueryRowContext(ctx, "SELECT quantity FROM stock WHERE id = ?", rowOf(key)).Scan(&count)
	return count, err
}

// reserve has the bug: it writes whatever became of the stock since it read.
func (s sqlStore) reserve(ctx context.Context, key string) (bool, error) {
	count, err := s.count(ctx, key)
	if err != nil || count == 0 {
		return false, err
	}
	checkForFraud()
	_, err = s.ExecContext(ctx, "UPDATE stock SET quantity = ? WHERE id = ?", count-1, rowOf(key))
	return err == nil, err
}

// reserveComparing starts again if the stock has changed since it read.
func (s sqlStore) reserveComparing(ctx context.Context, key string) (bool, error) {
	for {
		count, err := s.count(ctx, key)
		if err != nil || count == 0 {
			return false, err
		}
		checkForFraud()
		result, err := s.ExecContext(ctx, "UPDATE stock SET quantity = ? WHERE id = ? AND quantity = ?", count-1, rowOf(key), count)
		if err != nil {
			return false, err
		}
		if changed, err := result.RowsAffected(); err != nil || changed == 1 {
			return err == nil, err
		}
	}
}

// scratchStore is a new database, which Close removes.
type scratchStore struct {
	sqlStore
	file string
}

func newScratchStore(ctx context.Context) (s scratchStore, err error) {
	folder, err := os.MkdirTemp("", "shop")
	if err != nil {
		return s, err
	}
	s.file = filepath.Join(folder, "shop.db")
	if s.sqlStore, err = openSQLStore(s.file); err != nil {
		return s, errors.Join(err, os.RemoveAll(folder))
	}
	if _, err = s.ExecContext(ctx, "CREATE TABLE stock (id INTEGER PRIMARY KEY, quantity INTEGER NOT NULL)"); err != nil {
		return s, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s scratchStore) Close() error {
	return errors.Join(s.sqlStore.Close(), os.RemoveAll(filepath.Dir(s.file)))
}
