package sqltext

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

// comparisons gives each operator's meaning with the column on its left, and on its right.
var comparisons = map[string][2]history.Comparison{
	"<": {history.Below, history.Above}, "<=": {history.AtMost, history.AtLeast},
	">": {history.Above, history.Below}, ">=": {history.AtLeast, history.AtMost},
	"<>": {history.Unequal, history.Unequal}, "!=": {history.Unequal, history.Unequal},
	"=":  {history.EqualFolded, history.EqualFolded}, // a plain equality is a term
	"in": {history.EqualFolded, history.EqualFolded},
}

// comparesValue applies a column's comparison with a value or two, and reports false if it is anything else.
func (f filter) comparesValue(ts tokens) bool {
	if left, rest := ts.cut("between"); len(rest) > 0 {
		from, to := rest[1:].cut("and")
		c, isColumn := f.scope.column(left)
		low, hasLow := operand(from)
		high, hasHigh := operand(to.from(1))
		if isColumn && hasLow && hasHigh {
			f.compare(c, history.AtLeast, low)
			f.compare(c, history.AtMost, high)
		}
		return isColumn && hasLow && hasHigh
	}
	if f.excludesValues(ts) {
		return true
	}
	left, rest := ts.cut("<", "<=", ">", ">=", "<>", "!=", "=", "in")
	if len(rest) == 0 {
		return false
	}
	for side, pair := range [2][2]tokens{{left, rest[1:]}, {rest[1:], left}} {
		name, value := pair[0], pair[1]
		if rest[0].isAny("=", "in") {
			var folded bool
			if name, folded = unfold(name); !folded {
				continue
			}
			value, _ = unfold(value)
		}
		c, isColumn := f.scope.column(name)
		if v, isValue := operand(value); isColumn && isValue {
			f.compare(c, comparisons[rest[0].text][side], v)
			return true
		}
	}
	return false
}

// excludesValues applies "c NOT IN (values)" or "NOT c = value".
func (f filter) excludesValues(ts tokens) bool {
	const mostExcluded = 8
	left, rest := ts.cut("not")
	if len(rest) == 0 {
		return false
	}
	if ts = rest[1:].unwrap(); len(left) > 0 {
		ts = slices.Concat(left, rest[1:])
	}
	c, values, ok := f.equality(ts)
	if ok = ok && len(values) <= mostExcluded; ok {
		for _, value := range values {
			f.compare(c, history.Unequal, value)
		}
	}
	return ok
}

// unfold takes LOWER or UPPER off an expression.
func unfold(ts tokens) (inner tokens, folded bool) {
	if name, args, ok := function(ts.unwrap()); ok && (name == "lower" || name == "upper") {
		return args, true
	}
	return ts, false
}

// flagTest says what a test for true, false or null requires.
func flagTest(ts tokens) table.Test {
	holds, value := true, "true"
	for _, t := range ts {
		switch {
		case t.isAny("not", "!", "<>", "!=", "notnull"):
			holds = !holds
		case t.is("false"), t.kind == number && t.text == "0":
			value = "false"
		}
	}
	if slices.ContainsFunc(ts, func(t token) bool { return t.isAny("null", "isnull", "notnull") }) {
		value = history.Null
	}
	if holds {
		return table.Test{Comparison: history.Equal, Value: known(value)}
	}
	return table.Test{Comparison: history.Unequal, Value: known(value)}
}
