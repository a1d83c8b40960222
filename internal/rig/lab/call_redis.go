package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

var unlock = redis.NewScript(`if redis.call("get", KEYS[1]) == ARGV[1] then return redis.call("del", KEYS[1]) else return 0 end`)

const lockPrefix, cachePrefix = "lock:", "cache:"

func keyOf(r row) string { return fmt.Sprint(r.table, ":", r.id) }

// put sets a string, or a hash's field if the cell has a column.
func put(ctx context.Context, client redis.Cmdable, c cell, value int64) redis.Cmder {
	if c.column != "" {
		return client.HSet(ctx, keyOf(c.row), c.column, value)
	}
	return client.Set(ctx, keyOf(c.row), value, 0)
}

func (c *call) get(client redis.Cmdable) int64 {
	return c.read(func(value *int64) error {
		if c.cell.column != "" {
			return client.HGet(c.ctx, keyOf(c.cell.row), c.cell.column).Scan(value)
		}
		return client.Get(c.ctx, keyOf(c.cell.row)).Scan(value)
	})
}

func (c *call) set(basis int64) {
	c.step(func() error { return put(c.ctx, c.redis, c.cell, c.computeFrom(basis)).Err() })
}

func (c *call) setInMulti(client redis.Cmdable, basis int64) {
	c.step(func() error {
		_, err := client.TxPipelined(c.ctx, func(p redis.Pipeliner) error {
			put(c.ctx, p, c.cell, c.computeFrom(basis))
			return nil
		})
		if errors.Is(err, redis.TxFailedErr) {
			return errRefused
		}
		return err
	})
}

func (c *call) incrBy() {
	c.step(func() error { return c.redis.IncrBy(c.ctx, keyOf(c.cell.row), c.amount(+1, 0)).Err() })
}

func (c *call) watching(work func(tx *redis.Tx)) {
	c.step(func() error {
		return c.redis.Watch(c.ctx, func(tx *redis.Tx) error {
			work(tx)
			return c.err
		}, keyOf(c.cell.row))
	})
}

// leased does the work under a SET NX lock, which it asks for until it is granted.
func (c *call) leased(lease time.Duration, release func(c *call, lock string), work func()) {
	lock := lockPrefix + keyOf(c.cell.row)
	c.step(func() error {
		for {
			if granted, err := c.redis.SetNX(c.ctx, lock, c.notes.token, lease).Result(); granted || err != nil {
				return err
			}
			time.Sleep(time.Millisecond + delay(c.random, time.Millisecond))
		}
	})
	work()
	outcome := c.err
	c.err = nil
	release(c, lock)
	c.err = cmp.Or(c.err, outcome)
}

func (c *call) compareAndDelete(lock string) {
	c.step(func() error { return unlock.Run(c.ctx, c.redis, []string{lock}, c.notes.token).Err() })
}

func (c *call) del(key string) {
	c.step(func() error {
		count, err := c.redis.Del(context.WithValue(c.ctx, tokenKey{}, c.notes.token), key).Result()
		c.notes.freed = count > 0
		return err
	})
}

func (c *call) cacheKey() string { return cachePrefix + keyOf(c.cell.row) }

func (c *call) cached() (hit bool) {
	c.step(func() error {
		err := c.redis.Get(c.ctx, c.cacheKey()).Err()
		if hit = err == nil; errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return hit
}

// fill caches a value, with the token that tells MONITOR who did.
func (c *call) fill(value int64) {
	c.step(func() error {
		return c.redis.Set(c.ctx, c.cacheKey(), fmt.Sprint(value, "@", c.notes.token), time.Hour).Err()
	})
}
