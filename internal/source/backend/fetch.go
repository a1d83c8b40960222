package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/event"
)

type fetcher struct {
	Options
	limits
	*harvest
	api    api
	group  *errgroup.Group
	splits atomic.Int64
}

// run fills the harvest, and returns the periods that it searched.
func (f *fetcher) run(ctx context.Context, c *client) (periods []period, err error) {
	if f.api, err = f.Kind.connect(ctx, c); err != nil {
		return nil, err
	}
	periods, named, err := f.locate(ctx)
	if err != nil {
		return nil, err
	}
	for i, p := range periods {
		if age := f.Kind.unsearched; age > 0 && p.to.After(f.Now.Add(-age)) {
			f.cut(fmt.Sprintf("%s does not search the last %s; end the period earlier, as with --until %[2]s", f.Kind.Title, age))
		}
		periods[i] = p.widened(f.Margin, f.Kind.step)
	}
	f.group, ctx = errgroup.WithContext(ctx)
	f.group.SetLimit(f.parallel)
	f.group.Go(func() error { return f.searchAll(ctx, periods) })
	if err := f.group.Wait(); err != nil {
		return nil, err
	}
	// A search may give another version of a trace than its own route does, so only one is kept.
	for _, a := range named {
		if len(a.spans) == 0 || f.claim(a.spans[0].Trace) {
			f.keep(a)
		}
	}
	switch {
	case len(f.spans) > 0:
		return periods, nil
	case len(f.problems) > 0:
		return nil, fmt.Errorf("no traces from %s: %s", periods[0], f.problems[0].Message)
	}
	return nil, fmt.Errorf("no traces from %s; a time without an offset is in UTC", periods[0])
}

// wholeID allows for the leading zeros that Tempo and Jaeger drop.
var wholeID = regexp.MustCompile(`^[[:xdigit:]]{13,32}$`)

// locate returns the periods to search, and the traces that were named.
func (f *fetcher) locate(ctx context.Context) (periods []period, named []answer, err error) {
	around := f.Since.IsZero()
	if !around {
		periods = append(periods, period{f.Since, cmp.Or(f.Until, f.Now)})
	}
	for _, text := range f.Traces {
		a, err := answer{}, errNotFound
		if text = strings.TrimSpace(text); wholeID.MatchString(text) {
			a, err = f.api.trace(ctx, event.ParseTraceID(text))
		}
		if errors.Is(err, errNotFound) && !around {
			continue
		}
		if errors.Is(err, errNotFound) {
			return nil, nil, fmt.Errorf("no trace has the id %s; give all of it in hex, or a period with --since", text)
		}
		if err != nil {
			return nil, nil, err
		}
		if named = append(named, a); around {
			p, timed := a.extent()
			if !timed {
				return nil, nil, fmt.Errorf("trace %s gave no span with a time; give a period with --since", text)
			}
			periods = append(periods, p)
		}
	}
	return periods, named, nil
}

// spawn does the work itself if no worker is free, which bounds the requests without a queue.
func (f *fetcher) spawn(work func() error) error {
	if f.group.TryGo(work) {
		return nil
	}
	return work()
}

func (f *fetcher) searchAll(ctx context.Context, periods []period) error {
	for _, rest := range periods {
		for rest.from.Before(rest.to) {
			p := rest
			if longest := f.Kind.longest; longest > 0 && p.to.Sub(p.from) > longest {
				p.to = p.from.Add(longest)
			}
			for _, service := range f.api.services() {
				if err := f.spawn(func() error { return f.search(ctx, service, p) }); err != nil {
					return err
				}
			}
			rest.from = p.to
		}
	}
	return nil
}

func (f *fetcher) search(ctx context.Context, service string, p period) error {
	limit := f.Kind.limit
	a, err := f.api.search(ctx, service, p, limit)
	if errors.Is(err, errTooLarge) || err == nil && a.traces >= limit {
		half := (p.to.Sub(p.from) / 2).Truncate(f.Kind.step)
		if half > 0 && f.splits.Add(1) <= int64(f.mostSplits) {
			middle := p.from.Add(half)
			if err := f.spawn(func() error { return f.search(ctx, service, period{p.from, middle}) }); err != nil {
				return err
			}
			return f.search(ctx, service, period{middle, p.to})
		}
		if err == nil {
			a, err = f.searchDeeper(ctx, service, p, a)
		}
	}
	if err != nil {
		return err
	}
	if err := f.take(a); err != nil {
		return err
	}
	for _, id := range a.listed {
		if !f.claim(id) {
			continue
		}
		if err := f.spawn(func() error { return f.fetchListed(ctx, id) }); err != nil {
			return err
		}
	}
	return nil
}

// searchDeeper is the last resort for a full answer whose period cannot be halved.
func (f *fetcher) searchDeeper(ctx context.Context, service string, p period, full answer) (answer, error) {
	a, err := f.api.search(ctx, service, p, f.Kind.lastLimit)
	switch {
	case errors.Is(err, errTooLarge) || hasStatus(err, http.StatusBadRequest, http.StatusInternalServerError):
		a = full // the server allows no such limit
	case err != nil:
		return answer{}, err
	case a.traces < f.Kind.lastLimit && a.traces != f.Kind.limit: // just as many again may be the server's own cap
		return a, nil
	}
	if service != "" {
		service = " of " + service
	}
	a.cuts = append(a.cuts, fmt.Sprintf("the search%s from %s stopped at %s", service, p, words.Count(a.traces, "trace")))
	return a, nil
}

func (f *fetcher) fetchListed(ctx context.Context, id event.TraceID) error {
	a, err := f.api.trace(ctx, id)
	if errors.Is(err, errNotFound) || errors.Is(err, errTooLarge) || hasStatus(err, http.StatusUnprocessableEntity) {
		f.cut(fmt.Sprintf("trace %s was listed but not sent: %v", id, err))
		return nil
	}
	if err != nil {
		return err
	}
	return f.take(a)
}

func (f *fetcher) take(a answer) error {
	if f.keep(a) > f.mostSpans {
		return fmt.Errorf("the period has over %s, which is more than one machine is given; shorten it", words.Count(f.mostSpans, "span"))
	}
	return nil
}

// extent is the time from the first start to the last end.
func (a answer) extent() (p period, timed bool) {
	for _, span := range a.spans {
		if span.Start == event.NoTime {
			continue
		}
		start, end := time.Unix(0, span.Start), time.Unix(0, max(span.Start, span.End))
		if !timed || start.Before(p.from) {
			p.from = start
		}
		if timed = true; end.After(p.to) {
			p.to = end
		}
	}
	return p, timed
}
