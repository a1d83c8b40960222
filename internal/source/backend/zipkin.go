package backend

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/causal/causal/event"
)

type zipkin struct{ *client }

func connectZipkin(_ context.Context, c *client) (api, error) { return zipkin{c}, nil }

func (zipkin) services() []string { return []string{""} }

func (z zipkin) search(ctx context.Context, _ string, p period, limit int) (answer, error) {
	return z.getSpans(ctx, "/api/v2/traces", url.Values{
		"endTs": {fmt.Sprint(p.to.UnixMilli())}, "lookback": {fmt.Sprint(p.to.UnixMilli() - p.from.UnixMilli())}, "limit": {strconv.Itoa(limit)},
	}, "zipkin")
}

// trace writes a 64-bit id in 16 digits, as Zipkin stores it.
func (z zipkin) trace(ctx context.Context, id event.TraceID) (answer, error) {
	return z.getTrace(ctx, "/api/v2/trace/"+strings.TrimPrefix(id.String(), strings.Repeat("0", 16)), nil, "zipkin")
}
