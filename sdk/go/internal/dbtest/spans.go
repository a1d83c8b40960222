// Package dbtest has what the tests of the drivers' wrappers share: recorded spans, and real servers.
package dbtest

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
)

// Key is the tests' key of digests.
const Key = "example key"

// Digest is under Key.
func Digest(text string) string { return attr.NewDigester(Key).Digest([]byte(text)) }

// Spans records the spans of one scope.
type Spans struct {
	Provider trace.TracerProvider
	// Request has a span.
	Request context.Context

	t        *testing.T
	scope    string
	recorder *tracetest.SpanRecorder
}

// Record starts a provider and a request.
func Record(t *testing.T, scope string) *Spans {
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	ctx, _ := provider.Tracer("test").Start(t.Context(), "request")
	return &Spans{provider, ctx, t, scope, recorder}
}

// Take returns the spans since the last call, in the order of their starts. All must have ended.
func (s *Spans) Take() (spans []sdktrace.ReadOnlySpan) {
	s.t.Helper()
	for _, span := range s.recorder.Started() {
		if span.InstrumentationScope().Name != s.scope {
			continue
		}
		if span.EndTime().IsZero() || span.SpanKind() != trace.SpanKindClient || span.Parent().SpanID() == (trace.SpanID{}) {
			s.t.Errorf("%s is not an ended client span with a parent", span.Name())
		}
		spans = append(spans, span)
	}
	s.recorder.Reset()
	return spans
}

// Attribute is empty if the span has none of that key.
func Attribute(span sdktrace.ReadOnlySpan, key string) string {
	for _, a := range span.Attributes() {
		if string(a.Key) == key {
			return fmt.Sprint(a.Value.AsInterface())
		}
	}
	return ""
}

// Want takes the spans, and compares each with a line: its text, then what it has of the other
// attributes of a call. Transactions are lettered in order, and <x> stands for the digest of x.
func (s *Spans) Want(want ...string) {
	s.t.Helper()
	letters := map[string]string{attr.NoTransaction: attr.NoTransaction}
	var got []string
	for _, span := range s.Take() {
		line := Attribute(span, "db.query.text")
		if id := Attribute(span, attr.Transaction); id != "" {
			if letters[id] == "" {
				letters[id] = string(rune('A' + len(letters) - 1))
			}
			line += " | tx=" + letters[id]
		}
		for _, a := range span.Attributes() {
			if name, ok := strings.CutPrefix(string(a.Key), "db.query.parameter."); ok {
				line += " $" + name + "=" + a.Value.AsString()
			}
		}
		for _, key := range []string{attr.Isolation, attr.RowsChanged, "db.response.returned_rows", attr.RowIDs, attr.Outcome, attr.Result, "db.response.status_code"} {
			if value := Attribute(span, key); value != "" {
				line += " " + key[strings.LastIndexAny(key, "._")+1:] + "=" + value
			}
		}
		if span.Status().Code == codes.Error {
			line += " error=" + span.Status().Description
		}
		got = append(got, line)
	}
	wanted := placeholder.ReplaceAllStringFunc(strings.Join(want, "\n"), func(x string) string { return Digest(x[1 : len(x)-1]) })
	if all := strings.Join(got, "\n"); all != wanted {
		s.t.Errorf("got spans\n%s\nwant\n%s", all, wanted)
	}
}

var placeholder = regexp.MustCompile(`<[^<>]*>`)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
