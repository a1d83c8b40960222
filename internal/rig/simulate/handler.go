package simulate

import (
	"strconv"
	"time"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// handler performs a request's workload under one entry span. Its statements
// take the form that go-redis's stock instrumentation gives them.
type handler struct {
	*request
	entry *Span
	task  int
	// stall is a delay still to come before one of its operations.
	stall int64
}

func (h *handler) perform() {
	switch h.workload {
	case Racy, Serial:
		h.write(h.read())
	case Atomic:
		h.access(&Access{Op: attr.OpUpdate}, nil, nil)
	case Locked:
		hold := h.acquire(24 * time.Hour)
		h.write(h.read())
		h.release(hold)
	case Lease:
		// The lease is about as long as the work usually takes.
		lease := (6*h.config.Store + 3*h.config.Work).Truncate(time.Millisecond) + time.Millisecond
		hold := h.acquire(lease)
		read := h.read()
		if h.chance(0.3) {
			h.sleep(h.delay(lease))
		}
		h.write(read)
		h.release(hold)
	case Watch:
		const attempts = 5
		for attempt := 0; attempt < attempts && !h.transact(); attempt++ {
		}
	case FanOut:
		h.access(&Access{Op: attr.OpWrite, Value: h.random.Int64N(1000)}, nil, nil)
	case ReadOnly:
		h.read()
	}
}

func (h *handler) read() *Access { return h.access(&Access{Op: attr.OpRead}, nil, nil) }

func (h *handler) write(read *Access) {
	h.access(&Access{Op: attr.OpWrite, Value: read.Value + 1}, read, nil)
}

// transact increments the key unless it changes meanwhile, and reports whether it did.
func (h *handler) transact() bool {
	var expected int64
	if !h.key.annotated {
		span := h.send("watch")
		expected = h.key.version
		h.endRedis(span, "watch "+h.key.name)
	}
	read := h.read()
	if h.key.annotated {
		expected = read.Version
	}
	return !h.access(&Access{Op: attr.OpCAS, Value: read.Value + 1}, read, &expected).Rejected
}

var commands = map[string]string{attr.OpRead: "get", attr.OpWrite: "set", attr.OpUpdate: "incr", attr.OpCAS: "redis.pipeline multi set exec"}

// access performs a. It is rejected when the key is not at the expected version, if any.
func (h *handler) access(a, read *Access, expected *int64) *Access {
	k, span, value := h.key, h.send(commands[a.Op]), strconv.FormatInt(a.Value, 10)
	a.Span, a.Key, a.Workload, a.Request, a.Task = span.Span, k.name, h.workload, h.serial, h.task
	if a.Rejected = expected != nil && *expected != k.version; a.Rejected {
		span.failure = "redis: transaction failed"
	}
	h.apply(k, a, read)
	switch {
	case k.annotated:
		h.endAnnotated(span, a)
	case a.Op == attr.OpCAS:
		h.endRedis(span, "multi\nset "+k.name+" "+value+"\nexec")
	case a.Op == attr.OpWrite:
		h.endRedis(span, "set "+k.name+" "+value)
	default:
		h.endRedis(span, span.name+" "+k.name)
	}
	return a
}

// acquire tries until it has the lock. Redis shows each attempt, and refused
// ones look like the granted one; an annotated span covers the whole wait.
func (h *handler) acquire(expiry time.Duration) *Hold {
	const mostDoublings = 8
	span := h.send("set")
	for attempt := 0; ; attempt++ {
		hold := h.tryLock(h.key, span.Span, int64(expiry))
		if !h.key.annotated {
			h.endRedis(span, "set "+h.key.lockName()+" "+h.entry.ID.String()+" px "+strconv.FormatInt(expiry.Milliseconds(), 10)+" nx")
		} else if hold != nil {
			h.annotate(span, attr.OpAcquire, hold.Lock)
			h.number(attr.LockLease, expiry.Milliseconds())
			h.end(span)
		}
		if hold != nil {
			return hold
		}
		h.sleep(h.delay(4*h.config.Store+2*h.config.Work) << min(attempt, mostDoublings))
		if !h.key.annotated {
			span = h.send("set")
		}
	}
}

func (h *handler) release(hold *Hold) {
	span := h.send("del")
	if h.unlock(h.key, hold, span.Span); h.key.annotated {
		h.annotate(span, attr.OpRelease, hold.Lock)
		h.end(span)
	} else {
		h.endRedis(span, "del "+hold.Lock)
	}
}

// send begins a client span, and returns at the instant that it reaches the store.
func (h *handler) send(name string) *openSpan {
	if h.work(); h.stall > 0 && h.chance(0.5) {
		h.sleep(h.stall)
		h.stall = 0
	}
	span := h.beginSpan(h.entry, h.entry.Process, event.Client, name)
	h.sleep(h.delay(h.config.Store))
	return span
}

// endRedis waits for the store's answer and records the statement.
func (h *handler) endRedis(span *openSpan, statement string) {
	h.sleep(h.delay(h.config.Store))
	h.text("db.system", "redis", "db.statement", statement, "db.connection_string", "redis://store:6379", "server.address", "store",
		"code.function", h.workload.String(), "code.filepath", "handler.go")
	h.number("server.port", 6379)
	h.number("code.lineno", 10*int64(h.workload)+10)
	h.end(span)
}

// annotate waits for the store's answer and begins the span's causal.* attributes.
func (h *handler) annotate(span *openSpan, op, resource string) {
	h.sleep(h.delay(h.config.Store))
	span.name = op
	h.text(attr.Op, op, attr.Resource, resource)
}

// endAnnotated is endRedis with causal.* attributes.
func (h *handler) endAnnotated(span *openSpan, a *Access) {
	if h.annotate(span, a.Op, a.Key); a.Rejected {
		span.failure = "the version changed"
	} else if h.number(attr.Value, a.Value); h.key.versioned {
		h.number(attr.Version, a.Version)
	}
	h.end(span)
}
