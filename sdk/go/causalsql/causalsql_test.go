package causalsql_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	"go.opentelemetry.io/otel"

	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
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

func TestTransactionsInText(t *testing.T) {
	db, spans := openSQLite(t)
	for _, text := range []string{
		"/* commit */ begin immediate", "savepoint s", "select ';commit'", "rollback to s", "end",
		"create trigger t after insert on items begin select 1; end", "begin; delete from items", "rollback", "select 1",
	} {
		exec(spans.Request, t, db, text)
	}
	spans.Want(
		"/* commit */ begin immediate | tx=A", "savepoint s | tx=A", "select ';commit' | tx=A", "rollback to s | tx=A", "end | tx=A",
		"create trigger t after insert on items begin select 1; end | tx=none", "begin; delete from items | tx=B", "rollback | tx=B", "select 1 | tx=none",
	)
}

func TestRows(t *testing.T) {
	db, spans := openSQLite(t)
	ctx := spans.Request
	const many = "WITH RECURSIVE n(id) AS (SELECT 1 UNION SELECT id+1 FROM n LIMIT 33) SELECT id FROM n"
	read(ctx, t, db, 9, "SELECT * FROM items")
	read(ctx, t, db, 2, "SELECT * FROM items")
	read(ctx, t, db, 0, "SELECT * FROM items")
	read(ctx, t, db, 1, "SELECT * FROM items WHERE 0")
	read(ctx, t, db, 9, "SELECT 1 id, 2 id")
	read(ctx, t, db, 9, "SELECT NULL id, zeroblob(5000)")
	read(ctx, t, db, 99, many)
	exec(ctx, t, db, "INSERT INTO items (name) VALUES ('ale') ON CONFLICT DO UPDATE SET name = 'gin'")
	spans.Want(
		"SELECT * FROM items | tx=none rows=2 ids=[<1> <2>] result=<1:13:ale1:2->",
		"SELECT * FROM items | tx=none",
		"SELECT * FROM items | tx=none",
		"SELECT * FROM items WHERE 0 | tx=none rows=0 result=<>",
		"SELECT 1 id, 2 id | tx=none rows=1 result=<1:11:2>",
		"SELECT NULL id, zeroblob(5000) | tx=none rows=1",
		many+" | tx=none rows=33",
		"INSERT INTO items (name) VALUES ('ale') ON CONFLICT DO UPDATE SET name = 'gin' | tx=none changed=1",
	)
}

func TestValuesNeedAKeyOrConsent(t *testing.T) {
	const query = "SELECT id FROM items WHERE name = ?"
	db, spans := openSQLite(t, causalsql.WithKey(""))
	read(spans.Request, t, db, 9, query, "ale")
	spans.Want(query + " | tx=none rows=1")

	db, spans = openSQLite(t, causalsql.WithKey(""), causalsql.WithPlainValues())
	read(spans.Request, t, db, 9, query, "ale")
	spans.Want(query + " | tx=none $0=ale rows=1 ids=[1]")
}

func TestDefaultsAndTheLimitOnAttributes(t *testing.T) {
	spans := dbtest.Record(t, causalsql.ScopeName)
	otel.SetTracerProvider(causal.New("shop").TracerProvider(spans.Provider))
	t.Setenv(attr.KeyVariable, dbtest.Key)
	file := filepath.Join(t.TempDir(), "shop.db")
	db, err := causalsql.Open("sqlite3", "file:"+file+"?_auth_pass=secret")
	must(t, err)
	defer func() { must(t, db.Close()) }()
	must(t, db.PingContext(spans.Request))
	read(spans.Request, t, db, 9, "SELECT 1 WHERE 1 IN (?"+strings.Repeat(",?", 299)+")", slices.Repeat([]any{1}, 300)...)
	taken := spans.Take()
	if len(taken) != 1 || taken[0].DroppedAttributes() != 0 || dbtest.Attribute(taken[0], attr.EndClock) == "" {
		t.Fatalf("got %v, want one whole span with a clock at its end", taken)
	}
	for key, want := range map[string]string{
		"db.system.name": "sqlite", "db.namespace": file, attr.DigestKey: dbtest.Digest(""), "db.query.parameter.63": dbtest.Digest("1"),
	} {
		if got := dbtest.Attribute(taken[0], key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestOnlyAReadEndsAtItsFirstRow(t *testing.T) {
	db, spans := openSQLite(t)
	for query, early := range map[string]bool{"SELECT id FROM items": true, "DELETE FROM items RETURNING id": false} {
		opening := time.Now()
		rows, err := db.QueryContext(spans.Request, query)
		must(t, err)
		before := time.Now()
		rows.Next()
		answered := time.Since(opening)
		time.Sleep(2 * time.Millisecond)
		closing := time.Now()
		must(t, errors.Join(rows.Err(), rows.Close()))
		span := spans.Take()[0]
		if end := span.EndTime(); end.Before(before) || !early && end.Before(closing) || early && end.Sub(span.StartTime()) > answered {
			t.Errorf("%s ended at %v; its row came after %v, and it was closed after %v", query, end, before, closing)
		}
	}
}
