package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

// reads is what an expression draws on.
type reads struct {
	columns    []column
	values     []table.Value // the first few literals and parameters, and a hidden one for the rest
	aggregates bool          // it counts or sums rows
	queries    bool          // it has a sub-select
}

const mostValues = 8

// expression finds the columns of an expression, and reads its calls and
// sub-selects. Each expression must come here once only.
func (p *parser) expression(ts tokens, s *scope) reads {
	if ts.isQuery() {
		p.subquery(ts, s, false)
		return reads{queries: true}
	}
	var r reads
	for i := 0; i < len(ts) && !p.failed; i++ {
		t, before := ts[i], ts.at(i-1)
		if inner, _, ok := ts[i:].group(); ok && inner.isQuery() {
			p.subquery(inner, s, before.is("exists"))
			r.queries = true
			i += t.inside
			continue
		}
		if value, is := operand(ts[i : i+1]); is && len(r.values) <= mostValues {
			if len(r.values) == mostValues {
				value = table.Value{}
			}
			r.values = append(r.values, value)
		}
		if !t.isIdentifier() {
			continue
		}
		qualifier, name, rest := ts[i:].name()
		args, after, isCall := rest.group()
		switch next := rest.at(0); {
		case before.isAny("::", "as", "collate", ".", "over"), ts.endsOperand(i-1) && !before.is("*"):
			// A type, a unit or another keyword.
		case isCall:
			p.call(name, args)
			r.aggregates = r.aggregates || aggregates[name] && !after.starts("over")
		case next.is("by"), next.is("=>"), next.kind == literal, next.joined && next.kind == opaque,
			before.is("(") && keywordFirst[ts.at(i-2).text]:
		case rest.starts(".", "*"),
			before.is("(") && takesRows[ts.at(i-2).text] && next.is(")") && qualifier == "" && s != nil && s.source(name) != nil:
			r.columns = append(r.columns, p.columns(s, name, everything)...)
		default:
			r.columns = append(r.columns, p.columns(s, qualifier, name)...)
		}
		i = len(ts) - len(rest) - 1
	}
	return r
}

// subquery reads a sub-select within an expression.
func (p *parser) subquery(ts tokens, s *scope, existence bool) result {
	first := len(p.relations)
	p.level++
	rows := p.query(ts, s)
	p.level--
	if !existence {
		rows.use()
		return rows
	}
	for _, r := range p.relations[first:] {
		r.counted, r.Existence = true, true
	}
	return rows
}
