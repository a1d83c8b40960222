package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// samples has a small input in each format.
func samples() map[string][]byte {
	return map[string][]byte{
		"otlp-json":      append(tracesJSON(generateTraces(0, 2)), '\n'),
		"otlp-proto":     tracesProto(generateTraces(0, 2)),
		"jsonl":          []byte(`{"process":"é","msg":"sent","time":1.7e9,"clock":{"é":1},"causal":{"send":"m1"}}` + "\n" + `{"msg":"b"}` + "\n"),
		"jaeger":         []byte(jaegerSample + "\n"),
		"zipkin":         []byte(zipkinSample + "\n"),
		"datadog":        []byte(writeDatadogAgent(lostUpdate(""))),
		"sentry":         []byte(writeSentryTransactions(lostUpdate(""))),
		"xray":           []byte(writeXRayBatch(lostUpdate(""))),
		"node-console":   []byte(writeNode(lostUpdate(""))),
		"go-stdouttrace": []byte(goSample + "\n"),
		"python-console": []byte(pythonSample + "\n"),
		"logfmt":         []byte("ts=1700000000 level=info msg=\"s\\u00e9nt it\" causal.send=m1\nlevel=warn msg=é\n"),
		"csv":            []byte("time,message,causal.send\n1700000000,\"é, \"\"a\"\"\nb\",m1\n1700000001,c,\n"),
		"span-table":     []byte(clickHouseCSV),
		"container": []byte("2026-01-02T03:04:05Z stdout P {\"msg\":\n2026-01-02T03:04:05Z stdout F \"é\"}\n" +
			`{"log":"b\n","stream":"stderr","time":"2026-01-02T03:04:06Z"}` + "\n"),
		"loki":       []byte(lokiSample),
		"journald":   []byte(journalSample),
		"cloudwatch": []byte(cloudWatchSample),
		"govector":   []byte("é {\"é\":1}\nsent\nb {\"é\":1, \"b\":1}\ngot\n"),
		"shiviz":     []byte("(?<event>.*)\\n(?<host>\\S+) (?<clock>{.*})$\n=== .*\n=== one\nsent\né {\"é\":1}\n"),
	}
}

func TestSavedForms(t *testing.T) {
	utf16 := func(order unicode.Endianness) func([]byte) []byte {
		return func(b []byte) []byte { return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(b)) }
	}
	forms := map[string]func([]byte) []byte{
		"gzip":            gzipOf,
		"zstd":            zstdOf,
		"gzip members":    func(b []byte) []byte { return append(gzipOf(b[:9]), gzipOf(b[9:])...) },
		"zstd frames":     func(b []byte) []byte { return append(zstdOf(b[:9]), zstdOf(b[9:])...) },
		"zstd in gzip":    func(b []byte) []byte { return gzipOf(zstdOf(b)) },
		"text BOM":        func(b []byte) []byte { return append([]byte("\uFEFF"), b...) },
		"text UTF-16LE":   utf16(unicode.LittleEndian),
		"text UTF-16BE":   utf16(unicode.BigEndian),
		"text CRLF":       func(b []byte) []byte { return bytes.ReplaceAll(b, scan.Newline, []byte("\r\n")) },
		"text CR":         func(b []byte) []byte { return bytes.ReplaceAll(b, scan.Newline, []byte("\r")) },
		"text blank ends": func(b []byte) []byte { return slices.Concat(scan.Newline, b, scan.Newline) },
		"text no end":     bytes.TrimSpace,
	}
	inputs, patterns := samples(), map[string]string{"text": `^(?<level>[A-Z]+) (?<message>.*)$`}
	inputs["text"] = []byte("INFO sent it\nWARN é\n")
	equal(t, len(inputs), len(Formats()))
	for format, sample := range inputs {
		want := readClean(t, sample, Options{Format: strings.ToUpper(format), Pattern: patterns[format]})
		for form, save := range forms {
			if format == "otlp-proto" && strings.HasPrefix(form, "text") {
				continue
			}
			t.Run(format+"/"+form, func(t *testing.T) {
				r := readClean(t, save(sample), Options{Pattern: patterns[format]})
				equal(t, r.digests(), want.digests())
				equal(t, r.format, format)
			})
		}
	}
}

// OpenTelemetry Collector Contrib 44077.
func TestCollectorFraming(t *testing.T) {
	first, second := generateTraces(0, 3), generateTraces(3, 2)
	want := readClean(t, framed(tracesProto(first), tracesProto(second)), Options{}).digests()
	for _, batches := range [][2][]byte{{tracesJSON(first), tracesJSON(second)}, {tracesProto(first), tracesProto(second)}} {
		a, b := zstdOf(batches[0]), zstdOf(batches[1])
		equal(t, readClean(t, framed(a, b), Options{}).digests(), want)

		r := read(t, framed(a, a[:len(a)-9], b), Options{})
		equal(t, r.digests(), want)
		contains(t, r.Problems, "batch 2 is damaged")

		r = read(t, framed(a, b)[:len(a)+20], Options{})
		equal(t, []any{r.digests(), r.problems()}, []any{want[:3], "damaged-record@0*1"})
	}
}

func TestCutArchiveKeepsItsStart(t *testing.T) {
	var lines []byte
	for i := range 2000 {
		lines = append(append(lines, tracesJSON(generateTraces(i, 1))...), '\n')
	}
	for _, packed := range [][]byte{gzipOf(lines), zstdOf(lines)} {
		r := read(t, packed[:len(packed)/2], Options{})
		contains(t, r.Problems, "cut off or damaged")
		if len(r.Spans) < 700 {
			t.Fatalf("half the archive gave only %d of 2000 spans", len(r.Spans))
		}
	}
}

func TestUnusableInput(t *testing.T) {
	for input, want := range map[string]error{
		"":                                         ErrNoRecords,
		" \n\n":                                    ErrNoRecords,
		`{"resourceSpans":[]}`:                     ErrNoRecords,
		`{"resourceSpans":[{"sco`:                  ErrNoRecords,
		`{"resourceMetrics":[]}`:                   ErrNoRecords,
		string(gzipOf(nil)):                        ErrNoRecords,
		"hello\n":                                  ErrUnrecognized,
		`{"name":"app","v":1}`:                     ErrUnrecognized,
		"\x89PNG\r\n\x1a\n":                        ErrUnrecognized,
		"\n\n\n\x00\x00\x00\x00":                   ErrUnrecognized,
		"level=debug\nmsg=hello\n":                 ErrUnrecognized,
		"name,event,seats\nBo,opera,2\n":           ErrUnrecognized,
		"2026-01-02T03:04:05Z starting up\n":       ErrUnrecognized,
		"We log time, level, message\nand more.\n": ErrUnrecognized,
		"Each line has a\ntime, level, message\nand more.\n": ErrUnrecognized,
	} {
		if _, err := tryRead(input, Options{}); !errors.Is(err, want) || !strings.HasPrefix(err.Error(), "dir/in: ") {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
	}
}

func TestLayerLimit(t *testing.T) {
	_, err := tryRead(gzipOf(gzipOf(gzipOf(gzipOf(samples()["jsonl"])))), Options{})
	equal(t, fmt.Sprint(err), "dir/in: it is compressed more than 3 times over")
}

func TestExpansionLimit(t *testing.T) {
	// Zeros after a batch are empty batches, so only the limit can stop this.
	bomb := append(zstdOf(framed(samples()["otlp-proto"], nil)), zstdOf([]byte{0x7F, 0, 0, 0})...)
	bomb = append(bomb, bytes.Repeat(zstdOf(make([]byte, 8<<20)), 128)...)
	_, err := tryRead(bomb, Options{})
	contains(t, err, "it unpacks to more than 1000 times its size")
}

func TestReadErrorIsNotDamage(t *testing.T) {
	broken := errors.New("disk on fire")
	for format, sample := range samples() {
		long := bytes.Repeat(sample, 2*scan.HeadSize/len(sample))
		for _, input := range [][]byte{sample, long, gzipOf(long)[:500]} {
			r := io.MultiReader(bytes.NewReader(input), iotest.ErrReader(broken))
			if _, err := Read(t.Context(), "in", r, Options{}, func(*event.Batch) error { return nil }); !errors.Is(err, broken) {
				t.Errorf("%s: got %v", format, err)
			}
		}
	}
}

func TestEmitAndContextStopTheRead(t *testing.T) {
	full := errors.New("full")
	for format, sample := range samples() {
		if format == "shiviz" {
			sample = append(sample, bytes.Repeat([]byte("sent\na {\"a\":1}\n"), pipeline.ChunkSize/10)...)
		} else {
			sample = bytes.Repeat(sample, (pipeline.ChunkSize+pipeline.ChunkSize/4)/len(sample))
		}
		for _, want := range []error{full, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			calls := 0
			_, err := Read(ctx, "in", bytes.NewReader(sample), Options{}, func(*event.Batch) error {
				if calls++; errors.Is(want, full) {
					return full
				}
				cancel()
				return nil
			})
			cancel()
			equal(t, []any{format, err, calls}, []any{format, want, 1})
		}
	}
}

func TestProblemsAreCappedButCounted(t *testing.T) {
	r := read(t, strings.Repeat(`{"msg":"ok"}`+"\n"+`{"msg":"to`+"\n", 500), Options{})
	total := 0
	for _, p := range r.Problems {
		equal(t, p.Skipped, true)
		total += p.Count
	}
	equal(t, []int{len(r.Logs), len(r.Problems), total}, []int{500, 101, 500})
}

func TestValidate(t *testing.T) {
	for message, options := range map[string]Options{
		"otlp-json, otlp-proto": {Format: "xml"},
		"dmy, mdy":              {DateOrder: "dym"},
		`mapped to "when"`:      {Fields: map[string]string{"when": "at"}},
		"both span and trace":   {Fields: map[string]string{"span": "id", "trace": "ID"}},
		"count from 1":          {Execution: -1},
		"(?<clock>":             {Pattern: `(?<host>a)(?<event>b)`},
		"missing closing )":     {Pattern: `(?<host>a`},
		"lookahead":             {Pattern: `(?<host>a(?=b))(?<clock>b)(?<event>c)`},
		"invalid delimiter":     {Delimiter: `[`},
		"empty text":            {Delimiter: `=*`},
		"not jsonl":             {Format: "jsonl", Pattern: shiVizDefault},
	} {
		contains(t, options.Validate(), message)
	}
}

func TestDeepNestingIsRefusedInEveryJSONFormat(t *testing.T) {
	for _, format := range []string{"otlp-json", "jaeger", "zipkin", "go-stdouttrace", "jsonl"} {
		for _, level := range []string{"[", `{"data":`} {
			input := append(samples()[format], `{"x":`+strings.Repeat(level, 20_000)...)
			r := read(t, input, Options{})
			equal(t, r.digests(), readClean(t, samples()[format], Options{}).digests())
			contains(t, r.Problems, "nested deeper than the limit")
		}
	}
}
