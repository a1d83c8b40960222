//go:build unix

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// shopSpans are Zipkin's spans of requests that begin 10 ms apart. Each reads
// and writes a key of its own, but every hundredth overlaps the one before on its key.
func shopSpans(requests int, start time.Time) (traces [][]map[string]any) {
	for i := range requests {
		at, key := start.UnixMicro()+int64(i)*10_000, i
		if i%100 == 99 {
			at, key = at-9_500, i-1
		}
		span := func(n int, service, kind, name string, from, to int64, statement string) map[string]any {
			s := map[string]any{
				"traceId": shopTrace(i), "id": fmt.Sprintf("%016x", 4*i+n), "name": name, "kind": kind,
				"timestamp": at + from, "duration": to - from, "localEndpoint": map[string]any{"serviceName": service},
			}
			if n > 1 {
				s["parentId"] = fmt.Sprintf("%016x", 4*i+min(n-1, 2))
			}
			if statement != "" {
				s["tags"] = map[string]any{"db.system": "redis", "db.statement": statement}
			}
			return s
		}
		traces = append(traces, []map[string]any{
			span(1, "gateway", "CLIENT", "post", 0, 5000, ""),
			span(2, "stock", "SERVER", "post /reserve", 100, 4900, ""),
			span(3, "stock", "CLIENT", "get", 200, 400, fmt.Sprint("GET stock:", key)),
			span(4, "stock", "CLIENT", "set", 3000, 3200, fmt.Sprint("SET stock:", key, " 0")),
		})
	}
	return traces
}

func shopTrace(request int) string { return fmt.Sprintf("%016x%016x", 0xabc, request+1) }

// startJaeger returns the URLs of its queries and of its intake for Zipkin's spans.
func startJaeger(t *testing.T) (query, intake string) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("CAUSAL_JAEGER"), "jaeger-all-in-one"))
	if err != nil && os.Getenv("CAUSAL_REQUIRE_STORES") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("set CAUSAL_JAEGER to jaeger-all-in-one: ", err)
	}
	for range 3 { // another program may take a port first
		args := []string{"--collector.queue-size=100000", "--log-level=warn"}
		for _, name := range []string{
			"admin.http.", "collector.http-server.", "http-server.",
			"processor.jaeger-binary.server-", "processor.jaeger-compact.server-", "processor.zipkin-compact.server-",
		} {
			args = append(args, "--"+name+"host-port=127.0.0.1:0")
		}
		// Jaeger connects to its own gRPC ports, so it must know them.
		var held []net.Listener
		for _, name := range []string{"query.http-server", "collector.zipkin", "query.grpc-server", "collector.grpc-server"} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			held, args = append(held, listener), append(args, fmt.Sprintf("--%s.host-port=%s", name, listener.Addr()))
		}
		for _, listener := range held {
			must(t, listener.Close())
		}
		query, intake = "http://"+held[0].Addr().String(), "http://"+held[1].Addr().String()
		var log bytes.Buffer
		cmd := exec.CommandContext(t.Context(), path, args...)
		cmd.Env, cmd.Stderr = []string{"JAEGER_DISABLED=true"}, &log
		must(t, cmd.Start())
		ended := make(chan struct{})
		go func() { _ = cmd.Wait(); close(ended) }()
		t.Cleanup(func() { <-ended })
		running := true
		await(t, func() bool {
			select {
			case <-ended:
				running = false
			default:
			}
			return !running || fetch(query+"/api/v3/services") != nil
		})
		if running {
			return query, intake
		}
		t.Log(log.String())
	}
	t.Fatal("Jaeger did not start")
	return "", ""
}

// fetch returns nil unless the answer is 200.
func fetch(address string) []byte {
	response, err := http.Get(address)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	if body, err := io.ReadAll(response.Body); err == nil && response.StatusCode == http.StatusOK {
		return body
	}
	return nil
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not happen in time")
		}
	}
}

func TestRealJaegerGivesTheFindingsOfTheFile(t *testing.T) {
	query, intake := startJaeger(t)
	var spans []map[string]any
	for _, trace := range shopSpans(1000, time.Now().Add(-10*time.Minute)) {
		spans = append(spans, trace...)
	}
	dump, err := json.Marshal(spans)
	must(t, err)
	file := filepath.Join(t.TempDir(), "shop.json")
	must(t, os.WriteFile(file, dump, 0o600))
	response, err := http.Post(intake+"/api/v2/spans", "application/json", bytes.NewReader(dump))
	must(t, err)
	if must(t, response.Body.Close()); response.StatusCode != http.StatusAccepted {
		t.Fatal(response.Status)
	}
	await(t, func() bool {
		return bytes.Count(fetch(query+"/api/traces?service=stock&limit=2000&raw=true"), []byte(`"operationName"`)) == len(spans)
	})

	// A Jaeger from before version 3 of its API has no such routes.
	target, err := url.Parse(query)
	must(t, err)
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(target))
	routes.Handle("/api/v3/", http.NotFoundHandler())
	older := httptest.NewServer(routes)
	defer older.Close()

	output := func(args ...string) string {
		cmd, said := program(t, args...), new(bytes.Buffer)
		cmd.Stderr = said
		out, err := cmd.Output()
		if err != nil || strings.Contains(said.String(), "is cut") {
			t.Fatalf("%v: %v\n%s", args, err, said)
		}
		return string(out)
	}
	findings, conflicts := output("analyze", "--format", "csv", file), output("conflicts", "--limit", "0", file)
	if !strings.Contains(findings, "lost-update") || strings.Count(conflicts, "lost-update") != 10 {
		t.Fatalf("the file should have ten lost updates:\n%s\n%s", findings, conflicts)
	}
	for server, period := range map[string]string{query: "--since=15m", older.URL: "--trace=" + shopTrace(499)} {
		db := filepath.Join(t.TempDir(), "run.db")
		if got := output("ingest", "--db", db, "--jaeger", server, period); !strings.Contains(got, "new        4,000 spans") {
			t.Errorf("%s is not whole:\n%s", period, got)
		}
		if got := output("analyze", "--format", "csv", "--db", db); got != findings {
			t.Errorf("Jaeger gives\n%s\nand the file\n%s", got, findings)
		}
		if got := output("conflicts", "--limit", "0", "--db", db); got != conflicts {
			t.Errorf("Jaeger gives\n%s\nand the file\n%s", got, conflicts)
		}
		if got := output("ingest", "--db", db, "--jaeger", server, "--trace", shopTrace(7), "--since", "1m"); !strings.Contains(got, "duplicate  4 spans") {
			t.Errorf("a trace from before the period is not fetched:\n%s", got)
		}
		failsWith(t, program(t, "analyze", "--jaeger", server, "--trace", shopTrace(5000)), exitUnusable, "no trace has the id")
		failsWith(t, program(t, "analyze", "--jaeger", server, "--since", "3h", "--until", "2h"), exitUnusable, "no traces from")
	}
}
