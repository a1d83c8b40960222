package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"

	causal "github.com/causal/causal/sdk/go"
)

// order is a message in the worker's queue.
type order struct {
	Key     string
	Headers propagation.MapCarrier
}

// serveWorker ships orders from a queue. It has no tracing, only a log.
func serveWorker(ctx context.Context, spec serviceSpec, listener net.Listener) error {
	file, err := os.OpenFile(spec.File, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	lines := slog.NewJSONHandler(file, nil)
	clock := causal.New(spec.Role, skewed(spec), causal.WithEventLog(lines))
	log := slog.New(clock.LogHandler(lines))

	queue := make(chan order, 100)
	var shipping sync.WaitGroup
	shipping.Go(func() {
		shipped := 0
		for message := range queue {
			clock.Receive(ctx, "order", message.Headers)
			log.Info("shipping", "key", message.Key)
			shipped++
			clock.Record(ctx, causal.State(attribute.Int("shipped", shipped)))
		}
	})
	err = serveHTTP(ctx, listener, clock.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message order
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		queue <- message
		w.WriteHeader(http.StatusAccepted)
	})))
	close(queue)
	shipping.Wait()
	return errors.Join(err, file.Close())
}
