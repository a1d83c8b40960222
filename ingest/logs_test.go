package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/scan"
)

func describe(log event.Log) string {
	return strings.Join([]string{show(log.Resource.Attrs()), log.Severity, log.Body, log.Span.String(), show(log.Attrs)}, "|")
}

func TestJSONLogFields(t *testing.T) {
	for line, want := range map[string]string{
		`{"process":"a","msg":"sent vote","causal.send":"m1"}`:                                    `causal.process=a||sent vote||causal.send=m1`,
		`{"Process":"a","MSG":"x","Causal.Send":1,"Causal.State.Up":true}`:                        `causal.process=a||x||causal.send=1 causal.state.Up=true`,
		`{"process":"a","causal":{"process":"b","op":"read"}}`:                                    `causal.process=b||||process=a causal.op=read`,
		`{"service":"s","process":7,"message":"x","level":"warn"}`:                                `causal.process=7 service.name=s|warn|x||`,
		`{"service":{"name":"s"},"process":{"pid":4},"msg":"x"}`:                                  `process.pid=4 service.name=s||x||`,
		`{"msg":"x","span_id":"0A","a":[1, 2],"causal.send":null,"causal.state.b":null,"c":1.50}`: `log.file.path=dir/in||x|000000000000000a|a=[1,2] causal.state.b=null c=1.5`,
		`{"msg":"x","id":18446744073709551615,"batches":[{"n":1}]}`:                               `log.file.path=dir/in||x||id=18446744073709551615 batches=[{"n":1}]`,
		`{"process":"a","clock":{"a": 1, "b": 0}}`:                                                `causal.process=a||||causal.clock={"a":1,"b":0}`,
		`{"process":"a","causal":{"clock":{"a":1}}}`:                                              `causal.process=a||||causal.clock={"a":1}`,
		`{"process":"a","causal.clock":"{\"a\":1}"}`:                                              `causal.process=a||||causal.clock={"a":1}`,
		`{"process":"a","causal.clock":"compact"}`:                                                `causal.process=a||||causal.clock=compact`,
		`{"process":"a","clock":"monotonic"}`:                                                     `causal.process=a||||clock=monotonic`,
	} {
		r := readClean(t, line, Options{})
		equal(t, []any{describe(r.Logs[0]), r.Logs[0].Time, r.format}, []any{want, event.NoTime, "jsonl"})
	}
}

func TestLogTimes(t *testing.T) {
	const base = 1700000000 * int64(1e9)
	for text, want := range map[string]int64{
		`"2023-11-14T22:13:20.000000001Z"`: base + 1,
		`"2023-11-14 23:13:20,5+01:00"`:    base + 5e8,
		`"2023-11-14t23:13:20+0100"`:       base,
		`"2023-11-14 14:13:20 -0800 PST"`:  base,
		`"2023/11/14 22:13:20.25 UTC"`:     base + 25e7,
		`1700000000`:                       base,
		`1700000000.000000001`:             base + 1,
		`1.7000000001e+09`:                 base + 1e8,
		`"1700000000001"`:                  base + 1e6,
		`1700000000000001`:                 base + 1e3,
		`1700000000000000001`:              base + 1,
		`0`:                                event.NoTime,
		`"0001-01-01T00:00:00Z"`:           event.NoTime,
		`"1970-01-01T00:00:00.000000002Z"`: 2,
	} {
		equal(t, []any{text, readClean(t, `{"msg":"x","time":`+text+`}`, Options{}).Logs[0].Time}, []any{text, want})
	}

	r := read(t, `{"msg":"x","ts":"2023-11-14 22:13:20"}`+"\n"+`{"msg":"x","ts":"01/02/2023"}`+"\n"+`{"msg":"x","ts":"9999-01-01T00:00:00Z"}`, Options{})
	equal(t, r.problems(), "time-without-zone@1*1 unreadable-time@2*2")
	equal(t, []any{r.Logs[0].Time, r.Logs[1].Time, show(r.Logs[1].Attrs)}, []any{base, event.NoTime, "ts=01/02/2023"})
}

func TestRepeatedLinesStayDistinct(t *testing.T) {
	r := readClean(t, strings.Repeat(`{"process":"a","time":1700000000,"msg":"tick"}`+"\n", 21), Options{})
	logs := event.Merge(&r.Batch, &r.Batch).Logs
	equal(t, []int{len(logs), int(logs[20].Source.Line)}, []int{21, 21})
}

func TestLogLayouts(t *testing.T) {
	const (
		a1, a2, b1 = `a {"a":1}` + "\n", `a {"a":2}` + "\n", `b {"b":1}` + "\n"
		appended   = " \n=== Execution #Mon  ===\n" + a1 + "x\n17  \n=== Execution #Tue  ===\n" + a1 + "y\n"
		ownPattern = `^(?<host>\w+) (?<clock>{.*}) (?<event>.*)$`
	)
	deep := strings.Repeat(`{"a":`, jsoncursor.MaxValueDepth+2) + "1" + strings.Repeat("}", jsoncursor.MaxValueDepth+2)
	for name, c := range map[string]struct {
		input           string
		options         Options
		names, problems string
	}{
		"govector":         {a1 + "x\n\n" + b1 + "\n", Options{}, "x@1 @4", ""},
		"json messages":    {a1 + `{"msg":"x"}` + "\n" + a2 + `got {"n":1}`, Options{}, `{"msg":"x"}@1 got {"n":1}@3`, ""},
		"long message":     {a1 + "x\nmore\nand {\"more\n" + a2 + "y", Options{}, "x@1 y@5", "unmatched-text@3*1 damaged-record@4*1"},
		"no message":       {a1 + a2 + "y", Options{}, "@1 y@2", ""},
		"cut clock":        {a1 + "x\n" + a2[:6], Options{}, "x@1", "damaged-record@3*1"},
		"zero own entry":   {a1 + "x\na {\"a\":0}\ny", Options{}, "x@1", "damaged-record@3*1"},
		"title":            {"my run\n" + a1 + "x\n", Options{}, "x@2", "unmatched-text@1*1"},
		"event first":      {"x\n" + a1 + "y\n" + b1, Options{}, "x@1 y@3", ""},
		"event first, two": {"=== 1 ===\nx\n" + a1 + "=== 2 ===\ny\n" + a1, Options{}, "x@2", "other-executions@0*1"},
		"default header":   {"\n\nx\n" + a1, Options{}, "x@3", ""},
		"appended":         {appended, Options{}, "x@3", "other-executions@0*1"},
		"appended, first":  {appended, Options{Execution: 1}, "x@3", ""},
		"appended, second": {appended, Options{Execution: 2}, "y@7", ""},
		"own delimiter":    {a1 + "x\n--\n" + a1 + "y\n", Options{Delimiter: "^--$", Execution: 2}, "y@4", ""},
		"header":           {goVectorHeader + "\n\n" + a1 + "x\n", Options{}, "x@3", ""},
		"header, one line": {goVectorHeader + "\n" + a1 + "x\n", Options{}, "x@2", ""},
		"header overruled": {shiVizDefault + "\n\na {\"a\":1} x\n", Options{Pattern: ownPattern}, "x@3", ""},
		"header delimiter": {ownPattern + "\n--\nnote\n--\na {\"a\":1} x--\n--\nnoise\na {\"a\":1} y\n", Options{Execution: 2}, "y@8", "unmatched-text@3*1 unmatched-text@7*1"},
		"escaped clock":    {`a {\"a\":1} x`, Options{Pattern: ownPattern}, "x@1", ""},
		"anchors":          {`a {"a":1};b {"b":1};`, Options{Pattern: `^(?<host>\w) (?<clock>{.*?})(?<event>;)`}, ";@1", "unmatched-text@1*1"},
		"javascript":       {"a\u00e9{\"a\":1}x\ny;", Options{Pattern: `(?<host>a)\u00e9(?<clock>{.*})(?<event>[^]*);`}, "x\ny@1", ""},
		"json indented":    {"{\n \"msg\": \"x\"\n}\n[{\"msg\":\"y\"},\n{\"msg\":\"z\"}]", Options{}, "x@1 y@4 z@5", ""},
		"json bad clocks":  {`{"msg":"x"}` + "\n" + `{"process":"a","clock":{"b":1}}` + "\n" + `{"clock":{"b":-1}}`, Options{}, "x@1", "damaged-record@2*1 damaged-record@3*1"},
		"json too deep":    {`{"msg":"x"}` + "\n" + deep, Options{}, "x@1", "damaged-record@2*1"},
		"json forced":      {`{"a":1}`, Options{Format: "jsonl"}, "@1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := read(t, c.input, c.options)
			equal(t, []string{r.names(), r.problems()}, []string{c.names, c.problems})
		})
	}
}

func TestPatternGroups(t *testing.T) {
	pattern := `(?<timestamp>\S+) (?<host>\w+) (?<clock>{.*}) (?<event>(?<op>\w+) (?<resource>\w+))(?: (?<user>\w+))? (?<span_id>\w+)`
	r := readClean(t, "1700000000001 a {\"a\":1} WRITE Key eve 0a\n1700000000002 a {\"a\":2} Read Key 0b", Options{Pattern: pattern})
	equal(t, describe(r.Logs[0]), `causal.process=a||WRITE Key|000000000000000a|causal.clock={"a":1} causal.op=write causal.resource=Key user=eve`)
	equal(t, show(r.Logs[1].Attrs), `causal.clock={"a":2} causal.op=read causal.resource=Key`)
	equal(t, r.Logs[0].Time, int64(1700000000001e6))
}

func TestTimestampsKeepOneUnit(t *testing.T) {
	r := readClean(t, "999999999 a {\"a\":1}\nx\n1700000000 a {\"a\":2}\ny\n", Options{})
	equal(t, []int64{r.Logs[0].Time, r.Logs[1].Time}, []int64{999999999, 1700000000})
}

func TestClockLogErrors(t *testing.T) {
	_, err := tryRead("alice {\"b\":1}\nx\n", Options{})
	contains(t, err, "dir/in", "line 1", `"alice"`)
	_, err = tryRead("a {\"a\":1}\nx\n", Options{Execution: 2})
	contains(t, err, "no execution 2: the log has 1")
	_, err = tryRead("hello", Options{Pattern: shiVizDefault})
	contains(t, err, "the pattern matches nothing")
	_, err = tryRead(strings.Repeat("x\na {\"a\":1}\n", scan.HeadSize/8), Options{})
	contains(t, err, "cannot tell whether each message follows its clock or precedes it")
}

func TestPatternLeavesOTLPAlone(t *testing.T) {
	equal(t, readClean(t, batchJSON(spanJSON("a")), Options{Pattern: shiVizDefault}).format, "otlp-json")
}

func TestGoVectorPathMatchesItsPattern(t *testing.T) {
	log := generateClockLog(3000, func(host, clock string, i int) string { return fmt.Sprintf("%s %s\nsent {%d}\n", host, clock, i) })
	quick, slow := readClean(t, log, Options{}), readClean(t, log, Options{Pattern: "^" + goVectorHeader})
	equal(t, quick.digests(), slow.digests())
	equal(t, []event.Source{quick.Logs[2999].Source, slow.Logs[2999].Source}, slices.Repeat([]event.Source{{File: "dir/in", Line: 5999, Record: 3000}}, 2))
}
