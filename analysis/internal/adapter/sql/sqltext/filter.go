package sqltext

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

// filter applies a condition. It narrows only the relations from first up to
// end: the ON of a LEFT JOIN spares the left side, and the WHERE of a sub-select
// the query around it.
type filter struct {
	*parser
	scope      *scope
	first, end int
}

// term holds the values that a column must have.
type term struct {
	values []table.Value
	// origin is the column on which the text states it, or zero for a constant.
	origin column
}

// link says that one column must equal another, so that values carry over.
type link struct {
	from, to column
	// selective says that from has only some of the values, whatever its conditions.
	selective bool
}

func (f filter) narrows(r *relation) bool { return f.first <= r.index && r.index < f.end }

func (f filter) narrowed() []*relation { return f.relations[f.first:min(f.end, len(f.relations))] }

// dependOnOthers notes a condition that is not on the narrowed tables' own columns.
func (f filter) dependOnOthers() {
	for _, r := range f.narrowed() {
		r.Joined = true
	}
}

func (f filter) matchNothing() {
	for _, r := range f.narrowed() {
		r.empty = true
	}
}

// restricts reports whether a condition on r narrows r. If the condition needs
// r's row, an outer join to r acts as an inner one.
func (f filter) restricts(r *relation, needsRow bool) bool {
	if !f.narrows(r) {
		f.dependOnOthers()
		return false
	}
	var woken []link
	r.dormant = slices.DeleteFunc(r.dormant, func(l link) bool {
		if f.narrows(l.to.of) {
			woken = append(woken, l)
		}
		return f.narrows(l.to.of)
	})
	for _, l := range woken {
		if needsRow {
			f.link(l)
		} else {
			l.to.of.Joined = true
		}
		f.restricts(l.to.of, needsRow)
	}
	return true
}

func (f filter) equal(c column, values []table.Value) {
	if !f.restricts(c.of, true) {
		return
	}
	if old, ok := c.of.terms[c.name]; !ok || len(values) < len(old.values) {
		c.of.setTerm(c.name, term{values, c})
	}
}

func (r *relation) setTerm(name string, t term) {
	if r.terms == nil {
		r.terms = map[string]term{}
	}
	r.terms[name] = t
}

func (f filter) flag(c column, test table.Test) {
	if f.restricts(c.of, false) {
		test.Column = c.name
		c.of.Flags, c.of.Tests = append(c.of.Flags, c.name), append(c.of.Tests, test)
	}
}

// compare notes a comparison of a column with a value.
func (f filter) compare(c column, comparison history.Comparison, value table.Value) {
	if !c.isConstant() && f.restricts(c.of, false) {
		c.of.Tested, c.of.Tests = append(c.of.Tested, c.name), append(c.of.Tests, table.Test{Column: c.name, Comparison: comparison, Value: value})
	}
}

// test notes a condition of any other form.
func (f filter) test(r reads) {
	several := false
	for _, c := range r.columns {
		// A constant, such as an offered value, is no other table.
		several = several || c.of != r.columns[0].of && !c.isConstant() && !r.columns[0].isConstant()
	}
	for _, c := range r.columns {
		if !c.isConstant() && f.restricts(c.of, false) {
			c.of.Tested = append(c.of.Tested, c.name)
			c.of.Joined = c.of.Joined || several
			c.of.Tests = append(c.of.Tests, table.Test{Column: c.name, Value: known(c.name)})
			for _, value := range r.values {
				c.of.Tests = append(c.of.Tests, table.Test{Column: c.name, Value: value})
			}
		}
	}
	if r.queries {
		for _, source := range f.scope.sources {
			if f.narrows(source) {
				source.lead().Joined = true
			}
		}
	}
}

func (c column) isConstant() bool { return c.of.outputs[c.name].values != nil }

// equate applies "a = b".
func (f filter) equate(a, b column) {
	if a.of == b.of || !f.narrows(a.of) && !f.narrows(b.of) {
		f.test(reads{columns: []column{a, b}})
		return
	}
	for _, l := range []link{{from: a, to: b}, {from: b, to: a}} {
		if f.narrows(l.to.of) {
			f.restricts(l.to.of, true)
			f.link(l)
		} else if len(l.from.of.dormant) < maxDormant {
			l.from.of.dormant = append(l.from.of.dormant, l)
		}
	}
}

// maxDormant bounds the links that each later condition must look at.
const maxDormant = 16

// within applies "c IN (query)".
func (f filter) within(c column, query tokens) {
	rows := f.subquery(query, f.scope, false)
	if len(rows.outputs) != 1 || !rows.outputs[0].plain || !f.narrows(c.of) {
		f.test(reads{columns: []column{c}, queries: true})
		return
	}
	f.restricts(c.of, true)
	inner := rows.outputs[0].columns[0]
	f.link(link{from: inner, to: c, selective: true})
	// The sub-select does not depend on the outer conditions, but only rows with these values matter.
	f.links = append(f.links, link{from: c, to: inner})
}

func (p *parser) link(l link) {
	p.links = append(p.links, l)
	l.to.of.narrowers = append(l.to.of.narrowers, l.from.of)
}
