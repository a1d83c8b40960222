package lab

import "slices"

// The workloads here use several rows of one table, which no route names.

// Each doctor alone changes their own row, having read a colleague's, so no update is lost.
func skewsByKeys() []*workload {
	two := about(writeSkew, unknown)
	two.clients, two.siblings = 2, 2
	three := two
	three.clients, three.siblings, three.rows = 3, 3, 1
	leave := func(serve func(*call)) route { return route{"/shifts/{id}/{table}/leave", serve} }
	unlocked := relyOnNext((*call).load)
	return slices.Concat(
		two.buggy("two doctors", "doctors", leave(inTransaction(unlocked))).on(onSQL...),
		two.buggy("two doctors in a snapshot", "surgeons", leave(atLevel(repeatableRead, unlocked))).on(onPostgres),
		two.fixed("two doctors, FOR UPDATE", "nurses", leave(inTransaction(relyOnNext((*call).loadForUpdate)))).on(onSQL...),
		two.fixed("two doctors under the parent's lock", "porters", leave(underOwner(unlocked))).on(onSQL...),
		two.fixed("two doctors, serializable", "medics", leave(retried(atLevel(serializable, unlocked)))).on(onSQL...),
		three.buggy("three in a ring", "guards", leave(inTransaction(unlocked))).on(onSQL...),
		three.fixed("three in a ring, serializable", "wardens", leave(retried(atLevel(serializable, unlocked)))).on(onSQL...),
	)
}

// relyOnNext reads the client's row and the next one's, in the order of their ids, and writes its own.
func relyOnNext(load func(*call) int64) func(*call) {
	return func(c *call) {
		own, next := c.Client, (c.Client+1)%c.workload.siblings
		values := map[int]int64{}
		for _, sibling := range []int{min(own, next), max(own, next)} {
			c.turnTo(sibling)
			values[sibling] = load(c)
		}
		c.turnTo(own)
		c.save(values[own])
	}
}

func readSkews() []*workload {
	w := about(readSkew, unknown)
	w.siblings = 2
	routes := func(audit func(*call)) []route {
		return []route{{"/{table}/audit", audit}, {"/{table}/transfer", inTransaction(transferForth)}}
	}
	unlocked := reportTotal((*call).load)
	return slices.Concat(
		w.buggy("in autocommit", "deposits", routes(unlocked)...).on(onSQL...),
		w.buggy("read committed", "savings", routes(inTransaction(unlocked))...).on(onPostgres),
		w.buggy("read committed", "savings", routes(atLevel(readCommitted, unlocked))...).on(onMySQL),
		w.fixed("one snapshot", "holdings", routes(atLevel(repeatableRead, unlocked))...).on(onPostgres),
		w.fixed("one snapshot", "holdings", routes(inTransaction(unlocked))...).on(onMySQL),
		w.fixed("FOR UPDATE", "reserves", routes(inTransaction(reportTotal((*call).loadForUpdate)))...).on(onSQL...),
	)
}

func reportTotal(load func(*call) int64) func(*call) {
	return func(c *call) {
		var total int64
		for sibling := range c.workload.siblings {
			c.turnTo(sibling)
			total += load(c)
		}
		c.exec("INSERT INTO reports (owner_id, amount) VALUES ($1, $2)", c.ID, total)
	}
}

// transfer moves an amount from one row to its sibling, and changes the given one first.
func transfer(c *call, from, first int) {
	amount := c.tickets.Add(1)
	for _, sibling := range []int{first, 1 - first} {
		c.turnTo(sibling)
		added := amount
		if sibling == from {
			added = -amount
		}
		c.notes.changes = append(c.notes.changes, change{cell: c.cell, amount: added})
		c.exec("UPDATE {table} SET {column} = {column} + $1 WHERE id = $2", added, c.cell.id)
	}
}

func transferForth(c *call) { transfer(c, 0, 0) }

func deadlocks() []*workload {
	w := about(deadlock, unknown)
	w.siblings = 2
	pay := func(serve func(*call)) route { return route{"/{table}/transfer", serve} }
	payerFirst, lowerFirst := func(c *call) { transfer(c, c.Client%2, c.Client%2) }, func(c *call) { transfer(c, c.Client%2, 0) }
	return slices.Concat(
		w.buggy("opposite orders", "tills", pay(inTransaction(payerFirst))).on(onSQL...),
		w.fixed("one order", "vaults", pay(inTransaction(lowerFirst))).on(onSQL...),
		w.fixed("parent row lock", "drawers", pay(underOwner(payerFirst))).on(onSQL...),
		w.fixed("retry", "chests", pay(retried(inTransaction(payerFirst)))).on(onSQL...),
	)
}
