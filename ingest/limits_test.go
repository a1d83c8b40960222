package ingest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/scan"
)

// repeated is unit over and over, up to size bytes or a little more.
func repeated(unit string, size int) io.Reader {
	block := bytes.Repeat([]byte(unit), 1<<20/len(unit)+1)
	var parts []io.Reader
	for ; size > 0; size -= len(block) {
		parts = append(parts, bytes.NewReader(block))
	}
	return io.MultiReader(parts...)
}

// zstdRun is a frame that unpacks to start and size bytes of x, with a window of 1<<windowLog.
func zstdRun(windowLog byte, start string, size int) []byte {
	const raw, run, last, blockSize = 0, 2, 1, 128 << 10
	frame := []byte{0x28, 0xB5, 0x2F, 0xFD, 0, (windowLog - 10) << 3}
	block := func(kind, size int, content string) {
		header := size<<3 | kind
		frame = append(append(frame, byte(header), byte(header>>8), byte(header>>16)), content...)
	}
	for block(raw, len(start), start); size > 0; size -= blockSize {
		block(run, blockSize, "x")
	}
	block(raw|last, 0, "")
	return frame
}

// readCounting also gives the bytes allocated, which bound the peak whenever the collector runs.
func readCounting(in io.Reader, options Options) (spans int, allocated uint64, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	_, err = Read(context.Background(), "in", in, options, func(b *event.Batch) error {
		spans += len(b.Spans)
		return nil
	})
	runtime.ReadMemStats(&after)
	return spans, after.TotalAlloc - before.TotalAlloc, err
}

func TestOversizeIsRefusedWithinAGigabyte(t *testing.T) {
	const past, record = scan.MaxRecordSize + 2<<20, "larger than the limit of 256 MiB"
	text := func(start, unit string) io.Reader {
		return io.MultiReader(strings.NewReader(start), repeated(unit, past))
	}
	oneSegment := binary.LittleEndian.AppendUint32([]byte{0x28, 0xB5, 0x2F, 0xFD, 0xA0}, 2<<30)
	for name, c := range map[string]struct {
		options Options
		in      io.Reader
		want    string
	}{
		"OTLP string":   {Options{Format: "otlp-json"}, text(`{"resourceSpans":[{"x":"`, "x"), record},
		"Jaeger trace":  {Options{Format: "jaeger"}, text(`{"spans":[`, `{"operationName":"a long name"},`), record},
		"Zipkin string": {Options{Format: "zipkin"}, text(`[{"name":"`, "x"), record},
		"console":       {Options{Format: "go-stdouttrace"}, text(`{"Name":"`, "x"), record},
		"JSON line":     {Options{Format: "jsonl"}, text(`{"msg":"`, "x"), record},
		"logfmt":        {Options{Format: "logfmt"}, text(`msg=`, "x"), record},
		"container":     {Options{Format: "container"}, text(`{"log":"`, "x"), record},
		"text":          {Options{Format: "text", Pattern: `(?<message>.+)`}, text("a\n", "x"), record},
		"CSV field":     {Options{Format: "csv"}, text("time,message\n1,\"", "x"), record},
		"CSV cells":     {Options{Format: "csv"}, text("time,message\n1,a\n\"\"", "xxxxxxx,"), record},
		"GoVector":      {Options{Format: "govector"}, text("a {\"a\":1}\n", "x"), record},
		"pattern":       {Options{Format: "shiviz", Pattern: shiVizDefault}, text("", "x"), record},
		"protobuf":      {Options{Format: "otlp-proto"}, text(string(binary.AppendUvarint([]byte{'\n'}, scan.MaxRecordSize+1)), "x"), record},
		"window":        {Options{}, bytes.NewReader(zstdRun(28, "{", 0)), "limit of 128 MiB"},
		"one segment":   {Options{}, bytes.NewReader(append(oneSegment, 1, 0, 0)), "limit of 128 MiB"},
		"inner window":  {Options{}, bytes.NewReader(zstdOf(zstdRun(26, "{", 0))), "limit of 32 MiB"},
		"batch":         {Options{}, bytes.NewReader(framed(zstdRun(27, "{", 129<<20))), "limit of 128 MiB"},
		"packed line":   {Options{Format: "jsonl"}, bytes.NewReader(zstdRun(27, `{"msg":"`, past)), record},
	} {
		t.Run(name, func(t *testing.T) {
			_, allocated, err := readCounting(c.in, c.options)
			contains(t, err, c.want)
			if allocated > 1e9 {
				t.Errorf("allocated %d MB", allocated/1e6)
			}
		})
	}
}

func TestOneLineMayBeLongerThanTheLimit(t *testing.T) {
	const count = scan.MaxRecordSize>>20 + 8
	padding := `{"x":"` + strings.Repeat("x", 1<<20) + `",`
	for _, c := range [][3]string{
		{`{"resourceSpans":[`, `{"scopeSpans":[{"spans":[` + spanJSON("a") + `]}]}`, "]}"},
		{`{"data":[`, jaegerTrace, "]}"},
		{"[", zipkinSpan, "]"},
	} {
		record := strings.ReplaceAll(c[1], "\n", "")
		in := io.MultiReader(strings.NewReader(c[0]+record), repeated(","+padding+record[1:], count*(len(padding)+len(record))), strings.NewReader(c[2]))
		spans, _, err := readCounting(in, Options{})
		equal(t, []any{spans, err}, []any{count + 1, nil})
	}
}

func TestRowWithEndlessCells(t *testing.T) {
	row := "2026-01-02T03:04:05Z,hello" + strings.Repeat(",", 2*scan.HeadSize)
	r := read(t, "time,message\n"+row+"\n"+row+"x,,\n", Options{Format: "csv"})
	equal(t, []string{r.names(), r.problems()}, []string{"hello@2", "damaged-record@3*1"})
}
