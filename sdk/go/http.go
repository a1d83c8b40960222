package causal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/sdk/go/internal/hop"
)

// The keys as net/http spells them.
const (
	httpHeader  = "Causal-Clock"
	httpBaggage = "Baggage"
)

// Handler merges a request's clock and sends ours back, which stock
// instrumentation does not. A caller that sent no clock gets none. The reply has
// the clock as of the moment that it leaves, and a streamed one has it again in
// a trailer. The ResponseWriter keeps its optional interfaces. A request that
// gets no span still has a trace id in its logs.
//
// Put it outside otelhttp's handler. A nil handler means http.DefaultServeMux.
func (c *Clock) Handler(next http.Handler) http.Handler {
	next = orDefault(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		carrier, public := propagation.HeaderCarrier(r.Header), new(atomic.Bool)
		own := r.WithContext(context.WithValue(hop.WithRequest(r.Context(), carrier), publicKey{}, public))
		defer handBack(r, own)
		header := c.headerOf(carrier)
		if header == "" {
			next.ServeHTTP(w, own)
			return
		}
		c.problems.report(c.merge(header))
		stamp := func(key string) {
			if !public.Load() {
				w.Header()[key] = []string{c.depart()}
			}
		}
		if (&reply{w: w, prepare: func() { stamp(httpHeader) }, room: shortReply}).serve(next, own) {
			stamp(http.TrailerPrefix + httpHeader)
		}
	})
}

// publicKey has the flag by which a PublicHandler stops a Handler around it from replying with the clock.
type publicKey struct{}

// PublicHandler is Handler for callers that are not ours: it drops their clocks
// unread and sends none back, not even one that a proxied reply holds. It must
// be outside Handler and otelhttp's handler, which would merge the clock first.
func (c *Clock) PublicHandler(next http.Handler) http.Handler {
	next = orDefault(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		public, inHandler := r.Context().Value(publicKey{}).(*atomic.Bool)
		if inHandler {
			public.Store(true)
		}
		if _, inSpan := trace.SpanFromContext(r.Context()).(*span); inHandler || inSpan {
			c.problems.report(errors.New("PublicHandler is inside Handler or a tracing handler, which may have merged a stranger's clock; put it outside"))
		}
		own := r.WithContext(hop.WithRequest(r.Context(), propagation.MapCarrier{}))
		if r.Header[httpHeader] != nil || r.Header[httpBaggage] != nil {
			own = withOwnHeader(own)
			hop.Strip(own.Header, httpHeader, httpBaggage)
		}
		defer handBack(r, own)
		(&reply{w: w, prepare: func() { delete(w.Header(), httpHeader) }}).serve(next, own)
		delete(w.Header(), http.TrailerPrefix+httpHeader)
	})
}

// handBack shows outer handlers the route that a copy of their request took, and
// net/http the uploads that it has to delete.
func handBack(original, served *http.Request) {
	original.Pattern, original.MultipartForm = served.Pattern, served.MultipartForm
}

func orDefault(handler http.Handler) http.Handler {
	if handler == nil {
		return http.DefaultServeMux
	}
	return handler
}

// withOwnHeader copies a request so that its header may be changed.
func withOwnHeader(r *http.Request) *http.Request {
	own := *r
	if own.Header = r.Header.Clone(); own.Header == nil {
		own.Header = http.Header{}
	}
	return &own
}

// Transport sends the clock with each request and merges the reply's. It takes
// that out of the response, so that a proxy does not pass it on.
//
// Put it inside otelhttp's transport, so that the client's span ends after the
// merge. A nil base means http.DefaultTransport.
func (c *Clock) Transport(base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return &transport{c, base}
}

type transport struct {
	clock *Clock
	base  http.RoundTripper
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	c := t.clock
	r = withOwnHeader(r)
	if r.URL == nil || !c.SharesWith(r.URL.Host) {
		hop.Strip(r.Header, httpHeader, httpBaggage)
		return t.base.RoundTrip(r)
	}
	c.inject(propagation.HeaderCarrier(r.Header), c.depart())
	response, err := t.base.RoundTrip(r)
	if err != nil || response == nil {
		return response, err
	}
	// The body of an upgraded connection must stay an io.ReadWriteCloser.
	if c.takeReply(response.Header) && response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = &trailedBody{cmp.Or[io.ReadCloser](response.Body, http.NoBody), response, c}
	}
	return response, nil
}

// CloseIdleConnections is what http.Client looks for.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// takeReply merges and removes a reply's clock, and reports whether it had one.
func (c *Clock) takeReply(fields http.Header) bool {
	values := fields[httpHeader]
	for _, header := range values {
		c.problems.report(c.merge(header))
	}
	delete(fields, httpHeader)
	return len(values) > 0
}

// trailedBody merges the trailer's clock when the body ends.
type trailedBody struct {
	io.ReadCloser
	response *http.Response
	clock    *Clock
}

func (b *trailedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.clock.takeReply(b.response.Trailer)
	}
	return n, err
}
