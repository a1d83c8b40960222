package causal

import (
	"context"

	"go.opentelemetry.io/otel/trace"
)

// spanContext is what trace.ContextWithSpan makes, in a form that can lie
// within the span and so needs no allocation of its own.
type spanContext struct {
	context.Context
	span *span
}

func (c *spanContext) Value(key any) any {
	if key == currentSpanKey {
		return c.span
	}
	return c.Context.Value(key)
}

// startContext is what the inner provider gets, and how bypassNamer knows a span
// of the wrapper. The provider and its processors expect a parent of their own type.
type startContext struct{ context.Context }

func (c *startContext) Value(key any) any {
	value := c.Context.Value(key)
	if parent, ours := value.(*span); ours && key == currentSpanKey {
		return parent.Span
	}
	return value
}

// currentSpanKey is the key that trace.SpanFromContext asks for.
var currentSpanKey = func() any {
	asked := &keyRecorder{Context: context.Background()}
	trace.SpanFromContext(asked)
	return asked.key
}()

type keyRecorder struct {
	context.Context
	key any
}

func (r *keyRecorder) Value(key any) any {
	r.key = key
	return nil
}
