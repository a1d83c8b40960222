package simulate

import (
	"strconv"

	"github.com/causal/causal/event"
)

// request is one request from outside, on its way through the services.
type request struct {
	*simulation
	serial   int
	workload Workload
	key      *key
	// route is the URL template, and path the URL with the key's number.
	route, path string
}

func (s *simulation) newRequest(serial int) *request {
	c, total := &s.config, 0
	for _, weight := range c.Mix {
		total += weight
	}
	r := &request{simulation: s, serial: serial}
	for left := s.random.IntN(total); left >= c.Mix[r.workload]; r.workload++ {
		left -= c.Mix[r.workload]
	}
	keys, family := c.Keys, r.workload.String()
	if s.chance(c.Hot) {
		keys = c.HotKeys
	}
	if s.chance(c.Shared) && r.workload != Serial {
		family = "shared"
	}
	id := strconv.Itoa(s.random.IntN(keys))
	r.key = s.keyNamed(family + ":" + id)
	r.route, r.path = "/"+r.workload.String()+"/{id}", "/"+r.workload.String()+"/"+id
	return r
}

func (r *request) run() {
	if r.workload == Serial {
		defer r.takeTurn()()
	}
	hops := 0
	if r.config.Hops > 0 {
		hops = 1 + r.random.IntN(r.config.Hops)
	}
	root := r.beginTrace(r.random.IntN(r.config.Replicas), event.Server, "POST "+r.route)
	r.handle(root.Span, hops, 0)
	r.endHTTP(root, root.Process)
}

// takeTurn waits for the key's earlier requests, and returns what lets the next one in.
func (r *request) takeTurn() (done func()) {
	k := r.key
	if k.turns = append(k.turns, r.current); len(k.turns) > 1 {
		r.park()
	}
	return func() {
		if k.turns = k.turns[1:]; len(k.turns) > 0 {
			r.wake(k.turns[0], r.delay(r.config.Network))
		}
	}
}

// handle does the work under an entry span that is some hops from the store.
// A stall delays one of its operations there.
func (r *request) handle(entry *Span, hops int, stall int64) {
	switch {
	case r.workload == FanOut && hops <= 1:
		r.fanOut(entry, hops)
	case hops == 0:
		(&handler{r, entry, 0, stall}).perform()
	case hops == 1:
		r.lastHop(entry, func(last *Span, stall int64) { r.handle(last, 0, stall) })
	default:
		r.call(entry, 0, func(server *Span) { r.handle(server, hops-1, 0) })
	}
	r.work()
}

// fanOut writes from two or three branches at once, and waits for them all.
func (r *request) fanOut(entry *Span, hops int) {
	waiter, left := r.current, 2+r.random.IntN(2)
	for branch := range left {
		write := func(last *Span, stall int64) {
			(&handler{r, last, branch, stall}).perform()
			r.work()
		}
		r.spawn(0, func() {
			if hops == 0 {
				write(entry, 0)
			} else {
				r.lastHop(entry, write)
			}
			if left--; left == 0 {
				r.wake(waiter, 0)
			}
		})
	}
	r.park()
}

// lastHop reaches the service that uses the store. A serial request always
// waits for it, or it would not be serial.
func (r *request) lastHop(from *Span, serve func(entry *Span, stall int64)) {
	promptly := func(entry *Span) { serve(entry, 0) }
	c := &r.config
	switch {
	case r.workload != Serial && r.chance(c.Queued):
		r.publish(from, promptly)
	case r.workload != Serial && r.chance(c.Timeouts):
		timeout := 2 * r.delay(2*c.Network+4*c.Store+3*c.Work)
		stall := r.random.Int64N(2 * timeout)
		if !r.call(from, timeout, func(entry *Span) { serve(entry, stall) }) {
			r.call(from, 0, promptly)
		}
	default:
		r.call(from, 0, promptly)
	}
}

// pickCallee picks a replica of another service, if there is one.
func (r *request) pickCallee(caller int) int {
	c := &r.config
	service := (caller/c.Replicas + 1 + r.random.IntN(max(1, c.Services-1))) % c.Services
	return service*c.Replicas + r.random.IntN(c.Replicas)
}

// call reports whether the reply came within the timeout. With 0 it always does.
func (r *request) call(from *Span, timeout int64, serve func(server *Span)) (answered bool) {
	r.work()
	client, callee := r.beginSpan(from, from.Process, event.Client, "POST"), r.pickCallee(from.Process)
	caller, waiting := r.current, true
	finish := func(replied bool) {
		if waiting {
			waiting, answered = false, replied
			r.wake(caller, 0)
		}
	}
	r.spawn(r.delay(r.config.Network), func() {
		server := r.beginSpan(client.Span, callee, event.Server, "POST "+r.route)
		serve(server.Span)
		if r.chance(r.config.LateServers) {
			r.spawn(r.delay(4*r.config.Network), func() { r.endHTTP(server, callee) })
		} else {
			r.endHTTP(server, callee)
		}
		r.sleep(r.delay(r.config.Network))
		finish(true)
	})
	if timeout > 0 {
		r.spawn(timeout, func() { finish(false) })
	}
	if r.park(); !answered {
		client.failure = "context deadline exceeded"
	}
	r.endHTTP(client, callee)
	return answered
}

func (r *request) endHTTP(span *openSpan, server int) {
	host := r.result.Clocks[server].Service
	r.text("http.request.method", "POST", "server.address", host, "network.protocol.version", "1.1", "user_agent.original", "simulate")
	r.number("server.port", 8080)
	if span.kind == event.Server {
		r.text("http.route", r.route, "url.path", r.path)
	} else {
		r.text("url.full", "http://"+host+":8080"+r.path, "url.template", r.route)
	}
	if span.failure == "" {
		r.number("http.response.status_code", 200)
	} else {
		r.text("error.type", "context.DeadlineExceeded")
	}
	r.end(span)
}

// publish sends a message, which a consumer handles in a trace of its own.
func (r *request) publish(from *Span, serve func(consumer *Span)) {
	r.work()
	producer, callee := r.beginSpan(from, from.Process, event.Producer, "send jobs"), r.pickCallee(from.Process)
	end := func(span *openSpan, operation string) {
		r.text("messaging.system", "rabbitmq", "messaging.destination.name", "jobs", "messaging.message.id", producer.ID.String(),
			"messaging.operation.type", operation, "messaging.operation.name", operation, "server.address", "broker")
		r.number("server.port", 5672)
		r.end(span)
	}
	r.spawn(r.delay(4*r.config.Network), func() {
		consumer := r.beginTrace(callee, event.Consumer, "process jobs")
		consumer.links = []event.Link{{Trace: producer.Trace, Span: producer.ID}}
		serve(consumer.Span)
		end(consumer, "process")
	})
	r.sleep(r.delay(2 * r.config.Network))
	end(producer, "send")
}
