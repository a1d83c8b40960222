package causalredis_test

import (
	"encoding/hex"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/extra/redisotel/v9"
	"github.com/redis/go-redis/v9"

	"github.com/causal/causal/sdk/go/causalredis"
	"github.com/causal/causal/sdk/go/internal/dbtest"
)

var must = dbtest.Must

func connect(t *testing.T, options ...causalredis.Option) (*redis.Client, *dbtest.Spans) {
	address, password := dbtest.Redis(t)
	spans := dbtest.Record(t, causalredis.ScopeName)
	client := redis.NewClient(&redis.Options{Addr: address, Password: password, DB: 2})
	t.Cleanup(func() { must(t, client.Close()) })
	causalredis.Instrument(client, append([]causalredis.Option{causalredis.WithTracerProvider(spans.Provider), causalredis.WithKey(dbtest.Key)}, options...)...)
	return client, spans
}

func TestCommands(t *testing.T) {
	for _, besideRedisotel := range []bool{false, true} {
		client, spans := connect(t)
		if besideRedisotel {
			must(t, redisotel.InstrumentTracing(client, redisotel.WithTracerProvider(spans.Provider)))
		}
		ctx := spans.Request
		if err := client.Get(ctx, "k").Err(); !errors.Is(err, redis.Nil) {
			t.Errorf("got %v", err)
		}
		client.Ping(ctx)
		client.Get(t.Context(), "k")
		client.SetNX(ctx, "k", "me", 500*time.Millisecond+time.Hour)
		client.SetNX(ctx, "k", "nx", 0)
		client.Do(ctx, "SET", "k", "you", "NX")
		client.Do(ctx, "setnx", "k", true)
		client.SetArgs(ctx, "k", "you", redis.SetArgs{Mode: "NX", Get: true})
		client.SetArgs(ctx, "new", "you", redis.SetArgs{Mode: "NX", Get: true})
		client.Get(ctx, "k")
		client.HSet(ctx, "h", "b", 1.5, "a", new(7))
		client.HGetAll(ctx, "h")
		client.MGet(ctx, "k", "none")
		client.RPush(ctx, "list", "ex", "secret")
		client.Eval(ctx, "local k\nreturn 1", []string{"k"}, "me")
		client.ConfigSet(ctx, "masterauth", "secret")
		client.Do(ctx, "nonsense", "k", "secret")
		spans.Want(
			"get k outcome=[missed]",
			"set k <me> px 3600500 nx outcome=[done]",
			"set k <nx> nx outcome=[refused]",
			"SET k <you> NX outcome=[refused]",
			"setnx k <1> outcome=[refused]",
			"set k <you> NX get outcome=[refused]",
			"set new <you> NX get outcome=[done]",
			"get k outcome=[done] result=<me>",
			"hset h b <1.5> a <7> outcome=[done]",
			"hgetall h outcome=[done] result=<1:a1:71:b3:1.5>",
			"mget k none outcome=[done] result=<2:me->",
			"rpush list <ex> <secret> outcome=[done]",
			"eval "+hex.EncodeToString([]byte("local k\nreturn 1"))+" 1 k <me> outcome=[done]",
			"config ? ? ? outcome=[done]",
			"nonsense k <secret> error=failed with proto.RedisError",
		)
	}
}

func TestPipelines(t *testing.T) {
	client, spans := connect(t)
	ctx := spans.Request
	_, _ = client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Get(ctx, "k")
		p.SetNX(ctx, "k", "a", 0)
		p.SetNX(ctx, "k", "b", 0)
		return nil
	})
	_, _ = client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Get(ctx, "none")
		p.Incr(ctx, "k")
		return nil
	})
	for _, want := range []error{redis.Nil, redis.TxFailedErr} {
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			if errors.Is(want, redis.TxFailedErr) {
				client.Set(t.Context(), "k", "rival", 0)
			}
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error {
				p.Get(ctx, "none")
				return p.Set(ctx, "k", "c", 0).Err()
			})
			return err
		}, "k")
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	spans.Want(
		"get k\nset k <a> nx\nset k <b> nx outcome=[missed done refused]",
		"get none\nincr k error=failed with proto.RedisError",
		"watch k outcome=[done]",
		"multi\nget none\nset k <c>\nexec outcome=[done missed done done]",
		"unwatch outcome=[done]",
		"watch k outcome=[done]",
		"multi\nget none\nset k <c>\nexec outcome=[refused refused refused refused]",
	)
}

func TestWithoutKey(t *testing.T) {
	client, spans := connect(t, causalredis.WithKey(""))
	client.Set(spans.Request, "k", "secret", time.Minute)
	client.Get(spans.Request, "k")
	spans.Want("set k ? ex 60 outcome=[done]", "get k outcome=[done]")

	client.Get(spans.Request, "k")
	span := spans.Take()[0]
	get := func(key string) string { return dbtest.Attribute(span, key) }
	if get("server.address")+":"+get("server.port") != client.Options().Addr || get("db.namespace") != "2" || get("db.system.name") != "redis" || get("causal.digest.key") != "" {
		t.Errorf("got %v", span.Attributes())
	}
}

func TestPlainValuesOnARing(t *testing.T) {
	address, password := dbtest.Redis(t)
	spans := dbtest.Record(t, causalredis.ScopeName)
	ring := redis.NewRing(&redis.RingOptions{Addrs: map[string]string{"only": address}, Password: password})
	defer func() { must(t, ring.Close()) }()
	causalredis.Instrument(ring, causalredis.WithTracerProvider(spans.Provider), causalredis.WithPlainValues())
	ring.MSet(spans.Request, "a", 1, "b", "x nx", "c", "")
	spans.Want(`mset a 1 b 78206e78 c "" outcome=[done]`)
}
