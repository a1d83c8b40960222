package causal

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/propagation"

	"github.com/causal/causal/sdk/go/internal/hop"
)

// Header is the carrier key in which the clock travels.
const Header = hop.Header

// The W3C limits, past which a receiver may drop baggage.
const (
	maxBaggageBytes   = 8192
	maxBaggageMembers = 64
)

// Propagator carries the clock in the causal-clock header. Compose it after
// the other propagators. Extract merges at once: the clock belongs to the
// process, not to a context. The others may include the placeholder of
// otel.GetTextMapPropagator, which then adds nothing.
func (c *Clock) Propagator() propagation.TextMapPropagator {
	followPropagator()
	return propagator{c}
}

type propagator struct{ *Clock }

func (p propagator) Fields() []string {
	if p.baggage {
		return []string{Header, hop.Baggage}
	}
	return []string{Header}
}

func (p propagator) Inject(ctx context.Context, carrier propagation.TextMapCarrier) {
	if carrier != nil && (p.hosts == nil || hop.IsTrusted(ctx)) {
		p.inject(carrier, p.depart())
	}
}

func (p propagator) Extract(ctx context.Context, carrier propagation.TextMapCarrier) context.Context {
	if header := p.headerOf(carrier); header != "" {
		p.problems.report(p.merge(header))
	}
	if !p.baggage || ctx == nil {
		return ctx
	}
	// Left in the context, the caller's clock would go out with every call, to any host.
	if bag := baggage.FromContext(ctx); bag.Member(Header).Key() != "" {
		return baggage.ContextWithBaggage(ctx, bag.DeleteMember(Header))
	}
	return ctx
}

func (c *Clock) inject(carrier propagation.TextMapCarrier, header string) {
	if fields, isHTTP := carrier.(propagation.HeaderCarrier); isHTTP {
		fields[httpHeader] = []string{header} // already in canonical form
	} else {
		carrier.Set(Header, header)
	}
	if !c.baggage {
		return
	}
	member := Header + "=" + header
	_, others := hop.CutBaggage(baggageOf(carrier))
	switch {
	case others == "":
		carrier.Set(hop.Baggage, member)
	case len(others)+len(",")+len(member) <= maxBaggageBytes && strings.Count(others, ",")+2 <= maxBaggageMembers:
		carrier.Set(hop.Baggage, others+","+member)
	default:
		c.problems.report(fmt.Errorf("left the clock out of baggage that is full (%d bytes)", len(others)))
	}
}

// headerOf finds a carrier's clock, or returns "".
func (c *Clock) headerOf(carrier propagation.TextMapCarrier) string {
	if carrier == nil {
		return ""
	}
	header := get(carrier)
	if header != "" || !c.baggage {
		return header
	}
	header, _ = hop.CutBaggage(baggageOf(carrier))
	// Some forwarders escape more than they must.
	if plain, err := url.PathUnescape(header); err == nil {
		return plain
	}
	return header
}

// get spares net/http the work of respelling the key.
func get(carrier propagation.TextMapCarrier) string {
	fields, isHTTP := carrier.(propagation.HeaderCarrier)
	if !isHTTP {
		return carrier.Get(Header)
	}
	if values := fields[httpHeader]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func baggageOf(carrier propagation.TextMapCarrier) string {
	if lines, ok := carrier.(propagation.ValuesGetter); ok {
		return strings.Join(lines.Values(hop.Baggage), ",")
	}
	return carrier.Get(hop.Baggage)
}
