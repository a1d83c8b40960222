package backend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest"
)

var (
	errNotFound = errors.New("it was not found")
	errNotJSON  = errors.New("the answer is not the API's JSON; the URL may be that of another service, or of a login page")
)

// answer is what one request gave.
type answer struct {
	// traces counts those that were sent or listed.
	traces int
	spans  []event.Span
	// listed are the traces that have to be fetched one by one.
	listed   []event.TraceID
	problems []event.Problem
	// cuts say why something is missing.
	cuts []string
}

// getJSON decodes an answer that holds no spans.
func (c *client) getJSON(ctx context.Context, path string, query url.Values, into any) error {
	body, err := c.get(ctx, path, query)
	if err == nil && json.Unmarshal(body, into) != nil {
		return errNotJSON
	}
	return err
}

// getTrace is getSpans for a route that names one trace.
func (c *client) getTrace(ctx context.Context, path string, query url.Values, format string) (answer, error) {
	a, err := c.getSpans(ctx, path, query, format)
	if hasStatus(err, http.StatusNotFound) || err == nil && len(a.spans)+len(a.cuts) == 0 {
		return answer{}, errNotFound
	}
	return a, err
}

// getSpans reads an answer in one of ingest.Formats.
func (c *client) getSpans(ctx context.Context, path string, query url.Values, format string) (a answer, err error) {
	body, err := c.get(ctx, path, query)
	if body = bytes.TrimSpace(body); err != nil || len(body) == 0 {
		return answer{}, err
	}
	if body[0] != '{' && body[0] != '[' {
		return answer{}, errNotJSON
	}
	// A stream that fails has its status already, and ends in a line with the error.
	if last := body[bytes.LastIndexByte(body, '\n')+1:]; bytes.HasPrefix(last, []byte(`{"error":`)) {
		return answer{}, fmt.Errorf("the answer ends in an error: %s", c.quote(last))
	}
	traces := map[event.TraceID]bool{}
	_, err = ingest.Read(ctx, path, bytes.NewReader(body), ingest.Options{Format: format}, func(batch *event.Batch) error {
		for i := range batch.Spans {
			traces[batch.Spans[i].Trace] = true
		}
		a.spans = append(a.spans, batch.Spans...)
		for _, p := range batch.Problems {
			p.Message = c.scrub(p.Message)
			if a.problems = append(a.problems, p); p.Skipped || p.Code == "partial-trace" || p.Code == "unmatched-text" {
				a.cuts = append(a.cuts, p.Message)
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, ingest.ErrNoRecords) {
		return answer{}, errors.New(c.quote([]byte(err.Error())))
	}
	a.traces = len(traces)
	return a, nil
}
