package causal_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
)

// inNewProcess runs a test where nothing has set OpenTelemetry's globals yet.
func inNewProcess(t *testing.T, test func(), environment ...string) {
	const variable = "CAUSAL_TEST_ALONE"
	if os.Getenv(variable) != "" {
		test()
		return
	}
	command := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	command.Env = append(append(os.Environ(), variable+"=1", "GORACE=atexit_sleep_ms=0"), environment...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.4000s", err, output)
	}
}

// nest makes a span of each tracer, each inside the one before, and returns what the last would send.
func nest(tracers ...trace.Tracer) propagation.MapCarrier {
	ctx, sent := context.Background(), propagation.MapCarrier{}
	for _, tracer := range tracers {
		var span trace.Span
		ctx, span = tracer.Start(ctx, "work")
		defer span.End()
	}
	otel.GetTextMapPropagator().Inject(ctx, sent)
	return sent
}

func TestSetup(t *testing.T) {
	inNewProcess(t, func() {
		early := otel.Tracer("early")
		for _, service := range []string{"first", ""} {
			d := newDump(t)
			clock, shutdown, err := causal.Setup(service, causal.ToFile(filepath.Join(d.dir, "spans.jsonl")))
			check(t, err)
			if _, _, err := causal.Setup("again", nil); err == nil || !strings.Contains(err.Error(), clock.Process()) {
				t.Errorf("a second Setup gave %v", err)
			}
			sent := nest(early, otel.Tracer("late"), early)
			if sent["traceparent"] == "" || !strings.HasPrefix(sent[causal.Header], "1~"+clock.Process()) {
				t.Errorf("a call has the headers %v", sent)
			}
			check(t, shutdown(t.Context()))
			check(t, shutdown(t.Context()))

			spans, want := d.load().Spans, map[string]string{"first": "first", "": "from-environment"}[service]
			for _, span := range spans {
				origin := span.Resource.Attrs()
				if origin.Text("service.name") != want || origin.Text("service.instance.id") != clock.Process() || origin.Text("team") != "sales" ||
					origin.Text("host.name") != must(os.Hostname()) || span.Attrs.Text(attr.EndClock) == "" || span.Trace != spans[0].Trace {
					t.Errorf("a span of %s is %+v, from %v", want, span, origin)
				}
			}
			if len(spans) != 3 {
				t.Errorf("%s wrote %d spans", want, len(spans))
			}
			expectNoWarnings(t, d.analyze())
		}
	}, "OTEL_SERVICE_NAME=from-environment", "OTEL_RESOURCE_ATTRIBUTES=team=sales")
}

func TestFailedSetupChangesNothing(t *testing.T) {
	inNewProcess(t, func() {
		before := otel.GetTracerProvider()
		for _, to := range []causal.Destination{nil, causal.ToExporter(nil), causal.ToFile(t.TempDir())} {
			if _, _, err := causal.Setup("shop", to); err == nil || otel.GetTracerProvider() != before {
				t.Errorf("Setup gave %v, and left a %T", err, otel.GetTracerProvider())
			}
		}
	})
}

func TestSetupKeepsWhatIsSet(t *testing.T) {
	inNewProcess(t, func() {
		early, own, d := otel.Tracer("early"), tracetest.NewSpanRecorder(), newDump(t)
		otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(own)))
		otel.SetTextMapPropagator(propagation.Baggage{})
		_, shutdown, err := causal.Setup("shop", causal.ToFile(filepath.Join(d.dir, "spans.jsonl")))
		check(t, err)
		if sent := nest(early, otel.Tracer("late")); sent["traceparent"] != "" || sent[causal.Header] == "" {
			t.Errorf("a call has the headers %v", sent)
		}
		check(t, shutdown(t.Context()))
		nest(early)
		if summary := d.analyze().Summary(); summary.Processes != 1 || summary.Spans != 2 || len(own.Ended()) != 3 {
			t.Errorf("the file has %+v, and the program's own processor %d spans", summary, len(own.Ended()))
		}
	})
}

func TestProviderSetTwiceIsOneProcess(t *testing.T) {
	inNewProcess(t, func() {
		early, d, clock := otel.Tracer("early"), newDump(t), causal.New("shop")
		bare := sdktrace.NewTracerProvider(sdktrace.WithSyncer(must(causal.NewFileExporter(filepath.Join(d.dir, "spans.jsonl")))))
		otel.SetTracerProvider(bare)
		otel.SetTracerProvider(clock.TracerProvider(bare))
		otel.SetTracerProvider(clock.TracerProvider(otel.GetTracerProvider()))
		nest(early, otel.Tracer("late"), early)
		nest(early)
		run := d.analyze()
		if expectNoWarnings(t, run); run.Summary().Processes != 1 || run.Summary().Spans != 4 {
			t.Errorf("got %+v", run.Summary())
		}
	})
}

func TestWrappedPlaceholderProvider(t *testing.T) {
	inNewProcess(t, func() {
		early, clock, spans := otel.Tracer("early"), causal.New("shop"), tracetest.NewSpanRecorder()
		otel.SetTracerProvider(clock.TracerProvider(otel.GetTracerProvider()))
		nest(early, otel.Tracer("late"))
		expectReport(t, "placeholder")

		otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
		nest(early, early)
		ended := spans.Ended()
		if len(ended) != 2 || ended[0].Parent().SpanID() != ended[1].SpanContext().SpanID() || text(ended[0].Attributes(), attr.Clock) == "" {
			t.Errorf("once a real provider is set, the spans are %v", ended)
		}
	})
}

func TestComposedPlaceholderPropagator(t *testing.T) {
	inNewProcess(t, func() {
		early, clock := otel.GetTextMapPropagator(), causal.New("shop", causal.WithProcess("shop"))
		otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(early, propagation.TraceContext{}, clock.Propagator()))
		const parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
		for _, p := range []propagation.TextMapPropagator{early, otel.GetTextMapPropagator()} {
			sent := propagation.MapCarrier{}
			p.Inject(p.Extract(t.Context(), propagation.MapCarrier{"traceparent": parent, causal.Header: "1~cart:4"}), sent)
			if sent["traceparent"] != parent || !strings.HasSuffix(sent[causal.Header], "~cart:4") || !slices.Contains(p.Fields(), causal.Header) {
				t.Errorf("a %T sent %v, and has the fields %v", p, sent, p.Fields())
			}
		}
	})
}
