package sqltext

import (
	"math"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// result is the rows that a query gives.
type result struct {
	outputs []output
	lead    *relation // the first table that they come from
}

// output is an item of a select list.
type output struct {
	name string
	reads
	plain  bool          // it is columns[0] as it is
	values []table.Value // in each row, if it is a constant
}

// use notes that the statement returns the rows.
func (rows result) use() {
	for _, out := range rows.outputs {
		out.use(true)
	}
}

func (out output) use(plain bool) {
	for _, c := range out.columns {
		c.use(plain && !out.aggregates)
	}
}

func (p *parser) query(ts tokens, outer *scope) result {
	if !p.enter() {
		return result{}
	}
	defer p.leave()
	ts, outer = p.with(ts.unwrap(), outer)
	if branches := ts.split("union", "intersect", "except"); len(branches) > 1 {
		for _, branch := range branches {
			p.query(branch.skip("all", "distinct"), outer).use()
		}
		return result{}
	}
	if inner, _, ok := ts.group(); ok {
		return p.query(inner, outer)
	}
	if ts.starts("values") {
		return p.values(ts[1:], outer)
	}
	if !p.require(ts.starts("select")) {
		return result{}
	}
	return p.selectFrom(ts[1:], outer)
}

// values reads the rows after VALUES.
func (p *parser) values(ts tokens, s *scope) result {
	var rows result
	for i, row := range ts.list() {
		items := row.skip("row").unwrap().list()
		if i == 0 {
			rows.outputs = make([]output, len(items))
		}
		if !p.require(len(items) == len(rows.outputs) && len(row) > 0) {
			break
		}
		for j, item := range items {
			value, ok := operand(item)
			if !ok {
				p.expression(item, s)
			}
			rows.outputs[j].values = append(rows.outputs[j].values, value)
		}
	}
	return rows
}

// countsRows reports whether an item is COUNT of all rows, with at most an alias.
func countsRows(item tokens) bool {
	_, name, rest := item.name()
	args, rest, isCall := rest.group()
	return isCall && name == "count" && !args.starts("distinct") && len(rest.skip("as")) <= 1
}

func (p *parser) selectFrom(ts tokens, outer *scope) result {
	distinct := ts.starts("distinct")
	ts = ts.skip("all", "distinct", "sql_calc_found_rows", "sql_no_cache", "straight_join")
	if ts.starts("on") {
		_, ts, _ = ts[1:].group()
	}
	top, ts := cutTop(ts)
	list, cs := ts.clauses("into", "from", "where", "group", "having", "window",
		"order", "limit", "offset", "fetch", "for", "lock", "option")
	s, first := &scope{outer: outer}, len(p.relations)
	if from := cs.get("from"); from != nil {
		p.from(from, s)
	}
	own := p.relations[first:]
	p.where(cs, s, first)

	var rows result
	sums, constant, computed, counts := false, true, false, false
	for _, item := range list.list() {
		out := p.output(item, s)
		rows.outputs = append(rows.outputs, out)
		computed, counts = computed || !out.plain && !item.at(len(item)-1).is("*"), counts || countsRows(item)
		sums, constant = sums || out.aggregates, constant && out.values != nil
	}
	for _, r := range own {
		r.Lossy = r.Lossy || computed && !counts || distinct || p.level > 0
		r.counted, r.Existence = r.counted || sums || constant, r.Existence || constant && !sums
	}
	for _, clause := range cs {
		switch {
		case clause[0].isAny("for", "lock"):
			p.lockRows(clause, s)
		case clause[0].isAny("group", "order"):
			p.require(clause.at(1).is("by") && clause.endsOperand(len(clause)-1))
		case clause.starts("having"):
			p.require(!clause.dangles())
			filter{parser: p, scope: s, first: first, end: math.MaxInt}.dependOnOthers()
		}
	}
	for i, source := range s.sources {
		lead := source.lead()
		if i == 0 {
			rows.lead = lead
		}
		// A row of a join has one row of each table, unless rows are merged.
		grouped := cs.get("group") != nil
		if i == 0 && (!sums || grouped) || !distinct && !sums && !grouped {
			p.limit(lead, top, cs, s)
		}
	}
	return rows
}

func (r *relation) lead() *relation {
	if r.rows.lead != nil {
		return r.rows.lead
	}
	return r
}

// where applies the WHERE clause to the relations from first on.
func (p *parser) where(cs clauses, s *scope, first int) {
	if condition := cs.get("where"); condition != nil {
		filter{parser: p, scope: s, first: first, end: math.MaxInt}.apply(condition)
	}
}

func (p *parser) output(ts tokens, s *scope) output {
	var out output
	last := len(ts) - 1
	switch {
	case ts.at(last - 1).is("as"):
		out.name, ts = ts[last].text, ts[:last-1]
	case ts.at(last).isIdentifier() && ts.endsOperand(last-1) && !ts[last-1].is("*"):
		out.name, ts = ts[last].text, ts[:last]
	}
	if len(ts) == 1 && ts[0].is("*") {
		return output{name: everything, reads: reads{columns: p.columns(s, "", everything)}}
	}
	if !p.require(ts.endsOperand(len(ts) - 1)) {
		return out
	}
	if value, ok := operand(ts); ok {
		out.values = []table.Value{value}
		return out
	}
	out.reads = p.expression(ts, s)
	if _, name, ok := columnName(ts); ok {
		_, one := s.column(ts)
		if out.plain = one && len(out.columns) == 1; out.name == "" {
			out.name = name
		}
	} else if ts.at(len(ts) - 1).is("*") {
		out.name = everything
	}
	return out
}
