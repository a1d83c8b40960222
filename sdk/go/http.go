package causal

import (
	"cmp"
	"errors"
	"io"
	"net/http"

	"github.com/felixge/httpsnoop"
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
// instrumentation does not. A caller that sent no clock gets none. The reply
// has the clock as of its first byte, and a streamed one has it again in a
// trailer. The ResponseWriter keeps its optional interfaces.
//
// Put it outside otelhttp's handler. A nil handler means http.DefaultServeMux.
func (c *Clock) Handler(next http.Handler) http.Handler {
	next = orDefault(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := c.headerOf(propagation.HeaderCarrier(r.Header))
		if header == "" {
			next.ServeHTTP(w, r)
			return
		}
		c.problems.report(c.merge(header))
		stamp := func(key string) { w.Header()[key] = []string{c.depart()} }
		if serve(next, w, r, func() { stamp(httpHeader) }) {
			stamp(http.TrailerPrefix + httpHeader)
		}
	})
}

// PublicHandler is Handler for callers that are not ours: it drops their clocks
// unread and sends none back, not even one that a proxied reply holds. It must
// be outside otelhttp's handler, which would otherwise merge the clock first.
func (c *Clock) PublicHandler(next http.Handler) http.Handler {
	next = orDefault(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, late := trace.SpanFromContext(r.Context()).(*span); late {
			c.problems.report(errors.New("PublicHandler is inside a tracing handler, which may have merged a stranger's clock; put it outside"))
		}
		if r.Header[httpHeader] != nil || r.Header[httpBaggage] != nil {
			r = withOwnHeader(r)
			hop.Strip(r.Header, httpHeader, httpBaggage)
		}
		serve(next, w, r, func() { delete(w.Header(), httpHeader) })
		delete(w.Header(), http.TrailerPrefix+httpHeader)
	})
}

func orDefault(handler http.Handler) http.Handler {
	if handler == nil {
		return http.DefaultServeMux
	}
	return handler
}

// serve runs a handler and calls prepare just before the reply's header is
// fixed. It reports whether that happened before the handler returned.
func serve(next http.Handler, w http.ResponseWriter, r *http.Request, prepare func()) (began bool) {
	begin := func() {
		if !began {
			began = true
			prepare()
		}
	}
	next.ServeHTTP(httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(writeHeader httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(code int) {
				if code >= http.StatusOK || code == http.StatusSwitchingProtocols {
					begin()
				}
				writeHeader(code)
			}
		},
		Write: func(write httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(b []byte) (int, error) { begin(); return write(b) }
		},
		ReadFrom: func(readFrom httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) { begin(); return readFrom(source) }
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() { begin(); flush() }
		},
	}), r)
	if !began {
		prepare()
	}
	return began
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
