package receiver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

var httpStatuses = [...]int{
	stored: http.StatusOK, unavailable: http.StatusServiceUnavailable, malformed: http.StatusBadRequest,
	tooLarge: http.StatusRequestEntityTooLarge, unauthorized: http.StatusUnauthorized, unknownPath: http.StatusNotFound,
	wrongMethod: http.StatusMethodNotAllowed, wrongType: http.StatusUnsupportedMediaType,
}

// HTTP returns a server for OTLP/HTTP.
func (r *Receiver) HTTP() Server {
	return httpServer{&http.Server{
		Handler: http.HandlerFunc(r.serveHTTP), TLSConfig: r.options.TLS.Clone(), ErrorLog: log.New(failedConnections{r}, "", 0),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}}
}

// Adapt makes a Server of any HTTP server, which uses TLS if it has a TLSConfig.
func Adapt(server *http.Server) Server { return httpServer{server} }

type httpServer struct{ server *http.Server }

func (s httpServer) Serve(listener net.Listener) (err error) {
	if s.server.TLSConfig != nil {
		err = s.server.ServeTLS(listener, "", "")
	} else {
		err = s.server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s httpServer) Shutdown(ctx context.Context) {
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
}

// failedConnections notes what net/http logs, such as a failed TLS handshake.
type failedConnections struct{ *Receiver }

func (f failedConnections) Write(line []byte) (int, error) {
	f.note(noConnection, strings.TrimSpace(string(line)))
	return len(line), nil
}

func (r *Receiver) serveHTTP(w http.ResponseWriter, request *http.Request) {
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")) // a bad one is refused below
	e := encoding(mediaType)
	which := slices.IndexFunc(signals, func(s signal) bool { return s.path == request.URL.Path })
	var a answer
	switch {
	case !r.authorized(request.Header.Get("Authorization")):
		w.Header().Set("WWW-Authenticate", "Bearer")
		a = noToken
	case which < 0:
		a = refuse(unknownPath, "there is no %.80q: only /v1/traces and /v1/logs are received", request.URL.Path)
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		a = refuse(wrongMethod, "OTLP is sent with POST, not %.20s", request.Method)
	case e != protobufEncoding && e != jsonEncoding:
		a = refuse(wrongType, "the Content-Type must be %s or %s, not %.80q", protobufEncoding, jsonEncoding, mediaType)
	default:
		a = r.acceptHTTP(w, request, e)
	}
	r.tally(request.RemoteAddr, a)

	var body []byte
	marshal := proto.Marshal
	if e != protobufEncoding {
		e, marshal = jsonEncoding, protojson.Marshal
	}
	if a.outcome == stored {
		body = a.response(signals[which], e)
	} else {
		body, _ = marshal(a.status().Proto()) // only invalid UTF-8 fails, which refuse replaces
	}
	if a.outcome == unavailable {
		w.Header().Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	}
	w.Header().Set("Content-Type", string(e))
	w.WriteHeader(httpStatuses[a.outcome])
	_, _ = w.Write(body) // a client that has gone will send it again
}

func (r *Receiver) acceptHTTP(w http.ResponseWriter, request *http.Request, e encoding) answer {
	if request.ContentLength > maxRequest {
		return oversize
	}
	body := &boundedBody{claim: claim{backlog: &r.backlog}}
	defer body.release()
	packing := strings.ToLower(request.Header.Get("Content-Encoding"))
	err := unpack(body, http.MaxBytesReader(w, request.Body, maxRequest), packing)
	_, overLimit := errors.AsType[*http.MaxBytesError](err)
	_, interrupted := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return r.accept(request.Context(), body.data.Bytes(), e)
	case errors.Is(err, errPacking):
		return refuse(wrongType, "the Content-Encoding must be gzip, zstd or none, not %.80q", packing)
	case errors.Is(err, errBehind):
		return behind
	case overLimit:
		return oversize
	case interrupted:
		return refuse(unavailable, "the body did not arrive: %v", err)
	}
	return refuse(malformed, "cannot read the body: %v", err)
}

var errPacking = errors.New("unknown Content-Encoding")

func unpack(to io.Writer, from io.Reader, packing string) (err error) {
	switch packing {
	case "", "identity":
	case "gzip":
		if from, err = gzip.NewReader(from); err != nil {
			return err
		}
	case "zstd":
		// HTTP allows a window of at most 8 MiB (RFC 9659).
		decoder, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return err
		}
		defer decoder.Close()
		from = decoder
	default:
		return errPacking
	}
	_, err = io.Copy(to, from)
	return err
}

// A boundedBody grows only within the limits on a request and on the backlog.
type boundedBody struct {
	claim
	data bytes.Buffer
}

func (b *boundedBody) Write(more []byte) (int, error) {
	if b.data.Len()+len(more) > maxRequest {
		return 0, &http.MaxBytesError{Limit: maxRequest}
	}
	if !b.grow(len(more)) {
		return 0, errBehind
	}
	return b.data.Write(more)
}
