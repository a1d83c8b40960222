package lab

import (
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

func sqlLostUpdates() []*workload {
	w, unnamed := about(lostUpdate, inferable), about(lostUpdate, unknown)
	twoClients, twoTenants, byTransaction := w, unnamed, w
	byTransaction.byTransaction = true
	twoClients.clients, twoTenants.clients, twoTenants.tenants = 2, 2, 2
	draw, lateLock := route{"/funds/{id}/draw", retried(atLevel(repeatableRead, overwrite))}, route{"/owners/{owner_id}/safes/{id}/fill", inTransaction(readOwner, lockParent)}
	return slices.Concat(
		w.buggy("overwrite in autocommit", "wallets", route{"/wallets/{id}/credit", overwrite}).on(onSQL...),
		w.buggy("overwrite in a transaction", "budgets", route{"/budgets/{id}/spend", inTransaction(overwrite)}).on(onSQL...),
		w.buggy("natural key, then id", "coupons", route{"/coupons/{code}/redeem", byCodeThenID}).on(onSQL...),
		unnamed.buggy("id in the body", "accounts", route{"/deposit", inTransaction(overwrite)}).on(onSQL...),
		w.buggy("re-read before the save", "orders", route{"/orders/{id}/add", inTransaction(reread)}).on(onSQL...),
		w.buggy("atomic rival", "posts", route{"/posts/{id}/recount", overwrite}, route{"/posts/{id}/like", (*call).increment}).on(onSQL...),
		w.buggy("bound, not compare-and-set", "products", route{"/products/{id}/buy", bounded}).on(onSQL...),
		w.buggy("FOR UPDATE in autocommit", "seats", route{"/seats/{id}/book", lockThenSave}).on(onSQL...),
		w.buggy("unlock before the commit", "invoices", route{"/invoices/{id}/pay", unlockEarly}).on(onPostgres),
		byTransaction.buggy("unlock before the commit", "invoices", route{"/invoices/{id}/pay", unlockEarly}).on(onMySQL),
		w.buggy("rollbacks and failures", "payments", route{"/payments/{id}/capture", unreliable}).on(onSQL...),

		// What is a fix in PostgreSQL is none in MySQL, whose snapshot hides a rival's change and yet overwrites it.
		w.fixed("repeatable read", "funds", draw).on(onPostgres),
		w.buggy("repeatable read", "funds", draw).on(onMySQL),
		w.fixed("a read before the parent's lock", "safes", lateLock).on(onPostgres),
		byTransaction.buggy("a read before the parent's lock", "safes", lateLock).on(onMySQL),

		w.fixed("atomic", "counters", route{"/counters/{id}/add", (*call).increment}).on(onSQL...),
		w.fixed("FOR UPDATE", "tickets", route{"/tickets/{id}/sell", inTransaction(lockThenSave)}).on(onSQL...),
		w.fixed("parent row lock", "purses", route{"/owners/{owner_id}/purses/{id}/fill", inTransaction(lockParent)}).on(onSQL...),
		w.fixed("advisory lock", "loans", route{"/loans/{id}/repay", inTransaction(lockAdvisory)}).on(onPostgres),
		w.fixed("advisory lock", "loans", route{"/loans/{id}/repay", unlockLate}).on(onMySQL),
		w.fixed("version column", "documents", route{"/documents/{id}/edit", retried(optimistic)}).on(onSQL...),
		w.fixed("serializable", "bonds", route{"/bonds/{id}/trade", retried(inTransaction(setSerializable, overwrite))}).on(onPostgres),
		w.fixed("serializable", "bonds", route{"/bonds/{id}/trade", retried(atLevel(serializable, overwrite))}).on(onMySQL),
		w.fixed("savepoint rollback", "parcels", route{"/parcels/{id}/weigh", inTransaction(undoToSavepoint)}).on(onSQL...),
		twoClients.fixed("different columns", "members", route{"/members/{id}/charge", overwrite}, route{"/members/{id}/reward", overwritePoints}).on(onSQL...),
		twoTenants.fixed("two tenants, one id", "ledgers", route{"/ledgers/{id}/post", overwriteOwnTenant}).on(onSQL...),
	)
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

// underSessionLock does the work under an advisory lock that outlasts transactions.
func underSessionLock(c *call, work func(*call)) {
	lock, unlock, name := "SELECT pg_advisory_lock(1, $1)", "SELECT pg_advisory_unlock(1, $1)", any(c.ID)
	if c.workload.store == onMySQL {
		lock, unlock, name = "SELECT GET_LOCK($1, -1)", "SELECT RELEASE_LOCK($1)", fmt.Sprint(c.cell.table, "-", c.ID)
	}
	c.exec(lock, name)
	work(c)
	c.exec(unlock, name)
}

func unlockEarly(c *call) {
	c.session(func() { c.transaction(func() { underSessionLock(c, overwrite) }) })
}

func unlockLate(c *call) { c.session(func() { underSessionLock(c, inTransaction(overwrite)) }) }

// unreliable may roll its write back, with either status, or fail after the commit.
func unreliable(c *call) {
	c.transaction(func() {
		overwrite(c)
		c.sometimes(errRefused)
		c.sometimes(errCrashed)
	})
	c.sometimes(errCrashed)
}

func readOwner(c *call) {
	c.fetch("SELECT id FROM owners WHERE id = $1", []any{ownerOf(c.ID)}, new(int))
}

func lockParent(c *call) {
	c.lockOwner(ownerOf(c.ID))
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

func setSerializable(c *call) { c.exec("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE") }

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

func mongoLostUpdates() []*workload {
	w := about(lostUpdate, inferable)
	return slices.Concat(
		w.buggy("find, $set", "wallets", route{"/wallets/{id}/credit", findThenSet}).on(onMongo),
		w.buggy("atomic rival", "posts", route{"/posts/{id}/recount", findThenSet}, route{"/posts/{id}/like", inc}).on(onMongo),
		w.fixed("$inc", "counters", route{"/counters/{id}/add", inc}).on(onMongo),
		w.fixed("version field", "documents", route{"/documents/{id}/edit", retried(setIfUnchanged)}).on(onMongo),
	)
}

func findThenSet(c *call) {
	found := c.findOne(bson.M{"_id": c.ID})
	c.updateOne(c.collection(), bson.M{"_id": c.ID}, bson.M{"$set": bson.M{"balance": c.computeFrom(found.Balance)}})
}

func inc(c *call) {
	c.updateOne(c.collection(), bson.M{"_id": c.ID}, bson.M{"$inc": bson.M{"balance": c.amount(+1, 0)}})
}

func setIfUnchanged(c *call) {
	found := c.findOne(bson.M{"_id": c.ID})
	update := bson.M{"$set": bson.M{"balance": c.computeFrom(found.Balance)}, "$inc": bson.M{"version": 1}}
	if !c.updateOne(c.collection(), bson.M{"_id": c.ID, "version": found.Version}, update) && c.err == nil {
		c.err = errRefused
	}
}
