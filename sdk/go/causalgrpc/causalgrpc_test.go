package causalgrpc_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"regexp"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/causalgrpc"
	"github.com/causal/causal/vclock"
)

// service notes its own counter each time that it works.
type service struct {
	health.UnimplementedHealthServer
	clock  *causal.Clock
	worked atomic.Uint64
	next   chan bool
}

func (s *service) work(ctx context.Context) {
	s.clock.Record(ctx, causal.Write("k"))
	s.worked.Store(s.clock.Vector().Get("server"))
}

func (s *service) Check(ctx context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	if s.work(ctx); request.GetService() != "" {
		return nil, status.Error(codes.NotFound, "no such service")
	}
	return &health.HealthCheckResponse{}, nil
}

func (s *service) Watch(_ *health.HealthCheckRequest, stream health.Health_WatchServer) error {
	s.work(stream.Context())
	err := stream.Send(&health.HealthCheckResponse{})
	<-s.next
	s.work(stream.Context())
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tracing(clock *causal.Clock, spans *tracetest.SpanRecorder) []otelgrpc.Option {
	return []otelgrpc.Option{
		otelgrpc.WithTracerProvider(clock.TracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))),
		otelgrpc.WithPropagators(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, clock.Propagator())),
	}
}

func TestCalls(t *testing.T) {
	for name, test := range map[string]struct {
		traced, public, shared bool
		hosts                  string
	}{
		"alone":            {hosts: "127.0.0.1", shared: true},
		"with otelgrpc":    {traced: true, hosts: "127.0.0.1", shared: true},
		"public server":    {traced: true, hosts: "127.0.0.1", public: true},
		"another's server": {traced: true, hosts: "*.internal"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &service{clock: causal.New("server", causal.WithProcess("server"), causal.WithBaggage()), next: make(chan bool, 1)}
			clock := causal.New("client", causal.WithProcess("client"), causal.WithBaggage(), causal.WithHosts(test.hosts))
			spans := tracetest.NewSpanRecorder()
			serverOptions := causalgrpc.ServerOptions(s.clock)
			dialOptions := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
			if test.traced {
				handler := otelgrpc.NewServerHandler(tracing(s.clock, tracetest.NewSpanRecorder())...)
				if test.public {
					handler = causalgrpc.PublicHandler(handler)
				}
				serverOptions = append(serverOptions, grpc.StatsHandler(handler))
				dialOptions = append(dialOptions, grpc.WithStatsHandler(otelgrpc.NewClientHandler(tracing(clock, spans)...)))
			}
			client := connect(t, s, serverOptions, append(dialOptions, causalgrpc.DialOptions(clock)...))

			expect := func(step string, ended bool) {
				t.Helper()
				known := clock.Vector()
				if all := spans.Ended(); ended && test.traced {
					var stamp vclock.Stamp
					attrs := attribute.NewSet(all[len(all)-1].Attributes()...)
					value, _ := attrs.Value(attr.EndClock)
					check(t, stamp.Parse(value.AsString()))
					known = vclock.NewVector(stamp.Entries...)
				}
				if heard := s.clock.Vector().Get("client") > 0; heard != test.shared ||
					test.shared && known.Get("server") < s.worked.Load() || !test.shared && known.Len() > 1 {
					t.Errorf("%s: the client knows %v; the server worked at %d and knows %v", step, known, s.worked.Load(), s.clock.Vector())
				}
			}
			_, err := client.Check(t.Context(), &health.HealthCheckRequest{})
			check(t, err)
			expect("unary", true)
			if _, err = client.Check(t.Context(), &health.HealthCheckRequest{Service: "other"}); status.Code(err) != codes.NotFound {
				t.Fatal(err)
			}
			expect("refusal", true)

			stream, err := client.Watch(t.Context(), &health.HealthCheckRequest{})
			check(t, err)
			_, err = stream.Recv()
			check(t, err)
			expect("first message", false)
			s.next <- true
			if _, err = stream.Recv(); !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			expect("end of stream", true)
		})
	}
}

func TestEachCallLogsItsOwnTrace(t *testing.T) {
	var log bytes.Buffer
	s := &service{clock: causal.New("server", causal.WithEventLog(slog.NewJSONHandler(&log, nil))), next: make(chan bool, 1)}
	client := connect(t, s, causalgrpc.ServerOptions(s.clock), []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())})
	const trace = "0af7651916cd43dd8448eb211c80319c"
	_, err := client.Check(metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+trace+"-b7ad6b7169203331-01"), &health.HealthCheckRequest{})
	check(t, err)
	s.next <- true
	stream, err := client.Watch(t.Context(), &health.HealthCheckRequest{})
	for err == nil {
		_, err = stream.Recv()
	}
	s.worked.Load() // orders the server's writes to the log before what follows
	ids := regexp.MustCompile(`"trace_id":"(\w{32})"`).FindAllStringSubmatch(log.String(), -1)
	if len(ids) != 3 || ids[0][1] != trace || ids[1][1] == trace || ids[1][1] != ids[2][1] {
		t.Errorf("the log is\n%s", &log)
	}
}

func connect(t *testing.T, s *service, serverOptions []grpc.ServerOption, dialOptions []grpc.DialOption) health.HealthClient {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer(serverOptions...)
	health.RegisterHealthServer(server, s)
	go server.Serve(listener) //nolint:errcheck // the calls would fail
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), dialOptions...)
	check(t, err)
	t.Cleanup(func() { check(t, conn.Close()) })
	return health.NewHealthClient(conn)
}
