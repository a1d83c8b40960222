package causal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/causal/causal/attr"
)

const scopeName = "github.com/causal/causal/sdk/go"

// TracerProvider wraps a provider so that its spans record causal.process, and
// the clock at their start, their end and each of their events. It is a wrapper
// because a span processor cannot write to a span that ends. Keep the inner
// provider to flush it and shut it down. Spans that are started on it
// directly name the process too, but have no clock. The placeholder of
// otel.GetTracerProvider stands for whichever provider is set at the time.
//
// A start, end or event that is given its own timestamp gets no clock: what the
// process knows now, it may not have known then.
func (c *Clock) TracerProvider(inner trace.TracerProvider) trace.TracerProvider {
	if wrapped, ours := inner.(*provider); ours {
		inner = wrapped.TracerProvider
	}
	switch sdk, isSDK := inner.(*sdktrace.TracerProvider); {
	case inner == nil, isSDK && sdk == nil:
		inner = noop.NewTracerProvider()
	case isUnset(inner):
		inner = &providerFollower{problems: &c.problems}
	case isSDK && c.named.Swap(sdk) != sdk:
		sdk.RegisterSpanProcessor(bypassNamer{c.process})
	}
	p := &provider{inner, c}
	c.tracer.Store(new(p.Tracer(scopeName)))
	return p
}

// ownTracer is of the provider that was wrapped last, or else the global one.
func (c *Clock) ownTracer() trace.Tracer {
	if t := c.tracer.Load(); t != nil {
		return *t
	}
	return otel.Tracer(scopeName)
}

type provider struct {
	trace.TracerProvider
	clock *Clock
}

func (p *provider) Tracer(name string, options ...trace.TracerOption) trace.Tracer {
	return &tracer{p.TracerProvider.Tracer(name, options...), p, p.clock}
}

type tracer struct {
	trace.Tracer
	provider *provider
	clock    *Clock // the provider's, one load nearer
}

func (t *tracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if ctx == nil {
		ctx = context.Background()
	}
	s := &span{tracer: t, from: startContext{ctx}}
	at := t.clock.tickAtStart()
	args := argumentsPool.Get().(*arguments)
	// Ours goes first, so that the caller's timestamp overrides it.
	ctx, inner := t.Tracer.Start(&s.from, name, append(append(args.start[:0], trace.WithTimestamp(at.wall)), options...)...)
	argumentsPool.Put(args)
	s.Span, s.start = inner, at.wall
	if inner.IsRecording() && !startsAtGivenTime(inner, at.wall, options) {
		s.vector, s.physical, s.changes = at.vector, at.physical, at.changes
	}
	s.ctx = spanContext{ctx, s}
	return &s.ctx, s
}

// startsAtGivenTime asks the span if it can, since applying the options again copies their attributes.
func startsAtGivenTime(inner trace.Span, ours time.Time, options []trace.SpanStartOption) bool {
	if timed, ok := inner.(interface{ StartTime() time.Time }); ok {
		return !timed.StartTime().Equal(ours)
	}
	config := trace.NewSpanStartConfig(options...)
	return !config.Timestamp().IsZero()
}

// arguments is room for the variadic arguments of calls through an interface,
// which would otherwise be most of what a span allocates.
type arguments struct {
	start [6]trace.SpanStartOption
	end   [2]trace.SpanEndOption
	attrs [5]attribute.KeyValue
}

var argumentsPool = sync.Pool{New: func() any { return new(arguments) }}

func appendClock(attrs []attribute.KeyValue, vector string, physical int64, vectorKey, timeKey attribute.Key) []attribute.KeyValue {
	if vector != "" {
		attrs = appendText(attrs, vectorKey, vector)
	}
	if physical != 0 {
		attrs = append(attrs, timeKey.Int64(physical))
	}
	return attrs
}

// appendText fills the attribute in place, which is faster than copying one in.
func appendText(attrs []attribute.KeyValue, key attribute.Key, text string) []attribute.KeyValue {
	attrs = append(attrs, attribute.KeyValue{})
	last := &attrs[len(attrs)-1]
	last.Key, last.Value = key, attribute.StringValue(text)
	return attrs
}

type span struct {
	trace.Span
	tracer *tracer
	from   startContext
	ctx    spanContext
	start  time.Time

	// The start's clock, or zeros if it has none.
	vector       string
	physical     int64
	changes      uint64
	startWritten atomic.Bool
}

// StartTime lets a driver's wrapper end the span at a moment that is past, on the same clock.
func (s *span) StartTime() time.Time { return s.start }

func (s *span) TracerProvider() trace.TracerProvider { return s.tracer.provider }

// appendStart gives the start's attributes until they are written. They wait so that
// they can share a call with the end's, but go in before others can use up the span's
// limit. Calls that overlap both write them, since End cannot rely on the other.
func (s *span) appendStart(attrs []attribute.KeyValue) []attribute.KeyValue {
	if s.startWritten.Load() {
		return attrs
	}
	attrs = appendText(attrs, attr.Process, s.tracer.clock.process)
	return appendClock(attrs, s.vector, s.physical, attr.Clock, attr.Time)
}

func (s *span) SetAttributes(attrs ...attribute.KeyValue) {
	if !s.startWritten.Load() {
		args := argumentsPool.Get().(*arguments)
		s.Span.SetAttributes(s.appendStart(args.attrs[:0])...)
		argumentsPool.Put(args)
		s.startWritten.Store(true)
	}
	s.Span.SetAttributes(attrs...)
}

func (s *span) End(options ...trace.SpanEndOption) {
	if !s.IsRecording() {
		s.Span.End(options...)
		return
	}
	args := argumentsPool.Get().(*arguments)
	attrs := s.appendStart(args.attrs[:0])
	if !endsAtGivenTime(options) {
		at := s.tracer.clock.tickAtEnd(s.start, s.changes)
		attrs = appendClock(attrs, at.vector, at.physical, attr.EndClock, attr.EndTime)
		options = append(append(args.end[:0], options...), trace.WithTimestamp(at.wall))
	}
	s.Span.SetAttributes(attrs...)
	if recovered := recover(); recovered != nil {
		// The inner End records a panic only if it is itself the deferred call.
		defer s.Span.End(options...)
		panic(recovered)
	}
	s.Span.End(options...)
	argumentsPool.Put(args)
}

func endsAtGivenTime(options []trace.SpanEndOption) bool {
	if len(options) == 0 {
		return false
	}
	config := trace.NewSpanEndConfig(options...)
	return !config.Timestamp().IsZero()
}

func (s *span) AddEvent(name string, options ...trace.EventOption) {
	s.Span.AddEvent(name, s.stamped(options)...)
}

func (s *span) RecordError(err error, options ...trace.EventOption) {
	if err != nil {
		s.Span.RecordError(err, s.stamped(options)...)
	}
}

func (s *span) stamped(options []trace.EventOption) []trace.EventOption {
	if !s.IsRecording() || hasTimestamp(options) {
		return options
	}
	at := s.tracer.clock.tickAfter(s.changes)
	// The clock goes first, where a limit on attributes does not cut it.
	return append([]trace.EventOption{
		trace.WithTimestamp(at.wall), trace.WithAttributes(appendClock(nil, at.vector, at.physical, attr.Clock, attr.Time)...),
	}, options...)
}

// hasTimestamp needs a marker, because an event's configuration defaults to the present.
func hasTimestamp(options []trace.EventOption) bool {
	marker := time.Unix(0, 1)
	config := trace.NewEventConfig(append([]trace.EventOption{trace.WithTimestamp(marker)}, options...)...)
	return !config.Timestamp().Equal(marker)
}
