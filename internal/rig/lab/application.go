package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

const replicaCount = 3

// statusUnplanned answers an error that no workload intends, and ends the run.
const statusUnplanned = http.StatusBadGateway

// An application is one service, whose replicas serve every workload.
type application struct {
	replicas []*replica
	exporter *tracetest.InMemoryExporter
	// tickets makes values unique, and ticks orders the starts and ends of requests.
	tickets, ticks atomic.Int64

	mu       sync.Mutex
	requests []*request
}

// A replica has its own port, tracer provider and connections.
type replica struct {
	*httptest.Server
	provider *sdktrace.TracerProvider
	pool     *pgxpool.Pool
	redis    *redis.Client
	closers  []func()
}

func newApplication() *application {
	return &application{exporter: tracetest.NewInMemoryExporter()}
}

// start needs a stop, even when it fails.
func (a *application) start(ctx context.Context, running map[string]store) error {
	for i := range replicaCount {
		r := &replica{provider: sdktrace.NewTracerProvider(
			sdktrace.WithSampler(sdktrace.AlwaysSample()),
			sdktrace.WithBatcher(a.exporter, sdktrace.WithBlocking()),
			sdktrace.WithResource(resource.NewSchemaless(
				attribute.String("service.name", "shop"),
				attribute.String("service.instance.id", fmt.Sprint("shop-", i+1)),
				attribute.String("host.name", "lab"),
			)),
		)}
		mux := http.NewServeMux()
		for _, w := range workloads {
			for _, route := range w.routes {
				mux.Handle("POST "+route.path, otelhttp.NewHandler(a.handler(r, w, route), "", otelhttp.WithTracerProvider(r.provider)))
			}
		}
		r.Server = httptest.NewServer(mux)
		a.replicas = append(a.replicas, r)
		for _, s := range running {
			if err := s.connect(ctx, r, r.provider); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *application) handler(r *replica, w *workload, route route) http.HandlerFunc {
	return func(reply http.ResponseWriter, in *http.Request) {
		c := &call{ctx: in.Context(), replica: r, db: r.pool, tickets: &a.tickets}
		if c.err = json.NewDecoder(in.Body).Decode(&c.order); c.err == nil {
			c.random = rand.New(rand.NewPCG(c.Seed, 0))
			c.cell = cell{row{table: w.table, id: c.ID}, w.column}
			c.notes = &request{trace: trace.SpanContextFromContext(c.ctx).TraceID().String(), workload: w, began: a.ticks.Add(1)}
			route.serve(c)
			c.notes.row, c.notes.ended = c.cell.row, a.ticks.Add(1)
			a.mu.Lock()
			a.requests = append(a.requests, c.notes)
			a.mu.Unlock()
			c.think()
		}
		switch {
		case c.err == nil:
			reply.WriteHeader(http.StatusOK)
		case errors.Is(c.err, errRefused):
			reply.WriteHeader(http.StatusConflict)
		case errors.Is(c.err, errCrashed):
			reply.WriteHeader(http.StatusInternalServerError)
		default:
			http.Error(reply, c.err.Error(), statusUnplanned)
		}
	}
}

// served returns the notes of the requests that have ended.
func (a *application) served() []*request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// stop ends the replicas and returns their spans.
func (a *application) stop(ctx context.Context) (spans tracetest.SpanStubs, err error) {
	for _, r := range a.replicas {
		r.Close()
		for _, closeClient := range r.closers {
			closeClient()
		}
		err = errors.Join(err, r.provider.ForceFlush(ctx))
	}
	spans = a.exporter.GetSpans() // a shutdown empties the exporter
	for _, r := range a.replicas {
		err = errors.Join(err, r.provider.Shutdown(ctx))
	}
	return spans, err
}
