package causalsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/causal/causal/sdk/go/internal/dbspan"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

// oldest is a connection with none of the optional interfaces. Its statements convert any argument to text.
type oldest struct{}

func (oldest) Prepare(string) (driver.Stmt, error) { return echo{}, nil }
func (oldest) Close() error                        { return nil }
func (oldest) Begin() (driver.Tx, error)           { return nil, io.ErrClosedPipe }

type echo struct{}

func (echo) Close() error                                   { return nil }
func (echo) NumInput() int                                  { return 1 }
func (echo) Exec([]driver.Value) (driver.Result, error)     { return driver.ResultNoRows, nil }
func (echo) Query(args []driver.Value) (driver.Rows, error) { return echoed(args), nil }
func (echo) ColumnConverter(int) driver.ValueConverter      { return driver.String }

type echoed []driver.Value

func (echoed) Columns() []string                { return []string{"id"} }
func (echoed) Close() error                     { return nil }
func (e echoed) Next(dest []driver.Value) error { copy(dest, e); return nil }

type (
	resets    struct{}
	validates struct{}
	execs     struct{}
)

func (resets) ResetSession(context.Context) error                { return nil }
func (validates) IsValid() bool                                  { return true }
func (execs) Exec(string, []driver.Value) (driver.Result, error) { return driver.RowsAffected(7), nil }

type connectorOf struct{ driver.Conn }

func (c connectorOf) Connect(context.Context) (driver.Conn, error) { return c.Conn, nil }
func (connectorOf) Driver() driver.Driver                          { return nil }

// behaviour is all that an application and database/sql can see of a driver.
func behaviour(ctx context.Context, t *testing.T, connector driver.Connector) (seen []string) {
	note := func(what ...any) { seen = append(seen, fmt.Sprint(what...)) }
	db := sql.OpenDB(connector)
	var text string
	note(db.QueryRowContext(ctx, "SELECT ?", struct{ n int }{4}).Scan(&text), text)
	result, err := db.ExecContext(ctx, "UPDATE t SET n = ?", 1)
	dbtest.Must(t, err)
	note(result.RowsAffected())
	note(db.ExecContext(ctx, "UPDATE t SET n = ?", sql.Named("n", 1)))
	note(db.BeginTx(ctx, nil))
	note(db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true}))
	note(db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSnapshot}))
	rows, err := db.QueryContext(ctx, "SELECT ?", 1)
	dbtest.Must(t, err)
	types, err := rows.ColumnTypes()
	note(*types[0], err, rows.NextResultSet(), rows.Err(), rows.Close(), db.PingContext(ctx), db.Close())
	conn, err := connector.Connect(ctx)
	_, isResetter := conn.(driver.SessionResetter)
	_, isValidator := conn.(driver.Validator)
	note(isResetter, isValidator, err)
	return seen
}

func TestBehavesAsTheDriverDoes(t *testing.T) {
	for _, conn := range []driver.Conn{
		oldest{},
		struct {
			oldest
			resets
		}{},
		struct {
			oldest
			validates
			execs
		}{},
		struct {
			oldest
			resets
			validates
		}{},
	} {
		spans := dbtest.Record(t, ScopeName)
		want := behaviour(spans.Request, t, connectorOf{conn})
		got := behaviour(spans.Request, t, WrapConnector(connectorOf{conn}, WithTracerProvider(spans.Provider), WithKey(dbtest.Key)))
		if !slices.Equal(got, want) || len(spans.Take()) < 6 {
			t.Errorf("%T: got %q, want %q and a span for each call", conn, got, want)
		}
	}
}

func TestLocate(t *testing.T) {
	shop := dbspan.Store{Address: "db", Port: 1, Namespace: "shop"}
	for _, c := range []struct {
		driver, dsn string
		want        dbspan.Store
	}{
		{"pgx", "postgres://u:secret@db:1/shop?password=secret", shop},
		{"pgx", "postgres://u:12/secret@db:1/shop", dbspan.Store{}},
		{"pgx", "postgres://u:12?secret@db:1/shop", dbspan.Store{}},
		{"postgres", `host=db,other port=1,2 password='a\' dbname=secret' dbname = shop`, shop},
		{"mysql", "u:se/c@r(e)t@tcp(db:1)/shop?tls=true", shop},
		{"mysql", "u:secret@/shop", dbspan.Store{Namespace: "shop"}},
		{"mysql", "u:se/cret@tcp(db:1)", dbspan.Store{}},
		{"sqlserver", "sqlserver://u:secret@db:1/instance?database=shop", shop},
		{"mssql", "Server=tcp:db,1;Database=shop;Password={a;server=secret}", shop},
		{"sqlite", ":memory:", dbspan.Store{Namespace: ":memory:"}},
		{"unheard of", "u/secret@db", dbspan.Store{}},
	} {
		if got := locate(systemOf(c.driver, nil), c.dsn); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.dsn, got, c.want)
		}
	}
}
