package command

import (
	"fmt"
	"strings"
	"testing"
)

// describe prints a command as "NAME effect flags [effect key.fields=value]...",
// with <> for an unnamed key or hidden fields.
func describe(commands []Command) string {
	var lines []string
	for _, c := range commands {
		line := c.Name + " " + c.Effect.String()
		if c.Delete {
			line += " delete"
		}
		if c.IfAbsent {
			line += " absent"
		}
		if c.Expiry == UnknownExpiry {
			line += " expires"
		} else if c.Expiry != 0 {
			line += " " + c.Expiry.String()
		}
		for _, flag := range []struct {
			holds bool
			text  string
		}{
			{c.Options == FlagMasked, "flag?"}, {c.Options == Omitted, "options?"}, {c.Decrements, "decrements"},
			{c.Database != "", "db" + c.Database}, {c.Role != Opaque, c.Role.String()},
		} {
			if flag.holds {
				line += " " + flag.text
			}
		}
		for _, k := range c.Keys {
			line += " [" + describeKey(k, c.Effect) + "]"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func describeKey(k Key, usual Effect) string {
	text := k.Name
	if text == "" {
		text = "<>"
	}
	if k.Effect != usual {
		text = fmt.Sprint(k.Effect, " ", text)
	}
	for _, field := range k.Fields {
		text += "." + field
	}
	if k.FieldsHidden {
		text += ".<>"
	}
	if k.Value != "" {
		text += "=" + k.Value
	}
	return text
}

var cases = map[string][][2]string{
	"strings": {
		{"", ""},
		{" \r\n", ""},
		{"get stock:1", "GET read [stock:1]"},
		{"GeT my key", "GET read [my key]"},
		{"get page:/find?q=1", "GET read [page:/find?q=1]"},
		{"set stock:1 999", "SET write [stock:1=999]"},
		{`set c:1 {"name": "blue  mug"} ex 60`, `SET write 1m0s [c:1={"name": "blue  mug"}]`},
		{"set lock:1 ab12 px 40 nx", "SET cas absent 40ms [lock:1=ab12]"},
		{"SET lock:1 ab12 NX PX 40", "SET cas absent 40ms [lock:1=ab12]"},
		{"set k nx", "SET write [k=nx]"},
		{"set k ex 5", "SET write [k=ex 5]"},
		{"set k  ex 5", "SET write 5s [k]"},
		{"set k my ex wife", "SET write [k=my ex wife]"},
		{"set k v xx keepttl", "SET write [k=v]"},
		{"set k v exat 1700000000", "SET write expires [k=v]"},
		{"set k v ex 9223372036854775807", "SET write expires [k=v]"},
		{"set k v get", "SET update [k=v]"},
		{"set k v nx get", "SET cas absent [k=v]"},
		{"set k new ifeq the old one ex 5", "SET cas 5s [k=new]"},
		{"setex k 10 a b", "SETEX write 10s [k=a b]"},
		{"psetex k 10 v", "PSETEX write 10ms [k=v]"},
		{"setnx k v", "SETNX cas absent [k=v]"},
		{"decrby k 2", "DECRBY update decrements [k]"},
		{"decrby k -2", "DECRBY update [k]"},
		{"decr ?", "DECR update decrements [<>]"},
		{"incrby k -2", "INCRBY update decrements [k]"},
		{"incrby k ?", "INCRBY update [k]"},
		{"incrby -2", "INCRBY update [-2]"},
		{"hincrby k f -1", "HINCRBY update decrements [k.f]"},
		{"zincrby k -1 m", "ZINCRBY update decrements [k]"},
		{"zincrby k 1 -1", "ZINCRBY update [k]"},
		{"zadd k xx incr -1 m", "ZADD update decrements [k]"},
		{"zadd k xx -1 m", "ZADD update [k]"},
		{"select 2", "SELECT select db2"},
		{"select ?", "SELECT select"},
		{"flushdb async", "FLUSHDB write delete [<>]"},
		{"swapdb 0 1", "SWAPDB write delete [<>]"},
		{"getdel k", "GETDEL update delete [k]"},
		{"delex k ifeq v", "DELEX cas delete [k]"},
		{"delex k", "DELEX write delete [k]"},
		{"expire k 5", "EXPIRE none"},
		{"bf.add k 1", "BF.ADD unknown"},
	},
	"JSON": {
		{"json.set k $ {}", "JSON.SET write [k={}]"},
		{`json.set k $.a.b {"x": 1} nx`, `JSON.SET cas absent [k.a={"x": 1}]`},
		{"JSON.SET ? ? ? ?", "JSON.SET write flag? [<>.<>]"},
		{"json.get k", "JSON.GET read [k]"},
		{"json.get k indent x .a[0] $['b'] c.d $[2]", "JSON.GET read [k.a.b.c.2]"},
		{"json.get k $.a $", "JSON.GET read [k]"},
		{"json.get k $..a", "JSON.GET read [k.<>]"},
		{"json.get k $.*", "JSON.GET read [k.<>]"},
		{"json.get k $[?(@.a>1)]", "JSON.GET read [k.<>]"},
		{"json.mget a b $.n", "JSON.MGET read [a.n] [b.n]"},
		{"json.mset a $.n 1 b $ {}", "JSON.MSET write [a.n] [b]"},
		{`json.mset a $ {"n": 1} b $ 2`, "JSON.MSET write [a] [<>]"},
		{`json.merge k $ {"b": 1, "a": null}`, "JSON.MERGE write [k.a.b]"},
		{"json.merge k $ ?", "JSON.MERGE write [k.<>]"},
		{"json.del k $.a", "JSON.DEL write delete [k.a]"},
		{"json.numincrby k $.n -1", "JSON.NUMINCRBY update decrements [k.n]"},
	},
	"hashes": {
		{"hget h f", "HGET read [h.f]"},
		{"hget h two words", "HGET read [<>.<>]"},
		{"hgetall h", "HGETALL read [h]"},
		{"hmget h a b", "HMGET read [h.a.b]"},
		{"hset h name blue mug", "HSET write [h.name=blue mug]"},
		{"hset h a 1 b -2.5", "HSET write [h.a.b]"},
		{"hset h note call me later", "HSET write [h.note.<>]"},
		{"hsetnx h f a b c", "HSETNX cas absent [h.f=a b c]"},
		{"hincrby h f 1", "HINCRBY update [h.f]"},
		{"hsetex h fnx px 50 fields 2 a x b y", "HSETEX cas absent 50ms [h.a.b]"},
		{"hdel h a b", "HDEL write delete [h.a.b]"},
		{"hgetex h ex 5 fields 2 a b", "HGETEX read [h.a.b]"},
	},
	"collections": {
		{"lpush q a b", "LPUSH update [q]"},
		{"lset q 0 a", "LSET write [q.0=a]"},
		{"lindex q 3", "LINDEX read [q.3]"},
		{"lindex q -1", "LINDEX read [q.-1.<>]"},
		{"zadd z 1 a", "ZADD update [z]"},
		{"blpop a b 0", "BLPOP update [a] [b]"},
		{"blmpop 0 2 a b left", "BLMPOP update [a] [b]"},
		{"lmove a b left right", "LMOVE update [a] [b]"},
		{"zunion 2 a b withscores", "ZUNION read [a] [b]"},
	},
	"several keys": {
		{"del a b", "DEL write delete [a] [b]"},
		{"mset a 1 b 2", "MSET write [a=1] [b=2]"},
		{"mset u:1 ann u:2 bob", "MSET write [u:1=ann] [u:2=bob]"},
		{"mset a blue mug", "MSET write [a=blue mug]"},
		{"mset a big blue mug", "MSET write [a] [<>]"},
		{"mset a 12 High Street", "MSET write [a] [<>]"},
		{"rename a b", "RENAME write [update a] [b]"},
		{"rename a b c", "RENAME write [update <>] [<>]"},
		{"copy a b", "COPY cas absent [read a] [b]"},
		{"copy a b replace", "COPY write [read a] [b]"},
		{"sinterstore t a b", "SINTERSTORE write [t] [read a] [read b]"},
		{"zunionstore t 2 a b weights 1 2", "ZUNIONSTORE write [t] [read a] [read b]"},
		{"zrangestore t a 0 -1", "ZRANGESTORE write [t] [read a]"},
		{"georadius g 1 2 5 km", "GEORADIUS read [g]"},
		{"georadius g 1 2 5 km storedist t", "GEORADIUS write [read g] [t]"},
		{"lcs a b len", "LCS read [a] [b]"},
		{"migrate h 1 k 0 50", "MIGRATE write delete [k]"},
		{"migrate h 1  0 50 copy keys a b", "MIGRATE read [a] [b]"},
		{"bitop and t a b", "BITOP write [t] [read a] [read b]"},
		{"sort a alpha store t", "SORT write [read a] [t]"},
	},
	"scripts": {
		{"evalsha 0b9f 2 a b arg", "EVALSHA script [a] [b]"},
		{"evalsha 0b9f 0 arg", "EVALSHA script"},
		{"evalsha 0b9f 3 a", "EVALSHA script [<>]"},
		{"fcall_ro f 1 a", "FCALL_RO read [a]"},
		{"eval 6966200a 1 lock:1 5", "EVAL script [lock:1]"},
		{`eval local v = redis.call("get", KEYS[1]) return redis.call("set", KEYS[1], v - 1) 1 k`, "EVAL script [k]"},
		{`eval if x == 1 then return 2 else return 'a 1 b' end 1 k 2 x`, "EVAL script [k]"},
		{"eval return 1 1 k", "EVAL script [k]"},
		{"eval -- take 1 token\nexists = 1\nreturn exists\n 1 k\nget b", "EVAL script [k]; GET read [b]"},
		{`eval return redis.call("ge 1 k`, "EVAL script [<>]"},
	},
	"pipelines": {
		{"watch a b", "WATCH watch [a] [b]"},
		{"multi\r\nset k 1\r\nexec\r\n", "MULTI multi; SET write [k=1]; EXEC exec"},
		{"MULTI;SET a ?; GET b", "MULTI multi; SET write [a]; GET read [b]"},
		{"set k a;GET b", "SET write [k=a;GET b]"},
		{"unwatch\ndiscard", "UNWATCH unwatch; DISCARD discard"},
		{"set a x y\nget b\nbf.add c d", "SET write [a=x y]; GET read [b]; BF.ADD unknown"},
		{"SET ? ?\nVADD ? ?\nGET ?", "SET write [<>]; VADD unknown; GET read [<>]"},
		{`set a {"n": "}"}` + "\nget b", `SET write [a={"n": "}"}]; GET read [b]`},
		{"eval [3 other arguments]\nget b", "EVAL script [<>]; GET read [b]"},
	},
	"lines that are no commands": {
		{"set k {\ndel x\n}\nget b", "SET write [k={\ndel x\n}]; GET read [b]"},
		{"set k Dear Ann,\nthanks ex 60", "SET write 1m0s [k=Dear Ann,\nthanks]"},
		{"set k hi\nget well soon", "SET write [k=hi\nget well soon]"},
		{"set k hi\nDel Boy", "SET write [k=hi\nDel Boy]"},
		{"SET k hi\ndel x", "SET write [k=hi\ndel x]"},
		{"set k hi\n del x", "SET write [k=hi\n del x]"},
		{"set k hi\ndel x\nand more", "SET write [k=hi\ndel x\nand more]"},
		{"set k hi\nexec summary\nselect a plan", "SET write [k=hi\nexec summary\nselect a plan]"},
		{"GET k\nERR no such thing\nGET b", "GET read [k]; GET read [b]"},
		{"get k\nError: timed out", "GET read [k]"},
		{"ERR unknown command\nDEL x", "ERR unknown"},
		{"script load local a\nexists = 1\nreturn a", "SCRIPT none"},
	},
	"Java and Python": {
		{"SET k ?", "SET write [k]"},
		{"SET k ? ?", "SET write flag? [k]"},
		{"SET k ? ? ?", "SET write expires [k]"},
		{"SET k ? ? ? ?", "SET cas absent expires [k]"},
		{"SET ? ?", "SET write [<>]"},
		{"SETEX k ? ?", "SETEX write expires [k]"},
		{"HSET h a ? b ?", "HSET write [h.a.b]"},
		{"HGET ? ?", "HGET read [<>.<>]"},
		{"MSET a ? b ?", "MSET write [a] [b]"},
		{"EVAL ? 1 k ?", "EVAL script [k]"},
		{"EVAL ? ? ?\nGET ?", "EVAL script [<>]; GET read [<>]"},
	},
	"Node": {
		{"set k [1 other arguments]", "SET write [k]"},
		{"set k [4 other arguments]", "SET cas absent expires [k]"},
		{"hset h f [1 other arguments]", "HSET write [h.f]"},
		{"hset h f [3 other arguments]", "HSET write [h.f.<>]"},
		{"hget [2 other arguments]", "HGET read [<>.<>]"},
		{"mget [2 other arguments]", "MGET read [<>] [<>]"},
		{"mset a [3 other arguments]", "MSET write [a] [<>]"},
		{"HGETALL player:?:stats", "HGETALL read [<>]"},
	},
	"arguments left out": {
		{"GET", "GET read [<>]"},
		{"SET k", "SET write options? [k]"},
		{"SETEX k", "SETEX write expires [k]"},
		{"HGET h", "HGET read [h.<>]"},
		{"HMSET h", "HMSET write [h.<>]"},
		{"HDEL h", "HDEL write delete [h.<>]"},
		{"BLPOP q", "BLPOP update [q]"},
		{"EVAL", "EVAL script [<>]"},
	},
}

func TestParse(t *testing.T) {
	for group, table := range cases {
		t.Run(group, func(t *testing.T) {
			for _, c := range table {
				if got := describe(Append(nil, c[0], Wire)); got != c[1] {
					t.Errorf("Append(nil, %q)\n got %s\nwant %s", c[0], got, c[1])
				}
			}
		})
	}
}

func TestParseOneKeepsEveryLine(t *testing.T) {
	c := ParseOne("set k a\ndel b ex 5\n", Wire)
	if got := describe([]Command{c}); got != "SET write 5s [k=a\ndel b]" || c.Args != "k a\ndel b ex 5" {
		t.Errorf("got %q with the arguments %q", got, c.Args)
	}
}

func TestFamilyAndIdempotence(t *testing.T) {
	for family, texts := range map[string]string{
		"":       "del, type, sort, scan, select, hello, expire, rename, eval",
		"string": "get, setex, setbit, strlen, pfadd, lcs, incr",
		"hash":   "hget, hincrby",
		"list":   "lset, rpush, blpop, brpoplpush",
		"set":    "sadd, sscan, sunionstore",
		"zset":   "zadd, bzpopmin, geoadd",
		"json":   "json.get",
		"stream": "xadd",
	} {
		for text := range strings.SplitSeq(texts, ", ") {
			if got := ParseOne(text, Wire).Family; got != family {
				t.Errorf("%s is of the family %q, want %q", text, got, family)
			}
		}
	}
	for text, want := range map[string]bool{
		"del k": true, "sadd k m": true, "zadd k 1 incr": true,
		"zadd k nx incr 1 m": false, "incr k": false, "lpush k v": false, "set k v": false,
	} {
		if got := ParseOne(text, Wire).Idempotent; got != want {
			t.Errorf("%s: idempotent is %v", text, got)
		}
	}
}

func TestMaskedArgumentsNameNothing(t *testing.T) {
	for name, s := range specs {
		for n := range 7 {
			text := name + strings.Repeat(" ?", n)
			keys := Append(nil, text, Wire)[0].Keys
			if (len(keys) == 0) != (s.layout == noKeys) {
				t.Errorf("%q has %d keys", text, len(keys))
			}
			for _, k := range keys {
				if k.Name != "" || k.Fields != nil || k.Value != "" {
					t.Errorf("%q shows %+v", text, k)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, table := range cases {
		for _, c := range table {
			f.Add(c[0], uint8(Wire))
		}
	}
	for style, table := range styled {
		for _, c := range table {
			f.Add(c[0], uint8(style))
		}
	}
	for _, s := range scripts {
		f.Add("eval local R = redis.call "+s.source+" 1 k a b c", uint8(Wire))
	}
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		style := Style(n % 3)
		for _, c := range append(Append(nil, text, style), ParseOne(text, style)) {
			if c.Expiry < UnknownExpiry || c.IfAbsent && c.Effect != CAS {
				t.Errorf("impossible command %+v", c)
			}
			decoded := style == PHP || c.Name == "JSON.MERGE" // names in JSON may have escapes
			for _, k := range c.Keys {
				for _, name := range append(k.Fields, k.Name) {
					if masked(name) || !decoded && !strings.Contains(text, name) {
						t.Errorf("%q is not a name in the text", name)
					}
				}
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const text = "set lock:stock:17 9f3a6c0b px 40 nx"
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			Append(nil, text, Wire)
		}
	})
	b.Run("baseline strings.Fields", func(b *testing.B) {
		for b.Loop() {
			_ = strings.Fields(text)
		}
	})
}
