package table

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event/secret"
)

// rows says which rows a use selects, and what it stores in them.
func (u *use) rows() *history.Rows {
	a := u.run.Access
	rows := &history.Rows{Selection: u.selection(), Naming: u.key, Name: u.Key, Joined: a.Joined, Empty: u.run.Count == 0, Order: a.Order}
	if own := u.key.Name(u.run.Name); own != "" && rows.Selection != history.OneRow {
		rows.Name = own
	}
	if a.Verb == Insert {
		rows.Stored = u.equal
		return rows
	}
	for _, c := range u.equal {
		if _, names := u.key.Of(c.Column); !names {
			rows.Tests = append(rows.Tests, history.Test{Cell: c, Comparison: history.Equal})
		}
	}
	for _, t := range a.Tests {
		rows.Tests = append(rows.Tests, history.Test{Cell: u.run.cell(t.Column, t.Value), Comparison: t.Comparison})
	}
	for _, set := range a.Set {
		if set.How != Given {
			set.Value = Value{}
		}
		if !isStamp(set.Column) && !u.writesBack(set) {
			rows.Stored = append(rows.Stored, u.run.cell(set.Column, set.Value))
		}
	}
	return rows
}

func (run *Run) cell(column string, v Value) history.Cell {
	return history.Cell{Column: column, Value: strings.Join(run.shown(column, v), ",")}
}

// shown is Resolve for a column's value. A credential must not become part of a name, though it be bound to a parameter.
func (run *Run) shown(column string, v Value) []string { return secret.Column(column, run.Resolve(v)) }

func (u *use) selection() history.Selection {
	_, byID := u.key.Of("id")
	switch a := u.run.Access; {
	case u.keyed, byID, a.Verb == Insert, u.filterHidden(), a.Single && u.Alias != "":
		return history.OneRow
	case a.Some:
		return history.AnyMatching
	case a.Aggregate && !a.Existence:
		return history.Tally
	case a.Single && (a.Limit == Value{} || a.Order == history.Unordered), a.Aggregate:
		return history.FirstMatch
	}
	return history.AllMatching
}

// uniqueViolations are the errors of an insert that an index refused.
var uniqueViolations = []string{"duplicate key", "duplicate entry", "uniqueviolation", "unique constraint", "23505", "e11000", "er_dup_entry"}

func (t *Tables) answeredConflict(u *use) bool {
	return t.Spans[u.Request.Span].Record.Attrs.Text("http.response.status_code", "http.status_code") == "409"
}

// insertsNext reports whether the first change of a use's table, among those that follow it, is an insert.
func (u *use) insertsNext(later []*use) bool {
	const lookAhead = 8
	later = later[:min(len(later), lookAhead)]
	at := slices.IndexFunc(later, func(next *use) bool { return next.facts == u.facts && next.run.Verb != Select })
	return at >= 0 && later[at].run.Verb == Insert
}
