package lab

import (
	"cmp"
	"slices"
)

// findDeadlocks notes each victim alone, which the store named, and with each request that may have blocked it.
func findDeadlocks(e *evidence, t *truth) {
	byRow := map[row][]*request{}
	for _, r := range e.requests {
		byRow[r.row] = append(byRow[r.row], r)
	}
	for _, victim := range e.requests {
		for _, fatal := range victim.waits {
			if !fatal.deadlocked {
				continue
			}
			retried := fatal.attempt < victim.attempt
			t.add(deadlock, victim.row.table, victim).Benign = retried
			meets := func(w wait) bool { return w.holding && w.sent < fatal.returned && fatal.sent < w.returned }
			for _, rival := range byRow[victim.row] {
				if rival != victim && slices.ContainsFunc(rival.waits, meets) {
					t.add(deadlock, victim.row.table, victim, rival).Benign = retried
				}
			}
		}
	}
}

func findLockOverlaps(e *evidence, t *truth) {
	byLock := map[string][]hold{}
	for _, held := range e.holds {
		byLock[held.lock] = append(byLock[held.lock], held)
	}
	for lock, holds := range byLock {
		slices.SortFunc(holds, func(a, b hold) int { return cmp.Compare(a.granted, b.granted) })
		for i, first := range holds {
			for _, next := range holds[i+1:] {
				if next.granted > first.released {
					break
				}
				holder, successor := e.byToken[first.token], e.byToken[next.token]
				t.add(lockOverlap, tableOf(lock), successor, holder)
				if first.deleted && first.released < next.released {
					t.add(foreignUnlock, tableOf(lock), holder, successor).Benign = !holder.freed
				}
			}
		}
	}
}
