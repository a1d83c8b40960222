package ingest

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

const (
	someTrace = "5b8efff798038103d269b633813fc60c"
	someSpan  = "eee19b7ec3c1b173"
	someTime  = int64(1700000000_250000000)
)

func TestLoggersAndWrappers(t *testing.T) {
	fill := strings.NewReplacer("$T", someTrace, "$S", someSpan, "$D", "2023-11-14T22:13:20.25Z", "$LATE", "2023-11-14T22:13:21Z").Replace
	slogLine := func(handler func(*bytes.Buffer) slog.Handler) string {
		var out bytes.Buffer
		record := slog.NewRecord(time.Unix(0, someTime), slog.LevelInfo, `paid "x"`, 0)
		record.Add("service", "cart", "trace_id", someTrace, slog.Group("span", "id", someSpan))
		must(0, handler(&out).Handle(t.Context(), record))
		return out.String()
	}
	jsonLine := slogLine(func(out *bytes.Buffer) slog.Handler { return slog.NewJSONHandler(out, nil) })
	textLine := slogLine(func(out *bytes.Buffer) slog.Handler { return slog.NewTextHandler(out, nil) })
	docker := func(line string) string {
		return `{"log":` + string(must(json.Marshal(line))) + `,"stream":"stdout","time":"$LATE"}`
	}
	cell := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	const m = `"paid \"x\""`
	for name, c := range map[string]struct{ input, origin string }{
		"jsonl slog":     {jsonLine, ""},
		"logfmt slog":    {textLine, ""},
		"jsonl zap":      {`{"level":"info","ts":1700000000.25,"caller":"a.go:1","msg":` + m + `,"service":" cart ","traceID":"$T ","spanID":"$S"}`, ""},
		"logfmt logrus":  {`time="$D" level=info msg=` + m + ` service=cart trace_id=$T span_id=$S url=/a?b=c`, ""},
		"logfmt by hand": {`time=12ms ts=2023-11-14 22:13:20.25Z lvl=info msg=paid "x" service=cart traceparent=00-$T-$S-01`, ""},
		"jsonl pino":     {`{"level":30,"time":1700000000250,"pid":4,"hostname":"h","service":"cart","trace_id":"$T","span_id":"$S","msg":` + m + `}`, "host.name=h process.pid=4 "},
		"jsonl ECS":      {`{"@timestamp":"$D","log.level":"info","message":` + m + `,"service":{"name":"cart"},"trace":{"id":"$T"},"transaction.id":"0123456789abcdef","span.id":"$S"}`, ""},
		"jsonl Datadog":  {`{"date":"$D","status":"info","message":` + m + `,"dd":{"service":"cart","trace_id":"$T","span_id":17213210219539181939}}`, ""},
		"jsonl Python":   {`{"asctime":"2023-11-14 22:13:20,250+00:00","levelname":"INFO","process":1,"message":` + m + `,"otelServiceName":"cart","otelTraceID":"$T","otelSpanID":"$S"}`, ""},
		"jsonl Google": {`{"timestamp":{"seconds":1700000000,"nanos":250000000},"severity":"INFO","message":` + m + `,"serviceContext":{"service":"cart"},` +
			`"logging.googleapis.com/trace":"projects/p/traces/$T","logging.googleapis.com/spanId":"$S"}`, ""},
		"jsonl Google export": {`[{"jsonPayload":{"message":` + m + `},"resource":{"labels":{"service_name":"cart"}},"severity":"INFO",` +
			`"timestamp":"$D","trace":"projects/p/traces/$T","spanId":"$S"}]`, ""},
		"jsonl Fluent Bit":     {strings.Replace(docker(jsonLine), `"stream"`, `"kubernetes":{"pod_name":"p"},"stream"`, 1), "k8s.pod.name=p "},
		"container Docker":     {docker(jsonLine), ""},
		"container Docker kv":  {docker(textLine), ""},
		"container CRI":        {"$LATE stdout F " + jsonLine, ""},
		"container CRI split":  {"$LATE stdout P " + jsonLine[:30] + "\n$LATE stderr F \n$LATE stdout F " + jsonLine[30:], ""},
		"container timestamps": {"$LATE " + textLine, ""},
		"container kubectl":    {"[pod/p/c] $LATE " + jsonLine, "container.name=c k8s.pod.name=p "},
		"container compose":    {"cart-1   | " + jsonLine, "container.name=cart-1 "},
		"csv":                  {"Timestamp,Level,Service,Trace ID,Span ID,Message\n$D,info,cart,$T,$S," + cell(`paid "x"`), ""},
		"csv tabs":             {"MSG\tDate\tTime\tseverity\tservice_name\ttraceId\tspanId\npaid \"x\"\t14.11.2023\t22:13:20,25Z\tinfo\tcart\t$T\t$S\n", ""},
		"csv of Docker":        {"Timestamp;Pod;Log\n$LATE;p;" + cell(docker(jsonLine)), "k8s.pod.name=p "},
	} {
		t.Run(name, func(t *testing.T) {
			r := readClean(t, fill(c.input), Options{})
			log := r.Logs[0]
			equal(t, []any{r.format, len(r.Logs), log.Time, strings.ToUpper(log.Severity), log.Body, log.Trace.String(), log.Span.String(), show(log.Resource.Attrs())},
				[]any{strings.Fields(name)[0], 1, someTime, "INFO", `paid "x"`, someTrace, someSpan, c.origin + "service.name=cart"})
		})
	}
}

func TestFieldsThatOnlyLookLikeOurs(t *testing.T) {
	for line, want := range map[string]string{
		`{"msg":"x","trace":"main.go:12 in handler","pid":7}`:                          "x|trace=main.go:12 in handler pid=7",
		`{"msg":"x","trace_id":"-","span_id":"None"}`:                                  "x|",
		`{"msg":"x","otelTraceID":"0","otelSpanID":"0"}`:                               "x|",
		`{"msg":"x","transaction_id":"42","date":"Friday","ts":1700000000}`:            "x|transaction_id=42 date=Friday",
		`{"level":"info","message":"{\"service\":\"b\",\"message\":\"no\"}","line":3}`: `{"service":"b","message":"no"}|line=3`,
	} {
		log := readClean(t, line, Options{}).Logs[0]
		equal(t, []any{log.Body + "|" + show(log.Attrs), log.Trace.IsZero(), log.Span.IsZero(), show(log.Resource.Attrs())},
			[]any{want, true, true, "log.file.path=dir/in"})
	}
}

func TestPlainTextInAWrapper(t *testing.T) {
	text := "INFO paid trace_id=" + someTrace + " span_id=" + someSpan
	log := readClean(t, "2023-11-14T22:13:20.25Z stderr F "+text+"\n", Options{}).Logs[0]
	equal(t, []any{log.Body, log.Time, log.Trace.String(), log.Span.String()}, []any{text, someTime, someTrace, someSpan})
}

func TestSplitLinesJoinAcrossChunks(t *testing.T) {
	body := strings.Repeat("x", 3*pipeline.ChunkSize)
	var docker, cri strings.Builder
	for rest := `{"msg":"` + body + `"}` + "\n"; rest != ""; {
		part, tag := rest[:min(len(rest), 16<<10)], "P"
		if rest = rest[len(part):]; rest == "" {
			tag = "F"
		}
		fmt.Fprintf(&docker, `{"log":%q,"stream":"stdout","time":"2026-01-02T03:04:05Z"}`+"\n", part)
		fmt.Fprintf(&cri, "2026-01-02T03:04:05Z stdout %s %s\n", tag, part)
	}
	for _, input := range []string{docker.String(), cri.String()} {
		logs := readClean(t, input, Options{}).Logs
		equal(t, len(logs) == 1 && logs[0].Body == body, true)
	}
}

func TestMappedFields(t *testing.T) {
	options := Options{Fields: map[string]string{"message": "What", "time": "at", "resource": "order.id", "host": ""}}
	for _, input := range []string{
		`{"at":1700000000.25,"what":"x","msg":"y","order":{"id":"7"},"host":"db"}`,
		"at=1700000000.25 what=x msg=y order.id=7 host=db",
		"at,what,msg,Order ID,host\n1700000000.25,x,y,7,db",
	} {
		log := readClean(t, input, options).Logs[0]
		equal(t, []any{log.Time, describe(log)}, []any{someTime, "log.file.path=dir/in||x||msg=y causal.resource=7 host=db"})
	}
	contains(t, read(t, `{"msg":"x","at":1700000000}`, options).Problems, "missing-field", "--field message=What, resource=order.id")
	_, err := tryRead("at,what\n1,x\n", Options{})
	contains(t, err, "--field")
}

func TestTextAmongRecords(t *testing.T) {
	const a, b, header = `{"msg":"a"}` + "\n", `{"msg":"b"}` + "\n", "time,msg\n"
	for name, c := range map[string]struct{ input, names, problems string }{
		"json stack trace":  {a + "[boom]\n\ngoroutine 1 [running]:\n" + b + "  at x {\n}\n" + a, "a@1 b@5 a@8", "unmatched-text@2*2 unmatched-text@6*2"},
		"json banner":       {"[INFO] listening on:\n" + a, "a@2", "unmatched-text@1*1"},
		"json commas":       {`{"msg":"a"},` + "\n" + b, "a@1 b@2", ""},
		"json joined files": {scan.ByteOrderMark + a + scan.ByteOrderMark + b, "a@1 b@2", ""},
		"json torn twice":   {`{"msg":"x",` + "\n" + `{"msg":` + "\n" + a + b, "a@3 b@4", "damaged-record@1*1 damaged-record@2*1"},
		"json torn item":    {"[\n" + a + ",\n" + `{"msg":"x,` + "\n" + b + "]", "a@2 b@5", "damaged-record@4*1"},
		"json from Python":  {`{"msg":"a","n":NaN,"m":-Infinity}`, "a@1", ""},
		"cut in a wrapper":  {"2026-01-02T03:04:05Z stdout F {\"msg\":", `{"msg":@1`, "broken-message@1*1"},
		"logfmt":            {"hello, a=b\nlevel=info msg=a\npanic: x\n\tmain.go:1 +0x1d\n" + b + "msg=c n=1\nmsg=\"cut", "a@2 b@5 c@6", "unmatched-text@1*1 unmatched-text@3*2 damaged-record@7*1"},
		"csv title":         {"sep=,\nOur logs,\n\n" + header + "1700000000,a\n,\n\n" + header + "1700000000,b\n2 rows,\n", "a@5 b@9", "unmatched-text@2*1 unmatched-text@10*1"},
		"csv quotes":        {header + "1700000000,\"a\" said\n1700000000,\"open\n1700000000, \"b,\nc\" \n1700000000,\"cut", "\"a\" said@2 \"open@3 b,\nc@4", "damaged-record@6*1"},
		"csv ragged":        {"time,msg,n\n1700000000,a\n1700000000,b,1,\n1700000000,x,y,1\n1700000000,cu", "a@2 b@3", "damaged-record@4*1 damaged-record@5*1"},
		"csv day count":     {header + "46085.416689814,a", "a@2", "unreadable-time@2*1"},
		"csv rounded":       {"time,msg,span_id\n1.7E+18,a,\n1700000000,b,\"1,23457E+15\"\n", "a@2 b@3", "unreadable-time@2*1 unreadable-id@3*1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(t, c.input, Options{})
			equal(t, []string{r.names(), r.problems()}, []string{c.names, c.problems})
		})
	}
}

func TestRowsAcrossChunks(t *testing.T) {
	var input strings.Builder
	input.WriteString("title\ntime,msg\n")
	const count = 3 * pipeline.ChunkSize / 30
	for i := range count {
		fmt.Fprintf(&input, "1700000000,\"%d\n1700000000,x\"\n", 3+2*i)
	}
	r := read(t, input.String(), Options{})
	equal(t, []any{len(r.Logs), r.problems()}, []any{count, "unmatched-text@1*1"})
	for _, log := range r.Logs {
		equal(t, log.Body, fmt.Sprint(log.Source.Line, "\n1700000000,x"))
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	line := samples()["jsonl"]
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	must(0, w.WriteHeader(&tar.Header{Name: "app.log", Size: int64(len(line))}))
	must(w.Write(line))
	for cause, input := range map[string][]byte{
		"tar archive": gzipOf(archive.Bytes()),
		"zip archive": append([]byte("PK\x03\x04\n"), line...),
		"UTF-16":      must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes(line)),
	} {
		_, err := tryRead(input, Options{})
		contains(t, err, cause)
		equal(t, errors.Is(err, ErrUnrecognized), true)
	}
}

func TestPatternLeavesOtherLogsAlone(t *testing.T) {
	equal(t, readClean(t, samples()["csv"], Options{Pattern: shiVizDefault}).format, "csv")
}

func TestHostNamesTheProcessOnlyOnEveryRecord(t *testing.T) {
	for input, want := range map[string]string{
		"msg=a host=web\nmsg=b host=web\n":             "host.name=web log.file.path=dir/in||a||",
		"msg=a host=db pod=x\nmsg=b n=1\n":             "log.file.path=dir/in||a||host=db pod=x",
		"msg=a hostname=web\nmsg=b host=db\nmsg=c n=1": "host.name=web log.file.path=dir/in||a||",
	} {
		equal(t, describe(readClean(t, input, Options{}).Logs[0]), want)
	}
}

func TestOneOddLineDoesNotChangeTheFormat(t *testing.T) {
	for _, odd := range []string{`{"traceId":"1","id":"2"}`, `{"msg":"x","data":{"spanID":"2"}}`, "time,msg", "level=info msg=x", `INFO | {"msg":"x"}`} {
		equal(t, read(t, `{"msg":"a"}`+"\n"+odd+"\n", Options{}).format, "jsonl")
	}
}

func TestStatusIsALevelOnlyIfItSpellsOne(t *testing.T) {
	var levels []string
	for _, log := range readClean(t, "msg=a Status=Warning\nmsg=b status=200\nmsg=c status=error level=info\n", Options{}).Logs {
		levels = append(levels, log.Severity)
	}
	equal(t, levels, []string{"Warning", "", "info"})
}
