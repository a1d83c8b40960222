package causal_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

// script makes random calls to a ResponseWriter, and returns what they gave.
func script(w http.ResponseWriter, seed uint64) (results string) {
	random, fields := rand.New(rand.NewPCG(seed, 5)), w.Header()
	for step := range random.IntN(7) {
		text := strings.Repeat("<html>", []int{0, 1, 300, 400, 700}[random.IntN(5)])
		switch random.IntN(9) {
		case 0:
			fields.Set([]string{"Early", "Sum", "Content-Type", http.TrailerPrefix + "Late"}[random.IntN(4)], fmt.Sprint(step))
		case 1:
			fields.Set("Trailer", "Sum")
		case 2:
			fields.Del("Early")
		case 3, 4:
			w.WriteHeader([]int{103, 200, 202, 204, 304, 500}[random.IntN(6)])
		case 5:
			results += fmt.Sprint(w.Write([]byte(text)))
		case 6:
			results += fmt.Sprint(io.WriteString(w, text))
		case 7:
			results += fmt.Sprint(io.Copy(w, io.LimitReader(strings.NewReader(text+"."), 1<<20)))
		case 8:
			results += fmt.Sprint(http.NewResponseController(w).Flush())
		}
	}
	return results
}

func TestHeldRepliesEqualPlainOnes(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		results := make(chan string, 1)
		server := httptest.NewUnstartedServer(newNode("server").Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			results <- script(w, must(strconv.ParseUint(r.URL.RawQuery, 10, 64)))
		})))
		server.EnableHTTP2, server.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		observe := func(transport http.RoundTripper, seed int) string {
			response, err := transport.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint(server.URL, "?", seed), nil)))
			check(t, err)
			body, err := io.ReadAll(response.Body)
			check(t, response.Body.Close())
			response.Header.Del("Date")
			response.Trailer.Del("Causal-Clock")
			return fmt.Sprint(response.Status, response.Header, len(body), err, response.Trailer, <-results)
		}
		plain := server.Client().Transport
		clocked := newNode("client").Transport(plain)
		for seed := range 1000 {
			if got, want := observe(clocked, seed), observe(plain, seed); got != want {
				t.Fatalf("seed %d, HTTP/2 %t:\ngot  %s\nwant %s", seed, http2, got, want)
			}
		}
	}
}
