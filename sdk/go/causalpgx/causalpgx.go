// Package causalpgx is a tracer for pgx v5, whose spans hold what a proof of a race
// needs: the transaction, the counts of rows, and digests of the bound values.
//
//	config.ConnConfig.Tracer = causalpgx.NewTracer()
//
// It can stand beside other tracers in pgx's multitracer, in any order. A tracer sees
// no rows, so their ids are not recorded: package causalsql does that.
package causalpgx

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// ScopeName is the instrumentation scope of the spans.
const ScopeName = "github.com/causal/causal/sdk/go/causalpgx"

// Option changes what is recorded.
type Option func(*dbspan.Config)

// WithTracerProvider replaces the global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(c *dbspan.Config) { c.Provider = provider }
}

// WithKey replaces $CAUSAL_DIGEST_KEY. With an empty key no digests are recorded.
func WithKey(key string) Option { return func(c *dbspan.Config) { c.Key = key } }

// WithPlainValues records values as they are, in place of digests.
func WithPlainValues() Option { return func(c *dbspan.Config) { c.Plain = true } }

// WithSystem replaces db.system.name, for another store that speaks the same protocol.
func WithSystem(name string) Option { return func(c *dbspan.Config) { c.Store.System = name } }

// WithAddress replaces server.address and server.port. A port of 0 is left out.
func WithAddress(host string, port int) Option {
	return func(c *dbspan.Config) { c.Store.Address, c.Store.Port = host, port }
}

// WithNamespace replaces db.namespace.
func WithNamespace(name string) Option { return func(c *dbspan.Config) { c.Store.Namespace = name } }
