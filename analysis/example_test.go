package analysis_test

import (
	"fmt"
	"log"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
)

// Two requests read one Redis key, and each writes it back without having seen the other's write.
func Example() {
	shop := event.NewResource(event.StringAttrs("service.name", "shop", "service.instance.id", "shop-0"))
	epoch := time.Date(2025, 3, 14, 9, 0, 0, 1, time.UTC)
	at := func(ms int) int64 { return epoch.Add(time.Duration(ms) * time.Millisecond).UnixNano() }
	request := func(trace string, start, end int) event.Span {
		return event.Span{
			Trace: event.ParseTraceID(trace), ID: event.ParseSpanID("1"), Name: "POST /buy", Kind: event.Server,
			Start: at(start), End: at(end), Resource: shop,
		}
	}
	redis := func(trace, id, command string, start, end int) event.Span {
		return event.Span{
			Trace: event.ParseTraceID(trace), ID: event.ParseSpanID(id), Parent: event.ParseSpanID("1"), Name: command, Kind: event.Client,
			Start: at(start), End: at(end), Resource: shop,
			Attrs: event.StringAttrs("db.system.name", "redis", "db.query.text", command),
		}
	}
	spans := []event.Span{
		request("a", 0, 50), redis("a", "2", "GET stock:7", 1, 3), redis("a", "3", "SET stock:7 4", 40, 42),
		request("b", 10, 30), redis("b", "2", "GET stock:7", 11, 13), redis("b", "3", "SET stock:7 4", 20, 22),
	}

	run, err := analysis.New(event.Merge(&event.Batch{Spans: spans}), analysis.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	findings, err := run.Findings(analysis.Filter{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Println(f.Certainty, f.Kind, "on", f.Example.Resource)
	}
	// Output: confirmed lost-update on stock:7
}
