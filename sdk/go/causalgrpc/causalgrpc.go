// Package causalgrpc carries a causal.Clock on gRPC calls and their replies,
// unary and streaming. It works alone, or beside otelgrpc's stats handlers.
//
// gRPC has metadata only at a call's start, its first reply and its end. To
// order the messages in between, give them a field for Clock.Send and Clock.Receive.
package causalgrpc

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/internal/hop"
)

// ServerOptions adds a unary and a stream interceptor that merge a call's clock
// and send ours back. A caller that sent no clock gets none. A call that gets no
// span still has a trace id in its logs.
func ServerOptions(clock *causal.Clock) []grpc.ServerOption {
	s := server{clock}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(s.unary), grpc.ChainStreamInterceptor(s.stream)}
}

// DialOptions adds a unary and a stream interceptor that send the clock, and a
// stats handler that merges the reply's. An interceptor would see the reply only
// after otelgrpc has ended the client's span.
func DialOptions(clock *causal.Clock) []grpc.DialOption {
	c := client{clock}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(c.unary), grpc.WithChainStreamInterceptor(c.stream), grpc.WithStatsHandler(c)}
}

// PublicHandler wraps otelgrpc's server handler on a server whose callers are
// not ours. Their clocks are dropped unread, and so none is sent back.
func PublicHandler(inner stats.Handler) stats.Handler { return public{inner} }

type public struct{ stats.Handler }

func (p public) TagRPC(ctx context.Context, info *stats.RPCTagInfo) context.Context {
	if md, ok := metadata.FromIncomingContext(ctx); ok {
		hop.Strip(md, hop.Header, hop.Baggage)
		ctx = metadata.NewIncomingContext(ctx, md)
	}
	return p.Handler.TagRPC(ctx, info)
}

// carrier adapts metadata to propagators.
type carrier metadata.MD

func (c carrier) Get(key string) string {
	if values := c[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (c carrier) Values(key string) []string { return c[key] }
func (c carrier) Set(key, value string)      { c[key] = []string{value} }
func (c carrier) Keys() []string             { return slices.Collect(maps.Keys(c)) }

type server struct{ clock *causal.Clock }

// receive merges a call's clock, and reports whether it had a good one.
func (s server) receive(ctx context.Context) (context.Context, bool) {
	md, _ := metadata.FromIncomingContext(ctx)
	_, stamped := s.clock.Peek(carrier(md))
	return hop.WithRequest(s.clock.Propagator().Extract(ctx, carrier(md)), carrier(md)), stamped
}

func (s server) reply(ctx context.Context) metadata.MD {
	fields := propagation.MapCarrier{}
	s.clock.Propagator().Inject(hop.Trusted(ctx), fields)
	return metadata.Pairs(hop.Header, fields[hop.Header])
}

func (s server) unary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	ctx, stamped := s.receive(ctx)
	response, err := handler(ctx, request)
	if stamped {
		_ = grpc.SetTrailer(ctx, s.reply(ctx)) // fails only when the caller has gone
	}
	return response, err
}

func (s server) stream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, stamped := s.receive(stream.Context())
	if stream = (requestStream{stream, ctx}); !stamped {
		return handler(service, stream)
	}
	err := handler(service, &serverStream{ServerStream: stream, server: s})
	stream.SetTrailer(s.reply(ctx))
	return err
}

// requestStream hands on the context of receive.
type requestStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s requestStream) Context() context.Context { return s.ctx }

// serverStream adds the clock to the header just before that is sent.
type serverStream struct {
	grpc.ServerStream
	server server
	once   sync.Once
}

func (s *serverStream) stampHeader() {
	// It fails only when the header has left by another way, or the caller has gone.
	s.once.Do(func() { _ = s.SetHeader(s.server.reply(s.Context())) })
}

func (s *serverStream) SendHeader(md metadata.MD) error {
	s.stampHeader()
	return s.ServerStream.SendHeader(md)
}

func (s *serverStream) SendMsg(message any) error {
	s.stampHeader()
	return s.ServerStream.SendMsg(message)
}

type client struct{ clock *causal.Clock }

// send stamps a call, or clears it of any forwarded clock if its host is not ours.
func (c client) send(ctx context.Context, conn *grpc.ClientConn) context.Context {
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	if c.clock.SharesWith(hostOf(conn.CanonicalTarget())) {
		ctx = hop.Trusted(ctx)
		c.clock.Propagator().Inject(ctx, carrier(md))
	} else {
		ctx = hop.Untrusted(ctx)
		hop.Strip(md, hop.Header, hop.Baggage)
	}
	return metadata.NewOutgoingContext(ctx, md)
}

// hostOf gives the endpoint of a target such as "dns:///host:443".
func hostOf(target string) string {
	parsed, err := url.Parse(target)
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(parsed.Path, "/")
}

func (c client) unary(ctx context.Context, method string, request, response any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return invoke(c.send(ctx, conn), method, request, response, conn, options...)
}

func (c client) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return open(c.send(ctx, conn), desc, conn, method, options...)
}

func (c client) HandleRPC(ctx context.Context, event stats.RPCStats) {
	var reply metadata.MD
	switch event := event.(type) {
	case *stats.InHeader:
		reply = event.Header
	case *stats.InTrailer:
		reply = event.Trailer
	}
	if reply[hop.Header] != nil && hop.IsTrusted(ctx) {
		c.clock.Propagator().Extract(ctx, carrier(reply))
	}
}

func (client) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (client) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (client) HandleConn(context.Context, stats.ConnStats)                       {}
