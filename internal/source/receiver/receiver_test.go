package receiver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	spb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/causal/causal/event"
	"github.com/causal/causal/store"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a receiver on two loopback ports, with a new database.
type site struct {
	*Receiver
	testing.TB
	db        *store.Store
	path, url string
	conn      *grpc.ClientConn
}

func start(t testing.TB, server Server) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		server.Shutdown(context.Background())
		check(t, <-served)
	})
	return listener.Addr().String()
}

func newSite(t testing.TB, options Options) *site {
	s := &site{TB: t, path: filepath.Join(t.TempDir(), "live.db")}
	var err error
	s.db, err = store.Open(t.Context(), s.path)
	check(t, err)
	s.Receiver = New(s.db, options)
	t.Cleanup(func() {
		s.Close()
		check(t, s.db.Close())
	})
	s.url = "http://" + start(t, s.HTTP())
	s.conn, err = grpc.NewClient(start(t, s.GRPC()), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { check(t, s.conn.Close()) })
	return s
}

func (s *site) stored() *event.Set {
	batches, err := s.db.Read(s.Context())
	check(s, err)
	return event.Merge(batches...)
}

type post struct {
	method, path, mediaType, packing, token string
	body                                    []byte
}

func (s *site) send(p post) (code int, header http.Header, body []byte) {
	request, err := http.NewRequest(cmp.Or(p.method, "POST"), s.url+cmp.Or(p.path, "/v1/traces"), bytes.NewReader(p.body))
	check(s, err)
	request.Header.Set("Content-Type", cmp.Or(p.mediaType, string(protobufEncoding)))
	request.Header.Set("Content-Encoding", p.packing)
	request.Header.Set("Authorization", p.token)
	response, err := http.DefaultClient.Do(request)
	check(s, err)
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	check(s, err)
	return response.StatusCode, response.Header, body
}

func (s *site) call(service string, body []byte, options ...grpc.CallOption) (reply []byte, _ *status.Status) {
	err := s.conn.Invoke(s.Context(), "/"+service+"/Export", body, &reply, append(options, grpc.ForceCodecV2(rawCodec{}))...)
	return reply, status.Convert(err)
}

// spans makes a request with these span ids, of which 0 is invalid.
func spans(t testing.TB, e encoding, ids ...uint64) []byte {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, id := range ids {
		span := list.AppendEmpty()
		span.SetTraceID([16]byte{1})
		span.SetSpanID([8]byte(binary.BigEndian.AppendUint64(nil, id)))
		span.SetStartTimestamp(1)
	}
	body, err := map[encoding]ptrace.Marshaler{protobufEncoding: &ptrace.ProtoMarshaler{}, jsonEncoding: &ptrace.JSONMarshaler{}}[e].MarshalTraces(traces)
	check(t, err)
	return body
}

func gzipped(t testing.TB, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	check(t, cmp.Or(err, w.Close()))
	return packed.Bytes()
}

func TestHTTPAnswers(t *testing.T) {
	const json = string(jsonEncoding)
	s, one, oneJSON := newSite(t, Options{}), spans(t, protobufEncoding, 99), spans(t, jsonEncoding, 99)
	zstdWriter, err := zstd.NewWriter(nil)
	check(t, err)
	for name, c := range map[string]struct {
		post
		code, adds int
	}{
		"protobuf":           {post{body: spans(t, protobufEncoding, 1)}, 200, 1},
		"JSON":               {post{mediaType: "Application/JSON; charset=utf-8", body: spans(t, jsonEncoding, 2)}, 200, 1},
		"gzip":               {post{mediaType: json, packing: "gzip", body: gzipped(t, spans(t, jsonEncoding, 3))}, 200, 1},
		"zstd":               {post{packing: "zstd", body: zstdWriter.EncodeAll(spans(t, protobufEncoding, 4), nil)}, 200, 1},
		"a later field":      {post{body: append([]byte{2 << 3, 1}, spans(t, protobufEncoding, 5)...)}, 200, 1},
		"empty":              {post{}, 200, 0},
		"empty JSON":         {post{mediaType: json, body: []byte("{}")}, 200, 0},
		"no spans":           {post{body: spans(t, protobufEncoding)}, 200, 0},
		"cut protobuf":       {post{body: append(one[:len(one):len(one)], one[:9]...)}, 400, 0},
		"cut JSON":           {post{mediaType: json, body: oneJSON[:len(oneJSON)-1]}, 400, 0},
		"other JSON":         {post{mediaType: json, body: []byte(`{"spans":[]}`)}, 400, 0},
		"no usable span":     {post{body: spans(t, protobufEncoding, 0)}, 400, 0},
		"undeclared gzip":    {post{mediaType: json, body: gzipped(t, oneJSON)}, 400, 0},
		"gzip within gzip":   {post{packing: "gzip", body: gzipped(t, gzipped(t, one))}, 400, 0},
		"cut gzip":           {post{packing: "gzip", body: gzipped(t, one)[:20]}, 400, 0},
		"metrics":            {post{path: "/v1/metrics"}, 404, 0},
		"GET":                {post{method: "GET"}, 405, 0},
		"large unpacked":     {post{packing: "gzip", body: gzipped(t, make([]byte, maxRequest+1))}, 413, 0},
		"text":               {post{mediaType: "text/plain", body: oneJSON}, 415, 0},
		"another compressor": {post{packing: "br", body: one}, 415, 0},
	} {
		before := len(s.stored().Spans)
		code, header, body := s.send(c.post)
		if added := len(s.stored().Spans) - before; code != c.code || added != c.adds {
			t.Errorf("%s: status %d and %d spans, want %d and %d: %q", name, code, added, c.code, c.adds, body)
		}
		wantType, unmarshal, success := protobufEncoding, proto.Unmarshal, ""
		if c.mediaType != "" {
			wantType, unmarshal, success = jsonEncoding, protojson.Unmarshal, "{}"
		}
		var refusal spb.Status
		if header.Get("Content-Type") != string(wantType) || code == 200 && string(body) != success ||
			code != 200 && (unmarshal(body, &refusal) != nil || refusal.GetMessage() == "") {
			t.Errorf("%s: the answer is %q in %s", name, body, header.Get("Content-Type"))
		}
	}
	if s.backlog.Load() != 0 {
		t.Errorf("%d bytes stay claimed", s.backlog.Load())
	}
}

func TestGRPCAnswers(t *testing.T) {
	s := newSite(t, Options{})
	for name, c := range map[string]struct {
		service string
		body    []byte
		code    codes.Code
	}{
		"a span":         {signals[0].service, spans(t, protobufEncoding, 1), codes.OK},
		"empty":          {signals[1].service, nil, codes.OK},
		"garbage":        {signals[0].service, []byte("hello"), codes.InvalidArgument},
		"large unpacked": {signals[0].service, make([]byte, maxRequest+1), codes.ResourceExhausted},
		"metrics":        {"opentelemetry.proto.collector.metrics.v1.MetricsService", nil, codes.Unimplemented},
	} {
		if _, got := s.call(c.service, c.body, grpc.UseCompressor("gzip")); got.Code() != c.code || len(got.Details()) > 0 {
			t.Errorf("%s: got %v, want %v", name, got, c.code)
		}
	}
	if got := len(s.stored().Spans); got != 1 {
		t.Errorf("stored %d spans", got)
	}
}

func TestDamagedSpansAreRejectedAloneAndCounted(t *testing.T) {
	var notes []string
	s := newSite(t, Options{Note: func(text string) { notes = append(notes, text) }})
	responses := [3]ptraceotlp.ExportResponse{ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse()}
	_, _, body := s.send(post{body: spans(t, protobufEncoding, 0, 1, 0)})
	check(t, responses[0].UnmarshalProto(body))
	_, _, body = s.send(post{mediaType: string(jsonEncoding), body: spans(t, jsonEncoding, 0, 2, 0)})
	check(t, responses[1].UnmarshalJSON(body))
	body, _ = s.call(signals[0].service, spans(t, protobufEncoding, 0, 3, 0))
	check(t, responses[2].UnmarshalProto(body))
	for i, response := range responses {
		if p := response.PartialSuccess(); p.RejectedSpans() != 2 || !strings.Contains(p.ErrorMessage(), "no span id") {
			t.Errorf("response %d rejects %d: %q", i, p.RejectedSpans(), p.ErrorMessage())
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if set := s.stored(); len(set.Spans) != 3 || len(set.Problems) != 1 || set.Problems[0].Count != 6 || s.totals.Damaged != 6 || len(notes) != 1 {
		t.Errorf("stored %d spans and %+v, counted %+v, noted %q", len(set.Spans), set.Problems, s.totals, notes)
	}
}

func TestLogsKeepTheirOrderAndSurviveResending(t *testing.T) {
	s := newSite(t, Options{})
	for _, request := range []string{"z y y", "b a", "z y y", "c"} {
		records := `{"body":{"stringValue":"` + strings.ReplaceAll(request, " ", `"}},{"body":{"stringValue":"`) + `"}}`
		s.send(post{path: "/v1/logs", mediaType: string(jsonEncoding), body: []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + records + `]}]}]}`)})
	}
	got := ""
	for _, log := range s.stored().Logs {
		got += log.Body
	}
	if got != "zyybac" {
		t.Errorf("stored %q", got)
	}
}

func TestToken(t *testing.T) {
	s := newSite(t, Options{Token: "sesame"})
	for header, want := range map[string]int{"": 401, "sesame": 401, "Basic sesame": 401, "Bearer sesam": 401, "Bearer ": 401, "bearer sesame": 200} {
		if code, _, _ := s.send(post{token: header}); code != want {
			t.Errorf("%q: status %d, want %d", header, code, want)
		}
	}
	if _, got := s.call(signals[0].service, spans(t, protobufEncoding, 1)); got.Code() != codes.Unauthenticated || len(s.stored().Spans) > 0 {
		t.Errorf("gRPC without a token: %v", got)
	}
}

func TestAsksToComeAgainWhenBehind(t *testing.T) {
	for name, obstruct := range map[string]func(*site) (clear func()){
		"a full backlog": func(s *site) func() {
			others := &claim{backlog: &s.backlog}
			others.grow(maxBacklog)
			return others.release
		},
		"another writer": func(s *site) func() {
			other, err := store.Open(s.Context(), s.path)
			check(s, err)
			load, err := other.Begin(s.Context())
			check(s, err)
			return func() {
				load.Rollback()
				check(s, other.Close())
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, body := newSite(t, Options{}), spans(t, protobufEncoding, 1)
			clear := obstruct(s)
			called := make(chan *status.Status)
			go func() {
				_, got := s.call(signals[0].service, body)
				called <- got
			}()
			code, header, _ := s.send(post{body: body})
			if got := <-called; code != 503 || header.Get("Retry-After") != "1" || got.Code() != codes.Unavailable || len(got.Details()) != 1 {
				t.Errorf("HTTP %d %v, gRPC %v", code, header, got)
			}
			clear()
			before := len(s.stored().Spans)
			if code, _, _ := s.send(post{body: body}); before != 0 || code != 200 || len(s.stored().Spans) != 1 {
				t.Errorf("%d spans before sending again, and then status %d", before, code)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(spans(f, protobufEncoding, 1, 0), false)
	f.Add(spans(f, jsonEncoding, 1, 0), true)
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		e, response := protobufEncoding, ptraceotlp.NewExportResponse()
		unmarshal := response.UnmarshalProto
		if isJSON {
			e, unmarshal = jsonEncoding, response.UnmarshalJSON
		}
		request, a := decode(t.Context(), body, e)
		if a.outcome == stored {
			check(t, unmarshal(a.response(signals[0], e)))
		} else if _, err := proto.Marshal(a.status().Proto()); err != nil || request != nil || a.outcome != malformed {
			t.Fatalf("%+v with %d batches: %v", a, len(request), err)
		}
	})
}
