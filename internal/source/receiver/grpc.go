package receiver

import (
	"context"
	"errors"
	"net"
	"slices"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // registers the compressor
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

var grpcCodes = [...]codes.Code{
	stored: codes.OK, unavailable: codes.Unavailable, malformed: codes.InvalidArgument, tooLarge: codes.ResourceExhausted,
	unauthorized: codes.Unauthenticated, unknownPath: codes.Unimplemented, wrongMethod: codes.Unimplemented, wrongType: codes.InvalidArgument,
}

// status is also the body of a refusal over HTTP.
func (a answer) status() *status.Status {
	s := status.New(grpcCodes[a.outcome], a.message)
	if a.outcome == unavailable {
		s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(retryAfter)}) // fails only for OK
	}
	return s
}

// GRPC returns a server for OTLP/gRPC.
func (r *Receiver) GRPC() Server {
	options := []grpc.ServerOption{
		grpc.ForceServerCodecV2(rawCodec{}), grpc.MaxRecvMsgSize(maxRequest), grpc.MaxConcurrentStreams(100),
		// Unlike a unary handler, this one can refuse a call before its message is read.
		grpc.UnknownServiceHandler(r.serveGRPC),
	}
	if r.options.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(r.options.TLS)))
	}
	return grpcServer{grpc.NewServer(options...)}
}

type grpcServer struct{ server *grpc.Server }

func (s grpcServer) Serve(listener net.Listener) error {
	if err := s.server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

func (s grpcServer) Shutdown(ctx context.Context) {
	defer context.AfterFunc(ctx, s.server.Stop)()
	s.server.GracefulStop()
}

func (r *Receiver) serveGRPC(_ any, call grpc.ServerStream) error {
	ctx := call.Context()
	method, _ := grpc.Method(ctx)
	which := slices.IndexFunc(signals, func(s signal) bool { return method == "/"+s.service+"/Export" })
	var a answer
	switch tokens := append(metadata.ValueFromIncomingContext(ctx, "authorization"), ""); {
	case !r.authorized(tokens[0]):
		a = noToken
	case which < 0:
		a = refuse(unknownPath, "there is no %.120q: only traces and logs are received", method)
	default:
		a = r.acceptGRPC(call)
	}
	if from, ok := peer.FromContext(ctx); ok {
		r.tally(from.Addr.String(), a)
	}
	if a.outcome != stored {
		return a.status().Err()
	}
	return call.SendMsg(a.response(signals[which], protobufEncoding))
}

func (r *Receiver) acceptGRPC(call grpc.ServerStream) answer {
	share := claim{backlog: &r.backlog}
	defer share.release()
	if !share.grow(1) {
		return behind
	}
	var body []byte
	// After an error here gRPC has answered the client itself.
	switch err := call.RecvMsg(&body); {
	case status.Code(err) == codes.ResourceExhausted:
		return oversize
	case err != nil && status.Code(err) != codes.Internal && call.Context().Err() != nil:
		return refuse(unavailable, "the message did not arrive: %s", status.Convert(err).Message())
	case err != nil:
		return refuse(malformed, "cannot read the message: %s", status.Convert(err).Message())
	case !share.grow(len(body)):
		return behind
	}
	return r.accept(call.Context(), body, protobufEncoding)
}

// rawCodec leaves messages as bytes, for the reader that files go through.
type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, message any) error {
	*message.(*[]byte) = data.Materialize()
	return nil
}
