package sqltext

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

func (p *parser) insert(ts tokens, outer *scope) *relation {
	verb, modifiers := ts[0], ts[1:]
	ts = modifiers.skip("or", "replace", "ignore", "abort", "fail", "rollback", "low_priority", "high_priority", "delayed", "into")
	modifiers = modifiers[:len(modifiers)-len(ts)]
	r, ts := p.table(ts)
	if ts.starts("as") {
		ts = r.readAlias(ts)
	}
	if ts.starts("with", "(") {
		_, ts, _ = ts[1:].group()
	}
	var columns []string
	if list, rest, ok := ts.group(); ok && !list.isQuery() {
		columns, ts = names(list), rest
	}
	ts, returning := ts.cut("returning")
	ts, conflict := cutConflict(ts)
	if ts.at(0).isAny("output", "overriding") {
		_, ts = ts.cut("values", "select", "default")
	}
	alias := p.offer(r, columns, ts, outer)

	r.Verb, r.IfAbsent = table.Insert, modifiers.has("ignore") || len(conflict) > 0
	switch {
	case p.failed:
	case verb.is("replace") || modifiers.has("replace"):
		r.Verb = table.Upsert
	case verb.is("upsert"): // CockroachDB's sets the columns that it names
		r.Verb = table.Upsert
		for i, name := range columns {
			r.Set = append(r.Set, table.Assignment{Column: name})
			if len(r.Inserted) == 1 {
				r.Set[i] = r.Inserted[0][i]
			}
		}
	case len(conflict) > 0:
		p.onConflict(r, conflict, &scope{sources: []*relation{r}, outer: p.offered(r, alias, outer)})
	}
	if r.Verb == table.Upsert {
		r.returns(returning.from(1))
	}
	return r
}

// cutConflict splits before ON CONFLICT or ON DUPLICATE KEY.
func cutConflict(ts tokens) (before, conflict tokens) {
	i := ts.find("on")
	for i < len(ts) && !ts.at(i+1).isAny("conflict", "duplicate") {
		i += 1 + ts[i+1:].find("on")
	}
	return ts[:i], ts[i:]
}

// offer reads the rows to insert into r, and returns their alias.
func (p *parser) offer(r *relation, columns []string, ts tokens, outer *scope) (alias string) {
	alias = offeredAlias
	switch {
	case ts.starts("default", "values"):
		r.Inserted = [][]table.Assignment{{}}
	case ts.starts("set"):
		p.assign(ts[1:], []*relation{r}, &scope{outer: outer})
		r.Inserted, r.Set = [][]table.Assignment{r.Set}, nil
	case ts.at(0).isAny("values", "value"):
		rows, renaming := ts[1:].cut("as")
		if len(renaming) > 1 {
			alias = renaming[1].text
		}
		for _, row := range rows.list() {
			if assignments := p.row(r, columns, row.skip("row"), outer); assignments != nil {
				r.Inserted = append(r.Inserted, assignments)
			}
		}
	default:
		p.query(ts, outer).use()
	}
	return alias
}

// row reads "(value, …)". It gives nil if the columns are not named.
func (p *parser) row(r *relation, columns []string, ts tokens, s *scope) []table.Assignment {
	inner, rest, ok := ts.group()
	items := inner.list()
	if !p.require(ok && len(rest) == 0 && (columns == nil || len(items) == len(columns))) {
		return nil
	}
	if columns == nil {
		p.expression(inner, s)
		return nil
	}
	row := make([]table.Assignment, len(items))
	for i, item := range items {
		if row[i] = p.assignment(column{r, columns[i]}, item, s); row[i].How != table.Clock {
			row[i].How = table.Given // there is no old row
		}
	}
	return row
}

// offered makes a scope in which the alias names the rows offered to r.
func (p *parser) offered(r *relation, alias string, outer *scope) *scope {
	var rows result
	for _, row := range r.Inserted {
		for i, a := range row {
			if i == len(rows.outputs) {
				rows.outputs = append(rows.outputs, output{name: a.Column})
			}
			rows.outputs[i].values = append(rows.outputs[i].values, a.Value)
		}
	}
	offered := p.newRelation()
	offered.alias = alias
	offered.define(rows, nil)
	return &scope{sources: []*relation{offered}, outer: outer}
}

func (p *parser) onConflict(r *relation, ts tokens, s *scope) {
	var key []string
	var cs clauses
	if ts.starts("on", "duplicate", "key", "update") {
		ts = qualifyOffered(ts[4:], s.outer.sources[0].alias)
		// Setting a column to itself is MySQL's way to do nothing.
		if left, right := ts.cut("="); ts.find(",") == len(ts) {
			_, a, _ := columnName(left)
			if qualifier, b, ok := columnName(right.from(1)); ok && a == b && (qualifier == "" || qualifier == r.alias) {
				return
			}
		}
	} else {
		target, action := ts.from(2).cut("do")
		if action.starts("do", "nothing") || !p.require(action.starts("do", "update", "set")) {
			return
		}
		columns, _, _ := target.group()
		key = names(columns)
		ts, cs = action[3:].clauses("where")
	}
	r.Verb, r.Key, r.IfAbsent = table.Upsert, key, false
	if condition := cs.get("where"); condition != nil {
		filter{parser: p, scope: s, first: r.index, end: r.end}.apply(condition)
	}
	p.assign(ts, []*relation{r}, s)
}

// qualifyOffered rewrites each of MySQL's "VALUES(n)" as "alias.n".
func qualifyOffered(ts tokens, alias string) tokens {
	ts = slices.Clone(ts)
	out := ts[:0]
	for i := 0; i < len(ts); i++ {
		if ts[i].isAny("values", "value") && ts.at(i+1).is("(") && ts[i+1].inside == 2 {
			out = append(out, token{kind: quoted, text: alias}, token{kind: symbol, text: "."}, ts[i+2])
			i += 3
		} else {
			out = append(out, ts[i])
		}
	}
	out.pairBrackets()
	return out
}
