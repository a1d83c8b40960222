package causal

import (
	"context"
	"fmt"
	"log/slog"
	"math"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/vclock"
)

// Record notes that an event happens at this instant: on the context's span if
// that is recording, or else in the log of WithEventLog. For something that
// takes effect at an unknown moment during a call, use Begin.
func (c *Clock) Record(ctx context.Context, event Event) { c.emit(ctx, c.tick(), event) }

// RecordLamport is Record, and returns the event's place in Lamport's total order:
// the sum of its vector clock. An event that happened before another has a lesser
// time, whichever way the clock travelled, as long as clocks fit in the header limit.
func (c *Clock) RecordLamport(ctx context.Context, event Event) vclock.Lamport {
	at := c.tick()
	c.emit(ctx, at, event)
	var stamp vclock.Stamp
	_ = stamp.Parse(at.vector) // the clock's own text
	place := vclock.Lamport{Process: c.process}
	for _, counter := range vclock.NewVector(stamp.Entries...).All() { // a name given twice counts once
		place.Time = min(place.Time+counter, math.MaxInt64)
	}
	return place
}

// Begin notes an event that takes effect during a call, as a span around it.
// Call end with the call's error, and with what it revealed, such as a Version.
// An error means that the event did not take effect, unless it is a timeout, a
// cancellation or a lost connection, after which causal assumes that it still may.
func (c *Clock) Begin(ctx context.Context, event Event) (_ context.Context, end func(err error, attrs ...attribute.KeyValue)) {
	ctx, s := c.ownTracer().Start(ctx, event.Name, trace.WithAttributes(inTransaction(ctx, event).Attrs...))
	return ctx, func(err error, attrs ...attribute.KeyValue) {
		s.SetAttributes(attrs...)
		if err != nil {
			s.SetStatus(codes.Error, err.Error())
		}
		s.End()
	}
}

// emit reports whether the event had somewhere to go.
func (c *Clock) emit(ctx context.Context, at instant, event Event) bool {
	if ctx == nil {
		ctx = context.Background()
	}
	event = inTransaction(ctx, event)
	if s := trace.SpanFromContext(ctx); s.IsRecording() {
		attrs := appendClock(make([]attribute.KeyValue, 0, 3+len(event.Attrs)), at.vector, at.physical, attr.Clock, attr.Time)
		if wrapped, ours := s.(*span); ours && wrapped.tracer.clock == c {
			s = wrapped.Span
		} else {
			attrs = append(attrs, attribute.String(attr.Process, c.process))
		}
		s.AddEvent(event.Name, trace.WithTimestamp(at.wall), trace.WithAttributes(append(attrs, event.Attrs...)...))
		return true
	}
	if c.log == nil || !c.log.Enabled(ctx, slog.LevelInfo) {
		return false
	}
	record := slog.NewRecord(at.wall, slog.LevelInfo, event.Name, 0)
	for _, a := range event.Attrs {
		record.AddAttrs(slog.Any(string(a.Key), a.Value.AsInterface()))
	}
	c.stampLog(ctx, at, &record)
	if err := c.log.Handle(ctx, record); err != nil {
		c.problems.report(fmt.Errorf("logging an event: %w", err))
		return false
	}
	return true
}
