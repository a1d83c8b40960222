package backend

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/causal/causal/event"
)

// tempo lists ids, and sends each trace on its own.
type tempo struct {
	*client
	// old is set once the server has shown that it lacks /api/v2/traces.
	old atomic.Bool
}

func connectTempo(_ context.Context, c *client) (api, error) { return &tempo{client: c}, nil }

func (*tempo) services() []string { return []string{""} }

func (t *tempo) search(ctx context.Context, _ string, p period, limit int) (a answer, err error) {
	var found struct {
		Traces  []struct{ TraceID string }
		Metrics struct{ CompletedJobs, TotalJobs int }
	}
	err = t.getJSON(ctx, "/api/search", url.Values{
		"q": {"{}"}, "start": {fmt.Sprint(p.from.Unix())}, "end": {fmt.Sprint(p.to.Unix())}, "limit": {strconv.Itoa(limit)}, "spss": {"1"},
	}, &found)
	if err != nil {
		return answer{}, err
	}
	for _, trace := range found.Traces {
		id := event.ParseTraceID(fmt.Sprintf("%032s", trace.TraceID))
		if id.IsZero() || id.IsOpaque() {
			a.cuts = append(a.cuts, "a trace was listed without a valid id")
			continue
		}
		a.listed = append(a.listed, id)
	}
	a.traces = len(found.Traces)
	if m := found.Metrics; m.CompletedJobs < m.TotalJobs && a.traces < limit {
		a.cuts = append(a.cuts, fmt.Sprintf("the search from %s finished %d of its %d jobs", p, m.CompletedJobs, m.TotalJobs))
	}
	return a, nil
}

// trace names no period, which would skip blocks, and keeps similar spans from being folded into one.
func (t *tempo) trace(ctx context.Context, id event.TraceID) (answer, error) {
	query := url.Values{"span_pruning": {"false"}}
	if !t.old.Load() {
		if a, err := t.getTrace(ctx, "/api/v2/traces/"+id.String(), query, "otlp-json"); !errors.Is(err, errNotFound) {
			return a, err
		}
	}
	a, err := t.getTrace(ctx, "/api/traces/"+id.String(), query, "otlp-json")
	if err == nil {
		t.old.Store(true)
	}
	return a, err
}
