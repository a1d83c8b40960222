package lab

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

type document struct {
	Balance int64
	Version int
}

func (c *call) collection() *mongo.Collection { return c.mongo.Collection(c.cell.table) }

// findOne reads the cell, and declines the request if no document matches.
func (c *call) findOne(filter bson.M) (found document) {
	c.read(func(value *int64) error {
		err := c.collection().FindOne(c.ctx, filter).Decode(&found)
		*value = found.Balance
		return plannedByMongo(err)
	})
	return found
}

// updateOne says whether a document matched.
func (c *call) updateOne(collection *mongo.Collection, filter, update bson.M, opts ...options.Lister[options.UpdateOneOptions]) (matched bool) {
	c.step(func() error {
		result, err := collection.UpdateOne(c.ctx, filter, update, opts...)
		matched = err == nil && result.MatchedCount > 0
		return plannedByMongo(err)
	})
	return matched
}

// documentExists looks for any entry with the request's code.
func (c *call) documentExists() (found bool) {
	c.step(func() error {
		err := c.collection().FindOne(c.ctx, bson.M{"code": codeOf(c.ID)}).Err()
		if found = err == nil; errors.Is(err, mongo.ErrNoDocuments) {
			c.looked(0, false)
			return nil
		}
		return err
	})
	return found
}

// countDocuments is the driver's own pipeline, with a sum that tells which entries it counted.
func (c *call) countDocuments() int {
	totals := []struct{ N, Total int64 }{}
	c.step(func() error {
		cursor, err := c.collection().Aggregate(c.ctx, bson.A{
			bson.M{"$match": bson.M{"owner_id": c.ID}},
			bson.M{"$group": bson.M{"_id": 1, "n": bson.M{"$sum": 1}, "total": bson.M{"$sum": "$amount"}}},
		})
		if err != nil {
			return err
		}
		return cursor.All(c.ctx, &totals)
	})
	if len(totals) == 0 {
		c.looked(0, true)
		return 0
	}
	c.looked(totals[0].Total, true)
	return int(totals[0].N)
}

func (c *call) insertOne() {
	c.step(func() error {
		_, err := c.collection().InsertOne(c.ctx, bson.M{"code": codeOf(c.ID), "owner_id": c.ID, "amount": c.Mark})
		return plannedByMongo(err)
	})
}

// plannedByMongo tells the errors that workloads intend from the others.
func plannedByMongo(err error) error {
	if errors.Is(err, mongo.ErrNoDocuments) || mongo.IsDuplicateKeyError(err) {
		return errDeclined
	}
	return err
}
