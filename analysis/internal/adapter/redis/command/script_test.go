package command

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"testing"
)

const release = `if ARGV[1] == redis.call('GET', KEYS[1]) then return redis.call('UNLINK', KEYS[1]) end return 0`

// scripts run with the keys k and j, and the arguments 10, 20 and 30. In them R stands for redis.call.
var scripts = []struct{ name, source, want string }{
	{"set if absent", `return R('set', KEYS[1], ARGV[1], 'nx', 'ex', ARGV[2])`, "20s locks"},
	{"setnx, then a fixed lease", `if R('setnx', KEYS[1], ARGV[1]) > 0 then R('pexpire', KEYS[1], 250) end`, "250ms locks"},
	{"all keys or none", `for n = 1, #KEYS do if R('exists', KEYS[n]) ~= 0 then return false end end
		for _, name in pairs(KEYS) do R('psetex', name, ARGV[3], ARGV[1]) end`, "30ms locks"},
	{"guard in an expression", `return R('exists', KEYS[1]) == 0 and R('setex', KEYS[1], ARGV[1], ARGV[2])`, "10s locks"},
	{"counted in a hash", `local mine = R('hexists', KEYS[1], ARGV[2]) > 0
		if mine or R('exists', KEYS[1]) < 1 then R('hincrby', KEYS[1], ARGV[2], 1); R('pexpire', KEYS[1], ARGV[1]) end`, "10ms locks"},
	{"deadlines in a sorted set", `local k, me, t = KEYS[1], ARGV[2], R('time')[1] * 1000
		R('zremrangebyscore', k, 0, t)
		if not R('zscore', k, me) and R('zcount', k, '-inf', '+inf') >= 1 then return end
		R('zadd', k, t + tonumber(ARGV[3]), me) R('zadd', k, t, 'mark') R('pexpireat', k, t)`, "30ms locks"},
	{"helpers and a list of pairs", `local function keep(ms) R('pexpire', KEYS[1], ms) end
		local function ours() if R('get', KEYS[1]) == ARGV[1] then return true end return false end
		local list = {} for _, k in ipairs(KEYS) do table.insert(list, k) table.insert(list, ARGV[1]) end
		if R('msetnx', unpack(list)) == 0 then if not ours() then return end R('mset', unpack(list)) end keep(ARGV[2])`, "20ms locks"},

	{"compare and delete", release, "unlocks"},
	{"leave early, through an alias", `local run = redis.pcall local owner = run('get', KEYS[1])
		if owner == false or owner ~= ARGV[2] then return -1 end run('del', KEYS[1])`, "unlocks"},
	{"all keys", `local owners = R('mget', unpack(KEYS))
		for n = 1, #KEYS do if owners[n] ~= ARGV[1] then error('lost') end end R('del', unpack(KEYS))`, "unlocks"},
	{"count down and signal", `if R('hexists', KEYS[1], ARGV[3]) ~= 1 then return end
		if R('hincrby', KEYS[1], ARGV[3], -1) < 1 then R('del', KEYS[1]) R(ARGV[1], KEYS[2], 0)
		else R('pexpire', KEYS[1], ARGV[2]) end`, "unlocks"},
	{"leave a sorted set", `if R('zscore', KEYS[1], ARGV[1]) then R('zrem', KEYS[1], ARGV[1]) R('pexpireat', KEYS[1], x) end`, "unlocks"},

	{"new lifetime", `if R('get', KEYS[1]) == ARGV[1] then R('expire', KEYS[1], ARGV[2]) end`, "20s extends"},
	{"added lifetime", `assert(R('get', KEYS[1]) == ARGV[1]) R('pexpire', KEYS[1], ARGV[2] + R('pttl', KEYS[1]))`, "expires extends"},
	{"same token again", `if R('get', KEYS[1]) == ARGV[1] then R('set', KEYS[1], ARGV[1], 'px', ARGV[3]) end`, "30ms extends"},
	{"watchdog", `if R('hexists', KEYS[1], ARGV[2]) == 1 then R('pexpire', KEYS[1], ARGV[1]) end`, "10ms extends"},

	{"put in a map", `local old = R('hget', KEYS[1], ARGV[1]); R('hset', KEYS[1], ARGV[1], ARGV[2]); return old`, "overwrites [write k.<>] [j]"},
	{"put in the second key", `R('incr', KEYS[1]) R('set', KEYS[2], ARGV[1])`, "overwrites [k] [write j]"},
	{"put with a lifetime", `R('setex', KEYS[1], ARGV[2], ARGV[1])`, "20s overwrites [write k] [j]"},

	{"compare and set", `if R('get', KEYS[1]) == ARGV[1] then R('set', KEYS[1], ARGV[2], 'px', 5) end`, ""},
	{"set after a check", `if R('get', KEYS[2]) ~= ARGV[1] then return 0 end R('set', KEYS[1], ARGV[2])`, ""},
	{"set after a check that raises", `local function check() if x then error('no') end end check() R('set', KEYS[1], ARGV[2])`, ""},
	{"set a computed value", `R('set', KEYS[1], R('get', KEYS[1]) + ARGV[1])`, ""},
	{"set a computed key", `R('set', KEYS[#KEYS], ARGV[1])`, ""},
	{"delete another's", `if R('get', KEYS[1]) ~= ARGV[1] then R('del', KEYS[1]) end`, ""},
	{"delete either way", `if R('get', KEYS[1]) == ARGV[1] or ARGV[2] then R('del', KEYS[1]) end`, ""},
	{"redeem a code", `if R('get', KEYS[1]) == ARGV[1] then R('del', KEYS[1]) R('incr', KEYS[2]) end`, ""},
	{"fixed window", `if R('incr', KEYS[1]) == 1 then R('expire', KEYS[1], ARGV[1]) end`, ""},
	{"budget", `R('set', KEYS[1], ARGV[1], 'nx', 'ex', ARGV[2]) return R('decr', KEYS[1])`, ""},
	{"sliding window", `R('zremrangebyscore', KEYS[1], 0, ARGV[1])
		if R('zcard', KEYS[1]) < tonumber(ARGV[2]) then R('zadd', KEYS[1], ARGV[1], ARGV[3]) R('expire', KEYS[1], 60) end`, ""},
	{"conditional decrement", `local n = R('get', KEYS[1])
		if n == ARGV[1] then R('del', KEYS[1]) elseif n > ARGV[1] then R('decrby', KEYS[1], ARGV[1]) end`, ""},
	{"take from a cart", `if R('hexists', KEYS[1], ARGV[1]) == 1 and R('hincrby', KEYS[1], ARGV[1], -1) == 0 then R('hdel', KEYS[1], ARGV[1]) end`, ""},
	{"take from a queue", `if R('zscore', KEYS[1], ARGV[1]) then R('zrem', KEYS[1], ARGV[1]) end`, ""},
	{"hidden call", `R('get', KEYS[1]) pcall(R, 'del', KEYS[1])`, ""},
	{"computed command", `R('get', KEYS[1]) R(ARGV[1], KEYS[1])`, ""},
	{"endless", `local function f() f() f() end f() return R('get', KEYS[1])`, ""},
	{"in a comment", "-- " + release + "\nreturn 1", ""},
}

func TestRoles(t *testing.T) {
	expand := strings.NewReplacer("R(", "redis.call(", "(R,", "(redis.call,")
	for _, s := range scripts {
		want := strings.TrimSpace("EVAL script " + s.want)
		if !strings.HasSuffix(want, "]") {
			want += " [k] [j]"
		}
		if got := describe(Append(nil, "eval "+expand.Replace(s.source)+" 2 k j 10 20 30", Wire)); got != want {
			t.Errorf("%s\n got %s\nwant %s", s.name, got, want)
		}
	}
}

func TestScriptThatOnlyReads(t *testing.T) {
	const text = `eval return {redis.call('get', KEYS[1]), redis.call('ttl', KEYS[2])} 2 k j`
	if got := describe(Append(nil, text, Wire)); got != "EVAL read [k] [j]" {
		t.Error(got)
	}
}

func TestQueueKeysAreNoLocks(t *testing.T) {
	if c := ParseOne("eval "+release+" 1 bull:mail:7:lock t", Wire); c.Role != Opaque {
		t.Errorf("the role is %s", c.Role)
	}
}

func TestEncodedSource(t *testing.T) {
	plain := ParseOne("EVAL "+release+" 1 k ? t", Wire)
	if plain.Role != Unlocks || !slices.Equal(plain.Arguments, []string{"", "t"}) {
		t.Fatalf("%+v", plain)
	}
	for _, source := range []string{base64.StdEncoding.EncodeToString([]byte(release)), hex.EncodeToString([]byte(release))} {
		if c := ParseOne("EVAL "+source+" 1 k ?", Wire); c.Role != Unlocks || c.Script != plain.Script || c.Keys[0].Name != "k" {
			t.Errorf("%s is read as %+v", source, c)
		}
	}
}

func TestScriptNames(t *testing.T) {
	const sum = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db" // as SCRIPT LOAD answers
	for text, want := range map[string]string{
		"eval return 1 0": sum, "script load return 1": sum, "EVALSHA " + strings.ToUpper(sum) + " 0": sum,
		"fcall Take 0": "Take", "EVAL ? 1 k": "", "EVALSHA ? ? ?": "", "eval [3 other arguments]": "", "SCRIPT LOAD ?": "",
	} {
		if got := ParseOne(text, Wire).Script; got != want {
			t.Errorf("%s runs %q, want %q", text, got, want)
		}
	}
}

func TestWithSourceOf(t *testing.T) {
	const source = "\n  return redis.call('set', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])\n  "
	eval, load := Append(nil, "eval "+source+" 1 a t 5", Wire)[0], Append(nil, "script load "+source, Wire)[0]
	for _, shown := range []Command{eval, load} {
		same := ParseOne("evalsha "+eval.Script+" 1 b u 70", Wire).WithSourceOf(shown)
		other := ParseOne("evalsha 0b9f 1 b u 70", Wire).WithSourceOf(shown)
		if got := describe([]Command{same, other}); got != "EVALSHA script 70ms locks [b]; EVALSHA script [b]" {
			t.Errorf("after %s: %s", shown.Name, got)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, s := range scripts {
		f.Add("local R = redis.call " + s.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		b := judge(source)
		if b.readsOnly && b.role != Opaque || (b.role == Overwrites) != (b.overwritten != nil) ||
			(b.role == Locks || b.role == Extends) && !b.expires {
			t.Errorf("impossible behavior %+v", b)
		}
	})
}
