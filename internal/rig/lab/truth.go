package lab

import (
	"slices"
	"strings"
)

// The kinds of anomaly whose truth the lab knows. A claim of any other is false.
const (
	// One's change was committed after the version that the other computed from, and before its write.
	lostUpdate = "lost-update"
	// Both changed a cell on the strength of a read, and neither had seen the other's change.
	checkThenAct = "check-then-act"
	// Both changed a cell while both were under way, at least one plainly, and the later had not seen the earlier.
	writeWrite = "write-write"
	// Both found no entry in a group, and both their entries are there at the end.
	duplicateInsert = "duplicate-insert"
	// Each read a group, or a cell that it left alone, without the next one's change, and all committed.
	writeSkew = "write-skew"
	// In one attempt, one read a cell with the other's change, and that cell or another without.
	readSkew = "read-skew"
	// The store ended one's statement for it. The other was then waiting too, having begun on the same rows.
	deadlock = "deadlock"
	// One cached a value without the other's change, after the other's invalidation.
	staleCache = "stale-cache"
	// A job or a call did not find the entry that it was sent for, which is there at the end.
	readBeforeCommit = "read-before-commit"
	// A request did not find the entry that it had committed.
	staleRead = "stale-read"
	// One was granted a lock that the other had not released.
	lockOverlap = "lock-overlap"
	// One deleted a lock that the other had since been granted, and not released. The analysis tells it in a lock-overlap's summary.
	foreignUnlock = "foreign-unlock"
)

// An anomaly is something that really happened among a set of requests.
type anomaly struct {
	Kind string `json:"kind"`
	// Tables are the tables, or families of keys, of which a claim must name one.
	Tables []string `json:"tables"`
	// Traces begin with the subject: the request that completed it, or suffered it.
	// One subject's anomalies of a kind count as one that is to be found.
	Traces   []string `json:"traces"`
	Workload string   `json:"workload"`
	// Benign says that it did no harm, so it need not be found, and a correct workload may have it.
	Benign bool `json:"benign,omitempty"`
}

// truth is what really happened in a run.
type truth struct {
	requests  []*request
	workloads map[string]*workload // by trace
	anomalies []*anomaly
	byTrace   map[string][]*anomaly
}

func (h *history) truth() (*truth, error) {
	e, err := h.evidence()
	if err != nil {
		return nil, err
	}
	t := &truth{requests: h.requests, workloads: map[string]*workload{}, byTrace: map[string][]*anomaly{}}
	for _, r := range h.requests {
		t.workloads[r.trace] = r.workload
	}
	for _, find := range []func(*evidence, *truth){
		findRaces, findReadSkews, findSkewsByKeys, findBlindInserts, findEarlyReads, findDeadlocks, findStaleFills, findLockOverlaps,
	} {
		find(e, t)
	}
	slices.SortStableFunc(t.anomalies, func(a, b *anomaly) int { return slices.Compare(a.Traces, b.Traces) })
	return t, nil
}

// add notes an anomaly, whose subject comes first.
func (t *truth) add(kind, table string, parties ...*request) *anomaly {
	a := &anomaly{Kind: kind, Tables: []string{table}, Workload: parties[0].workload.String()}
	for _, r := range parties {
		a.Traces = append(a.Traces, r.trace)
		t.byTrace[r.trace] = append(t.byTrace[r.trace], a)
	}
	t.anomalies = append(t.anomalies, a)
	return a
}

func (t *truth) didItsHarms(w *workload) bool {
	name := w.String()
	return !slices.ContainsFunc(w.harms, func(kind string) bool {
		return !slices.ContainsFunc(t.anomalies, func(a *anomaly) bool { return a.Kind == kind && a.Workload == name && !a.Benign })
	})
}

// tableOf gives the table or family of keys in a resource's name, without any schema.
func tableOf(resource string) string {
	table, _, _ := strings.Cut(resource, ":")
	return table[strings.LastIndexByte(table, '.')+1:]
}

// bears says whether a claim is true: such an anomaly happened among at least
// two of its traces or, if it has only one, within that.
func (t *truth) bears(kind string, tables, traces []string) bool {
	for _, trace := range traces {
		for _, a := range t.byTrace[trace] {
			among := inCommon(a.Traces, traces) >= 2 || len(a.Traces) == 1 && len(traces) == 1
			if a.Kind == kind && among && inCommon(a.Tables, tables) > 0 {
				return true
			}
		}
	}
	return false
}

func inCommon(a, b []string) (count int) {
	for _, each := range a {
		if slices.Contains(b, each) {
			count++
		}
	}
	return count
}
