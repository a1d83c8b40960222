package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/causal/causal/event"
)

// result is all the batches of one input, joined.
type result struct {
	event.Batch
	format string
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func tryRead[T string | []byte](input T, options Options) (r result, err error) {
	r.format, err = Read(context.Background(), "dir/in", bytes.NewReader([]byte(input)), options, func(b *event.Batch) error {
		r.Spans, r.Logs = append(r.Spans, b.Spans...), append(r.Logs, b.Logs...)
		r.Problems = append(r.Problems, b.Problems...)
		return nil
	})
	return r, err
}

func read[T string | []byte](t failer, input T, options Options) result {
	t.Helper()
	r, err := tryRead(input, options)
	if err != nil {
		t.Fatalf("Read: %v", err)
	}
	return r
}

func readClean[T string | []byte](t failer, input T, options Options) result {
	t.Helper()
	r := read(t, input, options)
	if len(r.Problems) > 0 {
		t.Fatalf("problems: %v", r.Problems)
	}
	return r
}

func equal(t failer, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t failer, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Fatalf("%q lacks %q", fmt.Sprint(text), part)
		}
	}
}

// digests stand for the records' whole content, in order.
func (r result) digests() (list []event.Digest) {
	for i := range r.Spans {
		list = append(list, r.Spans[i].Digest())
	}
	for _, log := range r.Logs {
		list = append(list, log.ID)
	}
	return list
}

// names lists "name@line" for spans and "body@line" for logs.
func (r result) names() string {
	var list []string
	for _, span := range r.Spans {
		list = append(list, fmt.Sprintf("%s@%d", span.Name, span.Source.Line))
	}
	for _, log := range r.Logs {
		list = append(list, fmt.Sprintf("%s@%d", log.Body, log.Source.Line))
	}
	return strings.Join(list, " ")
}

// problems lists "code@line*count".
func (r result) problems() string {
	var list []string
	for _, p := range r.Problems {
		list = append(list, fmt.Sprintf("%s@%d*%d", p.Code, p.Source.Line, p.Count))
	}
	return strings.Join(list, " ")
}

func show(attrs event.Attrs) string {
	var list []string
	for key, value := range attrs.All() {
		list = append(list, key+"="+value.Text)
	}
	return strings.Join(list, " ")
}

// spanJSON is a minimal span, with more fields if given.
func spanJSON(name string, fields ...string) string {
	return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","name":%q%s}`, 1, 2, name, strings.Join(append([]string{""}, fields...), ","))
}

func batchJSON(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func framed(messages ...[]byte) (file []byte) {
	for _, message := range messages {
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(message))), message...)
	}
	return file
}

var zstdEncoder = must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest)))

func zstdOf(data []byte) []byte { return zstdEncoder.EncodeAll(data, nil) }

func gzipOf(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The patterns of ShiViz's default layout and of GoVector's.
const (
	shiVizDefault  = `(?<event>.*)\n(?<host>\S*) (?<clock>{.*})`
	goVectorHeader = `(?<host>\S*) (?<clock>{.*})\n(?<event>.*)`
)
