package lab

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const shortLease, longLease = 4 * time.Millisecond, 5 * time.Minute

// onStrings begins a family of workloads on Redis strings, whose keys ioredis leaves visible.
func onStrings(kind string) workload {
	w := about(kind, recorded)
	w.column = ""
	return w
}

func redisLostUpdates() []*workload {
	w, hash := onStrings(lostUpdate), about(lostUpdate, inferable)
	hash.column = "points"
	return slices.Concat(
		w.buggy("GET, SET", "quotas", route{"/quotas/{id}/use", getSet}).on(onRedis),
		hash.buggy("HGET, HSET", "scores", route{"/scores/{id}/add", getSet}).on(onRedis),
		w.buggy("MULTI without WATCH", "stocks", route{"/stocks/{id}/take", unwatched}).on(onRedis),
		w.fixed("WATCH", "bids", route{"/bids/{id}/raise", retried(watched)}).on(onRedis),
		w.fixed("INCRBY", "views", route{"/views/{id}/count", (*call).incrBy}).on(onRedis),
	)
}

// Compare-and-delete stops a holder from deleting another's lock. Only a lease
// that outlasts the work stops two holds from overlapping.
func lockOverlaps() []*workload {
	w := onStrings(lockOverlap)
	expiring, foreign := w, w
	expiring.harms, foreign.harms = []string{lostUpdate}, []string{lostUpdate, foreignUnlock}
	return slices.Concat(
		foreign.buggy("lease that expires, DEL", "baskets", route{"/baskets/{id}/add", underLease(shortLease, (*call).del, slowGetSet)}).on(onRedis),
		expiring.buggy("lease that expires, compare-and-delete", "carts", route{"/carts/{id}/add", underLease(shortLease, (*call).compareAndDelete, slowGetSet)}).on(onRedis),
		w.fixed("long lease, DEL", "halls", route{"/halls/{id}/join", underLease(longLease, (*call).del, slowGetSet)}).on(onRedis),
		w.fixed("long lease, compare-and-delete", "rooms", route{"/rooms/{id}/join", underLock(slowGetSet)}).on(onRedis),
	)
}

func getSet(c *call) { c.set(c.get(c.redis)) }

// slowGetSet does some milliseconds of work between its read and its write, whatever the pace.
func slowGetSet(c *call) {
	value := c.get(c.redis)
	time.Sleep(delay(c.random, 3*time.Millisecond))
	c.set(value)
}

func unwatched(c *call) { c.setInMulti(c.redis, c.get(c.redis)) }

func watched(c *call) { c.watching(func(tx *redis.Tx) { c.setInMulti(tx, c.get(tx)) }) }

func underLease(lease time.Duration, release func(*call, string), serve func(*call)) func(*call) {
	return func(c *call) { c.leased(lease, release, func() { serve(c) }) }
}

func underLock(serve func(*call)) func(*call) {
	return underLease(longLease, (*call).compareAndDelete, serve)
}

func staleCaches() []*workload {
	w := about(staleCache, inferable)
	w.helper = onRedis
	routes := func(fill, change func(*call)) []route {
		return []route{{"/{table}/{id}/show", onMiss(fill)}, {"/{table}/{id}/change", change}}
	}
	fill, change := func(c *call) { c.fill(c.load()) }, inTurn((*call).increment, invalidate)
	fillLocked := func(c *call) { c.fill(c.loadForUpdate()) }
	return slices.Concat(
		w.buggy("invalidate after the change", "prices", routes(fill, change)...).on(onSQL...),
		w.buggy("invalidate before the commit", "rates", routes(fill, inTransaction(change))...).on(onSQL...),
		w.fixed("fill under the row's lock", "fares", routes(inTransaction(fillLocked), change)...).on(onSQL...),
		w.fixed("fill and change under one lock", "fees", routes(underLock(fill), underLock(change))...).on(onSQL...),
	)
}

func invalidate(c *call) { c.del(c.cacheKey()) }

func onMiss(fill func(*call)) func(*call) {
	return func(c *call) {
		if !c.cached() && c.err == nil {
			fill(c)
		}
	}
}
