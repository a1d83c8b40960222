package causalredis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/internal/dbspan"
)

type hook struct{ *dbspan.Recorder }

func (hook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !dbspan.Traced(ctx) || !touchesData(cmd) {
			return next(ctx, cmd)
		}
		ctx, call := h.start(ctx, strings.ToUpper(cmd.Name()), cmd)
		err := next(ctx, cmd) // the command is given its error only after the hooks
		if call == nil || isFailure(err) {
			call.End(err)
			return err
		}
		call.Set(attribute.StringSlice(attr.Outcome, []string{outcome(cmd, err)}))
		if err == nil && h.HasKey() && reads[cmd.Name()] {
			if text, ok := resultText(reply(cmd)); ok {
				call.Set(attribute.String(attr.Result, h.Digest(text)))
			}
		}
		call.End(nil)
		return err
	}
}

func (h hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if !dbspan.Traced(ctx) || !slices.ContainsFunc(cmds, touchesData) {
			return next(ctx, cmds)
		}
		name := "PIPELINE"
		if cmds[0].Name() == "multi" {
			name = "MULTI"
		}
		ctx, call := h.start(ctx, name, cmds...)
		err := next(ctx, cmds)
		if call != nil {
			call.End(recordOutcomes(call, cmds, err))
		}
		return err
	}
}

func (h hook) start(ctx context.Context, name string, cmds ...redis.Cmder) (context.Context, *dbspan.Call) {
	ctx, call := h.Start(ctx, name)
	if call != nil {
		call.Set(dbspan.QueryText.String(h.text(cmds)))
	}
	return ctx, call
}

// recordOutcomes returns the first failure, if there is one, and then records none.
func recordOutcomes(call *dbspan.Call, cmds []redis.Cmder, err error) error {
	if isFailure(err) {
		return err
	}
	outcomes := make([]string, len(cmds))
	for i, cmd := range cmds {
		switch {
		case errors.Is(err, redis.TxFailedErr):
			outcomes[i] = attr.OutcomeRefused
		case isFailure(cmd.Err()):
			return cmd.Err()
		default:
			outcomes[i] = outcome(cmd, cmd.Err())
		}
	}
	call.Set(attribute.StringSlice(attr.Outcome, outcomes))
	return nil
}

func isFailure(err error) bool {
	return err != nil && !errors.Is(err, redis.Nil) && !errors.Is(err, redis.TxFailedErr)
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

var (
	// housekeeping includes what a client sends by itself on a new connection.
	housekeeping = set("hello auth select client readonly ping command cluster")
	// conditional commands answer 0 when they change nothing.
	conditional = set("setnx msetnx hsetnx renamenx")
	reads       = set("get getex getdel mget exists strlen hget hmget hgetall hexists hlen lindex llen lrange scard sismember zcard zscore")
)

func touchesData(cmd redis.Cmder) bool { return !housekeeping[cmd.Name()] }

// outcome is for a command that did not fail.
func outcome(cmd redis.Cmder, err error) string {
	name, isNil := cmd.Name(), errors.Is(err, redis.Nil)
	no := isNil || err == nil && (reply(cmd) == false || reply(cmd) == int64(0))
	has := func(options ...string) bool {
		return slices.ContainsFunc(cmd.Args()[min(3, len(cmd.Args())):], func(arg any) bool { return slices.Contains(options, lower(arg)) })
	}
	var refused bool
	switch {
	case errors.Is(err, redis.TxFailedErr), name == "exec" && isNil:
		refused = true
	case name == "set" && has("nx") && has("get"): // it answers with the value that kept it from writing
		refused = !isNil
	case name == "set" && has("nx", "xx", "ifeq", "ifne", "ifdeq", "ifdne"), conditional[name]:
		refused = no
	case isNil:
		return attr.OutcomeMissed
	}
	if refused {
		return attr.OutcomeRefused
	}
	return attr.OutcomeDone
}

// reply is nil for the kinds of command that are not looked into.
func reply(cmd redis.Cmder) any {
	switch cmd := cmd.(type) {
	case *redis.Cmd:
		return cmd.Val()
	case *redis.StringCmd:
		return cmd.Val()
	case *redis.IntCmd:
		return cmd.Val()
	case *redis.BoolCmd:
		return cmd.Val()
	case *redis.FloatCmd:
		return cmd.Val()
	case *redis.SliceCmd:
		return cmd.Val()
	case *redis.StringSliceCmd:
		return cmd.Val()
	case *redis.MapStringStringCmd:
		return cmd.Val()
	}
	return nil
}

// resultText is a single value as it is, so that its digest equals that of the value which was written.
func resultText(reply any) ([]byte, bool) {
	switch reply := reply.(type) {
	case nil:
		return nil, false
	case []any:
		return fields(reply)
	case []string:
		return fields(reply)
	case map[string]string:
		var pairs []string
		for _, field := range slices.Sorted(maps.Keys(reply)) {
			pairs = append(pairs, field, reply[field])
		}
		return fields(pairs)
	}
	return sent(reply)
}

func fields[T any](values []T) (text []byte, ok bool) {
	for _, value := range values {
		if text, ok = dbspan.AppendField(text, value); !ok || len(text) > dbspan.MostResultBytes {
			return nil, false
		}
	}
	return text, true
}
