package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/sdk/go/causalgrpc"
)

// gateway sells an item: it reserves one at a replica, and queues the order for the worker.
type gateway struct {
	clock    *causal.Clock
	client   *http.Client
	worker   string
	replicas []*grpc.ClientConn
	turn     atomic.Int64
}

func serveGateway(ctx context.Context, spec serviceSpec, listener net.Listener) (err error) {
	clock, shutdown, err := causal.Setup(spec.Role, causal.ToFile(spec.File), skewed(spec))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shutdown(context.WithoutCancel(ctx))) }()

	g := &gateway{clock: clock, client: &http.Client{Transport: otelhttp.NewTransport(clock.Transport(nil))}, worker: spec.Calls[0]}
	for _, address := range spec.Calls[1:] {
		replica, err := grpc.NewClient(address, append(causalgrpc.DialOptions(clock),
			grpc.WithStatsHandler(otelgrpc.NewClientHandler()), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
		if err != nil {
			return err
		}
		replica.Connect()
		g.replicas = append(g.replicas, replica)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /buy/{key}", g.buy)
	// Shoppers are strangers: their clocks are ignored, and they are sent none.
	return serveHTTP(ctx, listener, clock.PublicHandler(otelhttp.NewHandler(mux, "gateway")))
}

func (g *gateway) buy(w http.ResponseWriter, r *http.Request) {
	key, reserved := r.PathValue("key"), &wrapperspb.BoolValue{}
	replica := g.replicas[int(g.turn.Add(1))%len(g.replicas)]
	err := replica.Invoke(r.Context(), reserveMethod, wrapperspb.String(key), reserved)
	if err == nil && reserved.GetValue() {
		err = g.queue(r.Context(), key)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	} else if !reserved.GetValue() {
		http.Error(w, "sold out", http.StatusGone)
	}
}

func (g *gateway) queue(ctx context.Context, key string) error {
	message := order{Key: key, Headers: propagation.MapCarrier{}}
	g.clock.Send(ctx, "order", message.Headers)
	body, _ := json.Marshal(message) // plain data cannot fail
	status, _, err := call(ctx, g.client, http.MethodPost, "http://"+g.worker+"/orders", body)
	if err == nil && status != http.StatusAccepted {
		return fmt.Errorf("the worker answered %d", status)
	}
	return err
}

// call makes a request and reads the whole reply.
func call(ctx context.Context, client *http.Client, method, url string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, errors.Join(err, response.Body.Close())
}
