package vclock

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

var processes = []string{"", "a", "ab", "b", "\"é\x01"}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		a, b []Entry
		want string
	}{
		{nil, nil, "equal"},
		{[]Entry{{"a", 0}}, nil, "equal"},
		{[]Entry{{"a", 1}}, nil, "after"},
		{[]Entry{{"a", 1}, {"b", 1}}, []Entry{{"b", 1}, {"c", 1}, {"d", 1}}, "concurrent"}, // the longer clock is not the later
		{[]Entry{{"a", 1}, {"b", 0}}, []Entry{{"a", 2}}, "before"},                         // nor is a zero an entry
	} {
		if got := NewVector(c.a...).Compare(NewVector(c.b...)).String(); got != c.want {
			t.Errorf("%v is %s %v, want %s", c.a, got, c.b, c.want)
		}
	}
}

func TestCompareDoesNotAllocate(t *testing.T) {
	a := NewVector(Entry{"a", 1}, Entry{"c", 2})
	b := a.Tick("b")
	if n := testing.AllocsPerRun(10, func() { a.Compare(b) }); n > 0 {
		t.Errorf("Compare allocates %v times", n)
	}
}

func TestCountersDoNotWrap(t *testing.T) {
	if got := NewVector(Entry{"a", math.MaxUint64}).Tick("a").Get("a"); got != math.MaxUint64 {
		t.Errorf("the vector's counter became %d", got)
	}
	if got := (Lamport{}).Receive(Lamport{Time: math.MaxUint64}).Time; got != math.MaxUint64 {
		t.Errorf("the Lamport time became %d", got)
	}
}

func drawVector(t *rapid.T) (Vector, map[string]uint64) {
	var entries []Entry
	model := map[string]uint64{}
	for range rapid.IntRange(0, 8).Draw(t, "entries") {
		e := Entry{rapid.SampledFrom(processes).Draw(t, "process"), rapid.Uint64Range(0, 3).Draw(t, "counter")}
		entries, model[e.Process] = append(entries, e), max(model[e.Process], e.Counter)
	}
	return NewVector(entries...), model
}

func TestOperationsMatchMaps(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		a, modelA := drawVector(t)
		b, modelB := drawVector(t)
		ticked := rapid.SampledFrom(processes).Draw(t, "ticked")
		expect := func(name string, got Vector, counter func(process string) uint64) {
			var want []Entry
			for _, p := range slices.Sorted(slices.Values(processes)) {
				if got.Get(p) != counter(p) {
					t.Fatalf("%s of %v and %v has %q at %d, want %d", name, a, b, p, got.Get(p), counter(p))
				}
				if counter(p) > 0 {
					want = append(want, Entry{p, counter(p)})
				}
			}
			var parsed map[string]uint64
			err := json.Unmarshal([]byte(got.String()), &parsed)
			if !slices.Equal(got.entries, want) || err != nil || !maps.Equal(parsed, maps.Collect(got.All())) {
				t.Fatalf("%s of %v and %v is %v, want %v", name, a, b, got, want)
			}
		}
		expect("merge", a.Merge(b), func(p string) uint64 { return max(modelA[p], modelB[p]) })
		expect("meet", a.Meet(b), func(p string) uint64 { return min(modelA[p], modelB[p]) })
		expect("tick", a.Tick(ticked), func(p string) uint64 {
			if p == ticked {
				return modelA[p] + 1
			}
			return modelA[p]
		})
		expect("the unchanged first", a, func(p string) uint64 { return modelA[p] })
		expect("the unchanged second", b, func(p string) uint64 { return modelB[p] })
	})
}

// step is an event of a simulated run. past has a bit for each event that
// reaches it, itself included.
type step struct {
	vector  Vector
	lamport Lamport
	past    uint64
}

func drawRun(t *rapid.T) (run []step) {
	latest := map[string]step{}
	for i := range rapid.IntRange(2, 64).Draw(t, "events") {
		process := rapid.SampledFrom(processes).Draw(t, "process")
		s := latest[process]
		s.lamport.Process = process
		if i > 0 && rapid.Bool().Draw(t, "receives") {
			send := rapid.SampledFrom(run).Draw(t, "send")
			s = step{s.vector.Merge(send.vector), s.lamport.Receive(send.lamport), s.past | send.past}
		} else {
			s.lamport = s.lamport.Tick()
		}
		s.vector, s.past = s.vector.Tick(process), s.past|1<<i
		run, latest[process] = append(run, s), s
	}
	return run
}

func TestClocksMatchReachability(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		run := drawRun(t)
		for i, a := range run {
			for j, b := range run {
				want := Concurrent
				switch {
				case i == j:
					want = Equal
				case b.past>>i&1 == 1:
					want = Before
				case a.past>>j&1 == 1:
					want = After
				}
				if got := a.vector.Compare(b.vector); got != want {
					t.Fatalf("%v is %v %v, want %v", a.vector, got, b.vector, want)
				}
				total := a.lamport.Compare(b.lamport)
				if want == Before && (a.lamport.Time >= b.lamport.Time || total >= 0) {
					t.Fatalf("%v happened before %v", a.lamport, b.lamport)
				}
				if (total == 0) != (i == j) || total != -b.lamport.Compare(a.lamport) {
					t.Fatalf("the order of %v and %v is not total", a.lamport, b.lamport)
				}
			}
		}
	})
}
