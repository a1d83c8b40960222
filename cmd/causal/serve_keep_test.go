//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
)

func TestKeepTakesAnAgeOrASize(t *testing.T) {
	for given, want := range map[string]string{
		"500m": "the last 8h20m0s", "1.5GiB": "the newest 1.5GiB", "500MB": "the newest 500MB",
		"500M": "", "500": "", "0s": "", "-1h": "", "0.1MB": "", "NaNGB": "", "InfGB": "", "GB": "",
	} {
		if got, err := parseRetention(given); got.described != want || (err != nil) != (want == "") {
			t.Errorf("%s gave %q, %v", given, got.described, err)
		}
	}
}

func TestServeKeepsToItsLimit(t *testing.T) {
	for _, limit := range []string{"1h", "1MB"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			db := filepath.Join(t.TempDir(), "live.db")
			s := startServing(t, program(t, serveArgs(db)...))
			recorder := tracetest.NewSpanRecorder()
			tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test")
			for i := range 8000 {
				at := trace.WithTimestamp(time.Now().Add(time.Duration(i)*time.Millisecond - 2*time.Hour))
				_, span := tracer.Start(t.Context(), "old", at)
				span.End(at)
			}
			_, span := tracer.Start(t.Context(), "young")
			span.End()
			must(t, s.plainExporters(t)[0].ExportSpans(t.Context(), recorder.Ended()))
			_, err := s.stop(syscall.SIGTERM)
			must(t, err)

			s = startServing(t, program(t, serveArgs(db, "--keep", limit)...))
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
				info, err := os.Stat(db)
				if must(t, err); info.Size() <= 1e6 {
					break
				} else if time.Now().After(deadline) {
					t.Fatalf("it stays at %d bytes", info.Size())
				}
			}
			said, err := s.stop(syscall.SIGTERM)
			if err != nil || !strings.Contains(said, "  pruned  ") || strings.Contains(said, "pruned     0 spans") || strings.Contains(said, "warning") {
				t.Errorf("%v: %s", err, said)
			}
			if len(column(t, db, "SELECT name FROM spans WHERE name = 'young'")) != 1 {
				t.Error("the young span is gone")
			}
		})
	}
}
