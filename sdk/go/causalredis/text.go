package causalredis

import (
	"encoding"
	"encoding/hex"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// The roles of arguments.
const (
	plain  = 'p' // a key, a field, an index or a time
	value  = 'v'
	option = 'o' // plain if it is a known option or its number, else a value
	secret = 's' // not even a digest
)

// shape gives the roles of a command's first arguments, and those that then repeat.
type shape struct{ first, repeated string }

// keyThenValues is the shape of any command that is not listed.
var keyThenValues = shape{"p", "v"}

var shapes = func() map[string]shape {
	byName := map[string]shape{}
	for s, names := range map[shape]string{
		{"", "p"}: `del unlink exists touch watch mget getex getrange getbit rename renamenx copy move select script scan
			expire pexpire expireat pexpireat hget hmget hdel hexists hstrlen hgetex hgetdel hexpire hpexpire httl
			lindex lrange ltrim lpop rpop blpop brpop lmove blmove rpoplpush brpoplpush spop srandmember
			sinter sunion sdiff sinterstore sunionstore sdiffstore zpopmin zpopmax bzpopmin bzpopmax zremrangebyrank
			pfcount pfmerge xack xdel xrange xrevrange xread xreadgroup xtrim wait`,
		{"", "pv"}:  "mset msetnx",
		{"p", "pv"}: "hset hmset hsetnx hincrby hincrbyfloat",
		{"pp", "v"}: "setex psetex setrange setbit lset lrem linsert smove",
		{"pv", "o"}: "set",
		{"p", "o"}:  "zadd zrange zrevrange zrangebyscore zrevrangebyscore delex",
		{"", "v"}:   "echo ping",
		{"", "s"}:   "auth hello acl config migrate sentinel",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = s
		}
	}
	return byName
}()

var (
	scripts         = set("eval evalsha eval_ro evalsha_ro fcall fcall_ro")
	options         = set("nx xx get keepttl ifeq ifne ifdeq ifdne gt lt ch incr byscore bylex rev withscores limit")
	numberedOptions = set("ex px exat pxat")
)

func shapeOf(cmd redis.Cmder) shape {
	if args := cmd.Args(); scripts[cmd.Name()] && len(args) > 2 {
		count, _ := sent(args[2])
		keys, _ := strconv.Atoi(string(count))
		return shape{strings.Repeat("p", 2+max(0, min(keys, len(args)))), "v"}
	}
	if s, ok := shapes[cmd.Name()]; ok {
		return s
	}
	return keyThenValues
}

// role is never option. The command's name is argument 0.
func (s shape) role(args []any, i int) byte {
	var role byte
	switch {
	case i == 0:
		role = plain
	case i <= len(s.first):
		role = s.first[i-1]
	default:
		role = s.repeated[(i-1-len(s.first))%len(s.repeated)]
	}
	if role != option {
		return role
	}
	if word := lower(args[i]); options[word] || numberedOptions[word] || i > 3 && lower(args[0]) == "set" && numberedOptions[lower(args[i-1])] {
		return plain
	}
	return value
}

// lower is empty for what cannot be an option.
func lower(arg any) string {
	if word, ok := arg.(string); ok && len(word) <= len("withscores") {
		return strings.ToLower(word)
	}
	return ""
}

// text has a line for each command.
func (h hook) text(cmds []redis.Cmder) string {
	var text []byte
	for line, cmd := range cmds {
		if line > 0 {
			text = append(text, '\n')
		}
		s, args := shapeOf(cmd), cmd.Args()
		for i, arg := range args {
			if i > 0 {
				text = append(text, ' ')
			}
			text = h.appendArg(text, arg, s.role(args, i))
		}
	}
	return string(text)
}

func (h hook) appendArg(text []byte, arg any, role byte) []byte {
	if role == secret || role == value && !h.RecordsValues() {
		return append(text, '?')
	}
	word, ok := sent(arg)
	if ok && role == value {
		var shown string
		shown, ok = h.Show(word)
		word = []byte(shown)
	}
	switch {
	case !ok:
		return append(text, '?')
	case len(word) == 0:
		return append(text, `""`...)
	// As redisotel has it. A space in a value would make what follows look like options.
	case slices.ContainsFunc(word, func(c byte) bool { return c < ' ' || c > '~' || c == ' ' && role == value }):
		return hex.AppendEncode(text, word)
	}
	return append(text, word...)
}

// sent returns the bytes that go-redis sends for an argument.
func sent(arg any) (text []byte, ok bool) {
	defer func() { _ = recover() }() // from the application's marshaler, which the client will call too
	if v := reflect.ValueOf(arg); v.Kind() == reflect.Pointer {
		if _, isTime := arg.(*time.Time); isTime || v.Type().Elem().PkgPath() == "" || v.Type().Elem() == reflect.TypeFor[time.Duration]() {
			if v.IsNil() {
				v = reflect.New(v.Type().Elem())
			}
			arg = v.Elem().Interface()
		}
	}
	switch arg := arg.(type) {
	case nil:
		return nil, true
	case []byte:
		return arg, true
	case bool:
		if arg {
			return []byte("1"), true
		}
		return []byte("0"), true
	case float32:
		return dbspan.AppendText(nil, float64(arg))
	case time.Time:
		return arg.AppendFormat(nil, time.RFC3339Nano), true
	case encoding.BinaryMarshaler:
		if !dbspan.IsPlainData(reflect.TypeOf(arg)) {
			return nil, false
		}
		text, err := arg.MarshalBinary()
		return text, err == nil
	}
	return dbspan.AppendText(nil, arg)
}
