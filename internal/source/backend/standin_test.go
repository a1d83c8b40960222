package backend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/event"
)

var epoch = time.Date(2025, 3, 14, 9, 0, 0, 0, time.UTC)

// world holds the start of each trace. Trace i has the id i+1, and a span in
// each of the services, a millisecond apart.
type world []time.Time

var services = []string{"front", "back"}

func spread(traces int, gap time.Duration) (w world) {
	for i := range traces {
		w = append(w, epoch.Add(time.Duration(i)*gap))
	}
	return w
}

func (w world) start(trace, service int) time.Time {
	return w[trace].Add(time.Duration(service) * time.Millisecond)
}

// spans writes a trace by a format of the trace's id, the span's, the service and the start in that unit.
func (w world) spans(format string, unit time.Duration) func(trace int) string {
	return func(trace int) string {
		var list []string
		for s, name := range services {
			list = append(list, fmt.Sprintf(format, trace+1, s+1, name, w.start(trace, s).UnixNano()/int64(unit)))
		}
		return strings.Join(list, ",")
	}
}

func (w world) otlp(trace int) string {
	return w.spans(`{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%[3]q}}]},"scopeSpans":[{"spans":[`+
		`{"traceId":"%032[1]x","spanId":"%016[2]x","name":"postgres://ann:hunter2@db","startTimeUnixNano":"%[4]d","endTimeUnixNano":"%[4]d"}]}]}`, 1)(trace)
}

func (w world) zipkin(trace int) string {
	return "[" + w.spans(`{"traceId":"%016x","id":"%016x","localEndpoint":{"serviceName":%q},"timestamp":%d,"duration":1}`, time.Microsecond)(trace) + "]"
}

// find gives the newest traces in which the service starts in the period, with no sign that there are more.
func (w world) find(service int, from, before time.Time, limit string, write func(trace int) string) string {
	var list []string
	for trace := range slices.Backward(w) {
		if at := w.start(trace, service); !at.Before(from) && at.Before(before) && int64(len(list)) < number(limit) {
			list = append(list, write(trace))
		}
	}
	return strings.Join(list, ",")
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func say(w http.ResponseWriter, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }

func (w world) byID(format string, write func(trace int) string) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		if id, _ := strconv.ParseInt(r.PathValue("id"), 16, 64); 0 < id && id <= int64(len(w)) {
			say(out, format, write(int(id-1)))
			return
		}
		http.NotFound(out, r)
	}
}

// jaeger is today's: it has no search of version 1, and answers 404 when nothing matches.
func (w world) jaeger() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v3/services", func(out http.ResponseWriter, _ *http.Request) { say(out, `{"services":["front","back"]}`) })
	routes.Handle("/api/v3/traces/{id}", w.byID(`{"result":{"resourceSpans":[%s]}}`, w.otlp))
	routes.HandleFunc("/api/v3/traces", func(out http.ResponseWriter, r *http.Request) {
		from, errFrom := time.Parse(time.RFC3339, r.FormValue("query.start_time_min"))
		to, errTo := time.Parse(time.RFC3339, r.FormValue("query.start_time_max"))
		service := slices.Index(services, r.FormValue("query.service_name"))
		if errFrom != nil || errTo != nil || service < 0 || r.FormValue("query.raw_traces") != "true" {
			http.Error(out, `{"error":{"httpCode":400,"message":"bad query"}}`, http.StatusBadRequest)
		} else if found := w.find(service, from, to, r.FormValue("query.num_traces"), w.otlp); found == "" {
			http.Error(out, `{"error":{"httpCode":404,"message":"No traces found"}}`, http.StatusNotFound)
		} else {
			say(out, `{"result":{"resourceSpans":[%s]}}`, found)
		}
	})
	return routes
}

func (w world) tempo(route, format string) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc(route, func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("span_pruning") != "false" || r.Form.Has("start") {
			http.Error(out, "this would lose spans", http.StatusBadRequest)
			return
		}
		w.byID(format, w.otlp)(out, r)
	})
	routes.HandleFunc("/api/search", func(out http.ResponseWriter, r *http.Request) {
		from, to := number(r.FormValue("start")), number(r.FormValue("end"))
		if from >= to || to-from > 168*3600 || number(r.FormValue("limit")) > 262_144 || r.FormValue("q") != "{}" {
			http.Error(out, "bad query", http.StatusBadRequest)
			return
		}
		say(out, `{"traces":[%s],"metrics":{"completedJobs":3,"totalJobs":3}}`,
			w.find(0, time.Unix(from, 0), time.Unix(to, 0), r.FormValue("limit"), func(trace int) string { return fmt.Sprintf(`{"traceID":"%x"}`, trace+1) }))
	})
	return routes
}

func (w world) newTempo() http.Handler {
	return w.tempo("/api/v2/traces/{id}", `{"trace":{"resourceSpans":[%s]}}`)
}

func (w world) oldTempo() http.Handler { return w.tempo("/api/traces/{id}", `{"batches":[%s]}`) }

func (w world) zipkinServer() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/api/v2/trace/{id}", w.byID("%s", w.zipkin))
	routes.HandleFunc("/api/v2/traces", func(out http.ResponseWriter, r *http.Request) {
		end := number(r.FormValue("endTs"))
		say(out, "[%s]", w.find(0, time.UnixMilli(end-number(r.FormValue("lookback"))), time.UnixMilli(end).Add(1), r.FormValue("limit"), w.zipkin))
	})
	return routes
}

var standIns = map[string]struct {
	kind  Kind
	serve func(world) http.Handler
}{
	"jaeger": {Jaeger, world.jaeger}, "tempo": {Tempo, world.newTempo}, "old tempo": {Tempo, world.oldTempo}, "zipkin": {Zipkin, world.zipkinServer},
}

// overriding lets one handler answer the routes that begin so.
func overriding(server http.Handler, prefix string, handler http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, prefix) {
			handler(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	})
}

// trial is a fetch of an hour from a server under a base path, with small limits.
type trial struct {
	Options
	limits
	env map[string]string
}

func newTrial(t *testing.T, kind Kind, handler http.Handler) *trial {
	server := httptest.NewServer(http.StripPrefix("/base", handler))
	t.Cleanup(server.Close)
	kind.limit, kind.lastLimit = 10, 40
	tr := &trial{limits: defaultLimits, env: map[string]string{}}
	tr.firstWait = time.Millisecond
	tr.Options = Options{
		Kind: kind, URL: server.URL + "/base/", Getenv: func(name string) string { return tr.env[name] },
		Since: epoch, Until: epoch.Add(time.Hour), Now: epoch.Add(48 * time.Hour),
	}
	return tr
}

type outcome struct {
	spans []event.Span
	// said has a line for each problem, or the error.
	said string
}

func (tr *trial) run(t *testing.T) (o outcome) {
	stream, err := tr.open(t.Context(), tr.limits)
	if err == nil {
		_, err = stream(func(batch *event.Batch) error {
			o.spans = append(o.spans, batch.Spans...)
			for _, p := range batch.Problems {
				if p.Code != "masked-credential" {
					o.said += fmt.Sprintln(p.Code, p.Source, p.Message)
				}
			}
			return nil
		})
	}
	if err != nil {
		o.said = "error: " + err.Error()
	}
	return o
}

// expect checks the number of traces, unless that is negative, and that nothing was said unless some text is given.
func (tr *trial) expect(t *testing.T, traces int, says ...string) outcome {
	t.Helper()
	o := tr.run(t)
	if traces >= 0 && len(o.spans) != traces*len(services) || len(says) == 0 && o.said != "" ||
		slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(o.said, text) }) {
		t.Errorf("got %d spans and %q, want %d traces and %q", len(o.spans), o.said, traces, says)
	}
	return o
}
