package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// planter makes an incident in which every text that is not structure holds a marker of its own.
type planter struct{ spans []plantedSpan }

type plantedSpan struct {
	trace, id, parent, name string
	start, end              int // in milliseconds
	attrs                   map[string]string
}

var (
	slot   = regexp.MustCompile(`<(\w+)>`)
	marker = regexp.MustCompile(`zqzq[a-z]+`)
)

// fill puts a marker for each <name>. Markers are all letters, since digits look like ids.
func fill(text string) string { return slot.ReplaceAllString(text, "zqzq$1") }

// plantedRaces are each a read and a write, as a span's name and attributes.
var plantedRaces = [][2]string{
	{
		"SELECT n FROM users WHERE email = '<email>' AND note = 'a,<comma>=b'|db.system=postgresql|db.name=<database>|server.address=<address>|db.statement=SELECT n FROM users WHERE email = '<email>' AND note = 'a,<comma>=b'",
		"UPDATE users SET n = '<sqlname>'|db.system=postgresql|db.name=<database>|server.address=<address>|db.statement=UPDATE users SET n = '<sqlvalue>' WHERE email = '<email>' AND note = 'a,<comma>=b' /* <comment> */",
	},
	{
		"<readspan>|db.system=postgresql|db.statement=SELECT n FROM carts WHERE id = $1|db.query.parameter.0=<parameter>",
		"<writespan>|db.system=postgresql|db.statement=UPDATE carts SET n = $1 WHERE id = $2|db.query.parameter.0=<bound>|db.query.parameter.1=<parameter>",
	},
	{
		"SELECT|db.system=mysql|db.statement=SELECT n FROM hidden WHERE id = ? AND tag LIKE '<like>'",
		"UPDATE|db.system=mysql|db.statement=UPDATE hidden SET n = '<exposed>' WHERE id = ?",
	},
	{"CALL|db.system=mysql|db.statement=CALL p('<call>')", "<damaged>|db.system=mysql|db.statement=<garbage> '<cut>"},
	{"GET|db.system=redis|db.statement=GET user:<middle>:<last>", "SET <named>|db.system=redis|db.statement=SET user:<middle>:<last> <redisvalue>\nSET <line>:<more> x"},
	{"GET|db.system=redis|db.statement=GET <whole>", "SET|db.system=redis|db.statement=SET <whole> 1"},
	{"GET|db.system=redis|db.statement=GET <mail>@<domain>:cart", "SET|db.system=redis|db.statement=SET <mail>@<domain>:cart 1"},
	{"HGET|db.system=redis|db.statement=HGET scores <field>", "HSET|db.system=redis|db.statement=HSET scores <field> <points>"},
	{
		`find|db.system=mongodb|db.statement={"find":"docs","filter":{"_id":"<document>"}}`,
		`update|db.system=mongodb|db.statement={"update":"docs","updates":[{"q":{"_id":"<document>"},"u":{"$set":{"votes.<path>":"<mongovalue>"}}}]}`,
	},
	{"S3.GetObject|rpc.service=S3|rpc.method=GetObject|aws.s3.bucket=files|aws.s3.key=<folder>/<object>", "S3.PutObject|rpc.service=S3|rpc.method=PutObject|aws.s3.bucket=files|aws.s3.key=<folder>/<object>"},
	{"<load>|causal.op=read|causal.resource=order:<declared>|causal.version=<version>", "<save>|causal.op=write|causal.resource=order:<declared>|causal.value=<stored>"},
	{"<lock>|causal.op=acquire|causal.resource=lock:<locked>", "<unlock>|causal.op=release|causal.resource=lock:<locked>"},
	{"SELECT|db.system=postgresql|db.statement=SELECT pg_advisory_lock(hashtext('<advisory>'))", "SELECT|db.system=mysql|db.statement=SELECT GET_LOCK('<getlock>', 1)"},
	{"<step>|causal.state.role=<state>|causal.send=<message>|causal.snapshot=<snapshot>", "<next>|causal.op=<badop>|causal.resource=x:<bad>|causal.clock=<badclock>"},
}

func plant() *planter {
	p := &planter{}
	for i, race := range plantedRaces {
		for party := range 2 {
			trace, at := fmt.Sprintf("%032x", 2*i+party+1), 1000*i+10*party
			add := func(number int, text string, start, end int) {
				parts := strings.Split(fill(text), "|")
				s := plantedSpan{trace, fmt.Sprintf("%016x", len(p.spans)+1), "", parts[0], at + start, at + end, map[string]string{}}
				if number > 0 {
					s.parent = p.spans[len(p.spans)-number].id
				}
				for _, pair := range parts[1:] {
					key, value, _ := strings.Cut(pair, "=")
					s.attrs[key] = value
				}
				p.spans = append(p.spans, s)
			}
			add(0, []string{"PUT /<rawpath>/<rawid>|url.path=/<rawpath>/<rawid>|http.request.method=PUT|url.query=q=<query>", "POST /buy/{id} <tail>|http.route=/buy/{id}|enduser.id=<user>"}[party], 0, 100)
			add(1, race[0], 2, 4)
			add(2, race[1], 60-30*party, 62-30*party)
		}
	}
	return p
}

type object = map[string]any

const plantedEpoch = 1_750_000_000_000 // milliseconds

func pairs(attrs map[string]string, pair func(key, value string) object) (list []object) {
	for key, value := range attrs {
		list = append(list, pair(key, value))
	}
	return list
}

func otlpPair(key, value string) object {
	return object{"key": key, "value": object{"stringValue": value}}
}

// files writes the incident in each family of formats.
func (p *planter) files() map[string]any {
	var otlp, zipkin, jaeger, logs []object
	var logfmt strings.Builder
	for i, s := range p.spans {
		start, end := plantedEpoch+s.start, plantedEpoch+s.end
		span := object{
			"traceId": s.trace, "spanId": s.id, "parentSpanId": s.parent, "name": s.name, "kind": 3, "attributes": pairs(s.attrs, otlpPair),
			"startTimeUnixNano": fmt.Sprint(start, "000001"), "endTimeUnixNano": fmt.Sprint(end, "000001"),
			"events": []object{{"name": fill("<event>"), "timeUnixNano": fmt.Sprint(start, "000002"), "attributes": []object{otlpPair("note", fill("<eventattr>"))}}},
		}
		references := []object{{"refType": "CHILD_OF", "traceID": s.trace, "spanID": s.parent}}
		if s.parent == "" {
			span["kind"], references = 2, nil
		}
		if i/6 == 3 {
			span["status"] = object{"code": 2, "message": fill("deadlock detected <status>")}
		}
		otlp = append(otlp, span)
		zipkin = append(zipkin, object{
			"traceId": s.trace, "id": s.id, "parentId": s.parent, "name": s.name, "timestamp": start * 1000, "duration": (end - start) * 1000, "tags": s.attrs,
			"localEndpoint": object{"serviceName": "shop"}, "annotations": []object{{"timestamp": start * 1000, "value": fill("<annotation>")}},
		})
		jaeger = append(jaeger, object{
			"traceID": s.trace, "spanID": s.id, "references": references, "operationName": s.name, "startTime": start * 1000, "duration": (end - start) * 1000, "processID": "p",
			"tags": pairs(s.attrs, func(key, value string) object { return object{"key": key, "type": "string", "value": value} }),
		})
		log := object{"process": "shop", "msg": s.name, "level": fill("<level>"), "time": start, "trace_id": s.trace}
		for key, value := range s.attrs {
			log[key] = value
		}
		logs = append(logs, log)
		for key, value := range log {
			fmt.Fprintf(&logfmt, "%s=%q ", key, fmt.Sprint(value))
		}
		logfmt.WriteString("\n")
	}
	resource := object{"attributes": []object{otlpPair("service.name", "shop"), otlpPair("service.instance.id", "a"), otlpPair("owner", fill("<resource>"))}}
	return map[string]any{
		"otlp.json":    object{"resourceSpans": []object{{"resource": resource, "scopeSpans": []object{{"spans": otlp}}}}},
		"zipkin.json":  zipkin,
		"jaeger.json":  object{"data": []object{{"traceID": "1", "spans": jaeger, "processes": object{"p": object{"serviceName": "shop"}}}}},
		"logs.json":    logs,
		"logfmt.log":   logfmt.String() + fill("<stray> text\n"),
		"table.csv":    fill("time,service,message,causal.op,causal.resource\n2025-06-15T10:00:00Z,shop,<cell>,write,k:<cellkey>\n<badtime>,shop,<row>,write,k:<cellkey>\n"),
		"govector.log": fill("a {\"a\":1}\n<first>\nb {\"a\":1, \"b\":1}\n<second>\n"),
		"replicas.log": fill(`{"process":"a","msg":"<applied>","causal.op":"apply","causal.resource":"machine:<machine>","causal.command":"<command>","causal.output":"<one>"}
{"process":"b","msg":"<applied>","causal.op":"apply","causal.resource":"machine:<machine>","causal.command":"<command>","causal.output":"<other>"}
{"process":"b","msg":"<broken>
`),
	}
}

// said runs a command, and returns all that it printed.
func said(t *testing.T, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&out)
	if err := root.ExecuteContext(t.Context()); err != nil {
		out.WriteString(err.Error())
	}
	return out.String()
}

var findingID = regexp.MustCompile(`\[([a-z-]+-[0-9a-f]{6})\]`)

func idsIn(overview string) (ids []string) {
	for _, match := range findingID.FindAllStringSubmatch(overview, -1) {
		ids = append(ids, match[1])
	}
	return slices.Sorted(slices.Values(ids))
}

// everythingSaid asks each question in each of its forms.
func everythingSaid(t *testing.T, flags ...string) map[string]string {
	t.Helper()
	answers := map[string]string{}
	ask := func(args ...string) string {
		answers[strings.Join(args, " ")] = said(t, append(args, flags...)...)
		return answers[strings.Join(args, " ")]
	}
	questions := []string{
		"analyze --all", "analyze --fail-on confirmed", "analyze --resource nothing", "conflicts --all", "resources", "resources --require-guarded *", "timeline", "clocks", "concurrent",
		"history :", "history users:", "history scores", "history docs:", "history machine:", "cuts", "cuts --at 2025-06-15T15:06:51.02Z", "cuts --at 2025-06-15T15:06:52.07Z", "cuts --at 2025-06-15T15:06:53.07Z",
		"cuts --diff --from 2025-06-15T15:06:51.02Z --to 2025-06-15T15:06:53.07Z", "cuts --quiet", `cuts --possibly any(processes,.holds("lock:zqzqlxcked"))`, `cuts --possibly any(processes,.role=="zqzqstxte")`,
	}
	for _, id := range idsIn(ask("analyze", "--all", "--limit", "0")) {
		questions = append(questions, "explain "+id)
	}
	for _, question := range questions {
		for _, format := range []string{"table", "json", "csv"} {
			ask(append(strings.Fields(question), "--format", format)...)
		}
	}
	ask("export", "--to", "shiviz")
	for _, name := range []string{"report.html", "report.md", "report.svg"} {
		path := filepath.Join(t.TempDir(), name)
		ask("report", "--all", "-o", path)
		page, _ := os.ReadFile(path) // without a finding there is no picture
		answers[name] = string(page)
	}
	return answers
}

func TestRedactShowsNoMarker(t *testing.T) {
	folder := t.TempDir()
	for name, content := range plant().files() {
		t.Run(name, func(t *testing.T) {
			text, isText := content.(string)
			if !isText {
				encoded, err := json.Marshal(content)
				if err != nil {
					t.Fatal(err)
				}
				text = string(encoded)
			}
			path := filepath.Join(folder, name)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			open := said(t, "analyze", "--all", "--limit", "0", "--http-paths", path)
			if !marker.MatchString(open + said(t, "timeline", path)) {
				t.Fatalf("no marker shows even without --redact:\n%s", open)
			}
			markers := slices.Compact(slices.Sorted(slices.Values(marker.FindAllString(text, -1))))
			answers := everythingSaid(t, "--redact", "--http-paths", path)
			for question, answer := range answers {
				answer = strings.ToLower(answer)
				for _, planted := range markers {
					if at := strings.Index(answer, planted); at >= 0 {
						t.Errorf("%s shows …%s…", question, answer[max(0, at-60):min(len(answer), at+40)])
						break
					}
				}
			}
			if got, want := idsIn(answers["analyze --all --limit 0"]), idsIn(open); !slices.Equal(got, want) {
				t.Errorf("the findings are %v, and without --redact %v", got, want)
			}
		})
	}
}

func TestStandInsAreStableAndServeAsNames(t *testing.T) {
	const sample = "../../testdata/oversold.jsonl"
	overview := said(t, "analyze", "--redact", "--resource", "stock:4711", sample)
	key := regexp.MustCompile(`stock:~\w{7}`).FindString(overview)
	if key == "" || strings.Contains(overview, "4711") {
		t.Fatalf("the key is not replaced:\n%s", overview)
	}
	byStandIn, byKey := said(t, "history", key, "--redact", sample), said(t, "history", "stock:4711", "--redact", sample)
	if byStandIn != byKey || !strings.Contains(byKey, key) {
		t.Errorf("by its stand-in:\n%s\nby its name:\n%s", byStandIn, byKey)
	}
	// Otherwise anyone could work out the stand-in of a guess.
	if other := said(t, "history", "stock:4711", "--redact", sample, "../../testdata/lamport.jsonl"); strings.Contains(other, key) || !strings.Contains(other, "stock:~") {
		t.Errorf("other records give the same stand-in:\n%s", other)
	}
}
