package causal

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/causal/causal/attr"
)

// bypassNamer puts causal.process on the spans that reach a wrapped provider past its
// wrapper, such as those of a tracer that was made when the bare provider was set.
// They would otherwise seem to come from another process.
type bypassNamer struct{ process string }

func (n bypassNamer) OnStart(ctx context.Context, s sdktrace.ReadWriteSpan) {
	if _, wrapped := ctx.(*startContext); !wrapped {
		s.SetAttributes(attribute.String(attr.Process, n.process))
	}
}

func (bypassNamer) OnEnd(sdktrace.ReadOnlySpan)      {}
func (bypassNamer) Shutdown(context.Context) error   { return nil }
func (bypassNamer) ForceFlush(context.Context) error { return nil }
