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

	"github.com/redis/go-redis/v9"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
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

	jobs sync.WaitGroup

	mu       sync.Mutex
	requests []*request
	// jobErr holds the unplanned errors of jobs.
	jobErr error
}

// A replica has its own port, tracer provider and connections.
type replica struct {
	*httptest.Server
	provider *sdktrace.TracerProvider
	client   *http.Client
	pools    map[string]database // by store
	redis    *redis.Client
	mongo    *mongo.Database
	number   int
	tracing  tracing
	closers  []func()
}

func newApplication() *application {
	return &application{exporter: tracetest.NewInMemoryExporter()}
}

// start needs a stop, even when it fails.
func (a *application) start(ctx context.Context, running map[string]store, p plan) error {
	for i := range replicaCount {
		r := &replica{number: i, tracing: p.tracing, pools: map[string]database{}, provider: sdktrace.NewTracerProvider(
			sdktrace.WithSampler(sdktrace.AlwaysSample()),
			sdktrace.WithBatcher(a.exporter, sdktrace.WithBlocking()),
			sdktrace.WithResource(resource.NewSchemaless(
				attribute.String("service.name", "shop"),
				attribute.String("service.instance.id", fmt.Sprint("shop-", i+1)),
				attribute.String("host.name", "lab"),
			)),
		)}
		traced := []otelhttp.Option{otelhttp.WithTracerProvider(r.provider), otelhttp.WithPropagators(propagation.TraceContext{})}
		transport := &http.Transport{MaxIdleConnsPerHost: maxClients}
		r.client, r.closers = &http.Client{Transport: otelhttp.NewTransport(transport, traced...)}, []func(){transport.CloseIdleConnections}
		mux := http.NewServeMux()
		for _, w := range p.workloads {
			for _, route := range slices.Concat(w.routes, w.inner) {
				mux.Handle("POST "+w.pathOf(route), otelhttp.NewHandler(a.handler(r, w, route), "", traced...))
			}
		}
		r.Server = httptest.NewServer(mux)
		a.replicas = append(a.replicas, r)
		for _, s := range running {
			if err := s.connect(ctx, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *application) handler(r *replica, w *workload, route route) http.HandlerFunc {
	return func(reply http.ResponseWriter, in *http.Request) {
		var o order
		err := json.NewDecoder(in.Body).Decode(&o)
		if err == nil {
			err = a.serve(in.Context(), r, w, o, route.serve)
		}
		if status := statusOf(err); status == statusUnplanned {
			http.Error(reply, err.Error(), status)
		} else {
			reply.WriteHeader(status)
		}
	}
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, errRefused), errors.Is(err, errDeclined):
		return http.StatusConflict
	case errors.Is(err, errMissing):
		return http.StatusNotFound
	case errors.Is(err, errCrashed), errors.Is(err, errDeadlocked):
		return http.StatusInternalServerError
	}
	return statusUnplanned
}

// serve does the work of a request or a job, and keeps its notes.
func (a *application) serve(ctx context.Context, r *replica, w *workload, o order, work func(*call)) error {
	c := &call{
		order: o, replica: r, application: a, ctx: ctx, workload: w, db: r.pools[w.store],
		cell: cell{row{table: w.table, id: o.ID}, w.column}, random: rand.New(rand.NewPCG(o.Seed, 0)),
		notes: &request{
			trace: trace.SpanContextFromContext(ctx).TraceID().String(), workload: w,
			token: fmt.Sprint("owner-", a.tickets.Add(1)), began: a.ticks.Add(1),
		},
	}
	work(c)
	c.notes.row, c.notes.ended = row{w.table, c.cell.tenant, o.ID}, a.ticks.Add(1)
	a.mu.Lock()
	a.requests = append(a.requests, c.notes)
	a.mu.Unlock()
	c.think()
	return c.err
}

// served returns the notes of the requests that have ended.
func (a *application) served() []*request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// stop ends the replicas and returns their spans.
func (a *application) stop(ctx context.Context) (spans tracetest.SpanStubs, err error) {
	err = a.jobErr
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
