package skew

import (
	"fmt"
	"testing"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

func (w *world) stamp(span int, process, start, end string) {
	w.spans[span].Attrs = event.StringAttrs(attr.Process, process, attr.Clock, start, attr.EndClock, end)
}

// The server works for 300 ms and replies. Its span ends then, or runs on for
// a time that still fits in the client's wait, so that only clocks can tell.
func TestAClockOnAReplyBoundsTheOffset(t *testing.T) {
	const work, seenToEnd, seenToReply, unseen = 300 * ms, "~server:5", "~server:3", ""
	for seed := range uint64(300) {
		w := newWorld(seed)
		client, server := newHost("client", 0), newHost("server", w.random.Int64N(2*second)-second)
		server.ppm = float64(w.random.IntN(180) - 90)
		seen := []string{seenToEnd, seenToReply, unseen}[seed%3]
		start := 5*ms + w.delay()
		reply := start + work
		end := reply
		if seen != seenToEnd {
			end += 4 * ms
		}
		call := w.span(client, event.Client, graph.None, 1, reply+w.delay())
		served := w.span(server, event.Server, call, start, end)
		query := w.span(server, event.Internal, served, start+1, reply-1)
		w.stamp(call, "client", "1~client:1", "1~client:2"+seen)
		w.stamp(served, "server", "1~server:1~client:1", "1~server:4~client:1")
		w.stamp(query, "server", "1~server:2~client:1", "1~server:3~client:1")

		c := w.measure(defaults)
		for a := range graph.ID(len(w.g.Events)) {
			for b := range graph.ID(len(w.g.Events)) {
				_, from := w.real(a)
				_, to := w.real(b)
				got := c.Between(a, b)
				if !got.holds(to-from) || seen != unseen && (got.Max-got.Min > 6*ms || !measuredOnly(got)) {
					t.Fatal(fmt.Sprintf("seed %d, with %q on the reply:", seed, seen), got, "for", to-from)
				}
			}
		}
	}
}
