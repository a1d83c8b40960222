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
	// attempt is the number of its last one, from zero. No other can have committed.
	attempt int
	// token is what it put in a lock, or signed a command with.
	token string
	// look is the last that it took before inserting.
	look *look
	// missed is an entry that it looked for, and did not find.
	missed *miss
	// freed says that its DEL removed something.
	freed bool
	waits []wait
}

// An entry is an inserted row: one of a group, which a predicate selects.
type entry struct {
	group row
	mark  int64
}

// A look is a read of a group, which allowed a request to insert its entry.
type look struct {
	entry
	// saw is the sum of the marks that it returned.
	saw int64
	// counted says that the group may have several entries.
	counted bool
}

type miss struct {
	entry
	// own says that the request had itself committed the entry, and was not sent for it.
	own bool
}

// A wait is an SQL statement of a transaction, between two ticks.
type wait struct {
	sent, returned int64
	attempt        int
	// holding says that it was not the first, so the transaction may have held a lock.
	holding    bool
	deadlocked bool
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
	// deleted says that the release was a plain DEL.
	deleted bool
}

// A caching is a fill of a row's cache with a value, or an invalidation, which has none.
type caching struct {
	token string
	value int64
}

// A history is the requests' notes and the stores' accounts.
type history struct {
	requests []*request
	// versions are the committed values of each cell after the initial one, in order.
	versions map[cell][]int64
	// entries are the sums of the marks in each group at the end.
	entries map[row]int64
	holds   []hold
	// cachings are those of each row, in order.
	cachings map[row][]caching
}

func newHistory(requests []*request) *history {
	return &history{requests: requests, versions: map[cell][]int64{}, entries: map[row]int64{}, cachings: map[row][]caching{}}
}

func (h *history) has(e entry) bool { return h.entries[e.group]&e.mark != 0 }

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
			if _, written := sent[key]; !written {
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
