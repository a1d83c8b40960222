package lab

import (
	"fmt"
	"reflect"
	"slices"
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

func historyOf(versions []int64, requests ...*request) *history {
	return &history{requests: requests, versions: map[cell][]int64{balance: versions}}
}

func TestTruth(t *testing.T) {
	points := cell{balance.row, "points"}
	holders := []*request{{trace: "A", token: "a"}, {trace: "B", token: "b"}}
	for name, c := range map[string]struct {
		history       *history
		facts, losses []string
	}{
		"in turn": {history: historyOf([]int64{v1, v2}, changing("A", writes(v1, initial)), changing("B", writes(v2, v1)))},
		"both from one version, and the store orders them": {
			historyOf([]int64{v2, v1}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial))),
			[]string{"check-then-act A B", "lost-update A B", "write-write A B"}, []string{"A [B]"},
		},
		"the rival rolled back": {history: historyOf([]int64{v2}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial)))},
		"a refused attempt and its retry": {
			history: historyOf([]int64{v1, v3}, changing("A", writes(v1, initial)), changing("B", writes(v2, initial), writes(v3, v1))),
		},
		"only the changes after the basis are lost": {
			historyOf([]int64{8, 13, 19, v1}, changing("A", adds(7, 0)), changing("B", adds(5, 0)), changing("C", adds(6, 0)), changing("D", writes(v1, 8))),
			[]string{"lost-update B D", "lost-update C D", "write-write B D", "write-write C D"}, []string{"D [B C]"},
		},
		"an increment loses nothing": {
			history: historyOf([]int64{v1, v1 + 5}, changing("A", writes(v1, initial)), changing("B", adds(5, 0))),
			facts:   []string{"write-write A B"},
		},
		"increments after a check": {
			history: historyOf([]int64{8, 13}, changing("A", adds(7, initial)), changing("B", adds(5, initial))),
			facts:   []string{"check-then-act A B"},
		},
		"blind writes, one request after the other": {
			history: historyOf([]int64{v1, v2}, changing("A", writes(v1, 0)), &request{trace: "B", began: 10, ended: 11, changes: []change{writes(v2, 0)}}),
		},
		"different columns": {history: &history{
			requests: []*request{changing("A", writes(v1, initial)), changing("B", change{cell: points, value: v2, basis: initial})},
			versions: map[cell][]int64{balance: {v1}, points: {v2}},
		}},
		"a change between two reads": {
			history: historyOf([]int64{8}, changing("A", adds(7, 0)), reading("B", read{balance, initial, 0}, read{balance, 8, 0})),
			facts:   []string{"read-skew A B"},
		},
		"a change between two attempts": {
			history: historyOf([]int64{8}, changing("A", adds(7, 0)), reading("B", read{balance, initial, 0}, read{balance, 8, 1})),
		},
		"holds that overlap": {
			history: &history{requests: holders, holds: []hold{{"lock:1", "a", 1, 3}, {"lock:1", "b", 2, 4}}},
			facts:   []string{"lock-overlap A B"},
		},
		"holds in turn":      {history: &history{requests: holders, holds: []hold{{"lock:1", "a", 1, 2}, {"lock:1", "b", 3, 4}}}},
		"holds of two locks": {history: &history{requests: holders, holds: []hold{{"lock:1", "a", 1, 3}, {"lock:2", "b", 2, 4}}}},
	} {
		t.Run(name, func(t *testing.T) {
			truth, err := c.history.truth()
			check(t, err)
			var facts, losses []string
			for f := range truth.facts {
				facts = append(facts, f.kind+" "+f.a+" "+f.b)
			}
			for _, l := range truth.losses {
				losses = append(losses, fmt.Sprint(l.writer.trace, " ", l.rivals))
			}
			if slices.Sort(facts); !slices.Equal(facts, c.facts) || !slices.Equal(losses, c.losses) {
				t.Errorf("got %q and losses %q, want %q and %q", facts, losses, c.facts, c.losses)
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
		if _, err := h.truth(); err == nil {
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
	} {
		log = append(log, "+1798697754.931000 [0 127.0.0.1:60866] "+command)
	}
	got := &history{versions: map[cell][]int64{}}
	check(t, replay(log, got))
	want := &history{
		versions: map[cell][]int64{{row{table: "views", id: 1}, ""}: {8, 13}, {row{table: "scores", id: 3}, "points"}: {v1}},
		holds:    []hold{{"lock:carts:2", "a", 3, 6}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
