package picture

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
)

// A shading is the stretch that a picture shades: mostly that in which another request could do harm.
type shading struct {
	// from and to are the first and last of the events.
	from, to diagram.ID
	events   []diagram.ID
	label    string
}

const vulnerable = "vulnerable window: "

// findShading says what the stretch is and never that the harm was done: that is for the finding to say.
func findShading(s *scene, f analysis.Finding) shading {
	pick := func(keep func(mark) bool) []mark {
		return slices.DeleteFunc(slices.Clone(s.marks), func(m mark) bool { return !keep(m) })
	}
	over := func(marks []mark, label string) shading {
		if len(marks) == 0 {
			marks, label = s.marks, "the steps of this finding"
		}
		sh := shading{label: label}
		for _, m := range marks {
			if sh.events = append(sh.events, m.start); m.end != diagram.None {
				sh.events = append(sh.events, m.end)
			}
		}
		return sh
	}
	racing := pick(func(m mark) bool { return m.Racing })
	ofA := pick(func(m mark) bool { return m.Party == "A" && (m.Racing || m.Action == "send") })
	switch f.Kind {
	case "lost-update":
		return over(ofA, vulnerable+"A has read but not yet written")
	case "check-then-act":
		return over(ofA, vulnerable+"A has checked but not yet acted")
	case "overtaken":
		return over(ofA, vulnerable+"A is sent but has not taken effect")
	case "duplicate-effect":
		return over(pick(func(m mark) bool { return m.Racing && m.Action != "read" }), vulnerable+"from the first change to the second")
	case "stale-read":
		return over(racing, vulnerable+"from A's write to B's read")
	case "write-write", "read-write":
		return over(racing, vulnerable+"nothing orders these accesses")
	case "lock-overlap":
		acquires := pick(func(m mark) bool { return m.Action == "acquire" })
		releases := pick(func(m mark) bool { return m.Action == "release" && m.Racing })
		if len(acquires) == 2 && len(releases) == 2 && acquires[1].Number < releases[0].Number {
			return shading{events: []diagram.ID{acquires[1].start, releases[0].start}, label: vulnerable + "both have acquired, neither has released"}
		}
		return over(racing, vulnerable+"the two holds")
	case "lock-order":
		return over(pick(func(m mark) bool { return m.Party == "A" && m.Action != "release" }), "A waits for the lock")
	case "lock-starved":
		return over(racing, "A waits for the lock")
	case "replica-divergence":
		return over(racing, "where the replicas part")
	}
	return over(nil, "")
}

// order finds the shading's ends, given each event's place.
func (sh *shading) order(place func(diagram.ID) int) {
	byPlace := func(a, b diagram.ID) int { return cmp.Compare(place(a), place(b)) }
	sh.from, sh.to = slices.MinFunc(sh.events, byPlace), slices.MaxFunc(sh.events, byPlace)
}
