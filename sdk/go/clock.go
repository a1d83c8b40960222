package causal

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/vclock"
)

// Clock is the vector clock of one process. It is safe for concurrent use, and
// its memory is bounded however many processes it hears of.
type Clock struct {
	mu     sync.Mutex // also guards *config.physical
	vector vector
	colour int64
	texts  textBlock
	// unsent is the clock of a span's start until anything else happens.
	unsent string

	config
	// systemTime says that wall is time.Now.
	systemTime bool
	service    string
	problems   reporter
	// tracer starts the spans of Begin.
	tracer atomic.Pointer[trace.Tracer]
	// named is the provider that last got a bypassNamer.
	named atomic.Pointer[sdktrace.TracerProvider]
	// jobPrefix begins the trace ids of jobOf, which gives none once eventLoop is set.
	jobPrefix uint64
	eventLoop atomic.Bool
}

// New starts the clock of a process. Its name is the service's, which should
// match service.name, and a suffix that differs at each start.
func New(service string, options ...Option) *Clock {
	c := &Clock{config: config{limit: defaultLimit}, service: cmp.Or(service, "unknown_service")}
	for _, o := range options {
		if o != nil {
			o.apply(&c.config)
		}
	}
	if c.wall == nil {
		c.wall, c.systemTime = time.Now, true
	}
	if asked := c.limit; asked < minLimit || asked > vclock.MaxStampLen {
		c.limit = min(max(asked, minLimit), vclock.MaxStampLen)
		c.problems.report(fmt.Errorf("a header limit of %d bytes is out of range; using %d", asked, c.limit))
	}
	if c.process == "" {
		suffix := "/" + strings.ToLower(rand.Text()[:8])
		name := vclock.ProcessName(c.service)
		c.process = name[:min(len(name), vclock.MaxProcessLen-len(suffix))] + suffix
	} else if name := vclock.ProcessName(c.process); name != c.process {
		c.problems.report(fmt.Errorf("the process name %q does not fit in a header; using %q", c.process, name))
		c.process = name
	}
	c.vector, c.jobPrefix = newVector(c.process, c.limit), hashName(c.process)
	return c
}

// Process is this process's name in vector clocks.
func (c *Clock) Process() string { return c.process }

// Vector returns the clock as it stands, as far as it fits in a header.
func (c *Clock) Vector() vclock.Vector {
	c.mu.Lock()
	defer c.mu.Unlock()
	return vclock.NewVector(append(c.vector.peerEntries(), vclock.Entry{Process: c.process, Counter: c.vector.counter})...)
}

// Now reads the physical clock of WithPhysicalClock, or else the wall clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.physical == nil {
		return c.wall()
	}
	*c.physical = c.physical.Tick(c.wall())
	return c.physical.Time()
}

// merge takes in a header without counting an event.
func (c *Clock) merge(header string) error {
	in := readHeader(header)
	defer in.release()
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.mergeLocked(in)
	return err
}

// mergeLocked returns the message's id if the sender recorded it. A bad header
// changes nothing, except that a refused physical time leaves the vector good.
func (c *Clock) mergeLocked(in *incoming) (id string, err error) {
	if in.err != nil {
		return "", fmt.Errorf("ignored a clock: %w", in.err)
	}
	if claimed := c.vector.ownCounterIn(in); claimed > c.vector.counter {
		return "", fmt.Errorf("ignored a clock that has %s at %d, but it is only at %d: it is forged, or the name was used before",
			c.process, claimed, c.vector.counter)
	}
	c.vector.merge(in)
	c.unsent = ""
	if in.fields.Recorded {
		id = in.sender()
	}
	if c.physical != nil && in.fields.Time > 0 {
		if *c.physical, err = c.physical.Receive(c.wall(), time.Unix(0, in.fields.Time)); err != nil {
			sender, _, _ := strings.Cut(in.sender(), ":")
			err = fmt.Errorf("ignored the time of %s: %w", sender, err)
		}
	}
	return id, err
}
