package lab

// findBlindInserts finds the pairs of entries of which neither's request had seen the other.
func findBlindInserts(e *evidence, t *truth) {
	inserters := map[row][]*request{}
	for _, r := range e.requests {
		if r.look == nil || !e.has(r.look.entry) {
			continue
		}
		group := r.look.group
		for _, other := range inserters[group] {
			if r.look.saw&other.look.mark == 0 && other.look.saw&r.look.mark == 0 {
				t.add(writeSkew, group.table, r, other)
				if !r.look.counted {
					t.add(duplicateInsert, group.table, r, other)
				}
			}
		}
		inserters[group] = append(inserters[group], r)
	}
}

// findEarlyReads notes one trace for each, as a job or a call is in that of the request that sent it.
func findEarlyReads(e *evidence, t *truth) {
	for _, r := range e.requests {
		if r.missed == nil || !e.has(r.missed.entry) {
			continue
		}
		kind := readBeforeCommit
		if r.missed.own {
			kind = staleRead
		}
		t.add(kind, r.missed.group.table, r)
	}
}
