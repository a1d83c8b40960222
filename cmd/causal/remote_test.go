//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// fakeZipkin searches by the root's start, and sends at most limit traces and at most its own cap.
func fakeZipkin(t *testing.T, traces [][]map[string]any, most int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
			return n
		}
		found, end, lookback := []any{}, number("endTs")*1000, number("lookback")*1000
		for _, trace := range traces {
			if r.URL.Path == "/api/v2/trace/"+trace[0]["traceId"].(string) {
				_ = json.NewEncoder(w).Encode(trace)
				return
			}
			if at := trace[0]["timestamp"].(int64); end-lookback <= at && at <= end && len(found) < min(most, int(number("limit"))) {
				found = append(found, trace)
			}
		}
		_ = json.NewEncoder(w).Encode(found)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBackendFlagsAreCheckedBeforeAnyRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("asked for", r.URL) }))
	defer server.Close()
	for args, says := range map[string]string{
		"analyze --jaeger URL":                                  "needs --since",
		"analyze --tempo URL --since 2d":                        "an age in h, m or s",
		"analyze --tempo URL --since 09:00":                     "needs its date",
		"analyze --tempo URL --since 2200-01-01":                "in the future",
		"clocks --zipkin URL --since 5m --until 10m":            "--until is before --since",
		"clocks --trace abc x":                                  "--trace needs --jaeger",
		"analyze --zipkin zipkin --since 5m":                    "needs a URL",
		"analyze --zipkin URL/?a=b --since 5m":                  "no parameters",
		"analyze --zipkin URL --zipkin URL --since 5m":          "takes one URL",
		"analyze --zipkin URL --since 5m missing.json":          "missing.json",
		"analyze --zipkin URL --since 5m --trino URL --table t": "cannot see the accesses in other inputs",
	} {
		failsWith(t, program(t, strings.Fields(strings.ReplaceAll(args, "URL", server.URL))...), exitUnusable, says)
	}
}

func TestBackendMixesWithFilesAndHidesItsPassword(t *testing.T) {
	traces := shopSpans(100, time.Now().Add(-10*time.Minute))
	rival, err := json.Marshal(traces[99])
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("r", rival, 0o600))
	server := strings.Replace(fakeZipkin(t, traces[:99], 1e6), "//", "//ann:hunter2@", 1)
	for _, args := range [][]string{{"--since", "15m"}, {"--trace", shopTrace(98)}} {
		screen := succeed(t, program(t, append([]string{"analyze", "--zipkin", server, "r"}, args...)...))
		if !strings.Contains(screen, "400 spans") || !strings.Contains(screen, "lost-update") || !strings.Contains(screen, "REDACTED@") || strings.Contains(screen, "hunter2") {
			t.Errorf("%v:\n%s", args, screen)
		}
	}
	succeed(t, program(t, "clocks", "--zipkin", server, "--trace", shopTrace(98)))
	succeed(t, program(t, "ingest", "--db", "run.db", "--zipkin", server, "--since", "15m"))
	if stored, err := os.ReadFile("run.db"); err != nil || strings.Contains(string(stored), "hunter2") {
		t.Errorf("the database has the password (%v)", err)
	}
}

func TestCutResultPassesNoCheck(t *testing.T) {
	start := time.Now().Add(-10 * time.Minute)
	traces := shopSpans(90, start)
	// 600 more requests begin within one millisecond.
	for _, trace := range shopSpans(690, start)[90:] {
		trace[0]["timestamp"] = start.UnixMilli()*1000 - 30_000_500
		traces = append(traces, trace[:1])
	}
	whole, capped := fakeZipkin(t, traces, 1e6), fakeZipkin(t, traces, 500)
	succeed(t, program(t, "analyze", "--fail-on", "possible", "--strict", "--zipkin", whole, "--since", "15m"))

	db := filepath.Join(t.TempDir(), "run.db")
	failsWith(t, program(t, "analyze", "--strict", "--zipkin", capped, "--since", "15m"), exitUnusable, "stopped at 500 traces")
	failsWith(t, program(t, "analyze", "--fail-on", "possible", "--db", db, "--zipkin", capped, "--since", "15m"), exitUnseen, "stopped at 500 traces")
	// Another period of that server does not make up for it.
	succeed(t, program(t, "ingest", "--db", db, "--zipkin", capped, "--since", start.Add(time.Minute).Format(time.RFC3339)))
	failsWith(t, program(t, "conflicts", "--fail-on", "possible", "--db", db), exitUnseen, "result was cut")
	failsWith(t, program(t, "resources", "--require-guarded", "*", "--db", db), exitFailedCheck, "result was cut")
	if said := succeed(t, program(t, "conflicts", "--fail-on", "possible", "--allow-unchecked", "--db", db)); !strings.Contains(said, "result was cut") {
		t.Error(said)
	}
}

func TestFetchShowsThatItWaitsAndStopsOnCtrlC(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "100")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	db := filepath.Join(t.TempDir(), "run.db")
	cmd := program(t, "ingest", "--db", db, "--tempo", server.URL, "--since", "15m")
	cmd.Env = append(os.Environ(), "TERM=xterm")
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer func() { _ = terminal.Close() }()
	for shown, buffer := "", make([]byte, 1024); !strings.Contains(shown, "Tempo is busy; asking again in 1m40s"); {
		n, err := terminal.Read(buffer)
		if shown += string(buffer[:n]); err != nil {
			t.Fatal(err, shown)
		}
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, terminal)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted {
		t.Error(cmd.ProcessState)
	}
	if _, err := os.Stat(db); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a database was begun (%v)", err)
	}
}
