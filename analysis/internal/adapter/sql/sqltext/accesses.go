package sqltext

import (
	"maps"
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

func (p *parser) namesTable() bool {
	return slices.ContainsFunc(p.relations, func(r *relation) bool { return r.Table != "" && r.Table != "dual" })
}

// accesses describes each table once the whole statement is read: main first,
// then any others that change, then those that are only read.
func (p *parser) accesses(main *relation) []table.Access {
	if len(p.relations) > 1 {
		p.carryTerms()
		p.markJoined()
		for _, l := range p.links {
			if l.to.of.Verb != table.Select {
				l.choose()
			}
		}
	}
	rank := func(r *relation) int {
		switch {
		case r == main:
			return 0
		case r.Verb != table.Select:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(p.relations, func(a, b *relation) int { return rank(a) - rank(b) })
	var accesses []table.Access
	for _, r := range p.relations {
		if r.Table != "" && !r.empty && (r.Verb != table.Select || !isCatalog(r.Schema, r.Table)) {
			accesses = append(accesses, r.access())
		}
	}
	return accesses
}

// carryTerms spreads values along the links, to columns that have none of their
// own. It leaves only the links to columns that are still without.
func (p *parser) carryTerms() {
	next := map[column][]column{}
	var queue []column
	for _, l := range p.links {
		if _, ok := l.from.of.terms[l.from.name]; ok && next[l.from] == nil {
			queue = append(queue, l.from)
		}
		next[l.from] = append(next[l.from], l.to)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, to := range next[from] {
			if _, ok := to.of.terms[to.name]; !ok {
				to.of.setTerm(to.name, from.of.terms[from.name])
				queue = append(queue, to)
			}
		}
	}
	p.links = slices.DeleteFunc(p.links, func(l link) bool {
		_, carried := l.to.of.terms[l.to.name]
		return carried
	})
}

// choose notes that a change takes its rows from another relation's.
func (l link) choose() {
	from, to := l.from.of, l.to.of
	to.Tested = append(to.Tested, l.to.name)
	to.Some = to.Some || from.Some || from.limited
	to.Single = to.Single || from.Single && from.Table == to.Table && l.from.name == l.to.name
}

// markJoined finds the relations that others narrow by more than the terms carried over.
func (p *parser) markJoined() {
	for _, l := range p.links {
		l.to.of.Joined = l.to.of.Joined || l.selective || l.from.of.Table == ""
	}
	stated := make([]int, len(p.relations)) // conditions on each
	joined := make([]bool, len(p.relations))
	for i, r := range p.relations {
		slices.SortFunc(r.narrowers, func(a, b *relation) int { return a.index - b.index })
		r.narrowers = slices.Compact(r.narrowers)
		stated[i], joined[i] = len(r.Flags)+len(r.Tested), r.Joined
		for name, t := range r.terms {
			if t.origin == (column{r, name}) {
				stated[i]++
			}
		}
	}
	for _, r := range p.relations {
		others := 0
		var reached [maxRelations]bool
		reached[r.index] = true
		for queue := []*relation{r}; len(queue) > 0; queue = queue[1:] {
			for _, n := range queue[0].narrowers {
				if !reached[n.index] {
					reached[n.index], queue = true, append(queue, n)
					others += stated[n.index]
					// A sub-select is not narrowed by its own effect on the query around it.
					r.Joined = r.Joined || joined[n.index] && n.level >= r.level
				}
			}
		}
		carried := map[column]bool{}
		for _, t := range r.terms {
			if t.origin.of != nil && t.origin.of != r && reached[t.origin.of.index] {
				carried[t.origin] = true
			}
		}
		r.Joined = r.Joined || others > len(carried)
	}
}

func (r *relation) access() table.Access {
	a := r.Access
	for _, name := range slices.Sorted(maps.Keys(r.terms)) {
		a.Equal = append(a.Equal, table.Term{Column: name, Values: slices.Clip(r.terms[name].values)})
	}
	slices.Sort(a.Flags)
	slices.Sort(a.Tested)
	a.Flags, a.Tested = slices.Compact(a.Flags), slices.Compact(a.Tested)
	if a.Verb != table.Select {
		a.Lock, a.Some = table.NoLock, a.Some || r.limited
		return a
	}
	a.Aggregate = r.counted
	for _, plain := range r.returned {
		a.Aggregate = a.Aggregate && !plain
	}
	if _, all := r.returned[everything]; !all {
		a.Columns = slices.AppendSeq(make([]string, 0, len(r.returned)), maps.Keys(r.returned))
		slices.Sort(a.Columns)
	}
	return a
}
