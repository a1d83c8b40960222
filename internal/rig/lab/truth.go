package lab

import (
	"cmp"
	"slices"
	"strings"
)

// The kinds of conflict whose truth the lab knows. A claim of any other is false.
const (
	// One's change was committed after the version that the other computed from, and before its write.
	lostUpdate = "lost-update"
	// Both changed a cell on the strength of a read, and neither had seen the other's change.
	checkThenAct = "check-then-act"
	// Both changed a cell while both were under way, at least one plainly, and the later had not seen the earlier.
	writeWrite = "write-write"
	// One's change came between two reads of a cell in one attempt of the other.
	readSkew = "read-skew"
	// One was granted a lock that the other had not released.
	lockOverlap = "lock-overlap"
)

// A fact is a true conflict between two traces, of which a is the lesser.
type fact struct {
	kind, table string
	a, b        string
}

func newFact(kind, table, a, b string) fact { return fact{kind, table, min(a, b), max(a, b)} }

// A loss is a true lost update: one write, and the requests whose changes it overwrote unseen.
type loss struct {
	writer *request
	table  string
	rivals []string
}

// truth is what really happened in a run.
type truth struct {
	requests map[string]*request // by trace
	facts    map[fact]bool
	losses   []loss
}

func (h *history) truth() (*truth, error) {
	commits, err := h.commits()
	if err != nil {
		return nil, err
	}
	t := &truth{requests: map[string]*request{}, facts: map[fact]bool{}}
	for _, ofCell := range commits {
		t.addRaces(ofCell)
	}
	for _, r := range h.requests {
		t.requests[r.trace] = r
		if err := t.addReadSkew(h, commits, r); err != nil {
			return nil, err
		}
	}
	t.addLockOverlaps(h)
	slices.SortFunc(t.losses, func(a, b loss) int { return cmp.Compare(a.writer.began, b.writer.began) })
	return t, nil
}

func (t *truth) add(kind, table string, a, b *request) {
	t.facts[newFact(kind, table, a.trace, b.trace)] = true
}

// addRaces holds each commit of a cell against the earlier ones that it had not seen.
func (t *truth) addRaces(commits []commit) {
	for i, later := range commits {
		lost := loss{writer: later.by, table: later.cell.table}
		for _, earlier := range commits[later.seen:i] {
			if earlier.by == later.by {
				continue
			}
			if later.plain() && later.basis != 0 {
				t.add(lostUpdate, lost.table, earlier.by, later.by)
				lost.rivals = append(lost.rivals, earlier.by.trace)
			}
			if later.basis != 0 && earlier.basis != 0 {
				t.add(checkThenAct, lost.table, earlier.by, later.by)
			}
			if (later.plain() || earlier.plain()) && later.by.overlaps(earlier.by) {
				t.add(writeWrite, lost.table, earlier.by, later.by)
			}
		}
		if len(lost.rivals) > 0 {
			t.losses = append(t.losses, lost)
		}
	}
}

func (t *truth) addReadSkew(h *history, commits map[cell][]commit, r *request) error {
	seenBefore := map[read]int{}
	for _, read := range r.reads {
		seen, err := h.seen(read.cell, read.value)
		if err != nil {
			return err
		}
		read.value = 0 // what is left names the cell and the attempt
		if before, again := seenBefore[read]; again && before < seen {
			for _, between := range commits[read.cell][before:seen] {
				if between.by != r {
					t.add(readSkew, read.cell.table, between.by, r)
				}
			}
		}
		seenBefore[read] = seen
	}
	return nil
}

func (t *truth) addLockOverlaps(h *history) {
	holders := map[string]*request{}
	for _, r := range h.requests {
		holders[r.token] = r
	}
	byLock := map[string][]hold{}
	for _, held := range h.holds {
		for _, other := range byLock[held.lock] {
			if held.granted < other.released && other.granted < held.released {
				t.add(lockOverlap, tableOf(held.lock), holders[held.token], holders[other.token])
			}
		}
		byLock[held.lock] = append(byLock[held.lock], held)
	}
}

// tableOf gives the table or family of keys in a resource's name, without any schema.
func tableOf(resource string) string {
	table, _, _ := strings.Cut(resource, ":")
	return table[strings.LastIndexByte(table, '.')+1:]
}

// bears says whether a claim is true: each of its parties had such a conflict with another of them.
func (t *truth) bears(kind, table string, traces []string) bool {
	for _, a := range traces {
		if !slices.ContainsFunc(traces, func(b string) bool { return t.facts[newFact(kind, table, a, b)] }) {
			return false
		}
	}
	return len(traces) > 0
}
