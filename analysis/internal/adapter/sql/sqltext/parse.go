package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

// These bound the work for each token. A statement beyond them is Unknown.
const (
	maxDepth      = 64  // of queries, joins and conditions
	maxRelations  = 128 // tables and sub-selects
	maxExpansions = 32  // mentions of common table expressions
)

// parser holds one statement while it is read.
type parser struct {
	dialect   dialect
	size      int // in tokens
	relations []*relation
	links     []link
	locks     []Advisory
	schema    *table.Value // given to set_config

	depth, expansions int
	level             int  // how many sub-selects in expressions are open
	unknownCall       bool // of a function that may do anything
	failed            bool
}

func parseStatement(d dialect, ts tokens) Statement {
	if !ts.pairBrackets() || ts[len(ts)-1].isAny("to", "=", ",", ".", "savepoint") && !ts.at(len(ts)-2).is(".") {
		return unknown(ts)
	}
	if s, ok := control(d, ts); ok {
		return s
	}
	p := parser{dialect: d, size: len(ts)}
	changed := p.statement(ts, nil)
	if p.failed {
		return unknown(ts)
	}
	s := Statement{Kind: Data, Accesses: p.accesses(changed), Locks: p.locks}
	switch {
	case p.unknownCall && !p.namesTable():
		return Statement{Kind: Unknown, MayChange: true}
	case len(s.Accesses) > 0 || len(s.Locks) > 0:
		return s
	case p.schema != nil:
		return Statement{Kind: SetSchema, Value: *p.schema}
	}
	return Statement{}
}

// statement reads anything that may touch rows, and returns the table that it changes.
func (p *parser) statement(ts tokens, outer *scope) *relation {
	if !p.enter() {
		return nil
	}
	defer p.leave()
	ts, outer = p.with(ts.unwrap(), outer)
	switch verb, rest := ts.at(0), ts.from(1); {
	case verb.isAny("select", "values", "("):
		p.query(ts, outer).use()
	case verb.is("update"):
		return p.update(rest, outer)
	case verb.is("delete"):
		return p.delete(rest, outer)
	case verb.isAny("insert", "replace", "upsert"):
		return p.insert(ts, outer)
	case verb.is("merge"):
		return p.merge(rest, outer)
	case verb.is("truncate"):
		p.truncate(rest)
	case verb.is("lock"):
		p.lockTables(rest)
	case verb.isAny("set", "declare"):
		p.variables(rest)
	case verb.is("do") && p.dialect == mysql:
		p.expression(rest, nil)
	default:
		p.procedure(ts)
	}
	return nil
}

// variables reads the queries that give variables or a cursor their values.
func (p *parser) variables(ts tokens) {
	if _, query := ts.cut("select"); len(query) > 0 {
		p.query(query, nil).use()
		return
	}
	for _, item := range ts.list() {
		if _, value := item.cut("=", ":="); len(value) > 0 {
			p.expression(value[1:], nil)
		}
	}
}

// enter reports whether to go one level deeper. If so, leave must follow.
func (p *parser) enter() bool {
	if p.require(p.depth < maxDepth) {
		p.depth++
	}
	return !p.failed
}

func (p *parser) leave() { p.depth-- }

// require fails the statement unless ok, and reports whether all is still well.
func (p *parser) require(ok bool) bool {
	p.failed = p.failed || !ok
	return !p.failed
}
