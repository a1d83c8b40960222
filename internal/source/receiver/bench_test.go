package receiver

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/rig/simulate"
	"github.com/causal/causal/internal/view/export"
)

// traffic simulates about half a million spans, in requests of 512 as the SDKs send them.
func traffic(b *testing.B) (requests map[encoding][][]byte, total int) {
	result, err := simulate.Run(simulate.Large(500_000))
	check(b, err)
	var spans []*event.Span
	for i := range result.Batch.Spans {
		spans = append(spans, &result.Batch.Spans[i])
	}
	var lines bytes.Buffer
	_, err = export.OTLP(&lines, spans, nil)
	check(b, err)
	requests = map[encoding][][]byte{}
	for line := range bytes.Lines(lines.Bytes()) {
		traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		check(b, err)
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
		check(b, err)
		requests[jsonEncoding], requests[protobufEncoding] = append(requests[jsonEncoding], line), append(requests[protobufEncoding], body)
	}
	return requests, len(spans)
}

// fileSink is the baseline: it appends each request to a file and waits for the disk, without decoding it.
func fileSink(b *testing.B) *site {
	file, err := os.Create(filepath.Join(b.TempDir(), "requests"))
	check(b, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(file, r.Body); cmp.Or(err, file.Sync()) != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	b.Cleanup(func() {
		server.Close()
		check(b, file.Close())
	})
	return &site{TB: b, url: server.URL}
}

// BenchmarkReceive has its clients in the same process, on the same cores.
func BenchmarkReceive(b *testing.B) {
	requests, total := traffic(b)
	overHTTP := func(e encoding) func(*site, []byte) bool {
		return func(s *site, body []byte) bool {
			code, _, _ := s.send(post{mediaType: string(e), body: body})
			return code == http.StatusOK
		}
	}
	overGRPC := func(s *site, body []byte) bool {
		_, got := s.call(signals[0].service, body)
		return got.Err() == nil
	}
	receiver := func(b *testing.B) *site { return newSite(b, Options{}) }
	for _, c := range []struct {
		name    string
		open    func(*testing.B) *site
		e       encoding
		clients int
		send    func(*site, []byte) bool
	}{
		{"baseline", fileSink, protobufEncoding, 8, overHTTP(protobufEncoding)},
		{"http", receiver, protobufEncoding, 8, overHTTP(protobufEncoding)},
		{"http-json", receiver, jsonEncoding, 8, overHTTP(jsonEncoding)},
		{"grpc", receiver, protobufEncoding, 8, overGRPC},
		{"grpc-one-client", receiver, protobufEncoding, 1, overGRPC},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				s := c.open(b)
				var clients sync.WaitGroup
				for first := range c.clients {
					clients.Go(func() {
						for i := first; i < len(requests[c.e]); i += c.clients {
							if !c.send(s, requests[c.e][i]) {
								b.Error("a request was not stored")
							}
						}
					})
				}
				clients.Wait()
				if b.StopTimer(); s.db != nil && len(s.stored().Spans) != total {
					b.Fatal("spans are missing")
				}
				b.StartTimer()
			}
			b.ReportMetric(float64(b.N*total)/b.Elapsed().Seconds(), "spans/s")
			b.ReportMetric(float64(total), "spans")
		})
	}
}
