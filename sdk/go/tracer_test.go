package causal_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
)

// clocksOf lists a span's process and its clocks, from start to end.
func clocksOf(s sdktrace.ReadOnlySpan) string {
	clocks := []string{text(s.Attributes(), attr.Process), text(s.Attributes(), attr.Clock)}
	for _, e := range s.Events() {
		clocks = append(clocks, text(e.Attributes, attr.Clock))
	}
	return strings.Join(append(clocks, text(s.Attributes(), attr.EndClock)), " ")
}

func TestSpanClocks(t *testing.T) {
	past := trace.WithTimestamp(time.Unix(1, 0))
	for want, work := range map[string]func(*node){
		"a 1~a:1~b:1 1~a:2 1~a:3~c:1~b:1 1~a:4~c:1~b:1": func(n *node) {
			_, s := n.tracer.Start(t.Context(), "news within")
			s.AddEvent("before")
			n.hear("1~c:1")
			s.RecordError(errors.New("after"))
			s.RecordError(nil)
			s.End()
			s.End()
		},
		"a   1~a:2~b:1": func(n *node) {
			_, s := n.tracer.Start(t.Context(), "began earlier", past)
			s.AddEvent("earlier too", past)
			s.End()
		},
		"a 1~a:1~b:1 ": func(n *node) {
			_, s := n.tracer.Start(t.Context(), "ended earlier")
			s.End(past)
		},
		"a 1~a:2~b:1 1~a:3": func(n *node) {
			ctx, parent := n.tracer.Start(t.Context(), "parent")
			_, s := trace.SpanFromContext(ctx).TracerProvider().Tracer("as otelhttp gets one").Start(ctx, "child")
			s.End()
			parent.End()
			if got := n.spans.Ended()[1].ChildSpanCount(); got != 1 {
				t.Errorf("the parent counts %d children", got)
			}
		},
	} {
		n := newNode("a")
		n.hear("1~b:1")
		work(n)
		if s := n.spans.Ended()[0]; clocksOf(s) != want {
			t.Errorf("%s: got %q, want %q", s.Name(), clocksOf(s), want)
		}
	}
}

func TestFullSpanKeepsItsProcess(t *testing.T) {
	n := newNode("a")
	_, s := n.tracer.Start(t.Context(), "work")
	for i := range 200 {
		s.SetAttributes(attribute.Int(fmt.Sprint("key", i), i))
	}
	s.End()
	if got := clocksOf(n.spans.Ended()[0]); got != "a 1~a:1 " {
		t.Errorf("got %q", got)
	}
}

// pausedSpan stops in its first SetAttributes, before the span has them.
type pausedSpan struct {
	trace.Span
	meanwhile func()
}

func (s *pausedSpan) SetAttributes(attrs ...attribute.KeyValue) {
	if meanwhile := s.meanwhile; meanwhile != nil {
		s.meanwhile = nil
		meanwhile()
	}
	s.Span.SetAttributes(attrs...)
}

type pausingProvider struct {
	trace.TracerProvider
	span *pausedSpan
}

type pausingTracer struct {
	trace.Tracer
	span *pausedSpan
}

func (p pausingProvider) Tracer(name string, _ ...trace.TracerOption) trace.Tracer {
	return pausingTracer{p.TracerProvider.Tracer(name), p.span}
}

func (t pausingTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	ctx, t.span.Span = t.Tracer.Start(ctx, name, options...)
	return ctx, t.span
}

func TestEndDuringSetAttributes(t *testing.T) {
	n, paused := newNode("a"), new(pausedSpan)
	provider := n.TracerProvider(pausingProvider{sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(n.spans)), paused})
	_, s := provider.Tracer("test").Start(t.Context(), "work")
	paused.meanwhile = func() { s.End() }
	s.SetAttributes(attribute.Int("key", 1))
	if got := clocksOf(n.spans.Ended()[0]); got != "a 1~a:1 1~a:2" {
		t.Errorf("got %q", got)
	}
}

func TestPanicIsStillRecorded(t *testing.T) {
	n := newNode("a")
	defer func() {
		recovered, s := recover(), n.spans.Ended()[0]
		if recovered != "boom" || len(s.Events()) != 1 || text(s.Events()[0].Attributes, "exception.message") != "boom" {
			t.Errorf("recovered %v and recorded %v", recovered, s.Events())
		}
	}()
	_, s := n.tracer.Start(t.Context(), "work")
	defer s.End()
	panic("boom")
}

func TestCollectorReadsTheFile(t *testing.T) {
	n := newNode("a")
	ctx, parent := n.tracer.Start(t.Context(), "parent")
	_, s := n.tracer.Start(ctx, "child", trace.WithSpanKind(trace.SpanKindClient), trace.WithLinks(trace.LinkFromContext(ctx)), trace.WithAttributes(
		attribute.Int64("int", math.MinInt64), attribute.Float64("float", math.Inf(-1)), attribute.Bool("bool", true),
		attribute.StringSlice("strings", []string{"<\n"}), attribute.IntSlice("ints", []int{1}), attribute.BoolSlice("bools", []bool{true}),
		attribute.Float64Slice("floats", []float64{0.5}), attribute.ByteSlice("bytes", []byte{255}),
		attribute.Map("map", attribute.Slice("slice", attribute.IntValue(2))),
	))
	s.AddEvent("event")
	s.SetStatus(codes.Error, "failed")
	s.End()
	parent.End()

	path := filepath.Join(t.TempDir(), "spans.jsonl")
	check(t, os.WriteFile(path, []byte(`{"torn`), 0o600))
	exporter := must(causal.NewFileExporter(path))
	check(t, errors.Join(exporter.ExportSpans(ctx, n.spans.Ended()), exporter.Shutdown(ctx), exporter.Shutdown(ctx)))
	if exporter.ExportSpans(ctx, n.spans.Ended()) == nil {
		t.Error("spans vanished after Shutdown without an error")
	}

	lines := strings.Split(string(must(os.ReadFile(path))), "\n")
	batch := must((&ptrace.JSONUnmarshaler{}).UnmarshalTraces([]byte(lines[1]))).ResourceSpans().At(0)
	spans := batch.ScopeSpans().At(0).Spans()
	child, want := spans.At(0), n.spans.Ended()[0]
	for _, pair := range [][2]any{
		{len(lines), 3},
		{batch.Resource().Attributes().AsRaw(), map[string]any{"service.name": "a"}},
		{child.TraceID().String() + child.SpanID().String(), want.SpanContext().TraceID().String() + want.SpanContext().SpanID().String()},
		{[]any{child.ParentSpanID(), child.Links().At(0).SpanID()}, []any{spans.At(1).SpanID(), spans.At(1).SpanID()}},
		{spans.At(1).ParentSpanID().IsEmpty(), true},
		{[]any{child.Kind(), child.Status().Code(), child.Status().Message()}, []any{ptrace.SpanKindClient, ptrace.StatusCodeError, "failed"}},
		{[]int64{int64(child.StartTimestamp()), int64(child.Events().At(0).Timestamp()), int64(child.EndTimestamp())},
			[]int64{want.StartTime().UnixNano(), want.Events()[0].Time.UnixNano(), want.EndTime().UnixNano()}},
		{child.Attributes().AsRaw(), map[string]any{
			"int": int64(math.MinInt64), "float": math.Inf(-1), "bool": true, "strings": []any{"<\n"}, "ints": []any{int64(1)},
			"bools": []any{true}, "floats": []any{0.5}, "bytes": []byte{255}, "map": map[string]any{"slice": []any{int64(2)}},
			attr.Process: "a", attr.Clock: "1~a:2", attr.EndClock: "1~a:4",
		}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
}
