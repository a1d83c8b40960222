//go:build unix

package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc/credentials"
)

// served is a running causal serve.
type served struct {
	*exec.Cmd
	http, grpc string // HOST:PORT
	notes      *bufio.Reader
}

func serveArgs(db string, more ...string) []string {
	return append([]string{"serve", "--db", db, "--otlp-http", "0", "--otlp-grpc", "0"}, more...)
}

func startServing(t *testing.T, cmd *exec.Cmd) *served {
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	s := &served{Cmd: cmd, notes: bufio.NewReader(stderr)}
	for _, address := range []*string{&s.http, &s.grpc} {
		line, _ := s.notes.ReadString('\n')
		if _, *address, _ = strings.Cut(strings.TrimSpace(line), "://"); !strings.HasPrefix(*address, "127.0.0.1:") {
			t.Fatalf("it does not listen on loopback: %q", line)
		}
	}
	return s
}

// stop returns the rest of standard error.
func (s *served) stop(signal syscall.Signal) (string, error) {
	_ = s.Process.Signal(signal) // it may have ended
	said, _ := io.ReadAll(s.notes)
	return string(said), s.Wait()
}

// certificate borrows that of httptest, which is for 127.0.0.1.
func certificate(t *testing.T, path string) *tls.Config {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(path, text, 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return &tls.Config{RootCAs: roots}
}

func TestServeTakesTheOpenTelemetryExporters(t *testing.T) {
	t.Parallel()
	ctx, folder := t.Context(), t.TempDir()
	db, keys, token := filepath.Join(folder, "live.db"), filepath.Join(folder, "keys.pem"), filepath.Join(folder, "token")
	trust, headers := certificate(t, keys), map[string]string{"Authorization": "Bearer sesame"}
	must(t, os.WriteFile(token, []byte("sesame\r\n"), 0o600))
	s := startServing(t, program(t, serveArgs(db, "--tls-cert", keys, "--tls-key", keys, "--token-file", token)...))

	httpSpans, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpoint(s.http), otlptracehttp.WithTLSClientConfig(trust.Clone()),
		otlptracehttp.WithHeaders(headers), otlptracehttp.WithCompression(otlptracehttp.GzipCompression))
	must(t, err)
	httpLogs, err := otlploghttp.New(ctx, otlploghttp.WithEndpoint(s.http), otlploghttp.WithTLSClientConfig(trust.Clone()), otlploghttp.WithHeaders(headers))
	must(t, err)
	grpcSpans, err := otlptracegrpc.New(ctx, otlptracegrpc.WithEndpoint(s.grpc), otlptracegrpc.WithTLSCredentials(credentials.NewTLS(trust)),
		otlptracegrpc.WithHeaders(headers), otlptracegrpc.WithCompressor("gzip"))
	must(t, err)
	grpcLogs, err := otlploggrpc.New(ctx, otlploggrpc.WithEndpoint(s.grpc), otlploggrpc.WithTLSCredentials(credentials.NewTLS(trust)), otlploggrpc.WithHeaders(headers))
	must(t, err)
	for _, c := range []struct {
		service string
		spans   sdktrace.SpanExporter
		logs    sdklog.Exporter
	}{{"http", httpSpans, httpLogs}, {"grpc", grpcSpans, grpcLogs}} {
		origin := resource.NewSchemaless(attribute.String("service.name", c.service))
		tracing := sdktrace.NewTracerProvider(sdktrace.WithBatcher(c.spans), sdktrace.WithResource(origin))
		logging := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewBatchProcessor(c.logs)), sdklog.WithResource(origin))
		within, span := tracing.Tracer("test").Start(ctx, "work")
		var record otellog.Record
		record.SetBody(attribute.StringValue("halfway"))
		logging.Logger("test").Emit(within, record)
		span.End()
		must(t, tracing.Shutdown(ctx))
		must(t, logging.Shutdown(ctx))

		timeline := succeed(t, program(t, "timeline", "--db", db, "--trace", span.SpanContext().TraceID().String()))
		if start, log, end := strings.Index(timeline, "start work"), strings.Index(timeline, "halfway"), strings.Index(timeline, "end work"); start < 0 || log < start || end < log {
			t.Errorf("over %s, while it runs:\n%s", c.service, timeline)
		}
	}
	if said := succeed(t, program(t, "prune", "--db", db, "--before", "9999-01-01")); !strings.Contains(said, "Removed 2 spans and 2 log records") {
		t.Error(said)
	}
	if said, err := s.stop(syscall.SIGTERM); err != nil || !strings.Contains(said, "new        2 spans, 2 log records") {
		t.Errorf("%v: %s", err, said)
	}
}

// plainExporters never retry, so that nil means an acknowledgement of that very request.
func (s *served) plainExporters(t *testing.T) []sdktrace.SpanExporter {
	overHTTP, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpoint(s.http), otlptracehttp.WithInsecure(), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{}))
	must(t, err)
	overGRPC, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpoint(s.grpc), otlptracegrpc.WithInsecure(), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{}))
	must(t, err)
	t.Cleanup(func() { _ = overGRPC.Shutdown(t.Context()) })
	return []sdktrace.SpanExporter{overHTTP, overGRPC}
}

// flood sends from several clients until each has had a failure. It calls underWay once many spans are acknowledged.
func (s *served) flood(t *testing.T, underWay func()) (acknowledged, failed [][]sdktrace.ReadOnlySpan) {
	var mutex sync.Mutex
	var clients sync.WaitGroup
	for _, exporter := range slices.Repeat(s.plainExporters(t), 3) {
		clients.Go(func() {
			for err := error(nil); err == nil; {
				recorder := tracetest.NewSpanRecorder()
				tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test")
				for range 50 {
					_, span := tracer.Start(t.Context(), "work")
					span.End()
				}
				err = exporter.ExportSpans(t.Context(), recorder.Ended())
				mutex.Lock()
				if err != nil {
					failed = append(failed, recorder.Ended())
				} else if acknowledged = append(acknowledged, recorder.Ended()); len(acknowledged) == 100 {
					underWay()
				}
				mutex.Unlock()
			}
		})
	}
	clients.Wait()
	return acknowledged, failed
}

func spanIDs(requests [][]sdktrace.ReadOnlySpan) (ids []string) {
	for _, span := range slices.Concat(requests...) {
		ids = append(ids, span.SpanContext().SpanID().String())
	}
	slices.Sort(ids)
	return ids
}

func TestAcknowledgedSpansAreStoredExactlyOnce(t *testing.T) {
	for name, c := range map[string]struct {
		program func(*testing.T, ...string) *exec.Cmd
		signal  syscall.Signal
		says    string
	}{
		"kill -9":   {program, syscall.SIGKILL, ""},
		"SIGTERM":   {program, syscall.SIGTERM, "Stopped"},
		"full disk": {onSmallDisk, syscall.SIGTERM, "put off a request"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := filepath.Join(t.TempDir(), "live.db")
			const allIDs = "SELECT span_id FROM spans ORDER BY 1"
			s := startServing(t, c.program(t, serveArgs(db)...))
			acknowledged, failed := s.flood(t, func() { _ = s.Process.Signal(c.signal) })
			// A second SIGTERM would cut the draining short.
			if said, _ := s.stop(map[bool]syscall.Signal{true: c.signal}[len(acknowledged) < 100]); len(acknowledged) == 0 || !strings.Contains(said, c.says) {
				t.Fatalf("after %d requests: %s", len(acknowledged), said)
			}

			s = startServing(t, program(t, serveArgs(db)...))
			stored := column(t, db, allIDs)
			for _, id := range spanIDs(acknowledged) {
				if _, found := slices.BinarySearch(stored, id); !found {
					t.Fatalf("the acknowledged span %s is lost", id)
				}
			}
			exporter := s.plainExporters(t)[0]
			for _, request := range append(failed, acknowledged[0]) {
				must(t, exporter.ExportSpans(t.Context(), request))
			}
			var result struct{ Summary struct{ Spans int } }
			text, err := program(t, "analyze", "--format", "json", "--db", db).Output()
			must(t, err)
			must(t, json.Unmarshal(text, &result))
			if got, want := column(t, db, allIDs), spanIDs(append(acknowledged, failed...)); !slices.Equal(got, want) || result.Summary.Spans != len(want) {
				t.Errorf("%d rows and %d spans analysed, want %d", len(got), result.Summary.Spans, len(want))
			}
		})
	}
}

func TestServeAcknowledgesNothingOnceItsFileIsGone(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "live.db")
	s := startServing(t, program(t, serveArgs(db)...))
	acknowledged, _ := s.flood(t, func() { must(t, os.Rename(db, db+".moved")) })
	if said, _ := s.stop(syscall.SIGTERM); !strings.Contains(said, "deleted, moved or replaced") {
		t.Error(said)
	}
	stored := column(t, db+".moved", "SELECT span_id FROM spans ORDER BY 1")
	for _, id := range spanIDs(acknowledged) {
		if _, found := slices.BinarySearch(stored, id); !found {
			t.Fatalf("the acknowledged span %s is lost", id)
		}
	}
}

func TestServeFinishesAnOpenRequestOnSIGTERM(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "live.db")
	s := startServing(t, program(t, serveArgs(db)...))
	conn, err := net.Dial("tcp", s.http)
	must(t, err)
	defer func() { _ = conn.Close() }()
	answers := bufio.NewReader(conn)
	send := func(text string, want int) {
		_, err := io.WriteString(conn, text)
		must(t, err)
		response, err := http.ReadResponse(answers, nil)
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != want {
			t.Fatal(response.Status)
		}
	}
	const body = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"last words"}}]}]}]}`
	send(fmt.Sprintf("POST /v1/logs HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body)), 100)
	must(t, s.Process.Signal(syscall.SIGTERM))
	for {
		probe, err := net.Dial("tcp", s.http)
		if err != nil {
			break
		}
		must(t, probe.Close())
		time.Sleep(5 * time.Millisecond)
	}
	send(body, 200)
	if said, err := s.stop(0); err != nil || !slices.Equal(column(t, db, "SELECT body FROM logs"), []string{"last words"}) {
		t.Errorf("%v: %s", err, said)
	}
}
