package command

import "strings"

// layout says where a command keeps its keys.
type layout uint8

const (
	noKeys        layout = iota
	onlyKey              // key
	firstKey             // key argument...
	allKeys              // key...
	keysThenOne          // key... timeout
	countedKeys          // numkeys key... option...
	oneThenCount         // timeout numkeys key... option...
	keyValue             // key value
	keyTimeValue         // key lifetime value
	setOptions           // key value option...
	keyCondition         // key [condition]
	keyValuePairs        // (key value)...
	oneField             // key field
	fieldAmount          // key field amount
	fieldValue           // key field value
	allFields            // key field...
	fieldPairs           // key (field value)...
	countedFields        // key option... FIELDS numfields field...
	sourceTarget         // source target option...
	targetSource         // target source option...
	targetSources        // target source...
	targetCounted        // target numkeys source... option...
	bitOperation         // operation target source...
	sortOptions          // key option... [STORE target]
	twoKeys              // key key option...
	secondKey            // subcommand key
	migration            // host port key database timeout option... [KEYS key...]
	everyKey             // names none, and touches all
	listIndex            // key index [value]
	countedPairs         // key option... FIELDS numfields (field value)...
	jsonPaths            // key option... path...
	jsonPath             // key [path] argument...
	jsonValue            // key path value [condition]
	jsonKeys             // key... path
	jsonTriples          // (key path value)...
	scriptBody           // script numkeys key... argument...
	scriptName           // name numkeys key... argument...
)

type spec struct {
	name   string
	effect Effect
	layout layout
	family string
	traits trait
}

// trait is a set of facts that hold whatever a command's arguments are.
type trait uint8

const (
	deletes trait = 1 << iota
	ifAbsent
	decrements
	idempotent
	bare // takes no argument
)

var specs = buildSpecs()

func buildSpecs() map[string]spec {
	all := map[string]spec{}
	add := func(effect Effect, layout layout, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = spec{name: name, effect: effect, layout: layout, family: familyOf(name)}
		}
	}
	add(None, noKeys, `ACL ASKING AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER COMMAND CONFIG DBSIZE ECHO
		FUNCTION HELLO INFO KEYS LASTSAVE LATENCY MEMORY MODULE MONITOR OBJECT PING QUIT RANDOMKEY
		READONLY READWRITE RESET ROLE SAVE SCAN SCRIPT SENTINEL SLOWLOG TIME WAIT WAITAOF
		PSUBSCRIBE PUBLISH PUBSUB PUNSUBSCRIBE SPUBLISH SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE UNSUBSCRIBE
		EXPIRE EXPIREAT EXPIRETIME PERSIST PEXPIRE PEXPIREAT PEXPIRETIME PTTL TOUCH TTL
		HEXPIRE HEXPIREAT HEXPIRETIME HPERSIST HPEXPIRE HPEXPIREAT HPEXPIRETIME HPTTL HTTL
		XACK XAUTOCLAIM XCLAIM XGROUP XINFO XPENDING XREAD XREADGROUP`)

	add(Read, onlyKey, `GET DIGEST STRLEN DUMP TYPE HGETALL HKEYS HLEN HVALS LLEN SCARD SMEMBERS ZCARD XLEN`)
	add(Read, firstKey, `GETEX GETRANGE SUBSTR GETBIT BITCOUNT BITPOS BITFIELD_RO HRANDFIELD HSCAN
		LPOS LRANGE SISMEMBER SMISMEMBER SRANDMEMBER SSCAN SORT_RO XRANGE XREVRANGE
		ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE
		ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE GEODIST GEOHASH GEOPOS GEOSEARCH
		GEORADIUS_RO GEORADIUSBYMEMBER_RO`)
	add(Read, allKeys, `MGET EXISTS SDIFF SINTER SUNION PFCOUNT`)
	add(Read, countedKeys, `SINTERCARD ZDIFF ZINTER ZINTERCARD ZUNION`)
	add(Read, oneField, `HGET HEXISTS HSTRLEN`)
	add(Read, allFields, `HMGET`)
	add(Read, countedFields, `HGETEX`)
	add(Read, sortOptions, `SORT GEORADIUS GEORADIUSBYMEMBER`)
	add(Read, twoKeys, `LCS`)
	add(Read, listIndex, `LINDEX`)
	add(Read, scriptBody, `EVAL_RO`)
	add(Read, scriptName, `EVALSHA_RO FCALL_RO`)

	add(Write, setOptions, `SET`)
	add(Write, keyTimeValue, `SETEX PSETEX`)
	add(Write, keyValuePairs, `MSET`)
	add(Write, allKeys, `DEL UNLINK`)
	add(Write, keyCondition, `DELEX`)
	add(Write, firstKey, `RESTORE RESTORE-ASKING`)
	add(Write, listIndex, `LSET`)
	add(Write, countedPairs, `HSETEX`)
	add(Write, migration, `MIGRATE`)
	add(Write, everyKey, `FLUSHDB FLUSHALL SWAPDB`)
	add(Write, fieldPairs, `HSET HMSET`)
	add(Write, allFields, `HDEL`)
	add(Write, sourceTarget, `COPY RENAME`)
	add(Write, targetSource, `ZRANGESTORE GEOSEARCHSTORE`)
	add(Write, targetSources, `SDIFFSTORE SINTERSTORE SUNIONSTORE`)
	add(Write, targetCounted, `ZDIFFSTORE ZINTERSTORE ZUNIONSTORE`)
	add(Write, bitOperation, `BITOP`)

	// ZADD, SETBIT and the like replace one element and keep the rest, so
	// they cannot undo a change to another.
	add(Update, onlyKey, `INCR DECR GETDEL`)
	add(Update, keyValue, `GETSET`)
	add(Update, firstKey, `APPEND INCRBY INCRBYFLOAT DECRBY SETRANGE SETBIT BITFIELD MOVE
		LINSERT LPOP LPUSH LPUSHX LREM LTRIM RPOP RPUSH RPUSHX SADD SPOP SREM PFADD GEOADD
		ZADD ZINCRBY ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYLEX ZREMRANGEBYRANK ZREMRANGEBYSCORE
		XADD XDEL XDELEX XACKDEL XSETID XTRIM`)
	add(Update, secondKey, `PFDEBUG`)
	add(Update, fieldAmount, `HINCRBY HINCRBYFLOAT`)
	add(Update, countedFields, `HGETDEL`)
	add(Update, keysThenOne, `BLPOP BRPOP BZPOPMAX BZPOPMIN`)
	add(Update, countedKeys, `LMPOP ZMPOP`)
	add(Update, oneThenCount, `BLMPOP BZMPOP`)
	add(Update, sourceTarget, `LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH SMOVE`)
	add(Update, targetSources, `PFMERGE`)

	add(CAS, keyValue, `SETNX`)
	add(CAS, keyValuePairs, `MSETNX`)
	add(CAS, fieldValue, `HSETNX`)
	add(CAS, sourceTarget, `RENAMENX`)
	add(CAS, firstKey, `DELIFEQ`)

	add(Read, jsonPaths, `JSON.GET`)
	add(Read, jsonKeys, `JSON.MGET`)
	add(Read, jsonPath, `JSON.ARRINDEX JSON.ARRLEN JSON.OBJKEYS JSON.OBJLEN JSON.RESP JSON.STRLEN JSON.TYPE`)
	add(Write, jsonValue, `JSON.SET JSON.MERGE`)
	add(Write, jsonTriples, `JSON.MSET`)
	add(Write, jsonPath, `JSON.CLEAR JSON.DEL JSON.FORGET`)
	add(Update, jsonPath, `JSON.ARRAPPEND JSON.ARRINSERT JSON.ARRPOP JSON.ARRTRIM
		JSON.NUMINCRBY JSON.NUMMULTBY JSON.NUMPOWBY JSON.STRAPPEND JSON.TOGGLE`)
	add(None, noKeys, `JSON.DEBUG`)

	add(Script, scriptBody, `EVAL`)
	add(Script, scriptName, `EVALSHA FCALL`)
	add(Watch, allKeys, `WATCH`)
	add(Unwatch, noKeys, `UNWATCH`)
	add(Multi, noKeys, `MULTI`)
	add(Exec, noKeys, `EXEC`)
	add(Discard, noKeys, `DISCARD`)
	add(Select, noKeys, `SELECT`)

	mark := func(t trait, names string) {
		for name := range strings.FieldsSeq(names) {
			s := all[name]
			s.traits |= t
			all[name] = s
		}
	}
	mark(deletes, `DEL UNLINK GETDEL DELEX DELIFEQ HDEL HGETDEL JSON.DEL JSON.FORGET FLUSHDB FLUSHALL SWAPDB MIGRATE`)
	mark(ifAbsent, `SETNX MSETNX HSETNX RENAMENX`)
	mark(decrements, `DECR DECRBY`)
	mark(idempotent, `DEL UNLINK DELEX DELIFEQ HDEL JSON.DEL JSON.FORGET JSON.CLEAR FLUSHDB FLUSHALL SADD SREM SMOVE
		ZADD ZREM ZREMRANGEBYLEX ZREMRANGEBYSCORE GEOADD PFADD PFMERGE SETBIT XDEL XDELEX XACKDEL`)
	mark(bare, `ASKING BGREWRITEAOF DBSIZE DISCARD EXEC LASTSAVE MONITOR MULTI QUIT RANDOMKEY READONLY READWRITE
		RESET ROLE SAVE TIME UNWATCH`)
	return all
}

// families gives the beginnings of the names of each type's commands. The first match counts.
var families = [...][2]string{
	{"", `HELLO LASTSAVE LATENCY SAVE SCAN SCRIPT SELECT SENTINEL SLOWLOG SORT SPUBLISH SSUBSCRIBE
		SUBSCRIBE SUNSUBSCRIBE SWAPDB`},
	{"string", `APPEND BIT DECR DELEX DELIFEQ DIGEST GET INCR LCS MGET MSET PF PSETEX SET STRLEN SUBSTR`},
	{"hash", `H`},
	{"list", `L BL BR RPOP RPUSH`},
	{"set", `S`},
	{"zset", `Z BZ GEO`},
	{"json", `JSON.`},
	{"stream", `X`},
}

func familyOf(name string) string {
	for _, family := range families {
		for prefix := range strings.FieldsSeq(family[1]) {
			if strings.HasPrefix(name, prefix) {
				return family[0]
			}
		}
	}
	return ""
}

// lookup finds a command in any letter case without allocating.
func lookup(name string) (spec, bool) {
	var upper [24]byte
	if len(name) > len(upper) {
		return spec{}, false
	}
	for i := range len(name) {
		upper[i] = name[i]
		if 'a' <= name[i] && name[i] <= 'z' {
			upper[i] -= 'a' - 'A'
		}
	}
	s, ok := specs[string(upper[:len(name)])]
	return s, ok
}
