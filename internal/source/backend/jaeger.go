package backend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/event"
)

// jaeger is searched service by service, as most of its storages demand. Raw
// traces are asked for, since it may otherwise move times and renumber spans.
type jaeger struct {
	*client
	names []string
}

type (
	jaegerV3 struct{ jaeger }
	jaegerV1 struct{ jaeger }
)

// connectJaeger prefers version 3, since new servers have no other search.
func connectJaeger(ctx context.Context, c *client) (api, error) {
	var list struct {
		Services, Data []string
		Errors         []json.RawMessage
	}
	err := c.getJSON(ctx, "/api/v3/services", nil, &list)
	if !hasStatus(err, http.StatusNotFound, http.StatusNotImplemented) && !errors.Is(err, errNotJSON) {
		return jaegerV3{jaeger{c, list.Services}}, err
	}
	if err = c.getJSON(ctx, "/api/services", nil, &list); err == nil && len(list.Errors) > 0 {
		err = fmt.Errorf("its list of services has an error: %s", c.quote(list.Errors[0]))
	}
	return jaegerV1{jaeger{c, list.Data}}, err
}

func (j jaeger) services() []string { return j.names }

// search uses the spellings that every release accepts.
func (j jaegerV3) search(ctx context.Context, service string, p period, limit int) (answer, error) {
	a, err := j.getSpans(ctx, "/api/v3/traces", url.Values{
		"query.service_name":   {service},
		"query.start_time_min": {p.from.UTC().Format(time.RFC3339Nano)},
		"query.start_time_max": {p.to.UTC().Format(time.RFC3339Nano)},
		"query.num_traces":     {strconv.Itoa(limit)},
		"query.raw_traces":     {"true"},
	}, "otlp-json")
	// That is how Jaeger says that nothing matched. A proxy's 404 says no such thing.
	if hasStatus(err, http.StatusNotFound) && strings.Contains(err.Error(), `"httpCode"`) {
		return answer{}, nil
	}
	return a, err
}

func (j jaegerV3) trace(ctx context.Context, id event.TraceID) (answer, error) {
	a, err := j.getTrace(ctx, "/api/v3/traces/"+id.String(), url.Values{"raw_traces": {"true"}}, "otlp-json")
	if hasStatus(err, http.StatusInternalServerError) && strings.Contains(err.Error(), "trace not found") { // as 1.31 says it
		err = errNotFound
	}
	return a, err
}

func (j jaegerV1) search(ctx context.Context, service string, p period, limit int) (answer, error) {
	return j.getSpans(ctx, "/api/traces", url.Values{
		"service": {service}, "start": {fmt.Sprint(p.from.UnixMicro())}, "end": {fmt.Sprint(p.to.UnixMicro())},
		"limit": {strconv.Itoa(limit)}, "raw": {"true"},
	}, "jaeger")
}

func (j jaegerV1) trace(ctx context.Context, id event.TraceID) (answer, error) {
	return j.getTrace(ctx, "/api/traces/"+id.String(), url.Values{"raw": {"true"}}, "jaeger")
}
