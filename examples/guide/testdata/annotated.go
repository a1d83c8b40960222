package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	causal "github.com/causal/causal/sdk/go"
)

var clock = causal.New("shop") // 1. One clock for the process.

var stock atomic.Int64 // stands for a database

func buy(w http.ResponseWriter, r *http.Request) {
	// 2. Say what is read and written.
	_, end := clock.Begin(r.Context(), causal.Read("stock:42"))
	left := stock.Load()
	end(nil, causal.Value(left))

	time.Sleep(200 * time.Millisecond) // charge the card

	_, end = clock.Begin(r.Context(), causal.Write("stock:42", causal.Value(left-1)))
	stock.Store(left - 1)
	end(nil)
}

func main() {
	stock.Store(10)

	// 3. Send spans to a file, through the clock.
	exporter, err := causal.NewFileExporter("shop.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	defer provider.Shutdown(context.Background())
	otel.SetTracerProvider(clock.TracerProvider(provider))
	otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, clock.Propagator()))

	// 4. Trace requests.
	handler := clock.Handler(otelhttp.NewHandler(http.HandlerFunc(buy), "buy"))
	go func() { log.Fatal(http.ListenAndServe("localhost:8080", handler)) }()

	interrupted, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	<-interrupted.Done()
}
