package main

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/redis/go-redis/extra/redisotel/v9"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/causalgrpc"
)

const reserveMethod = "/shop.Inventory/Reserve"

// reserver takes one item from stock, and reports whether there was one.
type reserver func(ctx context.Context, key string) (bool, error)

func serveInventory(ctx context.Context, spec serviceSpec, listener net.Listener) (err error) {
	clock, shutdown, err := causal.Setup(spec.Role, causal.ToFile(spec.File), skewed(spec))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shutdown(context.WithoutCancel(ctx))) }()

	reserve, err := chooseReserver(spec)
	if err != nil {
		return err
	}
	server := grpc.NewServer(append(causalgrpc.ServerOptions(clock), grpc.StatsHandler(otelgrpc.NewServerHandler()))...)
	server.RegisterService(describe(reserve), nil)
	context.AfterFunc(ctx, server.GracefulStop)
	return server.Serve(listener)
}

func chooseReserver(spec serviceSpec) (reserver, error) {
	if spec.Redis != "" {
		store := newRedisStore(spec.Redis)
		return map[bool]reserver{false: store.reserve, true: store.reserveWatching}[spec.Fixed], redisotel.InstrumentTracing(store.Client)
	}
	store, err := openSQLStore(spec.Calls[0])
	return map[bool]reserver{false: store.reserve, true: store.reserveComparing}[spec.Fixed], err
}

// checkForFraud is the slow step between reading and writing.
func checkForFraud() { time.Sleep(40 * time.Millisecond) }

// describe is what protoc would generate for a service with one method.
func describe(reserve reserver) *grpc.ServiceDesc {
	handle := func(ctx context.Context, key any) (any, error) {
		reserved, err := reserve(ctx, key.(*wrapperspb.StringValue).GetValue())
		return wrapperspb.Bool(reserved), err
	}
	return &grpc.ServiceDesc{ServiceName: "shop.Inventory", Methods: []grpc.MethodDesc{{
		MethodName: "Reserve",
		Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			key := &wrapperspb.StringValue{}
			if err := decode(key); err != nil {
				return nil, err
			}
			return intercept(ctx, key, &grpc.UnaryServerInfo{FullMethod: reserveMethod}, handle)
		},
	}}}
}
