package causal

import (
	"log/slog"
	"slices"
	"time"

	"github.com/causal/causal/vclock"
)

const (
	defaultLimit = 512
	// minLimit has room for the longest own entry and all fields.
	minLimit = 160
)

type config struct {
	process   string
	limit     int
	baggage   bool
	hosts     []string // nil allows all
	wall      func() time.Time
	physical  *vclock.Hybrid
	log       slog.Handler
	tokenKeys [][]byte
}

// Option configures a Clock.
type Option interface{ apply(*config) }

type option func(*config)

func (o option) apply(c *config) { o(c) }

// WithProcess names the process, in place of the service and a random suffix.
// The counter starts anew with each Clock, so the name must never be used twice
// among records that are analysed together. A pod's name is not enough: its
// container may restart.
func WithProcess(name string) Option { return option(func(c *config) { c.process = name }) }

// WithHeaderLimit caps the header, and each recorded clock, at 160 to 4096
// bytes. The default of 512 holds about 20 processes. A trimmed clock may lose
// order but never invents it.
func WithHeaderLimit(bytes int) Option { return option(func(c *config) { c.limit = bytes }) }

// WithBaggage also sends and looks for the clock in W3C baggage, which services
// without this SDK pass on. List the Propagator after propagation.Baggage.
func WithBaggage() Option { return option(func(c *config) { c.baggage = true }) }

// WithHosts limits the clock to calls to these hosts, and ignores the replies of
// all others. A pattern is a name or address, a suffix such as "*.internal", or
// a network such as "10.0.0.0/8", which matches hosts written as addresses.
//
// A propagator cannot see where a message goes, so with this option only
// Transport, the gRPC options and Send put the clock on outgoing requests.
func WithHosts(patterns ...string) Option {
	return option(func(c *config) { c.hosts = append(append([]string{}, c.hosts...), patterns...) })
}

// WithPhysicalClock keeps Lamport's physical clock with the given settings. Its
// reading travels in the header and is recorded as causal.time, beside the wall time.
func WithPhysicalClock(settings vclock.Hybrid) Option {
	return option(func(c *config) { c.physical = new(settings) })
}

// WithTimeSource replaces time.Now as the wall clock of spans, events, logs and
// the physical clock, for tests and simulations. It must not call the Clock.
func WithTimeSource(now func() time.Time) Option { return option(func(c *config) { c.wall = now }) }

// WithEventLog writes to a handler, at level Info, the events of Record, Send
// and Receive that have no recording span to hold them. Without it they are
// lost. The handler runs on the caller's goroutine.
func WithEventLog(handler slog.Handler) Option { return option(func(c *config) { c.log = handler }) }

// WithTokenKey signs tokens with a secret that all our processes share, and
// makes Resume refuse any other token. Use it when tokens pass through hands
// that could forge one. To rotate keys, give it twice: the first key signs, and
// each is accepted.
func WithTokenKey(secret []byte) Option {
	return option(func(c *config) { c.tokenKeys = append(c.tokenKeys, slices.Clone(secret)) })
}
