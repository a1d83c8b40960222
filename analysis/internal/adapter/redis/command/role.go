package command

import (
	"slices"
	"strings"
)

// behavior is what a script's source does, whatever its keys and arguments.
type behavior struct {
	hash      string
	role      Role
	readsOnly bool
	// overwritten has the index of each key that is overwritten, and says whether it is a hash.
	overwritten map[int]bool
	// lease is the lifetime given to the first key, if it expires.
	lease                 value
	expires, milliseconds bool
}

// step is what a command does to a lock, as a set.
type step uint8

const (
	takes step = 1 << iota
	renews
	frees
	countsDown // one of the holder's nested holds
	tidies     // harmless beside the others
	foreign    // no lock does this
)

// judge decides a script's role. A source that cannot be followed is Opaque.
func judge(source string) *behavior {
	w := walk(source)
	if w.failed {
		return &behavior{}
	}
	b := &behavior{}
	b.findLease(w.calls)
	if b.role = lockRole(w, b.expires); b.role == Opaque {
		b.findOverwrites(w.calls)
	}
	if b.role == Opaque || b.role == Unlocks {
		b.expires = false
	}
	b.readsOnly = b.role == Opaque && !slices.ContainsFunc(w.calls, call.changes) &&
		slices.ContainsFunc(w.calls, func(c call) bool { return c.spec.effect == Read })
	return b
}

func (c call) changes() bool {
	if c.spec.layout == sortOptions {
		return slices.ContainsFunc(c.args[min(1, len(c.args)):], func(v value) bool {
			return v.origin != literal || v.is("STORE") || v.is("STOREDIST")
		})
	}
	return c.spec.effect != Read && c.spec.effect != None
}

func (c call) setsLifetime() bool {
	return oneOf(c.spec.name, "EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT")
}

// option returns the position of one of SET's options, or -1.
func (c call) option(names ...string) int {
	for i := 2; i < len(c.args) && c.spec.name == "SET"; i++ {
		if slices.ContainsFunc(names, c.args[i].is) {
			return i
		}
	}
	return -1
}

// stored returns the value that a command puts in a string.
func (c call) stored() value {
	switch c.spec.name {
	case "SET", "SETNX", "MSET", "MSETNX":
		return c.arg(1)
	case "SETEX", "PSETEX":
		return c.arg(2)
	}
	return value{}
}

// lockRole tells whether all that a script changes amounts to one step of a lock.
func lockRole(w *walker, expires bool) Role {
	var steps step
	var others, counted, scored bool
	for _, c := range w.calls {
		switch {
		case !c.changes() && !c.setsLifetime():
		case c.arg(0).isLock():
			steps |= c.step(w.token)
			counted = counted || c.spec.family == "hash"
			scored = scored || c.spec.family == "zset"
		default:
			others = true
		}
	}
	switch {
	// Redisson, which counts holds in a hash, keeps queues and signals in further keys.
	case steps&foreign != 0, others && !counted, scored && !expires:
	case steps&(takes|frees|countsDown) == takes && expires:
		return Locks
	case steps&(takes|frees) == frees:
		return Unlocks
	case steps&^tidies == renews && expires:
		return Extends
	}
	return Opaque
}

// step classifies a change to the lock. Token is the argument that names the caller.
func (c call) step(token int) step {
	isFree, isHeld := c.known&available != 0, c.known&held != 0
	names := func(v value) bool { return v.origin == argument && (v.index == token || !isHeld) }
	when := func(holds bool, s step) step {
		if holds {
			return s
		}
		return foreign
	}
	claim := when(isFree, takes)
	if isHeld {
		claim = renews
	}
	switch c.spec.name {
	case "SET", "SETEX", "PSETEX", "MSET", "SETNX", "MSETNX":
		if c.spec.traits&ifAbsent != 0 || c.option("NX") >= 0 {
			claim = takes
		}
		return when(names(c.stored()), claim)
	case "HSET", "HINCRBY":
		if c.spec.name == "HINCRBY" && c.arg(2).is("-1") {
			return when(isHeld && names(c.arg(1)), countsDown)
		}
		return when(names(c.arg(1)) && c.arg(2).is("1"), claim)
	case "ZADD":
		if c.arg(2).origin == literal { // a mark beside the holder's own entry
			return when(isFree, tidies)
		}
		return when(names(c.arg(2)), claim)
	case "ZREM":
		return when(isHeld, frees)
	case "ZREMRANGEBYSCORE":
		return tidies
	case "DEL", "UNLINK":
		return when(isHeld, frees)
	}
	if c.setsLifetime() && isHeld {
		return renews
	}
	return when(c.setsLifetime(), tidies)
}

// findLease finds the first lifetime that the script gives its first key.
func (b *behavior) findLease(calls []call) {
	var deadline value // of the holder in a sorted set: now plus the lease
	for _, c := range calls {
		unit, lease := c.spec.name, c.arg(1)
		switch at := c.option("EX", "PX", "EXAT", "PXAT"); {
		case !c.arg(0).isLock():
			continue
		case at >= 0:
			unit, lease = strings.ToUpper(c.arg(at).text), c.arg(at+1)
		case unit == "ZADD" && lease.origin == offset:
			deadline = lease
			continue
		case !c.setsLifetime() && c.spec.layout != keyTimeValue:
			continue
		}
		switch absolute := strings.HasSuffix(unit, "AT"); {
		case absolute && lease.origin != offset:
			lease = deadline
		case !absolute && lease.origin == offset:
			lease = value{}
		}
		lease.text = strings.Clone(lease.text) // the cache must not hold on to the source
		b.lease, b.expires, b.milliseconds = lease, true, unit[0] == 'P'
		return
	}
}

// findOverwrites finds the keys in which the script always stores an argument.
func (b *behavior) findOverwrites(calls []call) {
	for _, c := range calls {
		stored, isHash := c.stored(), c.spec.layout == fieldPairs
		if isHash {
			stored = c.arg(len(c.args) - min(len(c.args), 1))
		}
		if c.conditional || c.spec.effect != Write || c.arg(0).origin != key || stored.origin != argument ||
			c.option("NX", "IFEQ", "IFNE", "IFDEQ", "IFDNE") >= 0 {
			continue
		}
		if b.overwritten == nil {
			b.role, b.overwritten = Overwrites, map[int]bool{}
		}
		b.overwritten[c.arg(0).index] = isHash
	}
}
