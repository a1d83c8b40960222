package analysis

import (
	"fmt"
	"testing"

	"github.com/causal/causal/event"
)

// hotPairs each add two requests that race on one key, from a time on.
var hotPairs = []struct {
	name string
	add  func(in *incident, at float64)
}{
	{"lost-update", bothRun("SELECT n FROM t WHERE id = 5", "UPDATE t SET n = 1 WHERE id = 5")},
	{"check-then-act", bothRun("SELECT n FROM t WHERE id = 5 AND n > 0", "UPDATE t SET n = n - 1 WHERE id = 5")},
	{"duplicate-insert", bothRun("SELECT id FROM t WHERE email = 'a' LIMIT 1", "INSERT INTO t (email) VALUES ('a')")},
	{"write-skew", bothRun("SELECT count(*) FROM t WHERE event_id = 5", "INSERT INTO t (event_id) VALUES (5)")},
	{"write-skew-ring", func(in *incident, at float64) {
		for i := range 2 {
			row := (2*int(at/7) + i) % 3
			in.request(at, at+40).do(timed(at+1, fmt.Sprint("sql SELECT n FROM t WHERE id = ", 1+row)), timed(at+30, fmt.Sprint("sql UPDATE t SET n = 0 WHERE id = ", 1+(row+1)%3)))
		}
	}},
	{"read-skew", func(in *incident, at float64) {
		in.request(at, at+40).do(timed(at+1, "sql SELECT n FROM t WHERE id = 1"), timed(at+30, "sql SELECT n FROM t WHERE id = 2"), timed(at+35, "sql INSERT INTO u (n) VALUES (1)"))
		in.request(at, at+40).do(timed(at+10, "sql UPDATE t SET n = n - 1 WHERE id = 1"), timed(at+15, "sql UPDATE t SET n = n + 1 WHERE id = 2"))
	}},
	{"stale-cache", func(in *incident, at float64) { addStaleFill(in, at, "c:5") }},
	{"stale-cache-hidden", func(in *incident, at float64) { addStaleFill(in, at, "?") }},
	{"read-before-commit", func(in *incident, at float64) {
		request := in.request(at, at+40).do(timed(at+1, "sql BEGIN"), timed(at+3, "sql UPDATE t SET n = n + 1 WHERE id = 5"), timed(at+30, "sql COMMIT"))
		request.child("send", event.Producer, at+5, at+6).remote("app", event.Consumer, at+8, at+20).do(timed(at+10, "sql SELECT n FROM t WHERE id = 5"))
	}},
	{"stale-read", func(in *incident, at float64) {
		for _, at := range []float64{at, at + 1} {
			in.request(at, at+40, "http.response.status_code", "404").do(timed(at+1, "sql INSERT INTO t (n) VALUES (1)")).
				child("read", event.Client, at+5, at+6, "db.system.name", "postgresql", "db.query.text", "SELECT n FROM t WHERE id = 5", "server.address", "replica")
		}
	}},
	{"lock-overlap", func(in *incident, at float64) {
		in.request(at, at+40).do(timed(at+1, "SET l a NX PX 5"), timed(at+20, "DEL l"))
		in.request(at, at+40).do(timed(at+10, "SET l b NX PX 90"), timed(at+30, "DEL l"))
	}},
}

func timed(at float64, statement string) string { return fmt.Sprintf("%f %s", at, statement) }

func bothRun(read, change string) func(*incident, float64) {
	return func(in *incident, at float64) {
		for _, at := range []float64{at, at + 2} {
			in.request(at, at+40).do(timed(at+1, "sql "+read), timed(at+30, "sql "+change))
		}
	}
}

func addStaleFill(in *incident, at float64, key string) {
	in.request(at, at+40).do(timed(at+1, "GET "+key), timed(at+3, "sql SELECT n FROM t WHERE id = 5"), timed(at+30, "SET "+key+" ? ? ?"))
	in.request(at, at+40).do(timed(at+10, "sql UPDATE t SET n = n + 1 WHERE id = 5"), timed(at+15, "DEL "+key))
}

// BenchmarkHotTable reports on 100,000 requests that race on one row, predicate or key, beside a tenth of them.
func BenchmarkHotTable(b *testing.B) {
	for _, pair := range hotPairs {
		for _, requests := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", pair.name, requests), func(b *testing.B) {
				var in incident
				for i := range requests / 2 {
					pair.add(&in, float64(i)*7)
				}
				batch := &event.Batch{}
				for _, span := range in.spans {
					span.Resource = in.spans[0].Resource
					batch.Spans = append(batch.Spans, *span)
				}
				for b.Loop() {
					r, err := New(event.Merge(batch), DefaultOptions())
					if err != nil {
						b.Fatal(err)
					}
					if report, err := r.Report(Filter{}); err != nil || len(report.Findings) == 0 {
						b.Fatal("found nothing", err)
					}
				}
			})
		}
	}
}
