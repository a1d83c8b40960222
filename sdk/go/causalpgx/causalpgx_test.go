package causalpgx_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/causal/causal/sdk/go/causalpgx"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

var must = dbtest.Must

const duplicate = `code=23505 error=duplicate key`

func TestTracer(t *testing.T) {
	url := dbtest.Postgres(t)
	for arrangement, arrange := range map[string]func(ours, theirs pgx.QueryTracer) pgx.QueryTracer{
		"alone":          func(ours, _ pgx.QueryTracer) pgx.QueryTracer { return ours },
		"before otelpgx": func(ours, theirs pgx.QueryTracer) pgx.QueryTracer { return multitracer.New(ours, theirs) },
		"after otelpgx":  func(ours, theirs pgx.QueryTracer) pgx.QueryTracer { return multitracer.New(theirs, ours) },
	} {
		for name, test := range map[string]func(context.Context, *testing.T, *pgx.Conn, *dbtest.Spans){
			"transactions": transactions, "arguments": arguments, "batches": batches, "failures": failures,
		} {
			t.Run(arrangement+"/"+name, func(t *testing.T) {
				spans := dbtest.Record(t, causalpgx.ScopeName)
				config, err := pgx.ParseConfig(url)
				must(t, err)
				config.Tracer = arrange(causalpgx.NewTracer(causalpgx.WithTracerProvider(spans.Provider), causalpgx.WithKey(dbtest.Key)),
					otelpgx.NewTracer(otelpgx.WithTracerProvider(spans.Provider)))
				conn, err := pgx.ConnectConfig(t.Context(), config)
				must(t, err)
				defer func() { must(t, conn.Close(t.Context())) }()
				exec(t.Context(), t, conn, "CREATE TEMP TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'ale'), (2, 'rum')")
				test(spans.Request, t, conn, spans)

				exec(spans.Request, t, conn, "SELECT 1")
				span := spans.Take()[0]
				get := func(key string) string { return dbtest.Attribute(span, key) }
				if at := "@" + get("server.address") + ":" + get("server.port") + "/" + get("db.namespace") + "?"; !strings.Contains(url, at) || get("db.system.name") != "postgresql" {
					t.Errorf("the store is %v", span.Attributes())
				}
			})
		}
	}
}

func exec(ctx context.Context, t *testing.T, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	_, err := conn.Exec(ctx, sql, args...)
	must(t, err)
}

func transactions(ctx context.Context, t *testing.T, conn *pgx.Conn, spans *dbtest.Spans) {
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	must(t, err)
	must(t, tx.QueryRow(ctx, "SELECT id FROM items").Scan(new(int)))
	nested, err := tx.Begin(ctx)
	must(t, err)
	_, _ = nested.Exec(ctx, "INSERT INTO items VALUES ($1)", 1)
	must(t, nested.Rollback(ctx))
	exec(ctx, t, conn, "UPDATE items SET name = $1 WHERE id = $2", "gin", 3)
	must(t, tx.Commit(t.Context()))

	exec(t.Context(), t, conn, "start transaction")
	_, _ = conn.Exec(ctx, "INSERT INTO items VALUES (1)")
	exec(ctx, t, conn, "commit")
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"items"}, []string{"id"}, pgx.CopyFromRows([][]any{{7}, {8}}))
	must(t, err)
	spans.Want(
		"BEGIN | tx=A isolation=repeatable read",
		"SELECT id FROM items | tx=A rows=2",
		"savepoint sp_1 | tx=A",
		"INSERT INTO items VALUES ($1) | tx=A $0=<1> "+duplicate,
		"rollback to savepoint sp_1 | tx=A",
		"UPDATE items SET name = $1 WHERE id = $2 | tx=A $0=<gin> $1=<3> changed=0",
		"COMMIT | tx=A",
		"INSERT INTO items VALUES (1) | tx=B "+duplicate,
		"ROLLBACK | tx=B",
		`COPY "items" ("id") FROM STDIN | tx=none changed=2`,
	)
}

func arguments(ctx context.Context, t *testing.T, conn *pgx.Conn, spans *dbtest.Spans) {
	exec(ctx, t, conn, "SELECT $1::int, $2::int[]", pgx.QueryExecModeSimpleProtocol, new(1), []int32{1, 2})
	exec(ctx, t, conn, "SELECT @id::int, @name::text", pgx.NamedArgs{"id": pgtype.Int4{Int32: 1, Valid: true}, "name": pgtype.Text{}})
	_, err := conn.Prepare(ctx, "find", "SELECT name FROM items WHERE id = $1")
	must(t, err)
	if err := conn.QueryRow(ctx, "find", 9).Scan(new(string)); !errors.Is(err, pgx.ErrNoRows) {
		t.Errorf("got %v", err)
	}
	spans.Want(
		"SELECT $1::int, $2::int[] | tx=none $0=<1> $1={<1>,<2>} rows=1",
		"SELECT @id::int, @name::text | tx=none $id=<1> rows=1",
		"SELECT name FROM items WHERE id = $1 | tx=none $0=<9> rows=0",
	)
}

func batches(ctx context.Context, t *testing.T, conn *pgx.Conn, spans *dbtest.Spans) {
	const insert = "INSERT INTO items VALUES ($1)"
	send := func(ids ...int) error {
		var b pgx.Batch
		for _, id := range ids {
			b.Queue(insert, id)
		}
		return conn.SendBatch(ctx, &b).Close()
	}
	must(t, errors.Join(send(3), send(4, 5)))
	if send(6, 1, 7) == nil {
		t.Error("a duplicate was inserted")
	}
	must(t, pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return send(6, 7) }))
	spans.Want(
		insert+" | tx=none $0=<3> changed=1",
		"BEGIN | tx=A", insert+" | tx=A $0=<4> changed=1", insert+" | tx=A $0=<5> changed=1", "COMMIT | tx=A",
		"BEGIN | tx=B", insert+" | tx=B $0=<6> changed=1", insert+" | tx=B $0=<1> "+duplicate, insert+" | tx=B $0=<7> "+duplicate, "ROLLBACK | tx=B",
		"BEGIN | tx=C", insert+" | tx=C $0=<6> changed=1", insert+" | tx=C $0=<7> changed=1", "COMMIT | tx=C",
	)
}

func failures(ctx context.Context, t *testing.T, conn *pgx.Conn, spans *dbtest.Spans) {
	_, _ = conn.Exec(ctx, "SELECT $1::text::int", `se"cret`)
	_, _ = conn.Exec(ctx, "SELECT $1::int2", 4111111111)
	if conn.QueryRow(ctx, "DELETE FROM items RETURNING name").Scan(new(int)) == nil {
		t.Error("a name was scanned as a number")
	}
	spans.Want(
		`SELECT $1::text::int | tx=none $0=<se"cret> code=22P02 error=failed with *pgconn.PgError`,
		"SELECT $1::int2 | tx=none $0=<4111111111> error=failed with *fmt.wrapError",
		"DELETE FROM items RETURNING name | tx=none changed=2",
	)
}
