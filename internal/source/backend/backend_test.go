package backend

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/causal/causal/event/summary"
)

func TestEveryTraceArrivesOnce(t *testing.T) {
	for name, standIn := range standIns {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(2) {
				// Many begin exactly where periods are split, and some in bursts beyond the limit.
				random, w := rand.New(rand.NewPCG(seed, 0)), spread(15, 0)
				for range 80 {
					w = append(w, epoch.Add(time.Duration(random.IntN(60))*[]time.Duration{time.Second, time.Minute, 99_999 * time.Microsecond}[random.IntN(3)]))
				}
				tr := newTrial(t, standIn.kind, standIn.serve(w))
				first := tr.expect(t, len(w))
				if again := tr.run(t); !reflect.DeepEqual(first, again) {
					t.Error("two fetches differ")
				}
				if strings.Contains(fmt.Sprint(first), "hunter2") {
					t.Error("a span's credential is not masked")
				}
			}
		})
	}
}

func TestPeriodsAndTraces(t *testing.T) {
	for name, standIn := range standIns {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, standIn.kind, standIn.serve(spread(30, 24*time.Hour)))
			tr.Now = epoch.AddDate(1, 0, 0)
			tr.expect(t, 1)
			tr.Traces = []string{"0000000000000009", "ab", "00000000000000ff"}
			tr.expect(t, 2)
			tr.Until = epoch.AddDate(0, 0, 19)
			tr.expect(t, 20)
			tr.Since, tr.Until, tr.Margin = time.Time{}, time.Time{}, 25*time.Hour
			tr.expect(t, 0, "no trace has the id ab")
			tr.Traces = []string{"0000000000000009", "00000000000000000000000000000014"}
			tr.expect(t, 6)
			tr.Since, tr.Until, tr.Traces = epoch.AddDate(0, 2, 0), epoch.AddDate(0, 3, 0), nil
			tr.expect(t, 0, "error:", "no traces from")
		})
	}
}

func TestWhatCannotBeWholeIsSaid(t *testing.T) {
	for name, standIn := range standIns {
		t.Run(name, func(t *testing.T) {
			newTrial(t, standIn.kind, standIn.serve(spread(50, 0))).expect(t, 40, summary.Cut, "stopped at 40 traces")

			server := standIn.serve(spread(30, 0))
			newTrial(t, standIn.kind, overriding(server, "/", func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("limit")+r.FormValue("query.num_traces") == "40" {
					http.Error(w, "limit too high", http.StatusBadRequest)
					return
				}
				server.ServeHTTP(w, r)
			})).expect(t, 10, summary.Cut, "stopped at 10 traces")

			tr := newTrial(t, standIn.kind, standIn.serve(spread(200, time.Second)))
			tr.mostSplits = 2
			tr.expect(t, 40, summary.Cut)
			tr.mostSpans = 50
			tr.expect(t, 0, "error:", "over 50 spans")
		})
	}
}

func TestTempoSaysWhatItKept(t *testing.T) {
	w := spread(3, time.Second)
	const second = "/api/v2/traces/00000000000000000000000000000002"
	for _, c := range []struct {
		route, body string
		status      int
		traces      int
		says        string
	}{
		{second, `{"trace":{"resourceSpans":[` + w.otlp(1) + `]},"status":"PARTIAL","message":"too big"}`, 200, 3, "partial"},
		{second, "trace exceeds max size", 422, 2, "exceeds max size"},
		{second, "", 404, 2, "listed but not sent"},
		{second, `{"trace":{}}`, 200, 2, "listed but not sent"},
		{second, `{"trace":{"resourceSpans":[{"resou`, 200, 2, "the result is cut"},
		{second, strings.Repeat(" ", 2<<20), 200, 2, "too large"},
		{"/api/search", `{"traces":[{"traceID":"1"}],"metrics":{"completedJobs":1,"totalJobs":3}}`, 200, 1, "1 of its 3 jobs"},
		{"/api/search", `{"traces":[{"traceID":"1"},{"traceID":"../x"}]}`, 200, 1, "valid id"},
	} {
		tr := newTrial(t, Tempo, overriding(w.newTempo(), c.route, func(out http.ResponseWriter, _ *http.Request) { http.Error(out, c.body, c.status) }))
		tr.mostBytes = 1 << 20
		tr.expect(t, c.traces, summary.Cut, c.says)
	}
	tr := newTrial(t, Tempo, w.newTempo())
	tr.Now, tr.Until = epoch.Add(time.Hour), time.Time{}
	tr.expect(t, 3, summary.Cut, "--until 30s")
	tr.Until = tr.Now.Add(-30 * time.Second)
	tr.expect(t, 3)
}

func TestAFailedSearchIsNoEmptyOne(t *testing.T) {
	w := spread(3, time.Second)
	some := `{"result":{"resourceSpans":[` + w.otlp(0) + `]}}`
	for _, c := range []struct {
		body   string
		status int
		says   string
	}{
		{"<html>Sign in</html>", 200, "login page"},
		{some + "\n" + `{"error":{"httpCode":500,"message":"storage gone"}}`, 200, "storage gone"},
		{`{"message":"no route"}`, 404, "404 Not Found"},
		{`{"error":"no route"}`, 404, "404 Not Found"},
		{"", 401, "JAEGER_TOKEN, JAEGER_TENANT"},
		{"timed out", 500, "timed out"},
	} {
		server := w.jaeger()
		newTrial(t, Jaeger, overriding(server, "/api/v3/traces", func(out http.ResponseWriter, r *http.Request) {
			if r.FormValue("query.service_name") == "back" {
				http.Error(out, c.body, c.status)
				return
			}
			server.ServeHTTP(out, r)
		})).expect(t, 0, "error:", c.says)
	}
	newTrial(t, Jaeger, overriding(w.jaeger(), "/api/v3/traces", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Length", "99999")
		say(out, "%s", some)
	})).expect(t, 0, "error:", "broke off")
}

func TestJaegerSaysThatItCutATrace(t *testing.T) {
	w := spread(1, 0)
	warned := strings.Replace(w.otlp(0), `"name"`,
		`"attributes":[{"key":"@jaeger@warnings","value":{"arrayValue":{"values":[{"stringValue":"trace has more than 2 spans, showing first 2 spans only"}]}}}],"name"`, 1)
	newTrial(t, Jaeger, overriding(w.jaeger(), "/api/v3/traces", func(out http.ResponseWriter, _ *http.Request) {
		say(out, `{"result":{"resourceSpans":[%s]}}`, warned)
	})).expect(t, 1, summary.Cut)
}

func TestALargeAnswerIsSplit(t *testing.T) {
	w := spread(8, time.Second)
	tr := newTrial(t, Zipkin, w.zipkinServer())
	tr.mostBytes = int64(3 * len(w.zipkin(0)))
	tr.expect(t, 8)
	tr.mostBytes = 100
	tr.expect(t, 0, "error:", "too large")
}

func TestRequestsAreBoundedAndRepeatedWhileBusy(t *testing.T) {
	var asked, running atomic.Int32
	server := spread(100, time.Second).newTempo()
	tr := newTrial(t, Tempo, overriding(server, "/", func(w http.ResponseWriter, r *http.Request) {
		if n := running.Add(1); int(n) > defaultLimits.parallel {
			t.Error(n, "requests at once")
		}
		time.Sleep(2 * time.Millisecond)
		running.Add(-1)
		if status := map[int32]int{1: 429, 2: 503, 30: 429, 31: 503}[asked.Add(1)]; status != 0 {
			w.WriteHeader(status)
			return
		}
		server.ServeHTTP(w, r)
	}))
	tr.expect(t, 100)

	busy := func(retryAfter string) *trial {
		return newTrial(t, Zipkin, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
	}
	busy("soon").expect(t, 0, "503", "7 times in a row")
	busy("3600").expect(t, 0, "left alone for 1h0m0s")
	busy(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)).expect(t, 0, "left alone for")
}

func TestCancellingEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	tr := newTrial(t, Zipkin, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if _, err := tr.Open(ctx); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestCredentialsAreSentButNeverShown(t *testing.T) {
	for tenantHeader, standIn := range map[string]string{"x-tenant": "jaeger", "X-Scope-OrgID": "tempo"} {
		kind, server := standIns[standIn].kind, standIns[standIn].serve(spread(3, time.Second))
		tr := newTrial(t, kind, overriding(server, "/", func(w http.ResponseWriter, r *http.Request) {
			got := fmt.Sprintln(r.Header.Get("Authorization"), r.Header.Get(tenantHeader), r.Header.Get("X-Own"))
			if _, password, _ := r.BasicAuth(); got != "Bearer s3cret-a s3cret-b s3cret-c\n" && password != "right" {
				http.Error(w, "refused "+strings.TrimPrefix(got, "Bearer")+password, http.StatusUnauthorized)
				return
			}
			server.ServeHTTP(w, r)
		}))
		refused := func(says string) {
			t.Helper()
			if o := tr.expect(t, 0, says); strings.Contains(o.said, "s3cret") {
				t.Error(o.said)
			}
		}
		token, headers, plain := kind.Variable("TOKEN"), kind.Variable("HEADERS"), tr.URL
		tr.env = map[string]string{token: "s3cret-a\n", kind.Variable("TENANT"): "s3cret-b", headers: "\r\nX-Own: s3cret-c\r\n\r\nX-More: m0re"}
		tr.expect(t, 3)
		tr.env[token] = "s3cret-wrong"
		refused("401")
		tr.env[headers] = "s3cret-c"
		refused("NAME: VALUE")
		delete(tr.env, headers)
		tr.URL = strings.Replace(plain, "//", "//ann:s3cret@", 1)
		refused("one of")
		delete(tr.env, token)
		refused("401")
		tr.URL = strings.Replace(plain, "//", "//ann:s3cret%@", 1)
		refused("needs a URL")
		tr.URL = strings.Replace(plain, "//", "//ann:right@", 1)
		tr.expect(t, 3)
	}
	for address, allowed := range map[string]bool{"http://example.com": false, "https://example.com": true, "http://localhost:1": true, "http://[::1]": true} {
		getenv := func(name string) string { return map[string]string{"TEMPO_TOKEN": "t"}[name] }
		if _, err := newClient(Options{Kind: Tempo, URL: address, Getenv: getenv}, defaultLimits); (err == nil) != allowed {
			t.Error(address, err)
		}
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	server := spread(3, time.Second).zipkinServer()
	redirecting := func(to string) *trial {
		return newTrial(t, Zipkin, overriding(http.StripPrefix("/moved", server), "/api", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, to+r.URL.RequestURI(), http.StatusFound)
		}))
	}
	redirecting("/base/moved").expect(t, 3)
	redirecting("/base").expect(t, 0, "without end")
	redirecting(other.URL).expect(t, 0, "redirects to "+other.URL+", which is not followed")
}
