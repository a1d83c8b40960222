package lab

import (
	"fmt"
	"slices"
)

const (
	// initial is the value of a cell that no request has changed.
	initial int64 = 1
	// valueSpacing keeps written values further apart than the increments between
	// them add up to, so that no cell has a value twice.
	valueSpacing int64 = 1e12
)

// A row is a table's row, or the Redis key TABLE:ID.
type row struct {
	table      string
	tenant, id int
}

// A cell is a row's column, a hash's field, or a string, which has no column.
type cell struct {
	row
	column string
}

// A request holds the application's notes. They say what it read and sent;
// only the stores say what took effect, and in which order.
type request struct {
	trace    string
	workload *workload
	row      row
	// began and ended are ticks of one counter.
	began, ended int64
	reads        []read
	changes      []change
	// token is what it put in a lock.
	token string
}

type read struct {
	cell  cell
	value int64
	// attempt tells a request's transactions apart.
	attempt int
}

// A change sets a unique value, or else adds a unique amount.
type change struct {
	cell          cell
	value, amount int64
	// basis is the value that it was computed from or decided by, or zero.
	basis int64
}

// A hold lasts from a lock's grant to its holder's release, which are places in the store's log.
type hold struct {
	lock, token       string
	granted, released int
}

// A history is the requests' notes and the stores' accounts.
type history struct {
	requests []*request
	// versions are the committed values of each cell after the initial one, in order.
	versions map[cell][]int64
	holds    []hold
}

// A commit is a change that took effect.
type commit struct {
	change
	by *request
	// seen is how many of the cell's commits its basis included.
	seen int
}

func (c commit) plain() bool { return c.value != 0 }

func (r *request) overlaps(other *request) bool {
	return r != other && r.began < other.ended && other.began < r.ended
}

// countContended counts the requests that were under way together with another on their row.
func countContended(requests []*request) (count int) {
	byRow := map[row][]*request{}
	for _, r := range requests {
		byRow[r.row] = append(byRow[r.row], r)
	}
	for _, r := range requests {
		if slices.ContainsFunc(byRow[r.row], r.overlaps) {
			count++
		}
	}
	return count
}

func (h *history) valueBefore(c cell, version int) int64 {
	if version == 0 {
		return initial
	}
	return h.versions[c][version-1]
}

// seen says how many of a cell's commits a value includes.
func (h *history) seen(c cell, value int64) (int, error) {
	count := slices.Index(h.versions[c], value) + 1
	if count == 0 && value != initial {
		return 0, fmt.Errorf("%v was read as %d, which its store never committed", c, value)
	}
	return count, nil
}

// commits finds the change behind each version. It fails if the notes and the stores disagree.
func (h *history) commits() (map[cell][]commit, error) {
	sent := map[change]commit{}
	for _, r := range h.requests {
		for _, c := range r.changes {
			sent[change{cell: c.cell, value: c.value, amount: c.amount}] = commit{change: c, by: r}
		}
	}
	commits := map[cell][]commit{}
	for c, values := range h.versions {
		for i, value := range values {
			key := change{cell: c, value: value}
			if value%valueSpacing != 0 {
				key = change{cell: c, amount: value - h.valueBefore(c, i)}
			}
			found, ok := sent[key]
			if !ok {
				return nil, fmt.Errorf("%v became %d, which no request accounts for", c, value)
			}
			delete(sent, key)
			if found.basis != 0 {
				var err error
				if found.seen, err = h.seen(c, found.basis); err != nil {
					return nil, err
				}
				if found.seen > i {
					return nil, fmt.Errorf("%v became %d before the value that it was computed from", c, value)
				}
			}
			commits[c] = append(commits[c], found)
		}
	}
	return commits, nil
}
