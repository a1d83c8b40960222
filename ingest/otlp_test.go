package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
)

func TestJSONDialects(t *testing.T) {
	const (
		resource = `"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}}]}`
		span     = `{"traceId":"5b8efff798038103d269b633813fc60c","spanId":"eee19b7ec3c1b173","name":"a","kind":2,` +
			`"startTimeUnixNano":"1700000000000000001","endTimeUnixNano":"1700000000000000100",` +
			`"attributes":[{"key":"n","value":{"intValue":"1500"}},{"key":"b","value":{"bytesValue":"+/8="}}],"status":{"code":1}}`
		scopes = `"scopeSpans":[{"scope":{"name":"lib"},"spans":[` + span + `]}]`
		plain  = `{"resourceSpans":[{` + resource + `,` + scopes + `}]}`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	var indented bytes.Buffer
	must(0, json.Indent(&indented, []byte(plain), "", "\t"))
	want := readClean(t, plain, Options{})
	equal(t, want.Spans[0].End-want.Spans[0].Start, int64(99))
	for name, input := range map[string]string{
		"upper-case ids": with("eee19b7ec3c1b173", "EEE19B7EC3C1B173"),
		"base64 ids":     with("eee19b7ec3c1b173", "7uGbfsPBsXM=", "5b8efff798038103d269b633813fc60c", "W47/95gDgQPSabYzgT/GDA=="),
		"bare numbers":   with(`"1700000000000000001"`, "1700000000000000001", `"1700000000000000100"`, "1.7000000000000001e18", `"1500"`, "1.5e3"),
		"enum names":     with(`"kind":2`, `"kind":"SPAN_KIND_SERVER"`, `"code":1`, `"code":"STATUS_CODE_OK"`),
		"url base64":     with("+/8=", "-_8"),
		"snake case": with("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "traceId", "trace_id", "spanId", "span_id",
			"TimeUnixNano", "_time_unix_nano", "Value", "_value"),
		"tempo v1":         with("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", `"scope"`, `"instrumentationLibrary"`),
		"tempo v2":         `{"message":"ok","trace":` + plain + `,"metrics":{}}`,
		"unknown and null": with(`"name":"a"`, `"name":"a","new":{"x":[1]},"links":null,"parentSpanId":""`),
		"resource last":    `{"resourceSpans":[{` + scopes + `,` + resource + `}]}`,
		"value first":      with(`"key":"n","value":{"intValue":"1500"}`, `"value":{"intValue":"1500"},"key":"n"`),
		"escaped key":      with(`"traceId"`, `"\u0074raceId"`),
		"indented":         "\n" + indented.String(),
		"not indented":     strings.ReplaceAll(indented.String(), "\t", ""),
		"in an array":      "[\n" + plain + "\n]",
		"empty batches":    "{}\n{\"resourceSpans\":[]}\n" + plain,
	} {
		t.Run(name, func(t *testing.T) {
			r := readClean(t, input, Options{})
			equal(t, r.digests(), want.digests())
			equal(t, r.format, "otlp-json")
		})
	}
}

func TestJSONDamageIsLocated(t *testing.T) {
	a, b := batchJSON(spanJSON("a")), batchJSON(spanJSON("b"))
	deep := strings.Repeat(`{"arrayValue":{"values":[`, jsoncursor.MaxValueDepth+1) + strings.Repeat(`]}}`, jsoncursor.MaxValueDepth+1)
	second := func(span string) string { return batchJSON(spanJSON("a"), "\n"+span) }
	for name, c := range map[string]struct{ input, names, problems, message string }{
		"one line":          {a + b + " " + a, "a@1 b@1 a@1", "", ""},
		"cut last line":     {a + "\n\n" + b[:len(b)-3], "a@1", "damaged-record@3*1", "cut off"},
		"cut first line":    {a[20:] + "\n" + b, "b@2", "damaged-record@1*1", "JSON"},
		"cut after a comma": {a[:strings.Index(a, ",")+1] + "\n" + b + "\n" + a, "b@2 a@3", "damaged-record@1*1", "JSON"},
		"banner":            {"starting up\n" + a + "\npanic: x\n\tmain.go:1\n" + b, "a@2 b@5", "unmatched-text@1*1 unmatched-text@3*2", "starting up"},
		"other object":      {a + "\n{\"x\":1}", "a@1", "damaged-record@2*1", "no resourceSpans"},
		"no id":             {second(`{"traceId":"01","spanId":"00"}`), "a@1", "damaged-record@2*1", "no span id"},
		"no trace":          {second(`{"spanId":"01"}`), "a@1", "damaged-record@2*1", "no trace id"},
		"date":              {second(spanJSON("b", `"startTimeUnixNano":"2026-01-01"`)), "a@1", "damaged-record@2*1", "2026-01-01"},
		"overflow":          {second(spanJSON("b", `"endTimeUnixNano":"9223372036854775808"`)), "a@1", "damaged-record@2*1", "64-bit"},
		"wrong type":        {second(spanJSON("b", `"attributes":{"k":"v"}`)), "a@1", "damaged-record@2*1", "attributes"},
		"untyped value":     {second(spanJSON("b", `"attributes":[{"key":"k","value":{"StringValue":"v"}}]`)), "a@1", "damaged-record@2*1", "StringValue"},
		"unknown kind":      {second(spanJSON("b", `"kind":"SIDEWAYS"`)), "a@1", "damaged-record@2*1", "SIDEWAYS"},
		"too deep":          {second(spanJSON("b", `"attributes":[{"key":"k","value":`+deep+`}]`)), "a@1", "damaged-record@2*1", "64 levels"},
		"unknown list":      {a + "\n" + strings.Replace(b, "scopeSpans", "librarySpans", 1), "a@1", "damaged-record@2*1", "librarySpans"},
		"partial":           {`{"trace":` + a + `,"status":"PARTIAL"}`, "a@1", "partial-trace@1*1", "partial"},
		"bad resource": {
			a + "\n" + strings.Replace(batchJSON(spanJSON("b"), spanJSON("c")), `"scopeSpans"`, `"resource":7,"scopeSpans"`, 1),
			"a@1", "damaged-record@2*2", "resource",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(t, c.input, Options{})
			equal(t, []string{r.names(), r.problems()}, []string{c.names, c.problems})
			contains(t, r.Problems, c.message)
		})
	}
}

// Jaeger 5293: the last line is of many MB.
func TestLinesAndResourcesAcrossChunks(t *testing.T) {
	var input strings.Builder
	const count = 3 * pipeline.ChunkSize / 100
	for line := 1; line <= count; line++ {
		input.WriteString(batchJSON(spanJSON(fmt.Sprint(line))) + "\r\n")
	}
	input.WriteString(batchJSON(spanJSON(fmt.Sprint(count+1), `"x":"`+strings.Repeat("x", 5<<20)+`"`)))
	r := readClean(t, input.String(), Options{})
	equal(t, len(r.Spans), count+1)
	for _, span := range r.Spans {
		if s := span.Source; span.Name != fmt.Sprint(s.Line) || s.Record != s.Line || s.File != "dir/in" || span.Resource != r.Spans[0].Resource {
			t.Fatalf("span %+v", span)
		}
	}
}

func TestProtoDamageIsLocated(t *testing.T) {
	message := tracesProto(generateTraces(0, 64)) // two resources
	brokenSpan := bytes.Replace(message, []byte("\x2a\x0cGET /route/1"), []byte("\x2f\x0cGET /route/1"), 1)
	for name, c := range map[string]struct {
		input        []byte
		spans, where int
	}{
		"cut":          {message[:len(message)-5], 32, 33},
		"cut frame":    {framed(message, message)[:2*len(message)], 96, 97},
		"cut length":   {append(framed(message), 0, 0), 64, 65},
		"only length":  {append(framed(message), 0, 0, 1, 0), 64, 65},
		"bad frame":    {framed(message, []byte("not protobuf"), nil, message), 128, 65},
		"bad span":     {brokenSpan, 63, 2},
		"false length": {append(bytes.Clone(message), 0x0A, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F), 64, 65},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(t, c.input, Options{})
			equal(t, []any{len(r.Spans), r.problems()}, []any{c.spans, "damaged-record@0*1"})
			equal(t, r.Problems[0].Source.String(), fmt.Sprint("dir/in record ", c.where))
		})
	}
}

func TestLegacyProtoField(t *testing.T) {
	message := tracesProto(generateTraces(0, 2))
	const scopes, legacyScopes = 2, 1000
	group, _ := protowire.ConsumeBytes(message[1:])
	var legacy []byte
	for len(group) > 0 {
		number, wireType, n := protowire.ConsumeTag(group)
		value, m := protowire.ConsumeBytes(group[n:])
		if group = group[n+m:]; number == scopes {
			number = legacyScopes
		}
		legacy = protowire.AppendBytes(protowire.AppendTag(legacy, number, wireType), value)
	}
	legacy = protowire.AppendBytes([]byte{message[0]}, legacy)
	equal(t, readClean(t, legacy, Options{}).digests(), readClean(t, message, Options{}).digests())
}

func TestLargeDocumentIsReadInParts(t *testing.T) {
	const count = 40
	padding := `"x":"` + strings.Repeat("x", 2*jsoncursor.LargeDocument/count) + `"`
	var groups, names []string
	for line := 1; line <= count; line++ {
		groups = append(groups, `{"scopeSpans":[{"spans":[`+spanJSON(fmt.Sprint(line), padding)+`]}]}`)
		names = append(names, fmt.Sprintf("%d@%d", line, line))
	}
	document := `{"resourceSpans":[` + strings.Join(groups, ",\n") + `]}`
	equal(t, readClean(t, document, Options{}).names(), strings.Join(names, " "))
	r := read(t, `{"trace":`+document+`,"status":"PARTIAL"}`, Options{})
	equal(t, []string{r.names(), r.problems()}, []string{strings.Join(names, " "), "partial-trace@40*1"})

	r = read(t, document[:len(document)-9], Options{})
	contains(t, r.Problems, "cut off")
	equal(t, r.names(), strings.Join(names[:count-1], " "))
}
