package causalsql_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"github.com/causal/causal/sdk/go/causalsql"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

var must = dbtest.Must

func open(t *testing.T, driverName, dsn string, options ...causalsql.Option) (*sql.DB, *dbtest.Spans) {
	spans := dbtest.Record(t, causalsql.ScopeName)
	db, err := causalsql.Open(driverName, dsn, append([]causalsql.Option{causalsql.WithTracerProvider(spans.Provider), causalsql.WithKey(dbtest.Key)}, options...)...)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	return db, spans
}

func openSQLite(t *testing.T, options ...causalsql.Option) (*sql.DB, *dbtest.Spans) {
	db, spans := open(t, "sqlite3", filepath.Join(t.TempDir(), "shop.db")+"?_sync=0", options...)
	exec(t.Context(), t, db, "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT UNIQUE); INSERT INTO items VALUES (1, 'ale'), (2, NULL)")
	return db, spans
}

type handle interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

func exec(ctx context.Context, t testing.TB, db handle, query string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(ctx, query, args...)
	must(t, err)
}

// read reads at most so many rows.
func read(ctx context.Context, t testing.TB, db handle, most int, query string, args ...any) {
	t.Helper()
	rows, err := db.QueryContext(ctx, query, args...)
	must(t, err)
	for most > 0 && rows.Next() {
		most--
	}
	must(t, errors.Join(rows.Err(), rows.Close()))
}

func TestTransaction(t *testing.T) {
	db, spans := openSQLite(t)
	ctx := spans.Request
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
	must(t, err)
	read(ctx, t, tx, 1, "SELECT id, name FROM items WHERE id = ?", 1)
	_, err = tx.Exec("UPDATE items SET name = :name", sql.Named("name", nil))
	must(t, errors.Join(err, tx.Commit()))
	exec(ctx, t, db, "INSERT INTO items (name) VALUES (:name)", sql.Named("name", "rum"))
	tx, err = db.BeginTx(ctx, nil)
	must(t, err)
	must(t, tx.Rollback())
	spans.Want(
		"BEGIN | tx=A isolation=serializable",
		"SELECT id, name FROM items WHERE id = ? | tx=A $0=<1> ids=[<1>] result=<1:13:ale>",
		"UPDATE items SET name = :name | tx=A changed=2",
		"COMMIT | tx=A",
		"INSERT INTO items (name) VALUES (:name) | tx=none $name=<rum> changed=1 ids=[<3>]",
		"BEGIN | tx=B",
		"ROLLBACK | tx=B",
	)
}
