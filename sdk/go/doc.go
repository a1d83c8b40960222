// Package causal puts a vector clock on everything that an OpenTelemetry
// program records and propagates. The causal command then knows the order of
// events in spite of skewed wall clocks, sampled-out spans and services that
// only log.
//
// [Setup] makes the process's one [Clock], and sets up OpenTelemetry or wraps what is there:
//
//	clock, shutdown, err := causal.Setup("checkout", causal.ToFile("checkout.jsonl"))
//	server.Handler = clock.Handler(otelhttp.NewHandler(mux, "checkout"))
//	client.Transport = otelhttp.NewTransport(clock.Transport(nil))
//
// Package causalgrpc does the same for gRPC, and [Clock.Send] and
// [Clock.Receive] for any other carrier. [Clock.Record] and [Clock.Begin] note
// accesses, locks and state that spans do not show. [Clock.LogHandler] stamps
// logs, and a [FileExporter] writes spans to a file that causal reads.
//
// Bad input and bad options go to OpenTelemetry's error handler, off the
// caller's goroutine and at most once a second.
package causal
