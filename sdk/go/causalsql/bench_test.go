package causalsql_test

import (
	"database/sql"
	"testing"

	"github.com/XSAM/otelsql"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/causal/causal/sdk/go/causalsql"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

// BenchmarkCall uses SQLite in memory, where a wrapper's cost shows most.
func BenchmarkCall(b *testing.B) {
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(tracetest.NewNoopExporter()))
	ctx, _ := provider.Tracer("bench").Start(b.Context(), "request")
	opened := func(db *sql.DB, err error) *sql.DB {
		must(b, err)
		b.Cleanup(func() { must(b, db.Close()) })
		db.SetMaxOpenConns(1)
		exec(ctx, b, db, "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, stock INTEGER); INSERT INTO items VALUES (1, 'ale', 10)")
		return db
	}
	oneSpan := otelsql.WithSpanOptions(otelsql.SpanOptions{OmitRows: true, OmitConnResetSession: true})
	for _, wrapper := range []struct {
		name string
		db   *sql.DB
	}{
		{"bare", opened(sql.Open("sqlite3", ":memory:"))},
		{"otelsql", opened(otelsql.Open("sqlite3", ":memory:", otelsql.WithTracerProvider(provider)))},
		{"otelsql-one-span", opened(otelsql.Open("sqlite3", ":memory:", otelsql.WithTracerProvider(provider), oneSpan))},
		{"causalsql", opened(causalsql.Open("sqlite3", ":memory:", causalsql.WithTracerProvider(provider), causalsql.WithKey(dbtest.Key)))},
	} {
		b.Run("select/"+wrapper.name, func(b *testing.B) {
			b.ReportAllocs()
			var id, stock int
			var name string
			for b.Loop() {
				if err := wrapper.db.QueryRowContext(ctx, "SELECT id, name, stock FROM items WHERE id = ?", 1).Scan(&id, &name, &stock); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run("update/"+wrapper.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := wrapper.db.ExecContext(ctx, "UPDATE items SET stock = ? WHERE id = ?", 9, 1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
