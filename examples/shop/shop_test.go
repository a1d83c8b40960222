package main

import (
	"bufio"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
)

func TestMain(m *testing.M) {
	if os.Getenv(serviceVariable) != "" {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSQLite(t *testing.T) { testShop(t, "") }

func TestRedis(t *testing.T) { testShop(t, startRedis(t)) }

// testShop checks the keys that are reported against those whose final values show a loss.
func testShop(t *testing.T, redis string) {
	dump := t.TempDir() // shared, so that the second run must replace the first
	for _, fixed := range []bool{false, true} {
		s := settings{Dump: dump, Fixed: fixed, Redis: redis}
		items, files, err := trade(t.Context(), s)
		check(t, err)
		run, err := analyze(t.Context(), files)
		check(t, err)
		var screen strings.Builder
		check(t, show(&screen, s, items, run))

		var lost []string
		for _, item := range items {
			if item.lost() != 0 {
				lost = append(lost, s.recorded(item.key))
			}
		}
		slices.Sort(lost)
		reported, confirmed := map[string]bool{}, map[string]bool{}
		_, conflicts, err := run.Conflicts(analysis.Filter{})
		check(t, err)
		for c := range conflicts {
			reported[c.Resource] = true
			if c.Kind == "lost-update" && c.Certainty == analysis.Confirmed {
				confirmed[c.Resource] = true
			}
		}
		if (len(lost) == 0) != fixed || !slices.Equal(lost, slices.Sorted(maps.Keys(confirmed))) || len(reported) != len(lost) {
			t.Errorf("updates were lost on %v; confirmed are %v, and reported %v\n%s", lost, confirmed, reported, &screen)
		}
		unproven, err := run.Unproven("stock:*", analysis.Filter{})
		if check(t, err); (len(unproven) == 0) != fixed {
			t.Errorf("fixed is %t, and --require-guarded says %q", fixed, unproven)
		}
		// The clocks are skewed on purpose, and otelgrpc ends a server's span after its reply.
		flaws := slices.DeleteFunc(run.Warnings(), func(w analysis.Warning) bool { return w.Code == "clock-inversion" || w.Code == "late-server" })
		if len(flaws) > 0 || run.Summary().Processes != 4 || strings.Contains(screen.String(), "lost-update") == fixed {
			t.Errorf("fixed is %t:\n%s", fixed, &screen)
		}
		spans, err := os.ReadFile(files[1])
		if check(t, err); strings.Contains(string(spans), attr.Op) {
			t.Error("the inventory's spans are annotated")
		}
	}
}

func startRedis(t *testing.T) (address string) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		t.Skip("redis-server is not installed")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address, port := listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	check(t, listener.Close())

	server := exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "", "--dir", t.TempDir())
	log, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the context has killed it
	// Its own word, and not an open port, shows that the address is this server's.
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			return address
		}
	}
	t.Fatal("redis-server did not start")
	return ""
}
