package lab

import (
	"cmp"
	"slices"
)

// evidence is a history with every value traced to its commit.
type evidence struct {
	*history
	commits map[cell][]commit
	// places says where each request's change stands among the commits of a cell.
	places  map[*request]map[cell]int
	byToken map[string]*request
}

func (h *history) evidence() (*evidence, error) {
	commits, err := h.commits()
	if err != nil {
		return nil, err
	}
	e := &evidence{h, commits, map[*request]map[cell]int{}, map[string]*request{}}
	for _, r := range h.requests {
		e.byToken[r.token], e.places[r] = r, map[cell]int{}
		for _, read := range r.reads {
			if _, err := h.seen(read.cell, read.value); err != nil {
				return nil, err
			}
		}
	}
	for c, ofCell := range commits {
		for place, commit := range ofCell {
			e.places[commit.by][c] = place
		}
	}
	return e, nil
}

// split divides a cell's commits into those that a read saw, and the rest.
func (e *evidence) split(r read) (seen, unseen []commit) {
	count := slices.Index(e.versions[r.cell], r.value) + 1
	return e.commits[r.cell][:count], e.commits[r.cell][count:]
}

// findRaces holds each commit of a cell against the earlier ones that it had not seen.
func findRaces(e *evidence, t *truth) {
	for c, commits := range e.commits {
		for i, later := range commits {
			for _, earlier := range commits[later.seen:i] {
				if earlier.by == later.by {
					continue
				}
				if later.plain() && later.basis != 0 {
					t.add(lostUpdate, c.table, later.by, earlier.by)
				}
				if later.basis != 0 && earlier.basis != 0 {
					t.add(checkThenAct, c.table, later.by, earlier.by)
				}
				if (later.plain() || earlier.plain()) && later.by.overlaps(earlier.by) {
					t.add(writeWrite, c.table, later.by, earlier.by)
				}
			}
		}
	}
}

func findReadSkews(e *evidence, t *truth) {
	for _, r := range e.requests {
		for _, with := range r.reads {
			seen, _ := e.split(with)
			for _, without := range r.reads {
				if with.attempt != without.attempt {
					continue
				}
				_, unseen := e.split(without)
				for _, missed := range unseen {
					if place, changed := e.places[missed.by][with.cell]; changed && place < len(seen) && missed.by != r {
						t.add(readSkew, with.cell.table, r, missed.by)
					}
				}
			}
		}
	}
}

// findSkewsByKeys finds the cycles of two and three requests that each missed the next one's change.
func findSkewsByKeys(e *evidence, t *truth) {
	missed := map[*request][]*request{}
	for _, r := range e.requests {
		for _, read := range r.reads {
			if _, changed := e.places[r][read.cell]; changed || len(e.places[r]) == 0 || read.attempt != r.attempt {
				continue
			}
			_, unseen := e.split(read)
			for _, c := range unseen {
				missed[r] = append(missed[r], c.by)
			}
		}
	}
	// Each cycle is noted once, from the request that ended last.
	last := func(cycle ...*request) *request {
		return slices.MaxFunc(cycle, func(a, b *request) int { return cmp.Compare(a.ended, b.ended) })
	}
	for _, a := range e.requests {
		for _, b := range missed[a] {
			for _, c := range missed[b] {
				if c == a && last(a, b) == a {
					t.add(writeSkew, a.row.table, a, b)
				} else if c != a && last(a, b, c) == a && slices.Contains(missed[c], a) {
					t.add(writeSkew, a.row.table, a, b, c)
				}
			}
		}
	}
}

func findStaleFills(e *evidence, t *truth) {
	for r, cachings := range e.cachings {
		for i, fill := range cachings {
			if fill.value == 0 {
				continue
			}
			filler := e.byToken[fill.token]
			_, unseen := e.split(read{cell: cell{r, filler.workload.column}, value: fill.value})
			for _, c := range unseen {
				if slices.Contains(cachings[:i], caching{token: c.by.token}) {
					a := t.add(staleCache, r.table, filler, c.by)
					a.Tables = append(a.Tables, tableOf(cachePrefix))
				}
			}
		}
	}
}
