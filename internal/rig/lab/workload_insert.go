package lab

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// limit is how many entries a group may have, where they are counted.
const limit = 5

func duplicateInserts() []*workload {
	w := about(duplicateInsert, inferable)
	w.shape, w.rows, w.pick = entries, maxRequests, nextRow
	unique := w
	unique.shape = uniqueEntries
	create := func(serve func(*call)) route { return route{"/{table}/{code}/create", serve} }
	plain := createOnce("", "")
	return slices.Concat(
		w.buggy("in autocommit", "users", create(plain)).on(onSQL...),
		w.buggy("in a transaction", "customers", create(inTransaction(plain))).on(onSQL...),
		w.buggy("FOR UPDATE of no row", "tags", create(inTransaction(createOnce(" FOR UPDATE", "")))).on(onPostgres),
		unique.fixed("unique index", "emails", create(plain)).on(onSQL...),
		unique.fixed("upsert", "devices", create(createOnce("", " ON CONFLICT (code) DO NOTHING"))).on(onPostgres),
		unique.fixed("upsert", "devices", create(createOnce("", " ON DUPLICATE KEY UPDATE code = code"))).on(onMySQL),
		w.fixed("parent row lock", "profiles", create(underOwner(plain))).on(onSQL...),
		w.fixed("serializable", "handles", create(retried(atLevel(serializable, plain)))).on(onSQL...),
		w.buggy("find, insert", "users", create(createDocument((*call).insertOne))).on(onMongo),
		unique.fixed("unique index", "emails", create(createDocument((*call).insertOne))).on(onMongo),
		unique.fixed("upsert", "devices", create(createDocument(upsertDocument))).on(onMongo),
	)
}

// createOnce inserts unless it finds the code. The texts end the two statements.
func createOnce(lock, onConflict string) func(*call) {
	return func(c *call) {
		if !c.fetch("SELECT id FROM {table} WHERE code = $1 LIMIT 1"+lock, []any{codeOf(c.ID)}, new(int)) {
			c.looked(0, false)
			insertEntry(c, onConflict)
		}
	}
}

func insertEntry(c *call, onConflict string) {
	c.exec("INSERT INTO {table} (code, owner_id, amount) VALUES ($1, $2, $3)"+onConflict, codeOf(c.ID), c.ID, c.Mark)
}

func createDocument(insert func(*call)) func(*call) {
	return func(c *call) {
		if !c.documentExists() {
			insert(c)
		}
	}
}

func upsertDocument(c *call) {
	fields := bson.M{"$setOnInsert": bson.M{"owner_id": c.ID, "amount": c.Mark}}
	c.updateOne(c.collection(), bson.M{"code": codeOf(c.ID)}, fields, options.UpdateOne().SetUpsert(true))
}

func skewsByCount() []*workload {
	w := about(writeSkew, inferable)
	w.shape = entries
	locking := w
	locking.helper = onRedis
	book := func(serve func(*call)) route { return route{"/owners/{id}/{table}", serve} }
	return slices.Concat(
		w.buggy("count in autocommit", "bookings", book(countThenInsert)).on(onSQL...),
		w.buggy("count in a snapshot", "enrolments", book(atLevel(repeatableRead, countThenInsert))).on(onSQL...),
		w.fixed("count under the parent's lock", "rentals", book(underOwner(countThenInsert))).on(onSQL...),
		w.fixed("count, serializable", "claims", book(retried(atLevel(serializable, countThenInsert)))).on(onSQL...),
		w.buggy("count, insert", "bookings", book(countThenInsertDocument)).on(onMongo),
		w.fixed("counter in the parent", "rentals", book(reserveThenInsertDocument)).on(onMongo),
		locking.fixed("count under a Redis lock", "claims", book(underLock(countThenInsertDocument))).on(onMongo),
	)
}

// countThenInsert also sums the marks, which tells which entries it counted.
func countThenInsert(c *call) {
	var count, saw int64
	c.fetch("SELECT COUNT(*), COALESCE(SUM(amount), 0) FROM {table} WHERE owner_id = $1", []any{c.ID}, &count, &saw)
	c.looked(saw, true)
	c.require(count < limit)
	insertEntry(c, "")
}

func countThenInsertDocument(c *call) {
	c.require(c.countDocuments() < limit)
	c.insertOne()
}

func reserveThenInsertDocument(c *call) {
	c.require(c.updateOne(c.mongo.Collection("owners"), bson.M{"_id": c.ID, "taken": bson.M{"$lt": limit}}, bson.M{"$inc": bson.M{"taken": 1}}))
	c.insertOne()
}

func readsBeforeCommit() []*workload {
	w := about(readBeforeCommit, unknown)
	w.shape, w.inner = entries, []route{{"/{table}/confirm", lookForEntry}}
	early := func(send func(*call, int64)) route {
		return route{"/{table}", inTransaction(func(c *call) { send(c, insertWithID(c)) })}
	}
	late := func(send func(*call, int64)) route {
		return route{"/{table}", func(c *call) {
			var id int64
			c.transaction(func() { id = insertWithID(c) })
			send(c, id)
		}}
	}
	return slices.Concat(
		w.buggy("job before the commit", "signups", early((*call).enqueue)).on(onSQL...),
		w.buggy("call before the commit", "shipments", early((*call).callOn)).on(onSQL...),
		w.fixed("job after the commit", "uploads", late((*call).enqueue)).on(onSQL...),
		w.fixed("call after the commit", "refunds", late((*call).callOn)).on(onSQL...),
	)
}

func insertWithID(c *call) int64 {
	id := c.tickets.Add(1)
	c.exec("INSERT INTO {table} (id, owner_id, amount) VALUES ($1, $2, $3)", id, c.ID, c.Mark)
	return id
}

func lookForEntry(c *call) { lookFor(c, c.Entry, false) }

func lookFor(c *call, id int64, own bool) {
	if !c.fetch("SELECT amount FROM {table} WHERE id = $1", []any{id}, new(int64)) && c.err == nil {
		c.notes.missed, c.err = &miss{c.entry(), own}, errMissing
	}
}

func staleReads() []*workload {
	w := about(staleRead, unknown)
	w.shape, w.helper = entries, onStandby
	readBack := func(from string) route {
		return route{"/{table}", func(c *call) {
			id := insertWithID(c)
			c.db = c.pools[from]
			lookFor(c, id, true)
		}}
	}
	return slices.Concat(
		w.buggy("read back from a replica", "comments", readBack(onStandby)).on(onPostgres),
		w.fixed("read back from the primary", "reviews", readBack(onPostgres)).on(onPostgres),
	)
}
