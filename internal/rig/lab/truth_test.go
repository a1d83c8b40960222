package lab

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var balance = cell{row{table: "wallets", id: 1}, "balance"}

const v1, v2, v3 = valueSpacing, 2 * valueSpacing, 3 * valueSpacing

// changing makes a request that overlaps every other such request.
func changing(trace string, changes ...change) *request {
	return &request{trace: trace, row: balance.row, began: 1, ended: 9, changes: changes}
}

func writes(value, basis int64) change { return change{cell: balance, value: value, basis: basis} }
func adds(amount, basis int64) change  { return change{cell: balance, amount: amount, basis: basis} }

func reading(trace string, reads ...read) *request { return &request{trace: trace, reads: reads} }

func sibling(id int) cell { return cell{row{table: "wallets", id: id}, "balance"} }

// relying reads a value of one row, and writes the first version of another.
func relying(trace string, ended int64, on int, value int64, own int) *request {
	return &request{trace: trace, ended: ended, reads: []read{{sibling(on), value, 0}}, changes: []change{{cell: sibling(own), value: v1}}}
}

// afterwards is a history in which each row up to the last has one new version.
func afterwards(last int, requests ...*request) *history {
	h := newHistory(requests)
	for id := 1; id <= last; id++ {
		h.versions[sibling(id)] = []int64{v1}
	}
	return h
}

func inserting(trace string, mark, saw int64, counted bool) *request {
	return &request{trace: trace, look: &look{entry{balance.row, mark}, saw, counted}}
}

func withEntries(marks int64, requests ...*request) *history {
	return &history{requests: requests, entries: map[row]int64{balance.row: marks}}
}

// cached is a history in which A added 7, and B filled the cache.
func cached(cachings ...caching) *history {
	h := historyOf([]int64{8}, changing("A", adds(7, 0)), reading("B"))
	h.requests[0].token, h.requests[1].token, h.cachings = "a", "b", map[row][]caching{balance.row: cachings}
	return h
}

func truthOf(h *history, w *workload) (*truth, error) {
	for _, r := range h.requests {
		r.workload = w
	}
	return h.truth()
}

func historyOf(versions []int64, requests ...*request) *history {
	return &history{requests: requests, versions: map[cell][]int64{balance: versions}}
}

func TestTruth(t *testing.T) {
	points := cell{balance.row, "points"}
	holders := []*request{{trace: "A", token: "a", freed: true}, {trace: "B", token: "b"}}
	transferring := func() *request {
		return changing("A", change{cell: sibling(1), value: v1}, change{cell: sibling(2), value: v1})
	}
	victim := func(attempts int) *request {
		return &request{trace: "A", attempt: attempts - 1, waits: []wait{{sent: 3, returned: 6, holding: true, deadlocked: true}}}
	}
	waiting := func(trace string, w wait) *request { return &request{trace: trace, waits: []wait{w}} }
	for name, c := range map[string]struct {
		history *history
		want    string
	}{
		"in turn": {historyOf([]int64{v1, v2}, changing("A", writes(v1, initial)), changing("B", writes(v2, v1))), ""},
		"both from one version, and the store orders them": {
			historyOf([]int64{v2, v1}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial))),
			"check-then-act AB, lost-update AB, write-write AB",
		},
		"the rival rolled back": {historyOf([]int64{v2}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial))), ""},
		"a refused attempt and its retry": {
			historyOf([]int64{v1, v3}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial), writes(v3, v1))), "",
		},
		"only the changes after the basis are lost": {
			historyOf([]int64{8, 13, 19, v1}, changing("A", adds(7, 0)), changing("B", adds(5, 0)), changing("C", adds(6, 0)), changing("D", writes(v1, 8))),
			"lost-update DB, lost-update DC, write-write DB, write-write DC",
		},
		"an increment loses nothing": {historyOf([]int64{v1, v1 + 5}, changing("A", writes(v1, initial)), changing("B", adds(5, 0))), "write-write BA"},
		"decrements after a check":   {historyOf([]int64{0, -5}, changing("A", adds(-1, initial)), changing("B", adds(-5, initial))), "check-then-act BA"},
		"blind writes, one request after the other": {
			historyOf([]int64{v1, v2}, changing("A", writes(v1, 0)), &request{trace: "B", began: 10, ended: 11, changes: []change{writes(v2, 0)}}), "",
		},
		"different columns": {&history{
			requests: []*request{changing("A", writes(v1, initial)), changing("B", change{cell: points, value: v2, basis: initial})},
			versions: map[cell][]int64{balance: {v1}, points: {v2}},
		}, ""},

		"a change between two reads":    {historyOf([]int64{8}, changing("A", adds(7, 0)), reading("B", read{balance, initial, 0}, read{balance, 8, 0})), "read-skew BA"},
		"a change between two attempts": {historyOf([]int64{8}, changing("A", adds(7, 0)), reading("B", read{balance, initial, 0}, read{balance, 8, 1})), ""},
		"half of a transfer":            {afterwards(2, transferring(), reading("B", read{sibling(1), initial, 0}, read{sibling(2), v1, 0})), "read-skew BA"},
		"all of a transfer":             {afterwards(2, transferring(), reading("B", read{sibling(1), v1, 0}, read{sibling(2), v1, 0})), ""},
		"none of a transfer":            {afterwards(2, transferring(), reading("B", read{sibling(1), initial, 0}, read{sibling(2), initial, 0})), ""},

		"two doctors":               {afterwards(2, relying("A", 1, 2, initial, 1), relying("B", 2, 1, initial, 2)), "write-skew BA"},
		"one doctor saw the other":  {afterwards(2, relying("A", 1, 2, initial, 1), relying("B", 2, 1, v1, 2)), ""},
		"one doctor did not commit": {afterwards(1, relying("A", 1, 2, initial, 1), relying("B", 2, 1, initial, 2)), ""},
		"a ring":                    {afterwards(3, relying("A", 3, 2, initial, 1), relying("B", 2, 3, initial, 2), relying("C", 1, 1, initial, 3)), "write-skew ABC"},
		"an open ring":              {afterwards(3, relying("A", 3, 2, initial, 1), relying("B", 2, 3, initial, 2), relying("C", 1, 1, v1, 3)), ""},

		"two entries of one code": {withEntries(3, inserting("A", 1, 0, false), inserting("B", 2, 0, false)), "duplicate-insert BA, write-skew BA"},
		"one insert was refused":  {withEntries(1, inserting("A", 1, 0, false), inserting("B", 2, 0, false)), ""},
		"counts":                  {withEntries(7, inserting("A", 1, 0, true), inserting("B", 2, 0, true), inserting("C", 4, 2, true)), "write-skew BA, write-skew CA"},
		"an early job":            {withEntries(1, &request{trace: "A", missed: &miss{entry{balance.row, 1}, false}}), "read-before-commit A"},
		"a lagging replica":       {withEntries(1, &request{trace: "A", missed: &miss{entry{balance.row, 1}, true}}), "stale-read A"},
		"a job for no entry":      {withEntries(2, &request{trace: "A", missed: &miss{entry{balance.row, 1}, false}}), ""},

		"an old value after the invalidation":  {cached(caching{"a", 0}, caching{"b", initial}), "stale-cache BA"},
		"an old value before the invalidation": {cached(caching{"b", initial}, caching{"a", 0}), ""},
		"the new value":                        {cached(caching{"a", 0}, caching{"b", 8}), ""},

		"a deadlock": {&history{requests: []*request{
			victim(1), waiting("B", wait{sent: 2, returned: 7, holding: true}),
			waiting("C", wait{sent: 2, returned: 7}), waiting("D", wait{sent: 7, returned: 8, holding: true}),
		}}, "deadlock A, deadlock AB"},
		"a victim that tried again": {&history{requests: []*request{victim(2)}}, "deadlock A benign"},

		"holds that overlap": {&history{requests: holders, holds: []hold{{"lock:1", "a", 1, 3, false}, {"lock:1", "b", 2, 4, false}}}, "lock-overlap BA"},
		"a DEL of another's": {&history{requests: holders, holds: []hold{{"lock:1", "a", 1, 3, true}, {"lock:1", "b", 2, 4, true}}}, "foreign-unlock AB, lock-overlap BA"},
		"a DEL of nothing":   {&history{requests: holders, holds: []hold{{"lock:1", "b", 1, 3, true}, {"lock:1", "a", 2, 4, true}}}, "foreign-unlock BA benign, lock-overlap AB"},
		"holds in turn":      {&history{requests: holders, holds: []hold{{"lock:1", "a", 1, 2, true}, {"lock:1", "b", 3, 4, true}}}, ""},
		"holds of two locks": {&history{requests: holders, holds: []hold{{"lock:1", "a", 1, 3, true}, {"lock:2", "b", 2, 4, true}}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			truth, err := truthOf(c.history, &workload{column: "balance"})
			check(t, err)
			var got []string
			for _, a := range truth.anomalies {
				got = append(got, fmt.Sprint(a.Kind, " ", strings.Join(a.Traces, ""), map[bool]string{true: " benign"}[a.Benign]))
			}
			if slices.Sort(got); strings.Join(got, ", ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNotesAndStoreMustAgree(t *testing.T) {
	for name, h := range map[string]*history{
		"a version that nobody sent":    historyOf([]int64{v2}, changing("A", writes(v1, initial))),
		"a change applied twice":        historyOf([]int64{8, 15}, changing("A", adds(7, 0))),
		"a read of no committed value":  historyOf(nil, reading("A", read{balance, v1, 0})),
		"a basis that is a later value": historyOf([]int64{v1, v2}, changing("A", writes(v1, v2)), changing("B", writes(v2, initial))),
	} {
		if _, err := truthOf(h, &workload{}); err == nil {
			t.Errorf("%s is no error", name)
		}
	}
}

func TestContended(t *testing.T) {
	requests := []*request{
		{row: row{id: 1}, began: 1, ended: 5},
		{row: row{id: 1}, began: 4, ended: 8},
		{row: row{id: 1}, began: 9, ended: 10},
		{row: row{id: 2}, began: 2, ended: 6},
		{row: row{id: 1, tenant: 1}, began: 3, ended: 7},
	}
	if got := countContended(requests); got != 2 {
		t.Errorf("got %d, want the first two", got)
	}
}

func TestReplay(t *testing.T) {
	var log []string
	for _, command := range []string{
		`"set" "views:1" "1"`,
		`"incrby" "views:1" "7"`,
		`"set" "lock:carts:2" "a" "px" "4" "nx"`,
		`"set" "lock:carts:2" "a" "px" "4" "nx"`,
		`"hset" "scores:3" "points" "1000000000000"`,
		`"get" "views:1"`,
		`"evalsha" "96da70f7" "1" "lock:carts:2" "a"`,
		`"incrby" "views:1" "5"`,
		`"set" "lock:carts:3" "b" "px" "4" "nx"`,
		`"del" "lock:carts:3" "b"`,
		`"del" "cache:prices:4" "c"`,
		`"set" "cache:prices:4" "8@d" "ex" "3600"`,
	} {
		log = append(log, "+1798697754.931000 [0 127.0.0.1:60866] "+command)
	}
	got := newHistory(nil)
	check(t, replay(append(log, `+1798697754.931000 [0 lua] "del" "lock:carts:2"`), got))
	slices.SortFunc(got.holds, func(a, b hold) int { return a.granted - b.granted })
	want := &history{
		versions: map[cell][]int64{{row{table: "views", id: 1}, ""}: {8, 13}, {row{table: "scores", id: 3}, "points"}: {v1}},
		holds:    []hold{{"lock:carts:2", "a", 3, 6, false}, {"lock:carts:3", "b", 8, 9, true}},
		entries:  map[row]int64{},
		cachings: map[row][]caching{{table: "prices", id: 4}: {{"c", 0}, {"d", 8}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
