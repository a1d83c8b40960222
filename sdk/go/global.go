package causal

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/embedded"
	"go.opentelemetry.io/otel/trace/noop"
)

// Before the first otel.Set…, otel.Get… returns a placeholder, which then forwards for
// good to the first value that is set. If that value holds the placeholder, the two call
// each other without end. The followers here forward to whatever is set at the time of
// a call, and stop when the call comes back to them.

func isPlaceholder(global any) bool {
	t := reflect.TypeOf(global)
	return t != nil && t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "go.opentelemetry.io/otel/internal/global"
}

// forwardingKey is true in the context of a call that a follower is forwarding.
type forwardingKey struct{}

func forwarding(ctx context.Context, on bool) context.Context {
	return context.WithValue(ctx, forwardingKey{}, on)
}

func cameBack(ctx context.Context) bool { return ctx.Value(forwardingKey{}) == true }

var errNoProvider = errors.New("no span is recorded, since the provider that was wrapped is OpenTelemetry's placeholder and no real one is set; use Setup, or wrap a real provider")

// providerFollower tells problems, if that is not nil, when there is nothing to follow.
type providerFollower struct {
	embedded.TracerProvider
	problems *reporter
	told     atomic.Bool
}

func (p *providerFollower) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return &tracerFollower{provider: p, name: name, options: options}
}

type tracerFollower struct {
	embedded.Tracer
	provider *providerFollower
	name     string
	options  []trace.TracerOption
}

func (t *tracerFollower) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if ctx == nil {
		ctx = context.Background()
	}
	if cameBack(ctx) {
		if p := t.provider; p.problems != nil && !p.told.Swap(true) {
			p.problems.report(errNoProvider)
		}
		return noop.Tracer{}.Start(ctx, name, options...)
	}
	ctx, s := otel.Tracer(t.name, t.options...).Start(forwarding(ctx, true), name, options...)
	return forwarding(ctx, false), s
}

// followPropagator binds the placeholder to a follower, if nothing is set yet. It
// cannot be done later: a composite calls a placeholder in its list before it calls ours.
var followPropagator = sync.OnceFunc(func() {
	if isPlaceholder(otel.GetTextMapPropagator()) {
		otel.SetTextMapPropagator(new(propagatorFollower))
	}
})

type propagatorFollower struct {
	// Fields has no context to mark, so a call that overlaps another gets the last answer.
	listing sync.Mutex
	fields  atomic.Pointer[[]string]
}

func (*propagatorFollower) Inject(ctx context.Context, carrier propagation.TextMapCarrier) {
	if ctx != nil && !cameBack(ctx) {
		otel.GetTextMapPropagator().Inject(forwarding(ctx, true), carrier)
	}
}

func (*propagatorFollower) Extract(ctx context.Context, carrier propagation.TextMapCarrier) context.Context {
	if ctx == nil || cameBack(ctx) {
		return ctx
	}
	return forwarding(otel.GetTextMapPropagator().Extract(forwarding(ctx, true), carrier), false)
}

func (p *propagatorFollower) Fields() []string {
	if p.listing.TryLock() {
		defer p.listing.Unlock()
		p.fields.Store(new(otel.GetTextMapPropagator().Fields()))
	}
	if fields := p.fields.Load(); fields != nil {
		return *fields
	}
	return nil
}
