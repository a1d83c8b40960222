package causal_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"

	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
)

func (n *node) traced(handler http.Handler) http.Handler {
	return otelhttp.NewHandler(handler, "serve", otelhttp.WithTracerProvider(n.provider), otelhttp.WithPropagators(n.propagator))
}

func (n *node) client(base http.RoundTripper) *http.Client {
	return &http.Client{Transport: otelhttp.NewTransport(n.Transport(base), otelhttp.WithTracerProvider(n.provider), otelhttp.WithPropagators(n.propagator))}
}

func listen(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// fetch reads a whole reply, and returns its header and trailer as text.
func fetch(t *testing.T, client *http.Client, url string, header http.Header) string {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	request.Header = header
	response, err := client.Do(request)
	check(t, err)
	must(io.Copy(io.Discard, response.Body))
	check(t, response.Body.Close())
	var fields strings.Builder
	check(t, response.Header.Write(&fields))
	check(t, response.Trailer.Write(&fields))
	return fields.String()
}

func TestRepliesCarryTheClock(t *testing.T) {
	for name, reply := range map[string]func(w http.ResponseWriter, work func()){
		"nothing": func(_ http.ResponseWriter, work func()) { work() },
		"status":  func(w http.ResponseWriter, work func()) { work(); w.WriteHeader(http.StatusNoContent) },
		"string":  func(w http.ResponseWriter, work func()) { work(); must(io.WriteString(w, "ok")) },
		"copy":    func(w http.ResponseWriter, work func()) { work(); must(io.CopyN(w, strings.NewReader("ok"), 2)) },
		"hints": func(w http.ResponseWriter, work func()) {
			w.WriteHeader(http.StatusEarlyHints)
			work()
			must(w.Write([]byte("ok")))
		},
		"short":    func(w http.ResponseWriter, work func()) { must(io.WriteString(w, "ok")); work() },
		"accepted": func(w http.ResponseWriter, work func()) { w.WriteHeader(http.StatusAccepted); work() },
		"flusher":  func(w http.ResponseWriter, work func()) { w.(http.Flusher).Flush(); work() },
		"control":  func(w http.ResponseWriter, work func()) { check(t, http.NewResponseController(w).Flush()); work() },
		"large":    func(w http.ResponseWriter, work func()) { must(w.Write(make([]byte, 1<<16))); work() },
	} {
		for _, http2 := range []bool{false, true} {
			a, b := newNode("a"), newNode("b")
			var worked atomic.Uint64
			server := httptest.NewUnstartedServer(b.Handler(b.traced(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				reply(w, func() {
					b.Record(r.Context(), causal.Write("k"))
					worked.Store(b.Vector().Get("b"))
				})
			}))))
			if server.EnableHTTP2 = http2; http2 {
				server.StartTLS()
			} else {
				server.Start()
			}
			fields := fetch(t, a.client(server.Client().Transport), server.URL, nil)
			server.Close()
			ended := vectorOf(t, text(a.spans.Ended()[0].Attributes(), attr.EndClock))
			began := vectorOf(t, text(b.spans.Ended()[0].Attributes(), attr.Clock))
			if began.Get("a") == 0 || ended.Get("b") < worked.Load() || strings.Contains(fields, "Causal") {
				t.Errorf("%s, HTTP/2 %t: the server began at %v and worked at %d; the client ended at %v with\n%s", name, http2, began, worked.Load(), ended, fields)
			}
		}
	}
}

func TestStreamsAndUpgrades(t *testing.T) {
	a, b, read := newNode("a"), newNode("b"), make(chan bool)
	mux := http.NewServeMux()
	mux.HandleFunc("/stream", func(w http.ResponseWriter, _ *http.Request) {
		must(io.WriteString(w, "first\n"))
		w.(http.Flusher).Flush()
		<-read
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "Upgrade")
		w.Header().Set("Upgrade", "echo")
		w.WriteHeader(http.StatusSwitchingProtocols)
		conn, buffered, err := w.(http.Hijacker).Hijack()
		check(t, err)
		must(io.WriteString(conn, must(buffered.ReadString('\n'))))
		check(t, conn.Close())
	})
	server := listen(t, b.Handler(b.traced(mux)))
	defer close(read)
	for _, path := range []string{"/echo", "/stream"} {
		before := a.Vector().Get("b")
		response, err := a.client(nil).Get(server.URL + path)
		check(t, err)
		if path == "/echo" {
			must(io.WriteString(response.Body.(io.Writer), "first\n"))
		}
		if line := must(bufio.NewReader(response.Body).ReadString('\n')); line != "first\n" || a.Vector().Get("b") == before {
			t.Errorf("%s: read %q, knowing %v", path, line, a.Vector())
		}
		check(t, response.Body.Close())
	}
}

func TestStrangersGetNoClock(t *testing.T) {
	edge, inner := newNode("edge", causal.WithBaggage()), newNode("inner")
	backend := listen(t, inner.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() })))
	if fields := fetch(t, backend.Client(), backend.URL, nil); strings.Contains(fields, "Causal") {
		t.Errorf("a caller without a clock got\n%s", fields)
	}

	// This proxy lacks our Transport, so it copies the backend's clock into its reply.
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(backend.URL)))
	proxy.Transport = otelhttp.NewTransport(nil, otelhttp.WithTracerProvider(edge.provider), otelhttp.WithPropagators(edge.propagator))
	public := listen(t, edge.PublicHandler(edge.traced(proxy)))
	for _, header := range []http.Header{{"Causal-Clock": {"1~forged:9"}}, {"Baggage": {"user=7", "causal-clock=1~forged:9"}}} {
		fields := fetch(t, public.Client(), public.URL, header)
		if strings.Contains(fields, "Causal") || edge.Vector().Get("forged")+inner.Vector().Get("forged") > 0 || inner.Vector().Get("edge") == 0 {
			t.Errorf("the edge knows %v and the backend %v; the caller got\n%s", edge.Vector(), inner.Vector(), fields)
		}
	}

	misplaced := listen(t, edge.traced(edge.PublicHandler(http.NotFoundHandler())))
	fetch(t, misplaced.Client(), misplaced.URL, nil)
	expectReport(t, "put it outside")
}

func TestOnlyOurHostsGetTheClock(t *testing.T) {
	var saw atomic.Value
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		saw.Store(r.Header.Get(causal.Header) + " " + r.Header.Get("Baggage"))
		w.Header().Set(causal.Header, "1~server:1")
	}))
	for pattern, want := range map[string]string{"127.0.0.0/8": "1~a:1 user=7,causal-clock=1~a:1", "*.internal": " user=7"} {
		a := newNode("a", causal.WithHosts(pattern), causal.WithBaggage())
		forwarded := http.Header{"Causal-Clock": {"1~old:1"}, "Baggage": {"user=7,causal-clock=1~old:1"}}
		fetch(t, a.client(nil), server.URL, forwarded)
		if trusted := a.Vector().Get("server") > 0; saw.Load() != want || trusted != strings.Contains(want, "a:1") || a.say() != "" {
			t.Errorf("with %s the server saw %q, want %q; the client knows %v", pattern, saw.Load(), want, a.Vector())
		}
	}
}

func TestHostPatterns(t *testing.T) {
	clock := causal.New("a", causal.WithHosts("Cart", "*.svc.local"), causal.WithHosts("10.0.0.0/8", "::1", "bad/net"))
	for host, want := range map[string]bool{
		"cart": true, "CART:80": true, "a.b.svc.local.:443": true, "10.1.2.3:80": true, "[::1]:80": true, "[::ffff:10.0.0.1]": true,
		"cart.example": false, "svc.local": false, "evilsvc.local": false, "a.svc.local.example": false, "11.0.0.1": false, "": false,
	} {
		if clock.SharesWith(host) != want {
			t.Errorf("%q should be %t", host, want)
		}
	}
	if causal.New("a", causal.WithHosts()).SharesWith("cart") {
		t.Error("an empty list of hosts allows one")
	}
}
