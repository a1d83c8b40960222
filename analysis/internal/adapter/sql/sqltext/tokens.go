package sqltext

import "slices"

// tokens is a stretch of a statement.
type tokens []token

// is reports whether the token is the given keyword or symbol.
func (t token) is(text string) bool { return (t.kind == word || t.kind == symbol) && t.text == text }

func (t token) isAny(texts ...string) bool { return slices.ContainsFunc(texts, t.is) }

func (t token) isName() bool { return t.kind == word || t.kind == quoted }

// isIdentifier reports whether the token can name a column without a qualifier.
func (t token) isIdentifier() bool {
	return t.kind == quoted || t.kind == word && !operatorWords[t.text] && !closingWords[t.text]
}

// endsOperand reports whether an expression could end with token i.
func (ts tokens) endsOperand(i int) bool {
	switch t := ts.at(i); t.kind {
	case symbol:
		return t.isAny(")", "]", "*")
	case word:
		return !operatorWords[t.text] || ts.at(i-1).isAny(".", "::")
	default:
		return t.kind != damage
	}
}

// at returns token i, or one that matches nothing.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{kind: damage}
	}
	return ts[i]
}

func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

func (ts tokens) starts(texts ...string) bool {
	for i, text := range texts {
		if !ts.at(i).is(text) {
			return false
		}
	}
	return true
}

// skip drops the leading tokens that are among texts.
func (ts tokens) skip(texts ...string) tokens {
	for ts.at(0).isAny(texts...) {
		ts = ts[1:]
	}
	return ts
}

// has looks for any of the texts, inside brackets too.
func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.isAny(texts...) })
}

// find returns the index of the first of the texts outside brackets, or the
// length. After a dot, a keyword is only a name.
func (ts tokens) find(texts ...string) int {
	for i := 0; i < len(ts); i += ts[i].inside + 1 {
		if ts[i].isAny(texts...) && (ts[i].kind == symbol || !ts.at(i-1).is(".")) {
			return i
		}
	}
	return len(ts)
}

// cut splits before the token that find finds.
func (ts tokens) cut(texts ...string) (before, rest tokens) {
	i := ts.find(texts...)
	return ts[:i], ts[i:]
}

// split splits at the separators outside brackets.
func (ts tokens) split(separators ...string) []tokens {
	var items []tokens
	for {
		item, rest := ts.cut(separators...)
		items = append(items, item)
		if len(rest) == 0 {
			return items
		}
		ts = rest[1:]
	}
}

func (ts tokens) list() []tokens { return ts.split(",") }

// clauses are the parts of a statement, each with the keyword that begins it.
type clauses []tokens

// clauses splits before the keywords outside brackets. Where an operand is
// due, a keyword is only a name.
func (ts tokens) clauses(keywords ...string) (head tokens, found clauses) {
	start := 0
	for i := 0; i < len(ts); i += ts[i].inside + 1 {
		if ts[i].kind == word && ts[i].isAny(keywords...) && (i == 0 || ts.endsOperand(i-1)) && !ts.at(i+1).is("=") {
			found, start = append(found, ts[start:i]), i
		}
	}
	found = append(found, ts[start:])
	return found[0], found[1:]
}

// get returns what follows the keyword, or nil.
func (cs clauses) get(keyword string) tokens {
	for _, c := range cs {
		if c.starts(keyword) {
			return c[1:]
		}
	}
	return nil
}

// group splits off a leading "( inner )".
func (ts tokens) group() (inner, rest tokens, ok bool) {
	first := ts.at(0)
	if !first.is("(") || first.inside == 0 || first.inside >= len(ts) {
		return nil, ts, false
	}
	return ts[1:first.inside], ts[first.inside+1:], true
}

// unwrap removes the brackets around the whole.
func (ts tokens) unwrap() tokens {
	for {
		inner, rest, ok := ts.group()
		if !ok || len(rest) > 0 {
			return ts
		}
		ts = inner
	}
}

// isQuery reports whether the tokens begin as a query does.
func (ts tokens) isQuery() bool { return ts.at(0).isAny("select", "with") }

// name splits off a leading "qualifier.name", or gives "" if there is none.
func (ts tokens) name() (qualifier, name string, rest tokens) {
	if !ts.at(0).isName() {
		return "", "", ts
	}
	name, ts = ts[0].text, ts[1:]
	for ts.at(0).is(".") && ts.at(1).isName() {
		qualifier, name, ts = name, ts[1].text, ts[2:]
	}
	return qualifier, name, ts
}

// pairBrackets records where each bracket and CASE closes, and reports whether
// the statement is whole.
func (ts tokens) pairBrackets() bool {
	var open []int
	for i, t := range ts {
		opener := ""
		switch {
		case t.kind == damage:
			return false
		case t.kind == word && ts.at(i-1).is("."):
		case t.isAny("(", "[", "case"):
			open = append(open, i)
		case t.is(")"):
			opener = "("
		case t.is("]"):
			opener = "["
		case t.is("end") && len(open) > 0 && ts[open[len(open)-1]].is("case"):
			opener = "case"
		}
		if opener == "" {
			continue
		}
		if len(open) == 0 || !ts[open[len(open)-1]].is(opener) {
			return false
		}
		start := open[len(open)-1]
		ts[start].inside, open = i-start, open[:len(open)-1]
	}
	return len(open) == 0
}

// dangles reports whether a clause ends where more must follow, or in the
// stump of a keyword.
func (ts tokens) dangles() bool {
	last := len(ts) - 1
	stump := ts.at(last).kind == word && ts[last].isIdentifier() && ts.endsOperand(last-1) && !ts.at(last-1).is("*")
	return !ts.endsOperand(last) || stump && ts.find("interval", "::") == len(ts)
}
