package causalsql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"testing"

	"github.com/XSAM/otelsql"
	"go.opentelemetry.io/otel/attribute"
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
	// By default otelsql records neither the store nor the bound values.
	store := otelsql.WithAttributes(attribute.String("db.system.name", "sqlite"), attribute.String("db.namespace", ":memory:"))
	values := otelsql.WithAttributesGetter(func(_ context.Context, _ otelsql.Method, _ string, args []driver.NamedValue) (attrs []attribute.KeyValue) {
		for i, arg := range args {
			attrs = append(attrs, attribute.String("db.query.parameter."+strconv.Itoa(i), fmt.Sprint(arg.Value)))
		}
		return attrs
	})
	for _, wrapper := range []struct {
		name string
		db   *sql.DB
	}{
		{"bare", opened(sql.Open("sqlite3", ":memory:"))},
		{"otelsql", opened(otelsql.Open("sqlite3", ":memory:", otelsql.WithTracerProvider(provider)))},
		{"otelsql-with-values", opened(otelsql.Open("sqlite3", ":memory:", otelsql.WithTracerProvider(provider), store, values))},
		{"causalsql-without-key", opened(causalsql.Open("sqlite3", ":memory:", causalsql.WithTracerProvider(provider), causalsql.WithKey("")))},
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
