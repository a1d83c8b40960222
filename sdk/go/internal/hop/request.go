package hop

import (
	"context"
	"encoding/binary"
	"math/rand/v2"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

type requestKey struct{}

// WithRequest gives a request ids for its logs, in case it gets no span: those
// of the carrier's traceparent, or else a new trace id. Without them, requests
// that overlap would read as one sequence. They are not a span context, which
// tracers would take for a parent.
func WithRequest(ctx context.Context, carrier propagation.TextMapCarrier) context.Context {
	if trace.SpanContextFromContext(ctx).IsValid() {
		return ctx
	}
	ids := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	// An unsampled caller has no span to say which of its calls it waited for.
	if !ids.IsSampled() {
		var id trace.TraceID
		binary.BigEndian.PutUint64(id[:8], rand.Uint64())
		binary.BigEndian.PutUint64(id[8:], rand.Uint64())
		ids = trace.SpanContext{}.WithTraceID(id)
	}
	return context.WithValue(ctx, requestKey{}, ids)
}

// IDs are those of the context's span, or else of its request. Either id may be missing.
func IDs(ctx context.Context) trace.SpanContext {
	ids := trace.SpanContextFromContext(ctx)
	if !ids.IsValid() && ctx != nil {
		ids, _ = ctx.Value(requestKey{}).(trace.SpanContext)
	}
	return ids
}
