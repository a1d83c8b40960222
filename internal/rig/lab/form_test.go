package lab

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

func TestAllAtOnce(t *testing.T) {
	var spans tracetest.SpanStubs
	add := func(scope string, attrs ...attribute.KeyValue) {
		spans = append(spans, tracetest.SpanStub{
			StartTime: time.Unix(1, 2_900_000), EndTime: time.Unix(1, 3_200_000),
			InstrumentationScope: instrumentation.Scope{Name: scope}, Attributes: attrs,
			Resource: resource.NewSchemaless(attribute.String("service.name", "shop"), attribute.String("service.instance.id", "1"), attribute.String("host.name", "lab")),
		})
	}
	for _, text := range []string{"begin isolation level repeatable read", "SELECT $1", "ROLLBACK TO SAVEPOINT draft", "rollback", "commit"} {
		add(pgxScope, attribute.String(queryText, text), attribute.StringSlice(pgxParameters, []string{"5"}), attribute.Int(pgxRowCount, 1))
	}
	add(pgxScope, attribute.String(queryText, "SELECT $1"), attribute.String(pgxPrepared, "statement"))
	add(pgxScope)
	for _, text := range []string{"get a:1", "hget a:1 points", "hset a:1 points 5", "set lock:1 me px 4 nx", "multi\nset a:1 5\nexec"} {
		add(redisScope, attribute.String(redisStatement, text))
	}
	before := fmt.Sprint(spans)

	var got []string
	for _, span := range forms[len(forms)-1].apply(spans) {
		if span.StartTime.Nanosecond() != 2_000_000 || span.EndTime.Nanosecond() != 2_300_000 || span.Resource.Len() != 1 ||
			len(span.Attributes) != 1 || span.InstrumentationScope.Name == pgxScope {
			t.Fatalf("not degraded: %+v", span)
		}
		got = append(got, span.Attributes[0].Value.AsString())
	}
	want := []string{
		"SELECT $1", "ROLLBACK TO SAVEPOINT draft", "get a:1", "hget [2 other arguments]", "hset a:1 points [1 other arguments]",
		"set lock:1 [4 other arguments]", "multi\nset a:1 [1 other arguments]\nexec",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if fmt.Sprint(spans) != before {
		t.Error("the recording itself was changed")
	}
}

func TestOtherLibrariesAtOnce(t *testing.T) {
	span := func(scope, name, text string, events ...sdktrace.Event) tracetest.SpanStub {
		return tracetest.SpanStub{
			Name: name, InstrumentationScope: instrumentation.Scope{Name: scope}, Events: events, Resource: resource.Empty(),
			Attributes: []attribute.KeyValue{attribute.String(parameterPrefix+"0", "5"), attribute.String(queryText, text)},
		}
	}
	skip := sdktrace.Event{Attributes: []attribute.KeyValue{attribute.String("exception.message", driver.ErrSkip.Error())}}
	var got []string
	for _, span := range forms[len(forms)-1].apply(tracetest.SpanStubs{
		span(otelsqlScope, "sql.conn.query", "SELECT ?", skip), span(otelsqlScope, "sql.conn.prepare", "SELECT ?"), span(otelsqlScope, "sql.stmt.query", "SELECT ?"),
		span(mongoScope, "find", `{"find":"a","filter":{"_id":5,"n":{"$gt":-1}},"singleBatch":true,"sum":"$n"}`),
	}) {
		got = append(got, span.Attributes[0].Value.AsString())
	}
	if want := []string{"SELECT ?", `{"find":"?","filter":{"_id":"?","n":{"$gt":"?"}},"singleBatch":"?","sum":"$n"}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
