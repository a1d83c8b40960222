package causal_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/source/load"
	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/vclock"
)

// reports collects what reaches OpenTelemetry's error handler.
var reports struct {
	sync.Mutex
	text string
}

func TestMain(m *testing.M) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		reports.Lock()
		defer reports.Unlock()
		reports.text += err.Error() + "\n"
	}))
	m.Run()
}

// expectReport waits for a problem to be reported, and forgets all so far.
func expectReport(t *testing.T, part string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		reports.Lock()
		found := strings.Contains(reports.text, part)
		if found {
			reports.text = ""
		}
		reports.Unlock()
		if found {
			return
		}
	}
	t.Fatalf("nothing with %q was reported", part)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// node is a process whose spans stay in memory.
type node struct {
	*causal.Clock
	provider   trace.TracerProvider
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
	spans      *tracetest.SpanRecorder
}

func newNode(name string, options ...causal.Option) *node {
	return newNodeOn(name, nil, options...)
}

func newNodeOn(name string, providerOptions []sdktrace.TracerProviderOption, options ...causal.Option) *node {
	n := &node{Clock: causal.New(name, append([]causal.Option{causal.WithProcess(name)}, options...)...), spans: tracetest.NewSpanRecorder()}
	n.provider = n.TracerProvider(sdktrace.NewTracerProvider(append([]sdktrace.TracerProviderOption{
		sdktrace.WithSpanProcessor(n.spans), sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", name))),
	}, providerOptions...)...))
	n.tracer = n.provider.Tracer("test")
	n.propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}, n.Propagator())
	return n
}

func (n *node) hear(header string) {
	n.Propagator().Extract(context.Background(), propagation.MapCarrier{causal.Header: header})
}

func (n *node) say() string {
	carrier := propagation.MapCarrier{}
	n.Propagator().Inject(context.Background(), carrier)
	return carrier[causal.Header]
}

func text(attrs []attribute.KeyValue, key attribute.Key) string {
	set := attribute.NewSet(attrs...)
	if value, ok := set.Value(key); ok {
		return value.String()
	}
	return ""
}

func vectorOf(t testing.TB, text string) vclock.Vector {
	t.Helper()
	var stamp vclock.Stamp
	check(t, stamp.Parse(text))
	return vclock.NewVector(stamp.Entries...)
}

// dump is a folder of spans and logs.
type dump struct {
	t   testing.TB
	dir string
}

func newDump(t testing.TB) dump { return dump{t, t.TempDir()} }

func (d dump) log(name string) slog.Handler {
	file := must(os.Create(filepath.Join(d.dir, name+".log")))
	d.t.Cleanup(func() { check(d.t, file.Close()) })
	return slog.NewJSONHandler(file, nil)
}

func (d dump) load(nodes ...*node) *event.Set {
	d.t.Helper()
	for _, n := range nodes {
		exporter := must(causal.NewFileExporter(filepath.Join(d.dir, "spans.jsonl")))
		check(d.t, exporter.ExportSpans(context.Background(), n.spans.Ended()))
		check(d.t, exporter.Shutdown(context.Background()))
	}
	set, err := load.Set(context.Background(), load.Options{Inputs: []string{d.dir}, Strict: true})
	check(d.t, err)
	return set
}

func (d dump) analyze(nodes ...*node) *analysis.Run {
	return must(analysis.New(d.load(nodes...), analysis.DefaultOptions()))
}

func expectNoWarnings(t *testing.T, run *analysis.Run) {
	t.Helper()
	for _, w := range run.Warnings() {
		t.Errorf("warning %s: %s", w.Code, w.Message)
	}
}
