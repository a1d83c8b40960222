package causalsql_test

import (
	"database/sql"
	"errors"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/causal/causal/sdk/go/causalsql"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

func TestPostgres(t *testing.T) {
	db, spans := open(t, "pgx", dbtest.Postgres(t))
	ctx := spans.Request
	const uuid = "01000000-0000-0000-0000-0000000000ff"
	id := [16]byte{0: 1, 15: 255}
	exec(t.Context(), t, db, "CREATE TABLE items (id uuid PRIMARY KEY, n int)")
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	must(t, err)
	read(ctx, t, tx, 1, "INSERT INTO items VALUES ($1, $2) RETURNING id", id, sql.NullInt32{Int32: 5, Valid: true})
	read(ctx, t, tx, 9, "SELECT n FROM items WHERE n = ANY($1)", pgx.QueryExecModeExec, []int{5, 6})
	must(t, tx.Commit())
	exec(ctx, t, db, "UPDATE items SET n = $1", new(6))

	conn, err := db.Conn(ctx)
	must(t, err)
	exec(ctx, t, conn, "BEGIN ISOLATION LEVEL READ COMMITTED")
	_, _ = conn.ExecContext(ctx, "DO $$ BEGIN RAISE EXCEPTION 'balance of %', 7; END $$")
	exec(ctx, t, conn, "COMMIT")
	must(t, conn.Raw(func(raw any) error { return causalsql.Unwrap(raw).(*stdlib.Conn).Conn().Ping(ctx) }))
	must(t, conn.Close())
	spans.Want(
		"BEGIN | tx=A isolation=repeatable read",
		"INSERT INTO items VALUES ($1, $2) RETURNING id | tx=A $0=<"+uuid+"> $1=<5> ids=[<"+uuid+">] result=<"+uuid+">",
		"SELECT n FROM items WHERE n = ANY($1) | tx=A $0={<5>,<6>} rows=1 result=<5>",
		"COMMIT | tx=A",
		"UPDATE items SET n = $1 | tx=none $0=<6> changed=1",
		"BEGIN ISOLATION LEVEL READ COMMITTED | tx=B isolation=read committed",
		"DO $$ BEGIN RAISE EXCEPTION 'balance of %', 7; END $$ | tx=B code=P0001 error=failed with *pgconn.PgError",
		"ROLLBACK | tx=B",
	)
}

func TestMySQL(t *testing.T) {
	dsn := dbtest.MySQL(t)
	fresh := func(t *testing.T, settings string) (*sql.DB, *dbtest.Spans) {
		db, spans := open(t, "mysql", dsn+"?multiStatements=true"+settings)
		exec(t.Context(), t, db, "DROP TABLE IF EXISTS items; CREATE TABLE items (id serial, name varchar(9) UNIQUE); COMMIT")
		return db, spans
	}
	const insert = "INSERT INTO items (name) VALUES (?)"
	for _, interpolate := range []bool{false, true} {
		t.Run(fmt.Sprint("interpolate ", interpolate), func(t *testing.T) {
			db, spans := fresh(t, fmt.Sprint("&interpolateParams=", interpolate))
			ctx := spans.Request
			exec(ctx, t, db, insert, "o'ale")
			_, err := db.ExecContext(ctx, insert, "o'ale")
			if said, ok := errors.AsType[*mysql.MySQLError](err); !ok || said.Message != "Duplicate entry 'o'ale' for key 'items.name'" {
				t.Errorf("got %v", err)
			}
			read(ctx, t, db, 9, "SELECT id FROM items WHERE id = ?", uint64(1))
			read(ctx, t, db, 9, "SELECT CAST(id AS CHAR) id FROM items")
			spans.Want(
				insert+" | tx=none $0=<o'ale> changed=1 ids=[<1>]",
				insert+" | tx=none $0=<o'ale> code=23000 error=duplicate entry",
				"SELECT id FROM items WHERE id = ? | tx=none $0=<1> rows=1 ids=[<1>] result=<1>",
				"SELECT CAST(id AS CHAR) id FROM items | tx=none rows=1 ids=[<1>] result=<1>",
			)
		})
	}
	t.Run("skipped calls that are never sent", func(t *testing.T) {
		db, spans := fresh(t, "")
		if _, err := db.ExecContext(spans.Request, insert, 1, 2); err == nil {
			t.Error("two arguments were taken for one")
		}
		spans.Want(insert + " | tx=none $0=<1> $1=<2> error=the statement was not sent")
	})
	t.Run("result sets and column types", func(t *testing.T) {
		db, spans := fresh(t, "")
		rows, err := db.QueryContext(spans.Request, "SELECT 1; SELECT 1.50 id")
		must(t, err)
		if !rows.Next() || rows.Next() || !rows.NextResultSet() {
			t.Fatal("the second set is missing")
		}
		types, err := rows.ColumnTypes()
		must(t, errors.Join(err, rows.Err(), rows.Close()))
		if _, scale, _ := types[0].DecimalSize(); scale != 2 || types[0].DatabaseTypeName() != "DECIMAL" {
			t.Errorf("got %+v", types[0])
		}
		spans.Want("SELECT 1; SELECT 1.50 id | tx=none")
	})
	t.Run("autocommit off", func(t *testing.T) {
		db, spans := fresh(t, "&autocommit=0")
		for _, text := range []string{"DO 1", "COMMIT", "DO 2", "SET autocommit = 1", "DO 3"} {
			exec(spans.Request, t, db, text)
		}
		spans.Want("DO 1 | tx=A", "COMMIT | tx=A", "DO 2 | tx=B", "SET autocommit = 1 | tx=B", "DO 3 | tx=none")
	})
	t.Run("a deadlock ends the transaction", func(t *testing.T) {
		db, spans := fresh(t, "")
		db.SetMaxOpenConns(2)
		quiet, ctx := t.Context(), spans.Request
		exec(quiet, t, db, "INSERT INTO items (id) VALUES (1), (2)")
		victim, err := db.BeginTx(ctx, nil)
		must(t, err)
		rival, err := db.BeginTx(quiet, nil)
		must(t, err)
		const lock = "SELECT 1 FROM items WHERE id = ? FOR UPDATE"
		exec(quiet, t, rival, "INSERT INTO items (id) VALUES (3), (4), (5), (6)") // MySQL spares the heavier one
		exec(quiet, t, rival, lock, 2)
		exec(ctx, t, victim, lock, 1)
		done := make(chan error)
		go func() { _, err := rival.Exec(lock, 1); done <- err }()
		_, _ = victim.Exec(lock, 2)
		exec(ctx, t, victim, "DO 1")
		must(t, errors.Join(victim.Commit(), <-done, rival.Commit()))
		spans.Want("BEGIN | tx=A", lock+" | tx=A $0=<1>",
			lock+" | tx=A $0=<2> code=40001 error=deadlock found",
			"DO 1 | tx=none", "ROLLBACK | tx=A")
	})
}
