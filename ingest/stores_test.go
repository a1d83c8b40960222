package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/causal/causal/event"
)

const (
	lokiSample = `{"status":"success","data":{"resultType":"streams","result":[
{"stream":{"app":"cart","pod":"cart-1","level":"warn"},"values":[
["1700000000250000000","é"],
["1700000000000000007","msg=paid causal.op=write ts=2023-11-14T22:13:20Z",{"structuredMetadata":{"causal_resource":"k"}}]]}],"stats":{}}}
`
	journalSample = `{"__REALTIME_TIMESTAMP":"1700000000250000","_HOSTNAME":"h","_PID":"7","PRIORITY":"3","_SYSTEMD_UNIT":"cart@2.service","MESSAGE":[195,169]}
{
	"MESSAGE" : "{\"msg\":\"paid\",\"level\":\"info\"}",
	"__REALTIME_TIMESTAMP" : "1700000009000000",
	"_SOURCE_REALTIME_TIMESTAMP" : "1700000001000000",
	"SYSLOG_IDENTIFIER" : "job",
	"PRIORITY" : "3",
	"CAUSAL_OP" : [ "a", [ 98 ] ]
}
`
	cloudWatchSample = `{"events":[
{"logStreamName":"web/1","timestamp":1700000000250,"message":"é\n","eventId":"1"},
{"logStreamName":"web/2","timestamp":1700000001000,"message":"{\"message\":\"paid\",\"time\":\"2023-11-14T22:13:20.9Z\"}"}],
"searchedLogStreams":[]}
`
)

// stored lists each record as "origin|nanoseconds after 1700000000|level|message|attributes".
func stored(r result) (list []string) {
	for _, log := range r.Logs {
		list = append(list, fmt.Sprintf("%s|%d|%s|%s|%s", show(log.Resource.Attrs()), log.Time-17e17, log.Severity, log.Body, show(log.Attrs)))
	}
	return list
}

func TestLogStores(t *testing.T) {
	for _, c := range []struct {
		format, input string
		want          []string
	}{
		{"loki", lokiSample, []string{
			"k8s.pod.name=cart-1 service.name=cart|250000000|warn|é|app=cart",
			"k8s.pod.name=cart-1 service.name=cart|7|warn|paid|app=cart causal.resource=k causal.op=write ts=2023-11-14T22:13:20Z",
		}},
		{"loki", `{"labels":{"instance":"a:80","msg":"parsed"},"line":"msg=x level=info","timestamp":"2023-11-14T23:13:21+01:00"}`,
			[]string{"log.stream.name=a:80|1000000000|info|x|instance=a:80 msg=parsed"}},
		{"loki", `[{"values":[["1700000000000000001","x"]],"stream":{"service_name":"unknown_service"}}]`, []string{"log.file.path=dir/in|1||x|"}},
		{"loki", `{"streams":[{"stream":{"service_name":"a"},"values":[["1700000000000000001","x",{"k":"v"}]]}]}`, []string{"service.name=a|1||x|k=v"}},
		{"journald", journalSample, []string{
			"host.name=h process.pid=7 service.name=cart|250000000|error|é|_SYSTEMD_UNIT=cart@2.service",
			"service.name=job|1000000000|info|paid|SYSLOG_IDENTIFIER=job causal.op=a\nb level=error",
		}},
		{"cloudwatch", cloudWatchSample, []string{
			"log.stream.name=web/1|250000000||é|eventId=1",
			"log.stream.name=web/2|900000000||paid|",
		}},
		{"cloudwatch", `{"events":[{"timestamp":1700000000001,"message":"x","ingestionTime":5}],"nextForwardToken":"f/1"}`,
			[]string{"log.file.path=dir/in|1000000||x|ingestionTime=5"}},
		{"cloudwatch", `{"LogStreamName":"s","Message":"msg=x time=\"2023-11-14 14:13:20\"","Timestamp":1700000000001}`,
			[]string{"log.stream.name=s|1000000||x|time=2023-11-14 14:13:20"}},
		{"cloudwatch", `{"logEvents":[{"timestamp":1700000000001,"message":"x"}],"logGroup":"g","logStream":"s"}`, []string{"log.stream.name=g/s|1000000||x|"}},
		{"cloudwatch", `{"results":[[{"field":"@timestamp","value":"2023-11-14 22:13:20.001"},{"field":"@message","value":"x"},` +
			`{"field":"@logStream","value":"s"},{"field":"@ptr","value":"p"}]],"statistics":{"recordsMatched":1.0},"status":"Complete"}`,
			[]string{"log.stream.name=s|1000000||x|"}},
		{"cloudwatch", `[{"@timestamp":"2023-11-14 22:13:20.001","@message":{"msg":"x"}}]`, []string{"log.file.path=dir/in|1000000||x|"}},
		{"jsonl", `{"timestamp":1700000000,"message":"x","logStreamName":"s","causal":{"op":"read"}}`, []string{"log.stream.name=s|0||x|causal.op=read"}},
		{"csv", "@timestamp,@message,@logStream\n2023-11-14T22:13:20.001Z,x,s\n", []string{"log.stream.name=s|1000000||x|"}},
		{"jsonl", `{"@timestamp":"2023-11-14T22:13:20Z","@message":"x","@level":"info"}`, []string{"log.file.path=dir/in|0|info|x|"}},
		{"jsonl", `{"timestamp":1700000000,"message":"x","labels":{"a":"b"},"values":[1],"events":[]}`,
			[]string{"log.file.path=dir/in|0||x|labels.a=b values=[1] events=[]"}},
	} {
		r := readClean(t, c.input, Options{})
		equal(t, []any{r.format, stored(r)}, []any{c.format, c.want})
	}
}

func TestLogStoresSayWhatIsMissing(t *testing.T) {
	const row = `{"results":[[{"field":"@message","value":"x"}]],`
	for input, want := range map[string]string{
		strings.Replace(lokiSample, `"é"`, "7", 1):                         "paid@4 damaged-record@3*1",
		lokiSample[:strings.Index(lokiSample, "paid")]:                     "é@3 damaged-record@1*1 unmatched-text@4*1",
		cloudWatchSample[:strings.Index(cloudWatchSample, "paid")]:         "é@2 damaged-record@1*1 damaged-record@3*1",
		strings.Replace(cloudWatchSample, `"message":"é\n",`, "", 1):       "paid@3 damaged-record@2*1",
		strings.Replace(cloudWatchSample, "[]}", `[],"nextToken":"n"}`, 1): "é@2 paid@3 partial-log@1*1",
		row + `"status":"Running"}`:                                        "x@1 partial-log@1*1",
		row + `"statistics":{"recordsMatched":20.0},"status":"Complete"}`:  "x@1 partial-log@1*1",
		strings.Replace(journalSample, "[195,169]", "[300]", 1):            "paid@2 damaged-record@1*1",
		strings.Replace(journalSample, "[195,169]", "null", 1):             "@1 paid@2 partial-log@1*1",
	} {
		r := read(t, input, Options{})
		equal(t, r.names()+" "+r.problems(), want)
	}
	_, err := tryRead(`{"data":{"resultType":"matrix","result":[{"metric":{},"values":[[1700000000,"1"]]}]}}`, Options{})
	contains(t, err, "only metrics")
	_, err = tryRead(`{"results":[[{"field":"@message","value":"{\"spanId\":\"01\",\"startTimeUnixNano\":1}"}]]}`, Options{})
	contains(t, err, "a span, and only logs")
}

func TestOneStoredLineDoesNotChangeTheFormat(t *testing.T) {
	input := `{"msg":"a"}` + "\n" + `{"msg":"b","resultType":"streams"}` + "\n" + `{"msg":"c"}`
	equal(t, readClean(t, input, Options{}).names(), "a@1 b@2 c@3")
}

func TestCountsFromSomeStartAreNoDates(t *testing.T) {
	// The third and fourth would be seconds of 2017 and 2049.
	r := read(t, "time=1200 msg=a\ntime=500000000 msg=b\ntime=1500000000 msg=c\ntime=2500000000 msg=d\ntime=99000000000 msg=e\n", Options{})
	equal(t, r.problems(), "relative-time@1*5")
	for _, log := range r.Logs {
		equal(t, []any{log.Time, log.Attrs.Text("time") != ""}, []any{event.NoTime, true})
	}
	r = read(t, strings.Repeat("time=1700000000.25 msg=a\n", 9)+"time=12 msg=b\n", Options{})
	equal(t, []any{r.problems(), r.Logs[0].Time}, []any{"relative-time@10*1", someTime})
}

func FuzzLoki(f *testing.F) {
	fuzzFormat(f, "loki", `{"labels":{"a":1},"line":"x","timestamp":1}`, `{"values":[["1","x"]],"stream":{}}`)
}
func FuzzJournal(f *testing.F) { fuzzFormat(f, "journald") }
func FuzzCloudWatch(f *testing.F) {
	fuzzFormat(f, "cloudwatch", `{"results":[[{"field":"@message","value":"x"}]],"statistics":{"recordsMatched":2}}`)
}
