package causal

import (
	"context"
	"log/slog"
	"slices"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/internal/hop"
)

// LogHandler wraps a handler so that each record is an event of the process. It
// adds service.name, causal.process, causal.clock and the context's trace_id and
// span_id, outside any group. Around slog.NewJSONHandler it writes logs that
// causal can analyse without any spans.
//
// A record's time becomes the moment of its tick, so put any handler that
// delays records inside this one. A nil handler discards.
func (c *Clock) LogHandler(inner slog.Handler) slog.Handler {
	if inner == nil {
		inner = slog.DiscardHandler
	}
	return &logHandler{clock: c, inner: inner}
}

type logHandler struct {
	clock *Clock
	inner slog.Handler
	// groups are kept back from inner, which would put the stamp inside them.
	groups []logGroup
}

type logGroup struct {
	name  string
	attrs []slog.Attr
}

func (h *logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.inner.Enabled(ctx, level)
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	if len(h.groups) == 0 {
		return &logHandler{h.clock, h.inner.WithAttrs(attrs), nil}
	}
	groups := slices.Clone(h.groups)
	last := &groups[len(groups)-1]
	last.attrs = slices.Concat(last.attrs, attrs)
	return &logHandler{h.clock, h.inner, groups}
}

func (h *logHandler) WithGroup(name string) slog.Handler {
	if name == "" {
		return h
	}
	return &logHandler{h.clock, h.inner, append(slices.Clip(h.groups), logGroup{name: name})}
}

func (h *logHandler) Handle(ctx context.Context, record slog.Record) error {
	at := h.clock.tick()
	if len(h.groups) == 0 {
		record = record.Clone()
	} else {
		attrs := slices.Collect(record.Attrs)
		for _, group := range slices.Backward(h.groups) {
			attrs = []slog.Attr{slog.GroupAttrs(group.name, slices.Concat(group.attrs, attrs)...)}
		}
		record = slog.NewRecord(record.Time, record.Level, record.Message, record.PC)
		record.AddAttrs(attrs...)
	}
	if !record.Time.IsZero() {
		record.Time = at.wall
	}
	h.clock.stampLog(ctx, at, &record)
	return h.inner.Handle(ctx, record)
}

func (c *Clock) stampLog(ctx context.Context, at instant, record *slog.Record) {
	record.AddAttrs(slog.String("service.name", c.service), slog.String(attr.Process, c.process), slog.String(attr.Clock, at.vector))
	if at.physical != 0 {
		record.AddAttrs(slog.Int64(attr.Time, at.physical))
	}
	ids := hop.IDs(ctx)
	if !ids.HasTraceID() {
		ids = ids.WithTraceID(c.jobOf(record))
	}
	if ids.HasTraceID() {
		record.AddAttrs(slog.String("trace_id", ids.TraceID().String()))
	}
	if ids.HasSpanID() {
		record.AddAttrs(slog.String("span_id", ids.SpanID().String()))
	}
}
