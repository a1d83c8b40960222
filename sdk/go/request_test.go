package causal_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/causal/causal/analysis"
	causal "github.com/causal/causal/sdk/go"
)

// alarmsOf leaves out what is only latent.
func alarmsOf(t *testing.T, d dump) []string {
	return slices.DeleteFunc(conflictsOf(t, d.analyze()), func(c string) bool { return strings.HasPrefix(c, "latent") })
}

// loggingService has no tracer. Each request reads a key, pauses and writes it.
func loggingService(t *testing.T, d dump, name string, pause func()) string {
	clock := causal.New(name, causal.WithEventLog(d.log(name)))
	return listen(t, clock.Handler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		clock.Record(r.Context(), causal.Read("k"))
		pause()
		clock.Record(r.Context(), causal.Write("k"))
	}))).URL
}

func TestRequestsRaceInAServiceThatOnlyLogs(t *testing.T) {
	for _, client := range []*http.Client{http.DefaultClient, newNode("caller").client(nil)} {
		d := newDump(t)
		var bothRead, requests sync.WaitGroup
		bothRead.Add(2)
		url := loggingService(t, d, "cart", func() { bothRead.Done(); bothRead.Wait() })
		for range 2 {
			requests.Go(func() { fetch(t, client, url, nil) })
		}
		requests.Wait()
		if got := alarmsOf(t, d); !slices.Equal(got, []string{"confirmed lost-update k"}) {
			t.Errorf("got %q", got)
		}
	}
}

func TestCallsInTurnDoNotRaceInServicesThatOnlyLog(t *testing.T) {
	d, caller := newDump(t), newNode("caller")
	ctx, checkout := caller.tracer.Start(t.Context(), "checkout")
	east, west := loggingService(t, d, "east", func() {}), loggingService(t, d, "west", func() {})
	for _, url := range []string{east, west, west} {
		response, err := caller.client(nil).Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
		check(t, err)
		check(t, response.Body.Close())
	}
	checkout.End()
	_, conflicts, err := d.analyze().Conflicts(analysis.Filter{})
	check(t, err)
	if without := fmt.Sprint(slices.Collect(conflicts)); !strings.Contains(without, "spans are missing") || strings.Contains(without, "confirmed") {
		t.Errorf("without the caller's spans, got %s", without)
	}
	if got := conflictsOf(t, d.analyze(caller)); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestLocksInTurnDoNotOverlapInServicesThatOnlyLog(t *testing.T) {
	d := newDump(t)
	for i, name := range []string{"east", "west"} {
		clock := causal.New(name, causal.WithEventLog(d.log(name)),
			causal.WithTimeSource(func() time.Time { return time.Now().Add(time.Duration(i) * time.Hour) }))
		clock.PublicHandler(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			for _, event := range []causal.Event{causal.Acquire("lock"), causal.Write("k"), causal.Release("lock")} {
				clock.Record(r.Context(), event)
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	}
	if got := conflictsOf(t, d.analyze()); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestPublicRouteInsideHandler(t *testing.T) {
	n := newNode("edge")
	server := listen(t, n.Handler(n.PublicHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() }))))
	if fields := fetch(t, server.Client(), server.URL, http.Header{"Causal-Clock": {"1~stranger:9"}}); strings.Contains(fields, "Causal") {
		t.Errorf("the stranger got\n%s", fields)
	}
	expectReport(t, "put it outside")
}

func TestOuterHandlersSeeTheRouteAndUploadsAreDeleted(t *testing.T) {
	uploads, n := t.TempDir(), newNode("a")
	t.Setenv("TMPDIR", uploads)
	mux := http.NewServeMux()
	mux.HandleFunc("/{name}", func(_ http.ResponseWriter, r *http.Request) {
		if err := r.ParseMultipartForm(1); err != nil || len(must(os.ReadDir(uploads))) != 1 {
			t.Errorf("the upload is not in a file: %v", err)
		}
	})
	for _, handler := range []http.Handler{n.Handler(mux), n.PublicHandler(mux)} {
		var route string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler.ServeHTTP(w, r)
			route = r.Pattern
		}))
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		must(io.WriteString(must(form.CreateFormFile("file", "notes")), "more than a byte"))
		check(t, form.Close())
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/notes", &body))
		request.Header = http.Header{"Content-Type": {form.FormDataContentType()}, "Baggage": {"user=7"}}
		response, err := server.Client().Do(request)
		check(t, err)
		check(t, response.Body.Close())
		server.Close()
		if left := must(os.ReadDir(uploads)); len(left) > 0 || route != "/{name}" {
			t.Errorf("the route is %q, and %v are left", route, left)
		}
	}
}
