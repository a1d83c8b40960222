package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

// apply applies a condition that every row must meet.
func (f filter) apply(ts tokens) {
	if !f.enter() {
		return
	}
	defer f.leave()
	ts = ts.unwrap()
	if !f.require(!ts.dangles()) {
		return
	}
	if ts.isQuery() {
		f.test(f.expression(ts, f.scope))
		return
	}
	if ts.find("or", "xor") < len(ts) {
		if c, values, ok := f.alternatives(ts); ok {
			f.equal(c, values)
		} else {
			f.test(f.expression(ts, f.scope))
		}
		return
	}
	parts := conjuncts(ts)
	if len(parts) == 1 {
		f.predicate(ts)
		return
	}
	for _, part := range parts {
		f.apply(part)
	}
}

// conjuncts splits at each AND that is not part of a BETWEEN.
func conjuncts(ts tokens) []tokens {
	var parts []tokens
	start, between := 0, false
	for i := ts.find("and", "between"); i < len(ts); i += 1 + ts[i+1:].find("and", "between") {
		if ts[i].is("and") && !between {
			parts, start = append(parts, ts[start:i]), i+1
		}
		between = ts[i].is("between")
	}
	return append(parts, ts[start:])
}

// predicate applies a condition that has no AND or OR.
func (f filter) predicate(ts tokens) {
	if c, ok := f.flagOf(ts); ok {
		f.flag(c, flagTest(ts))
		return
	}
	if c, values, ok := f.equality(ts); ok {
		f.equal(c, values)
		return
	}
	if f.comparesValue(ts) {
		return
	}
	left, operator, right := comparison(ts)
	a, isColumn := f.scope.column(left)
	b, rightIsColumn := f.scope.column(right)
	if !isColumn && rightIsColumn && operator == "=" {
		a, isColumn, rightIsColumn, left, right = b, true, false, right, left
	}
	switch {
	case isFalse(ts):
		f.matchNothing()
	case isColumn && rightIsColumn && operator == "=":
		f.equate(a, b)
	case isColumn && right.unwrap().isQuery():
		f.within(a, right)
	case isColumn && operator == "=" && !right.at(0).isAny("any", "all", "some", "null") && right.find("is", "=") == len(right):
		if r := f.expression(right, f.scope); len(r.columns) > 0 || r.queries {
			r.columns = append(r.columns, a)
			f.test(r)
		} else {
			f.equal(a, []table.Value{{}})
		}
	case f.rowEquality(left.unwrap().list(), right.unwrap().list()):
	default:
		f.test(f.expression(ts, f.scope))
	}
}

// comparison splits "left IN right" or "left = right", in any of its spellings.
func comparison(ts tokens) (left tokens, operator string, right tokens) {
	for _, nullSafe := range [][]string{{"is", "not", "distinct", "from"}, {"<=", ">"}} {
		if left, rest := ts.cut(nullSafe[0]); rest.starts(nullSafe...) {
			return left, "=", rest[len(nullSafe):]
		}
	}
	left, rest := ts.cut("=", "==", "in")
	switch {
	case len(rest) == 0:
		return nil, "", nil
	case rest[0].is("in"):
		return left, "in", rest[1:]
	}
	return left, "=", rest[1:]
}

// isFalse knows what ORMs write for an empty list.
func isFalse(ts tokens) bool {
	if len(ts) == 3 && ts[0].kind == number && ts[1].is("=") && ts[2].kind == number {
		digits := ts[0].text + ts[2].text
		return digits == "10" || digits == "01"
	}
	return len(ts) == 1 && ts[0].is("false")
}

// flagOf reads a test for true, false or null.
func (f filter) flagOf(ts tokens) (column, bool) {
	for ts.starts("not") || ts.starts("!") {
		ts = ts[1:].unwrap()
	}
	left, rest := ts.cut("is", "isnull", "notnull", "=", "==", "<>", "!=")
	right := rest.from(1)
	switch {
	case len(rest) == 0:
	case rest[0].isAny("is", "isnull", "notnull"):
		if len(right.skip("not", "null", "true", "false")) > 0 {
			return column{}, false
		}
	case isTruthValue(left):
		left = right
	case !isTruthValue(right):
		return column{}, false
	}
	return f.scope.column(left)
}

// isTruthValue knows TRUE, FALSE, and SQL Server's CAST(1 AS bit).
func isTruthValue(ts tokens) bool {
	if name, args, ok := function(ts); ok && name == "cast" && args.from(1).starts("as", "bit") {
		return true
	}
	ts = uncast(ts)
	return len(ts) == 1 && ts[0].isAny("true", "false")
}

// equality reads a column's comparison with one value or a list of them.
func (f filter) equality(ts tokens) (column, []table.Value, bool) {
	left, operator, right := comparison(ts)
	c, ok := f.scope.column(left)
	if !ok && operator == "=" {
		c, ok = f.scope.column(right)
		right = left
	}
	if !ok {
		return c, nil, false
	}
	items := []tokens{right}
	if name, args, ok := function(right); ok && name == "any" {
		args = uncast(args)
		if literal, _ := operand(args); literal.Known {
			elements := arrayElements(literal.Text)
			return c, knownAll(elements), elements != nil
		}
		if items = []tokens{args}; args.starts("array", "[") && args[1].inside == len(args)-2 {
			items = args[2 : len(args)-1].list()
		}
	} else if operator == "in" {
		items = right.unwrap().list()
	}
	values := make([]table.Value, len(items))
	for i, item := range items {
		if values[i], ok = operand(item); !ok {
			return c, nil, false
		}
	}
	return c, values, true
}

func knownAll(texts []string) []table.Value {
	values := make([]table.Value, len(texts))
	for i, text := range texts {
		values[i] = known(text)
	}
	return values
}

// alternatives reads "a = 1 OR a = 2".
func (f filter) alternatives(ts tokens) (c column, values []table.Value, ok bool) {
	for pending := []tokens{ts}; len(pending) > 0; {
		last := len(pending) - 1
		branches := pending[last].unwrap().split("or")
		if pending = pending[:last]; len(branches) > 1 {
			for i := range branches {
				pending = append(pending, branches[len(branches)-1-i])
			}
			continue
		}
		next, more, ok := f.equality(branches[0])
		if !ok || values != nil && next != c {
			return c, nil, false
		}
		c, values = next, append(values, more...)
	}
	return c, values, true
}

// rowEquality applies "(a, b) = (1, 2)", and reports false if it is anything else.
func (f filter) rowEquality(lefts, rights []tokens) bool {
	if len(lefts) < 2 || len(lefts) != len(rights) {
		return false
	}
	columns, values := make([]column, len(lefts)), make([]table.Value, len(lefts))
	for i := range lefts {
		var isColumn, isValue bool
		columns[i], isColumn = f.scope.column(lefts[i])
		if values[i], isValue = operand(rights[i]); !isColumn || !isValue {
			return false
		}
	}
	for i, c := range columns {
		f.equal(c, values[i:i+1:i+1])
	}
	return true
}
