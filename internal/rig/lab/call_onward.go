package lab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// onward picks the replica that is to look for an entry, and writes its order.
func (c *call) onward(entry int64) (*replica, order) {
	o := c.order
	o.Entry, o.Seed = entry, c.random.Uint64()
	return c.replicas[c.random.IntN(replicaCount)], o
}

// callOn sends a request to the workload's inner route. It goes on whatever that answers.
func (c *call) callOn(entry int64) {
	to, o := c.onward(entry)
	c.step(func() error { return post(c.ctx, c.client, to.URL+c.workload.pathOf(c.workload.inner[0]), o) })
}

// enqueue has a replica do the work of the inner route as a job. The queue is a
// goroutine, whose spans are made here by the conventions for messaging.
func (c *call) enqueue(entry int64) {
	to, o := c.onward(entry)
	w, app, latency := c.workload, c.application, delay(c.random, c.Pace)
	queue := w.store + "." + w.table
	start := func(ctx context.Context, on *replica, operation string, kind trace.SpanKind) (context.Context, trace.Span) {
		return on.provider.Tracer("queue").Start(ctx, operation+" "+queue, trace.WithSpanKind(kind), trace.WithAttributes(
			attribute.String("messaging.system", "lab"), attribute.String("messaging.operation.type", operation),
			attribute.String("messaging.destination.name", queue), attribute.String("messaging.message.id", fmt.Sprint(entry))))
	}
	c.step(func() error {
		_, sending := start(c.ctx, c.replica, "send", trace.SpanKindProducer)
		defer sending.End()
		carried := trace.ContextWithRemoteSpanContext(context.WithoutCancel(c.ctx), sending.SpanContext())
		app.jobs.Go(func() {
			time.Sleep(latency)
			ctx, processing := start(carried, to, "process", trace.SpanKindConsumer)
			defer processing.End()
			err := app.serve(ctx, to, w, o, w.inner[0].serve)
			if err != nil {
				processing.SetStatus(codes.Error, err.Error())
			}
			if statusOf(err) == statusUnplanned {
				app.mu.Lock()
				defer app.mu.Unlock()
				app.jobErr = errors.Join(app.jobErr, fmt.Errorf("%s: %w", w, err))
			}
		})
		return nil
	})
}
