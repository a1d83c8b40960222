// Package causalredis is a hook for go-redis v9, whose spans hold what a proof of a
// race needs: whether SET NX was granted, EXEC was aborted or GET missed, and digests
// in place of values. Add one line:
//
//	causalredis.Instrument(client)
//
// A call gets a span only if its context has one. Keys are recorded as they are,
// and values only with a key, which is $CAUSAL_DIGEST_KEY by default.
package causalredis

import (
	"net"
	"strconv"

	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// ScopeName is the instrumentation scope of the spans.
const ScopeName = "github.com/causal/causal/sdk/go/causalredis"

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

// Instrument adds the hook to a client, or to each node of a cluster or a ring.
// Call it before the client is used.
func Instrument(client redis.UniversalClient, options ...Option) {
	onNode := func(node *redis.Client) {
		store := dbspan.Store{Address: node.Options().Addr, Namespace: strconv.Itoa(node.Options().DB)}
		if host, port, err := net.SplitHostPort(store.Address); err == nil {
			store.Address = host
			store.Port, _ = strconv.Atoi(port)
		}
		node.AddHook(newHook(store, options))
	}
	switch client := client.(type) {
	case *redis.Client:
		onNode(client)
	case *redis.ClusterClient: // its own hooks do not see Watch
		client.OnNewNode(onNode)
	case *redis.Ring:
		for _, shard := range client.GetShardClients() {
			onNode(shard)
		}
		client.OnNewNode(onNode)
	default:
		client.AddHook(NewHook(options...))
	}
}

// NewHook is for AddHook. A hook is not told where its client leads, so add
// WithAddress and WithNamespace, or use Instrument.
func NewHook(options ...Option) redis.Hook { return newHook(dbspan.Store{}, options) }

func newHook(store dbspan.Store, options []Option) hook {
	store.System = "redis"
	return hook{dbspan.NewRecorder(ScopeName, dbspan.Configure(options), store)}
}
