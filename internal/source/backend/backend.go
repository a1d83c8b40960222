// Package backend pulls the traces of a period from Jaeger, Tempo or Zipkin.
//
// None of them pages, or marks a search that hit its limit. So an answer as
// large as the limit counts as cut, and its period is halved until it is whole.
package backend

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/source/load"
)

// Kind is a product, with the facts of its search.
type Kind struct {
	// Name is its flag, and Title its name in a sentence.
	Name, Title  string
	tenantHeader string
	// step is the shortest period that is searched, and longest, unless zero, the longest.
	step, longest time.Duration
	// unsearched is the age that a trace must have to be found.
	unsearched time.Duration
	// limit is how many traces a search asks for, and lastLimit how many once its period cannot be halved.
	limit, lastLimit int
	connect          func(context.Context, *client) (api, error)
}

// The backends that can be read.
var (
	Jaeger = Kind{Name: "jaeger", Title: "Jaeger", tenantHeader: "X-Tenant", step: time.Millisecond, limit: 500, lastLimit: 10_000, connect: connectJaeger}
	Tempo  = Kind{
		Name: "tempo", Title: "Tempo", tenantHeader: "X-Scope-OrgID", step: time.Second, longest: 168 * time.Hour, unsearched: 30 * time.Second,
		limit: 1000, lastLimit: 100_000, connect: connectTempo,
	}
	Zipkin = Kind{Name: "zipkin", Title: "Zipkin", step: time.Millisecond, limit: 500, lastLimit: 10_000, connect: connectZipkin}
)

// Variable names the environment variable with that ending, as in JAEGER_TOKEN.
func (k Kind) Variable(ending string) string { return strings.ToUpper(k.Name) + "_" + ending }

// api is one version of a backend's routes.
type api interface {
	// services lists the searches that together find every trace; "" is a search of all services.
	services() []string
	search(ctx context.Context, service string, p period, limit int) (answer, error)
	// trace returns errNotFound for an id that the backend lacks.
	trace(ctx context.Context, id event.TraceID) (answer, error)
}

// Options say what to fetch. They are a load.Source.
type Options struct {
	Kind Kind
	URL  string
	// Getenv supplies the credentials.
	Getenv func(string) string
	// Since and Until are the period. Without Since it is the time of each of
	// the Traces, and without Until it ends Now.
	Since, Until, Now time.Time
	// Margin is also fetched on both sides of a period.
	Margin time.Duration
	// Traces are ids, which are fetched whenever they ran. With Since, they may be prefixes or unknown.
	Traces []string
	// Progress, unless nil, is told how far the fetch is, by one goroutine at a time.
	Progress func(step string)
}

// limits bound the load on the server and on this machine.
type limits struct {
	parallel, mostSplits, mostSpans, attempts int
	mostBytes                                 int64
	// firstWait doubles with each attempt. A server that asks for more than longestWait is given up.
	firstWait, longestWait, timeout time.Duration
}

var defaultLimits = limits{
	parallel: 6, mostSplits: 20_000, mostSpans: 20_000_000, attempts: 7, mostBytes: 64 << 20,
	firstWait: 500 * time.Millisecond, longestWait: 2 * time.Minute, timeout: 5 * time.Minute,
}

// Open fetches the spans, and as problems what the backend did not hand over.
func (o Options) Open(ctx context.Context) (load.Stream, error) { return o.open(ctx, defaultLimits) }

func (o Options) open(ctx context.Context, limits limits) (load.Stream, error) {
	if o.Since.IsZero() && len(o.Traces) == 0 {
		return nil, fmt.Errorf("--%s needs --since, as in --since 15m, or --trace ID", o.Kind.Name)
	}
	if o.Until.IsZero() && o.Since.After(o.Now) {
		return nil, errors.New("--since is in the future; a time without an offset is in UTC")
	}
	c, err := newClient(o, limits)
	if err != nil {
		return nil, err
	}
	defer c.http.CloseIdleConnections()
	f := &fetcher{Options: o, limits: limits, harvest: newHarvest(o.Progress)}
	c.waiting = f.waiting
	periods, err := f.run(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", o.Kind.Title, c.base, err)
	}
	// A database forgets an input's problems when that name is loaded again, so the name has the period.
	name := fmt.Sprint(c.base, " ", periods)
	return load.Held(name, o.Kind.Name, f.batches(name)), nil
}

// Shown gives a URL without what may be a credential, even if it is malformed.
func Shown(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || strings.Contains(u.Path, "@") {
		return "URL"
	}
	if u.User != nil {
		u.User = url.User("REDACTED")
	}
	u.RawQuery, u.Fragment = "", ""
	return u.String()
}

// period is the time from one instant up to another.
type period struct{ from, to time.Time }

func (p period) String() string {
	return p.from.UTC().Format(time.RFC3339Nano) + " to " + p.to.UTC().Format(time.RFC3339Nano)
}

// widened adds the margin, and ends on whole steps. To a backend, a time of 0 means none.
func (p period) widened(margin, step time.Duration) period {
	p = period{p.from.Add(-margin).Truncate(step), p.to.Add(margin).Truncate(step).Add(step)}
	if first := time.Unix(1, 0); p.from.Before(first) {
		p.from = first
	}
	return p
}
