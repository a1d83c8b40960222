package lab

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
)

// A workload is one way of changing a row, on a table or family of keys of its own.
type workload struct {
	name, store   string
	table, column string
	// harms are the kinds of conflict that must occur. A correct workload has none.
	harms []string
	// hidden is what remains of the row when parameters are hidden.
	hidden visibility
	// routes are dealt to an episode's clients in turn.
	routes []route
	// clients is the number of those, or zero to draw it. A client sends one request at a time.
	clients int
	// tenants is how many rows have each id, if several do.
	tenants int
}

type route struct {
	path  string
	serve func(*call)
}

// A visibility says whether spans name a row.
type visibility string

const (
	recorded  visibility = "recorded"
	inferable visibility = "inferable" // from the route, or from another operation of the request
	unknown   visibility = "unknown"
)

var (
	loses = []string{lostUpdate}

	workloads = []*workload{
		// Buggy, on PostgreSQL.
		onPostgres("overwrite in autocommit", "wallets", loses, route{"/wallets/{id}/credit", overwrite}),
		onPostgres("overwrite in a transaction", "budgets", loses, route{"/budgets/{id}/spend", inTransaction(overwrite)}),
		onPostgres("natural key, then id", "coupons", loses, route{"/coupons/{code}/redeem", byCodeThenID}),
		{
			name: "id in the body", store: "postgresql", table: "accounts", column: "balance", harms: loses, hidden: unknown,
			routes: []route{{"/deposit", inTransaction(overwrite)}},
		},
		onPostgres("re-read before the save", "orders", loses, route{"/orders/{id}/add", inTransaction(reread)}),
		onPostgres("atomic rival", "posts", loses, route{"/posts/{id}/recount", overwrite}, route{"/posts/{id}/like", (*call).increment}),
		onPostgres("bound, not compare-and-set", "products", loses, route{"/products/{id}/buy", bounded}),
		onPostgres("FOR UPDATE in autocommit", "seats", loses, route{"/seats/{id}/book", lockThenSave}),
		onPostgres("unlock before the commit", "invoices", loses, route{"/invoices/{id}/pay", unlockEarly}),
		onPostgres("rollbacks and failures", "payments", loses, route{"/payments/{id}/capture", unreliable}),

		// Correct, on PostgreSQL.
		onPostgres("atomic", "counters", nil, route{"/counters/{id}/add", (*call).increment}),
		onPostgres("FOR UPDATE", "tickets", nil, route{"/tickets/{id}/sell", inTransaction(lockThenSave)}),
		onPostgres("parent row lock", "purses", nil, route{"/owners/{owner_id}/purses/{id}/fill", inTransaction(lockParent)}),
		onPostgres("advisory lock", "loans", nil, route{"/loans/{id}/repay", inTransaction(lockAdvisory)}),
		onPostgres("version column", "documents", nil, route{"/documents/{id}/edit", retried(optimistic)}),
		onPostgres("repeatable read", "funds", nil, route{"/funds/{id}/draw", retried(repeatableRead)}),
		onPostgres("serializable", "bonds", nil, route{"/bonds/{id}/trade", retried(inTransaction(serializable))}),
		onPostgres("savepoint rollback", "parcels", nil, route{"/parcels/{id}/weigh", inTransaction(undoToSavepoint)}),
		{
			name: "different columns", store: "postgresql", table: "members", column: "balance", hidden: inferable, clients: 2,
			routes: []route{{"/members/{id}/charge", overwrite}, {"/members/{id}/reward", overwritePoints}},
		},
		{
			name: "two tenants, one id", store: "postgresql", table: "ledgers", column: "balance", hidden: unknown, clients: 2, tenants: 2,
			routes: []route{{"/ledgers/{id}/post", overwriteOwnTenant}},
		},

		// Buggy, on Redis.
		onRedis("GET, SET", "quotas", loses, route{"/quotas/{id}/use", getSet}),
		{
			name: "HGET, HSET", store: "redis", table: "scores", column: "points", harms: loses, hidden: inferable,
			routes: []route{{"/scores/{id}/add", getSet}},
		},
		onRedis("MULTI without WATCH", "stocks", loses, route{"/stocks/{id}/take", unwatched}),
		onRedis("lease that expires", "carts", []string{lostUpdate, lockOverlap}, route{"/carts/{id}/add", underLease(4 * time.Millisecond)}),

		// Correct, on Redis.
		onRedis("WATCH", "bids", nil, route{"/bids/{id}/raise", retried(watched)}),
		onRedis("SET NX lock", "rooms", nil, route{"/rooms/{id}/join", underLease(5 * time.Minute)}),
		onRedis("INCRBY", "views", nil, route{"/views/{id}/count", (*call).incrBy}),
	}
)

// onPostgres is a workload whose routes name the row.
func onPostgres(name, table string, harms []string, routes ...route) *workload {
	return &workload{name: name, store: "postgresql", table: table, column: "balance", harms: harms, hidden: inferable, routes: routes}
}

// onRedis is a workload on strings, whose keys ioredis leaves visible.
func onRedis(name, table string, harms []string, routes ...route) *workload {
	return &workload{name: name, store: "redis", table: table, harms: harms, hidden: recorded, routes: routes}
}

func inTransaction(serve func(*call)) func(*call) {
	return func(c *call) { c.transaction(func() { serve(c) }) }
}

func retried(serve func(*call)) func(*call) {
	return func(c *call) { c.retry(func() { serve(c) }) }
}

func overwrite(c *call) { c.save(c.load()) }

func lockThenSave(c *call) { c.save(c.loadForUpdate()) }

func byCodeThenID(c *call) {
	var id int
	value := c.query("SELECT {column}, id FROM {table} WHERE code = $1", []any{codeOf(c.ID)}, &id)
	c.exec("UPDATE {table} SET {column} = $1 WHERE id = $2", c.computeFrom(value), id)
}

// reread is an ORM whose save looks at the row again, and writes what the program had computed.
func reread(c *call) {
	value := c.load()
	c.load()
	c.save(value)
}

func bounded(c *call) {
	c.exec("UPDATE {table} SET {column} = $1 WHERE id = $2 AND {column} > 0", c.computeFrom(c.load()), c.ID)
}

func unlockEarly(c *call) {
	c.session(func() {
		c.transaction(func() {
			c.exec("SELECT pg_advisory_lock(1, $1)", c.ID)
			overwrite(c)
			c.exec("SELECT pg_advisory_unlock(1, $1)", c.ID)
		})
	})
}

// unreliable may roll its write back, with either status, or fail after the commit.
func unreliable(c *call) {
	c.transaction(func() {
		overwrite(c)
		c.sometimes(errRefused)
		c.sometimes(errCrashed)
	})
	c.sometimes(errCrashed)
}

func lockParent(c *call) {
	c.exec("SELECT id FROM owners WHERE id = $1 FOR UPDATE", ownerOf(c.ID))
	overwrite(c)
}

func lockAdvisory(c *call) {
	c.exec("SELECT pg_advisory_xact_lock($1)", c.ID)
	overwrite(c)
}

func optimistic(c *call) {
	var version int
	value := c.query("SELECT {column}, version FROM {table} WHERE id = $1", []any{c.ID}, &version)
	rows := c.exec("UPDATE {table} SET {column} = $1, version = $2 WHERE id = $3 AND version = $4", c.computeFrom(value), version+1, c.ID, version)
	if c.err == nil && rows == 0 {
		c.err = errRefused
	}
}

func repeatableRead(c *call) { c.transactionAt(pgx.RepeatableRead, func() { overwrite(c) }) }

func serializable(c *call) {
	c.exec("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
	overwrite(c)
}

func undoToSavepoint(c *call) {
	c.exec("SAVEPOINT draft")
	overwrite(c)
	c.exec("ROLLBACK TO SAVEPOINT draft")
	c.increment()
}

func overwritePoints(c *call) {
	c.cell.column = "points"
	overwrite(c)
}

// overwriteOwnTenant takes the tenant from the caller, so the route does not show it.
func overwriteOwnTenant(c *call) {
	c.cell.tenant = c.Client
	value := c.query("SELECT {column} FROM {table} WHERE tenant_id = $1 AND id = $2", []any{c.cell.tenant, c.ID})
	c.exec("UPDATE {table} SET {column} = $1 WHERE tenant_id = $2 AND id = $3", c.computeFrom(value), c.cell.tenant, c.ID)
}

func getSet(c *call) { c.set(c.get(c.redis)) }

func unwatched(c *call) { c.setInMulti(c.redis, c.get(c.redis)) }

func watched(c *call) { c.watching(func(tx *redis.Tx) { c.setInMulti(tx, c.get(tx)) }) }

// underLease does some milliseconds of work between its read and its write, whatever the pace.
func underLease(lease time.Duration) func(*call) {
	return func(c *call) {
		c.leased(lease, func() {
			value := c.get(c.redis)
			time.Sleep(delay(c.random, 3*time.Millisecond))
			c.set(value)
		})
	}
}
