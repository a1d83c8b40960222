package ingest

import (
	"testing"

	"github.com/causal/causal/event"
)

// checkAnyInput holds what Read promises whatever the bytes are.
func checkAnyInput(t *testing.T, input []byte, options Options) {
	r, err := tryRead(input, options)
	if err == nil && len(r.Spans)+len(r.Logs) == 0 {
		t.Fatal("no records and no error")
	}
	for _, span := range r.Spans {
		if span.Resource == nil || span.Trace.IsZero() || span.ID.IsZero() || span.Source.Record == 0 {
			t.Fatalf("incomplete span %+v", span)
		}
		show(span.Attrs)
	}
	event.Merge(&r.Batch)
	for _, log := range r.Logs {
		if log.Resource == nil || log.ID == (event.Digest{}) || log.Source.Record == 0 {
			t.Fatalf("incomplete log %+v", log)
		}
		show(log.Attrs)
	}
	for _, p := range r.Problems {
		if p.Count < 1 || p.Message == "" || p.Source.File == "" {
			t.Fatalf("incomplete problem %+v", p)
		}
	}
}

func fuzzFormat(f *testing.F, format string, seeds ...string) {
	f.Add(samples()[format])
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) { checkAnyInput(t, input, Options{Format: format}) })
}

func FuzzOTLPJSON(f *testing.F) {
	fuzzFormat(f, "otlp-json",
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"kvlistValue":{"values":[{"key":"k","value":{"doubleValue":1}}]}}}]}]}]}`,
		`{"trace":`+batchJSON(spanJSON("a", `"events":[{"timeUnixNano":1e3}],"links":[{"spanId":"1"}],"kind":"SERVER"`))+`}`)
}

func FuzzOTLPProto(f *testing.F) {
	fuzzFormat(f, "otlp-proto", string(framed(samples()["otlp-proto"])))
}
func FuzzJSONLog(f *testing.F)  { fuzzFormat(f, "jsonl", `[{"ts":"2026-01-02 03:04:05,6Z","a":[1]}]`) }
func FuzzGoVector(f *testing.F) { fuzzFormat(f, "govector", "=== a ===\n17 a {\"a\":1}\nx\n") }
func FuzzShiViz(f *testing.F)   { fuzzFormat(f, "shiviz") }

func FuzzJaeger(f *testing.F)  { fuzzFormat(f, "jaeger") }
func FuzzZipkin(f *testing.F)  { fuzzFormat(f, "zipkin", zipkinV1Sample) }
func FuzzConsole(f *testing.F) { fuzzFormat(f, "go-stdouttrace", pythonSample, oldGoSample) }
func FuzzLogfmt(f *testing.F) {
	fuzzFormat(f, "logfmt", `ts=2026-01-02 03:04:05 msg=a b dd.span_id=7 log="{\"msg\":1}"`)
}
func FuzzTable(f *testing.F) {
	fuzzFormat(f, "csv", "sep=;\ntitle\nDate;Time;Log\n1.2.2026;03:04:05;\"a\" b\n")
}
func FuzzContainer(f *testing.F) {
	fuzzFormat(f, "container", "[pod/a/b] 2026-01-02T03:04:05Z level=info msg=a\nweb-1  | "+goSample)
}

func FuzzRecognition(f *testing.F) {
	for _, sample := range samples() {
		for _, seed := range [][]byte{sample, gzipOf(sample), zstdOf(sample), framed(zstdOf(sample))} {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, input []byte) { checkAnyInput(t, input, Options{}) })
}
