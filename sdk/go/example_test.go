package causal_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/vclock"
)

// A service that writes its spans to a file for causal analyze.
func Example() {
	clock, shutdown, err := causal.Setup("checkout", causal.ToFile("checkout.jsonl"))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { log.Println(shutdown(context.Background())) }()

	http.DefaultClient.Transport = otelhttp.NewTransport(clock.Transport(nil))
	log.Println(http.ListenAndServe("localhost:8080", clock.Handler(otelhttp.NewHandler(http.DefaultServeMux, "checkout"))))
}

func ExampleClock_Handler() {
	// WithProcess keeps the output the same. A real service leaves it out.
	cart, gateway := causal.New("cart", causal.WithProcess("cart")), causal.New("gateway", causal.WithProcess("gateway"))
	server := httptest.NewServer(cart.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println("request:", r.Header.Get(causal.Header))
	})))
	defer server.Close()

	response, err := (&http.Client{Transport: gateway.Transport(nil)}).Get(server.URL)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("after the reply:", gateway.Vector(), response.Body.Close())
	// Output:
	// request: 1~gateway:1
	// after the reply: {"cart":1,"gateway":1} <nil>
}

func ExampleClock_Send() {
	ctx := context.Background()
	shop, mailer := causal.New("shop", causal.WithProcess("shop")), causal.New("mailer", causal.WithProcess("mailer"))

	first, second := propagation.MapCarrier{}, propagation.MapCarrier{} // the headers of two messages
	shop.Send(ctx, "order", first, second)
	mailer.Receive(ctx, "order", first, second)
	fmt.Println(first, second, mailer.Vector())
	// Output: map[causal-clock:1~shop:1] map[causal-clock:1~shop:2] {"mailer":2,"shop":2}
}

func ExampleClock_Begin() {
	clock, spans := causal.New("inventory", causal.WithProcess("inventory")), tracetest.NewSpanRecorder()
	clock.TracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	load := func(context.Context) (count int, version int64, err error) { return 3, 7, nil }

	ctx, end := clock.Begin(context.Background(), causal.Read("stock:42"))
	count, version, err := load(ctx)
	end(err, causal.Version(version), causal.Value(count))

	for _, a := range spans.Ended()[0].Attributes() {
		fmt.Println(a.Key, a.Value.AsInterface())
	}
	// Output:
	// causal.op read
	// causal.resource stock:42
	// causal.process inventory
	// causal.clock 1~inventory:1
	// causal.version 7
	// causal.value 3
	// causal.clock.end 1~inventory:2
}

// A service without tracing writes all that causal needs to its log.
func ExampleClock_LogHandler() {
	noon := causal.WithTimeSource(func() time.Time { return time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC) })
	lines := slog.NewJSONHandler(os.Stdout, nil)
	clock := causal.New("mailer", causal.WithEventLog(lines), causal.WithProcess("mailer"), noon).DeclareEventLoop()

	slog.New(clock.LogHandler(lines)).Info("started")
	clock.Record(context.Background(), causal.Acquire("outbox"))
	// Output:
	// {"time":"2026-03-14T12:00:00Z","level":"INFO","msg":"started","service.name":"mailer","causal.process":"mailer","causal.clock":"1~mailer:1"}
	// {"time":"2026-03-14T12:00:00Z","level":"INFO","msg":"acquire","causal.op":"acquire","causal.resource":"outbox","service.name":"mailer","causal.process":"mailer","causal.clock":"1~mailer:2"}
}

func ExampleClock_Token() {
	key := causal.WithTokenKey([]byte("a secret that both services have"))
	editor, viewer := causal.New("editor", causal.WithProcess("editor"), key), causal.New("viewer", key)

	cookie := http.Cookie{Name: "clock", Value: editor.Token()}
	fmt.Println(viewer.Resume(cookie.Value), viewer.Vector())
	fmt.Println(viewer.Resume("1~editor:1000"))
	// Output:
	// <nil> {"editor":1}
	// causal: ignored a token that lacks our signature
}

func ExampleWithPhysicalClock() {
	at := func(second int) causal.Option {
		return causal.WithTimeSource(func() time.Time { return time.Date(2026, 3, 14, 12, 0, second, 0, time.UTC) })
	}
	physical := causal.WithPhysicalClock(vclock.Hybrid{MinDelay: time.Millisecond})
	fast, slow := causal.New("fast", physical, at(5)), causal.New("slow", physical, at(0))

	headers := propagation.MapCarrier{}
	fast.Send(context.Background(), "hello", headers)
	slow.Receive(context.Background(), "hello", headers)
	fmt.Println(slow.Now().UTC().Format("15:04:05.000"))
	// Output: 12:00:05.001
}
