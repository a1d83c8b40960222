package causal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// Destination opens the exporter to which Setup sends spans.
type Destination func() (sdktrace.SpanExporter, error)

// ToFile appends spans to a file that causal reads, as a FileExporter does.
func ToFile(path string) Destination {
	return func() (sdktrace.SpanExporter, error) { return NewFileExporter(path) }
}

// ToExporter sends spans to any exporter, such as that of OTLP.
func ToExporter(exporter sdktrace.SpanExporter) Destination {
	return func() (sdktrace.SpanExporter, error) { return exporter, nil }
}

// settingUp guards OpenTelemetry's globals from the first look at them to the last change.
var settingUp sync.Mutex

// Setup makes the process's clock, and sets OpenTelemetry's global provider and
// propagator to use it. Call shutdown before the program ends, to send the last spans.
//
// Spans name the service, the instance and the host. OTEL_RESOURCE_ATTRIBUTES may
// replace the last two, and OTEL_SERVICE_NAME names a service that is given as "".
// The propagators are W3C trace context and baggage, and the clock's.
//
// A provider or propagator that the program has already set is kept and wrapped,
// and the destination may then be nil. A process has one clock, so Setup fails if one is set.
func Setup(service string, to Destination, options ...Option) (clock *Clock, shutdown func(context.Context) error, err error) {
	settingUp.Lock()
	defer settingUp.Unlock()
	oldProvider, oldPropagator := otel.GetTracerProvider(), otel.GetTextMapPropagator()
	if ours, isOurs := oldProvider.(*provider); isOurs {
		return nil, nil, fmt.Errorf("causal: this process already has the clock %s; pass that on, and call Setup once", ours.clock.process)
	}
	batcher, err := batcherFor(oldProvider, to)
	if err != nil {
		return nil, nil, err
	}
	environment := resource.Environment()
	named, _ := environment.Set().Value("service.name")
	clock = New(cmp.Or(service, named.AsString()), options...)

	inner, stop := oldProvider, func(context.Context) error { return nil }
	switch kept, isSDK := oldProvider.(*sdktrace.TracerProvider); {
	case isUnset(oldProvider):
		made := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(batcher), sdktrace.WithResource(clock.resource(environment)))
		inner, stop = made, made.Shutdown
		// Tracers that were made before now would otherwise be bound to this provider even after its shutdown.
		oldProvider = new(providerFollower)
		otel.SetTracerProvider(oldProvider)
	case isSDK && batcher != nil:
		kept.RegisterSpanProcessor(batcher)
		stop = func(ctx context.Context) error {
			defer kept.UnregisterSpanProcessor(batcher)
			return errors.Join(kept.ForceFlush(ctx), batcher.Shutdown(ctx))
		}
	case isSDK:
		stop = kept.ForceFlush
	}
	otel.SetTracerProvider(clock.TracerProvider(inner))

	others := []propagation.TextMapPropagator{oldPropagator}
	if len(oldPropagator.Fields()) == 0 {
		others = []propagation.TextMapPropagator{propagation.TraceContext{}, propagation.Baggage{}}
	}
	otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(append(others, clock.Propagator())...))

	restore := sync.OnceFunc(func() {
		settingUp.Lock()
		defer settingUp.Unlock()
		otel.SetTracerProvider(oldProvider)
		otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(others...))
	})
	return clock, func(ctx context.Context) error {
		defer restore()
		return stop(ctx)
	}, nil
}

func isUnset(global trace.TracerProvider) bool {
	_, follows := global.(*providerFollower)
	return follows || isPlaceholder(global)
}

// batcherFor opens a destination for the global provider, or for the one that Setup makes. It is nil for none.
func batcherFor(global trace.TracerProvider, to Destination) (sdktrace.SpanProcessor, error) {
	_, isSDK := global.(*sdktrace.TracerProvider)
	switch {
	case to == nil && isUnset(global):
		return nil, errors.New("causal: spans have nowhere to go; give Setup ToFile or ToExporter, or set a provider first")
	case to == nil:
		return nil, nil
	case !isSDK && !isUnset(global):
		return nil, fmt.Errorf("causal: the provider that is set, a %T, takes no exporter; give Setup no destination", global)
	}
	exporter, err := to()
	if err != nil {
		return nil, err
	}
	if exporter == nil {
		return nil, errors.New("causal: the exporter is nil")
	}
	return sdktrace.NewBatchSpanProcessor(exporter), nil
}

// resource describes the process. Of two attributes with one key, the later counts.
func (c *Clock) resource(environment *resource.Resource) *resource.Resource {
	own := []attribute.KeyValue{attribute.String("service.instance.id", c.process)}
	if host, err := os.Hostname(); err == nil {
		own = append(own, attribute.String("host.name", host))
	}
	return resource.NewSchemaless(slices.Concat(resource.Default().Attributes(), own, environment.Attributes(),
		[]attribute.KeyValue{attribute.String("service.name", c.service)})...)
}
