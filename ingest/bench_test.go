package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/scan"
)

// generateTraces makes spans with eight attributes, 32 to a resource.
func generateTraces(first, count int) ptrace.Traces {
	traces := ptrace.NewTraces()
	var spans ptrace.SpanSlice
	for i := first; i < first+count; i++ {
		if (i-first)%32 == 0 {
			rs := traces.ResourceSpans().AppendEmpty()
			rs.Resource().Attributes().PutStr("service.name", fmt.Sprint("service-", i/32%20))
			rs.Resource().Attributes().PutStr("service.instance.id", fmt.Sprint("pod-", i/32%200))
			ss := rs.ScopeSpans().AppendEmpty()
			ss.Scope().SetName("shop")
			spans = ss.Spans()
		}
		id := func(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n+1)*0x9E3779B97F4A7C15) }
		s := spans.AppendEmpty()
		s.SetTraceID(pcommon.TraceID(append(id(i/10), id(i/10)...)))
		s.SetSpanID(pcommon.SpanID(id(i)))
		s.SetParentSpanID(pcommon.SpanID(id(i - 1)))
		s.SetName(fmt.Sprint("GET /route/", i%40))
		s.SetKind(ptrace.SpanKind(1 + i%3))
		s.SetStartTimestamp(pcommon.Timestamp(1790000000e9 + i*1000))
		s.SetEndTimestamp(s.StartTimestamp() + 900)
		for _, key := range []string{"url.path", "db.query.text", "server.address", "client.address", "user_agent.original", "http.route"} {
			s.Attributes().PutStr(key, fmt.Sprint("/carts/items/", i))
		}
		s.Attributes().PutInt("http.response.status_code", 200)
		s.Attributes().PutInt("server.port", 8080)
	}
	return traces
}

func generateClockLog(events int, entry func(host, clock string, i int) string) []byte {
	var log bytes.Buffer
	for i := range events {
		var entries []string
		for host := range 16 {
			entries = append(entries, fmt.Sprintf(`"node%d":%d`, host, 1+i/16))
		}
		log.WriteString(entry(fmt.Sprint("node", i%16), "{"+strings.Join(entries, ", ")+"}", i))
	}
	return log.Bytes()
}

const benchRecords = 100 * 1024

func perSecond(b *testing.B, records int) {
	b.ReportMetric(float64(records*b.N)/b.Elapsed().Seconds(), "records/s")
}

func benchmarkRead(input []byte, options Options) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		b.SetBytes(int64(len(input)))
		records := 0
		for b.Loop() {
			records = 0
			must(Read(context.Background(), "in", bytes.NewReader(input), options, func(batch *event.Batch) error {
				records += len(batch.Spans) + len(batch.Logs)
				return nil
			}))
		}
		perSecond(b, records)
	}
}

func benchmarkPdata(batches [][]byte, unmarshaler ptrace.Unmarshaler) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			for _, batch := range batches {
				must(unmarshaler.UnmarshalTraces(batch))
			}
		}
		perSecond(b, benchRecords)
	}
}

func BenchmarkOTLP(b *testing.B) {
	var lines, messages [][]byte
	for first := 0; first < benchRecords; first += 512 {
		traces := generateTraces(first, 512)
		lines, messages = append(lines, tracesJSON(traces)), append(messages, tracesProto(traces))
	}
	b.Run("json/causal", benchmarkRead(bytes.Join(lines, scan.Newline), Options{}))
	b.Run("json/causal-one-document", benchmarkRead(tracesJSON(generateTraces(0, benchRecords)), Options{}))
	b.Run("json/pdata", benchmarkPdata(lines, &ptrace.JSONUnmarshaler{}))
	b.Run("proto/causal", benchmarkRead(framed(messages...), Options{}))
	b.Run("proto/pdata", benchmarkPdata(messages, &ptrace.ProtoUnmarshaler{}))
}

func BenchmarkRealSpans(b *testing.B) {
	benchmarkRead(corpusFile(b, "otlp-proto/hipstershop-traces.pb.zst"), Options{})(b)
}

func BenchmarkLogs(b *testing.B) {
	text := generateClockLog(benchRecords, func(host, clock string, i int) string {
		return fmt.Sprintf("%s %s\nINFO sent message %d\n", host, clock, i)
	})
	lines := generateClockLog(benchRecords, func(host, clock string, i int) string {
		return fmt.Sprintf(`{"time":"2026-01-02T03:04:05.678Z","process":%q,"clock":%s,"msg":"sent","causal.send":"m%d"}`+"\n", host, clock, i)
	})
	b.Run("govector", benchmarkRead(text, Options{}))
	b.Run("pattern", benchmarkRead(text, Options{Pattern: `(?<host>\w+) (?<clock>{.*})\n(?<event>.*)`}))
	b.Run("jsonl", benchmarkRead(lines, Options{}))
}
