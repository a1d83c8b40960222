package predicate

import (
	"slices"
	"sort"

	"github.com/causal/causal/analysis/internal/cut"
)

// input is a part of an expression whose value depends on the cut.
type input interface {
	value(cut.Frontier) any
	// signals are all that the value depends on.
	signals() []*signal
}

// signal is a value that the events of one process change.
type signal struct {
	// name and variable are set for a state variable.
	name, variable string
	process        int32
	// values[i] holds once the cut has i of the changes.
	changes []int32
	values  []any
}

func (s *signal) signals() []*signal { return []*signal{s} }

func (s *signal) value(f cut.Frontier) any {
	n := f[s.process]
	return s.values[sort.Search(len(s.changes), func(i int) bool { return s.changes[i] > n })]
}

// total is a sum of whole numbers, one for each process.
type total []*signal

func (t total) signals() []*signal { return t }

func (t total) value(f cut.Frontier) any {
	sum := 0
	for _, s := range t {
		sum += s.value(f).(int)
	}
	return sum
}

// tally counts the formulas that hold.
type tally []literal

func (t tally) signals() (all []*signal) {
	for _, part := range t {
		all = append(all, part.reads...)
	}
	return all
}

func (t tally) value(f cut.Frontier) any { return t.count(f) }

func (t tally) count(f cut.Frontier) (n int) {
	for _, part := range t {
		if part.holds(f) {
			n++
		}
	}
	return n
}

// formula is true or false at each cut: an atom, or that at least least of parts hold.
type formula struct {
	atom  *atom
	least int
	parts tally
	reads []*signal
}

// literal is a formula or its negation.
type literal struct {
	*formula
	negated bool
}

func atLeast(least int, parts ...literal) literal {
	return literal{formula: &formula{least: least, parts: parts, reads: tally(parts).signals()}}
}

func (l literal) not() literal { return literal{l.formula, !l.negated} }

func (l literal) signals() []*signal { return l.reads }

func (l literal) value(f cut.Frontier) any { return l.holds(f) }

func (l literal) holds(f cut.Frontier) bool {
	if l.atom != nil {
		return l.atom.holds(f) != l.negated
	}
	return l.parts.count(f) >= l.least != l.negated
}

// The owners of formulas that do not depend on exactly one process.
const (
	nobody  = -1
	several = -2
)

func (f *formula) owner() int32 {
	if len(f.reads) == 0 {
		return nobody
	}
	if slices.ContainsFunc(f.reads, func(s *signal) bool { return s.process != f.reads[0].process }) {
		return several
	}
	return f.reads[0].process
}

// gate returns a formula's parts with the negation moved onto them, nested
// ands and ors flattened, and constants folded.
func (l literal) gate(scratch cut.Frontier) (least int, parts []literal) {
	if least = l.least; l.negated {
		least = len(l.parts) - l.least + 1
	}
	all, some := least == len(l.parts), least == 1
	for _, part := range l.parts {
		part.negated = part.negated != l.negated
		switch owner := part.owner(); {
		case owner == nobody:
			if part.holds(scratch) {
				least--
			}
			continue
		case owner == several && part.atom == nil:
			if needed, inner := part.gate(scratch); all && needed == len(inner) {
				least, parts = least+needed-1, append(parts, inner...)
				continue
			} else if some && needed == 1 {
				parts = append(parts, inner...)
				continue
			}
		}
		parts = append(parts, part)
	}
	return least, parts
}

// split makes a condition whose leaves each depend on one process wherever that is possible.
func split(l literal, scratch cut.Frontier) *cut.Condition {
	switch owner := l.owner(); {
	case owner == nobody && l.holds(scratch):
		return &cut.Condition{}
	case owner == nobody:
		return &cut.Condition{Least: 1}
	case owner != several:
		return &cut.Condition{Local: l.tabulate(owner, scratch)}
	case l.atom != nil:
		return &cut.Condition{Global: l.global()}
	}
	least, parts := l.gate(scratch)
	switch least {
	case len(parts):
		parts = mergeByOwner(parts, func(own []literal) literal { return atLeast(len(own), own...) })
		least = len(parts)
	case 1:
		parts = mergeByOwner(parts, func(own []literal) literal { return atLeast(1, own...) })
	}
	if least == 1 && len(parts) == 1 {
		return split(parts[0], scratch)
	}
	condition := &cut.Condition{Least: least}
	for _, part := range parts {
		condition.Parts = append(condition.Parts, split(part, scratch))
	}
	return condition
}

func mergeByOwner(parts []literal, merge func([]literal) literal) (merged []literal) {
	owned := map[int32][]literal{}
	var owners []int32
	var shared []literal
	for _, part := range parts {
		owner := part.owner()
		if owner == several {
			shared = append(shared, part)
			continue
		}
		if owned[owner] == nil {
			owners = append(owners, owner)
		}
		owned[owner] = append(owned[owner], part)
	}
	for _, owner := range owners {
		merged = append(merged, merge(owned[owner]))
	}
	return append(merged, shared...)
}

// tabulate evaluates a formula of one process after each event that can change it.
func (l literal) tabulate(process int32, scratch cut.Frontier) *cut.Local {
	var changes []int32
	for _, s := range l.reads {
		changes = append(changes, s.changes...)
	}
	slices.Sort(changes)
	scratch[process] = 0
	truth := l.holds(scratch)
	local := &cut.Local{Process: process, Initially: truth}
	for _, n := range slices.Compact(changes) {
		if scratch[process] = n; l.holds(scratch) != truth {
			truth, local.Flips = !truth, append(local.Flips, n)
		}
	}
	return local
}

func (l literal) global() *cut.Global {
	const programSteps, signalSteps = 20, 4
	global := &cut.Global{Holds: l.holds, Steps: programSteps + signalSteps*int64(len(l.reads))}
	for _, s := range l.reads {
		for _, n := range s.changes {
			global.Changes = append(global.Changes, cut.Point{Process: s.process, N: n})
		}
	}
	return global
}
