package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/causal/causal/event/secret"
)

var errTooLarge = errors.New("an answer is too large")

// statusError is any answer but 200.
type statusError struct {
	status     int
	text       string
	retryAfter string
}

func (e *statusError) Error() string { return e.text }

func hasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains(statuses, e.status)
}

// client sends requests to one server. Its errors hold no credential.
type client struct {
	limits
	credentials
	kind Kind
	// base has no user and no final slash.
	base    *url.URL
	http    http.Client
	waiting func(time.Duration)

	mutex sync.Mutex
	// resume holds back every request, once the server has said that it is busy.
	resume time.Time
}

func newClient(o Options, limits limits) (*client, error) {
	base, err := url.Parse(strings.TrimSpace(o.URL))
	switch {
	case err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "":
		return nil, fmt.Errorf("--%s needs a URL such as https://%[1]s.example.com", o.Kind.Name)
	case base.RawQuery != "" || base.Fragment != "" || strings.Contains(base.Path, "@"):
		return nil, fmt.Errorf("--%s takes the server's own URL, with no parameters; a password in it must be percent-encoded", o.Kind.Name)
	}
	c := &client{limits: limits, kind: o.Kind, base: base}
	if c.credentials, err = readCredentials(o.Kind, base, o.Getenv); err != nil {
		return nil, err
	}
	base.User, base.Path, base.RawPath = nil, strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = limits.parallel
	c.http = http.Client{Transport: transport, Timeout: limits.timeout, CheckRedirect: c.checkRedirect}
	return c, nil
}

func (c *client) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if to := next.URL; to.Scheme != c.base.Scheme || !strings.EqualFold(to.Host, c.base.Host) {
		return fmt.Errorf("it redirects to %s://%s, which is not followed; if that is the backend, name it, and if a login, set %s",
			to.Scheme, c.scrub(to.Host), c.kind.Variable("TOKEN"))
	}
	if len(earlier) > 5 {
		return errors.New("it redirects without end")
	}
	return nil
}

// get asks again while the server is busy.
func (c *client) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		if err := c.pause(ctx); err != nil {
			return nil, err
		}
		body, err := c.getOnce(ctx, path, query)
		busy, _ := errors.AsType[*statusError](err)
		if !hasStatus(err, http.StatusTooManyRequests, http.StatusServiceUnavailable) {
			return body, err
		}
		wait := c.firstWait << (attempt - 1)
		wait = max(wait+rand.N(wait/2+1), retryAfter(busy.retryAfter, time.Now()))
		if wait > c.longestWait {
			return nil, fmt.Errorf("%w; it asks to be left alone for %s", err, wait.Round(time.Second))
		}
		if attempt == c.attempts {
			return nil, fmt.Errorf("%w, %d times in a row", err, attempt)
		}
		c.waiting(wait)
		c.mutex.Lock()
		c.resume = time.Now().Add(max(wait, time.Until(c.resume)))
		c.mutex.Unlock()
	}
}

func (c *client) pause(ctx context.Context) error {
	for ctx.Err() == nil {
		c.mutex.Lock()
		wait := time.Until(c.resume)
		c.mutex.Unlock()
		if wait <= 0 {
			return nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// retryAfter reads the header, which is seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return at.Sub(now)
	}
	return 0
}

func (c *client) getOnce(ctx context.Context, path string, query url.Values) ([]byte, error) {
	address := c.base.JoinPath(path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which a redirect may have filled
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.New(c.quote([]byte(err.Error()))))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, c.refusal(path, response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, c.mostBytes+1))
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the answer to %s broke off: %w", path, err))
	}
	if int64(len(body)) > c.mostBytes {
		return nil, fmt.Errorf("%w: the limit is %d MiB", errTooLarge, c.mostBytes>>20)
	}
	return body, nil
}

func (c *client) refusal(path string, response *http.Response) error {
	status := response.StatusCode
	text := fmt.Sprintf("%s answered %d %s", path, status, http.StatusText(status))
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is enough
	if said := c.quote(body); said != "" && said[0] != '<' {
		text += ": " + said
	}
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		text += "; check " + c.kind.variables()
	}
	return &statusError{status, text, response.Header.Get("Retry-After")}
}

// quote makes one short line of what a server said, which may echo the request.
func (c *client) quote(said []byte) string {
	const longest = 300
	text := strings.Join(strings.Fields(secret.Message(c.scrub(string(said)))), " ")
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
