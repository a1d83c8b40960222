// Package guide_test builds the programs that the docs show, and uses them as a reader would.
package guide_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/internal/source/load"
)

const (
	key = "a key for the guide"
	// charging is how long both programs wait between their read and their write.
	charging = 200 * time.Millisecond
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheGuideFindsItsRace(t *testing.T) {
	page, err := os.ReadFile("../../docs/sdk.md")
	check(t, err)
	_, program, _ := strings.Cut(string(page), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	expectLostUpdate(t, program, "stock:"+attr.NewDigester(key).Digest([]byte("42")))
}

// This one sets OpenTelemetry up by hand, and annotates its accesses.
func TestAnAnnotatedProgramFindsItsRace(t *testing.T) {
	program, err := os.ReadFile("testdata/annotated.go")
	check(t, err)
	expectLostUpdate(t, string(program), "stock:42")
}

func expectLostUpdate(t *testing.T, program, resource string) {
	if runtime.GOOS == "windows" {
		t.Skip("the programs stop at an interrupt, which cannot be sent here")
	}
	folder, address := t.TempDir(), freeAddress(t)
	source, binary := filepath.Join(folder, "main.go"), filepath.Join(folder, "shop")
	check(t, os.WriteFile(source, []byte(strings.ReplaceAll(program, "localhost:8080", address)), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	service := exec.CommandContext(t.Context(), binary)
	service.Dir, service.Stderr, service.Env = folder, os.Stderr, append(os.Environ(), "OTEL_SERVICE_NAME=shop", attr.KeyVariable+"="+key)
	check(t, service.Start())
	// The service takes a while to listen, and a busy machine may keep the buyers apart.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := buyTwiceAtOnce(address)
		if err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	check(t, service.Process.Signal(os.Interrupt))
	check(t, service.Wait())

	set, err := load.Set(t.Context(), load.Options{Inputs: []string{filepath.Join(folder, "shop.jsonl")}, Strict: true})
	check(t, err)
	run, err := analysis.New(set, analysis.DefaultOptions())
	check(t, err)
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	check(t, err)
	var found []string
	for c := range conflicts {
		if c.Kind == "lost-update" && c.Certainty == analysis.Confirmed && c.Resource == resource && len(run.Warnings()) == 0 {
			return
		}
		found = append(found, c.Certainty+" "+c.Kind+" "+c.Resource)
	}
	t.Errorf("found %q, with the warnings %v", found, run.Warnings())
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

// buyTwiceAtOnce succeeds only if it was too quick for one charge to have followed the other.
func buyTwiceAtOnce(address string) error {
	var buyers sync.WaitGroup
	var errs [2]error
	start := time.Now()
	for i := range errs {
		buyers.Go(func() {
			response, err := http.PostForm("http://"+address+"/buy", url.Values{"item": {"42"}})
			if errs[i] = err; err == nil {
				if errs[i] = response.Body.Close(); response.StatusCode != http.StatusOK {
					errs[i] = errors.New(response.Status)
				}
			}
		})
	}
	buyers.Wait()
	if took := time.Since(start); took >= 2*charging {
		return fmt.Errorf("the buyers took %s, so they may not have met", took)
	}
	return errors.Join(errs[:]...)
}
