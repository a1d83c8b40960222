package lab

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// Each row has stock for one request: any amount takes its balance to zero or below.
func checksThenActs() []*workload {
	w := about(checkThenAct, inferable)
	w.rows, w.pick = maxRequests, nextRow
	redeem := func(serve func(*call)) route { return route{"/{table}/{id}/redeem", serve} }
	return slices.Concat(
		w.buggy("in autocommit", "vouchers", redeem(take("", ""))).on(onSQL...),
		w.buggy("in a transaction", "giftcards", redeem(inTransaction(take("", "")))).on(onSQL...),
		w.fixed("condition in the UPDATE", "passes", redeem(take("", " AND {column} > 0"))).on(onSQL...),
		w.fixed("FOR UPDATE", "tokens", redeem(inTransaction(take(" FOR UPDATE", "")))).on(onSQL...),
		w.buggy("find, $inc", "vouchers", redeem(takeDocument(byID))).on(onMongo),
		w.fixed("condition in the update", "passes", redeem(takeDocument(inStock))).on(onMongo),
	)
}

// take checks in the read's predicate, and then decrements. The texts end the two statements.
func take(lock, condition string) func(*call) {
	return func(c *call) {
		value := c.query("SELECT {column} FROM {table} WHERE id = $1 AND {column} > 0"+lock, []any{c.ID})
		c.require(c.exec("UPDATE {table} SET {column} = {column} - $1 WHERE id = $2"+condition, -c.amount(-1, value), c.ID) > 0)
	}
}

func byID(id int) bson.M    { return bson.M{"_id": id} }
func inStock(id int) bson.M { return bson.M{"_id": id, "balance": bson.M{"$gt": 0}} }

func takeDocument(filter func(id int) bson.M) func(*call) {
	return func(c *call) {
		found := c.findOne(inStock(c.ID))
		c.require(c.updateOne(c.collection(), filter(c.ID), bson.M{"$inc": bson.M{"balance": c.amount(-1, found.Balance)}}))
	}
}
