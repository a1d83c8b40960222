package causalpgx

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// Tracer traces queries, batches and copies, for any number of connections.
//
// Its spans are not made current in the context: tracers in a multitracer share
// one, and otelpgx ends whichever span it finds there.
type Tracer struct {
	recorder *dbspan.Recorder
	slot     string // in a connection's custom data
}

var _ interface {
	pgx.QueryTracer
	pgx.BatchTracer
	pgx.CopyFromTracer
	pgx.PrepareTracer
} = (*Tracer)(nil)

// NewTracer records values only with a key, which is $CAUSAL_DIGEST_KEY by default.
func NewTracer(options ...Option) *Tracer {
	t := &Tracer{recorder: dbspan.NewRecorder(ScopeName, dbspan.Configure(options), dbspan.Store{System: dbspan.PostgreSQL})}
	t.slot = fmt.Sprintf("%s %p", ScopeName, t)
	return t
}

// connection lives and dies with a pgx connection.
type connection struct {
	dbspan.Session
	prepared map[string]string // texts by name
}

// mostPrepared bounds the names that are remembered, since a tracer is not told when one is freed.
const mostPrepared = 4096

// connection takes the server's word on whether a transaction is open.
func (t *Tracer) connection(conn *pgx.Conn) *connection {
	data := conn.PgConn().CustomData()
	c, known := data[t.slot].(*connection)
	if !known {
		config := conn.Config()
		store := dbspan.Store{Address: config.Host, Port: int(config.Port), Namespace: cmp.Or(config.Database, conn.PgConn().ParameterStatus("session_authorization"))}
		c = &connection{dbspan.Session{Recorder: t.recorder.At(store)}, map[string]string{}}
		if data != nil {
			data[t.slot] = c
		}
	}
	status := conn.PgConn().TxStatus()
	c.Observe(status == 'T' || status == 'E', status == 'E')
	return c
}

func (c *connection) parse(sql string) dbspan.Statement {
	statement := dbspan.Parse(cmp.Or(c.prepared[sql], sql))
	statement.Text = cmp.Or(statement.Boundary(), statement.Text)
	return statement
}

// start presumes that the statement succeeds. The next call hears from the server if it did not.
func (c *connection) start(ctx context.Context, statement dbspan.Statement, args []any) *dbspan.Execution {
	_, e := c.Start(ctx, statement)
	c.Ran(&e, nil)
	if e.Call != nil && c.RecordsValues() {
		values := make([]driver.NamedValue, len(args))
		for i, arg := range args {
			values[i].Value = arg
		}
		c.Bind(e.Call, values)
	}
	return &e
}

// answer records what the server said, and returns the error that is the statement's.
func answer(e *dbspan.Execution, tag pgconn.CommandTag, err error) error {
	if _, ofScan := errors.AsType[pgx.ScanArgError](err); ofScan && tag.String() != "" {
		err = nil // the statement took effect all the same
	}
	if err != nil || e.Several {
		return err
	}
	switch verb, _, _ := strings.Cut(tag.String(), " "); verb {
	case "SELECT":
		e.Set(dbspan.ReturnedRows.Int64(tag.RowsAffected()))
	case "INSERT", "UPDATE", "DELETE", "MERGE", "COPY":
		e.Set(attribute.Int64(attr.RowsChanged, tag.RowsAffected()))
	}
	return nil
}

type queryKey struct{ *Tracer }

// TraceQueryStart implements pgx.QueryTracer.
func (t *Tracer) TraceQueryStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	c := t.connection(conn)
	return context.WithValue(ctx, queryKey{t}, c.start(ctx, c.parse(data.SQL), data.Args))
}

// TraceQueryEnd implements pgx.QueryTracer.
func (t *Tracer) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	if e, ok := ctx.Value(queryKey{t}).(*dbspan.Execution); ok {
		e.End(answer(e, data.CommandTag, data.Err))
	}
}

// TraceCopyFromStart implements pgx.CopyFromTracer.
func (t *Tracer) TraceCopyFromStart(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromStartData) context.Context {
	columns := make([]string, len(data.ColumnNames))
	for i, name := range data.ColumnNames {
		columns[i] = pgx.Identifier{name}.Sanitize()
	}
	sql := "COPY " + data.TableName.Sanitize() + " (" + strings.Join(columns, ", ") + ") FROM STDIN"
	return t.TraceQueryStart(ctx, conn, pgx.TraceQueryStartData{SQL: sql})
}

// TraceCopyFromEnd implements pgx.CopyFromTracer.
func (t *Tracer) TraceCopyFromEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceCopyFromEndData) {
	t.TraceQueryEnd(ctx, conn, pgx.TraceQueryEndData(data))
}

// TracePrepareStart makes no span. It notes the text of a statement that will be run by its name.
func (t *Tracer) TracePrepareStart(ctx context.Context, conn *pgx.Conn, data pgx.TracePrepareStartData) context.Context {
	if data.Name == "" || data.Name == data.SQL || strings.HasPrefix(data.Name, "stmtcache_") {
		return ctx
	}
	if c := t.connection(conn); len(c.prepared) < mostPrepared || c.prepared[data.Name] != "" {
		c.prepared[data.Name] = data.SQL
	}
	return ctx
}

// TracePrepareEnd implements pgx.PrepareTracer.
func (*Tracer) TracePrepareEnd(context.Context, *pgx.Conn, pgx.TracePrepareEndData) {}
