package sqltext

// cte is a common table expression. One that only reads is read anew at each
// mention, so that each has its own conditions.
type cte struct {
	body      tokens // nil if its rows cannot be followed
	columns   []string
	scope     *scope
	recursive bool
	open      bool // its body is being read
}

// with reads any leading WITH, and returns the rest and its scope.
func (p *parser) with(ts tokens, outer *scope) (tokens, *scope) {
	if !ts.starts("with") {
		return ts, outer
	}
	recursive := ts.at(1).is("recursive") || p.dialect == sqlServer
	s := &scope{outer: outer, ctes: map[string]*cte{}}
	for ts = ts[1:].skip("recursive"); ; ts = ts[1:] {
		name, c := ts.at(0), &cte{scope: s, recursive: recursive}
		columns, rest, _ := ts.from(1).group()
		body, rest, ok := rest.skip("as", "not", "materialized").group()
		if !p.require(ok && name.isName()) {
			return nil, s
		}
		if body.at(0).isAny("insert", "update", "delete", "merge") {
			p.statement(body, s)
		} else {
			c.body, c.columns = body, names(columns)
		}
		s.ctes[name.text] = c
		if ts = rest; !ts.starts(",") {
			return ts, s
		}
	}
}

// cte finds a common table expression. Within its own body, the name of one
// that is not recursive means the table.
func (s *scope) cte(name string) *cte {
	for ; s != nil; s = s.outer {
		if c := s.ctes[name]; c != nil && (!c.open || c.recursive) {
			return c
		}
	}
	return nil
}

func (p *parser) expand(c *cte) result {
	if c.body == nil || c.open {
		return result{}
	}
	p.expansions++
	p.require(p.expansions <= maxExpansions)
	c.open = true
	defer func() { c.open = false }()
	return p.query(c.body, c.scope)
}
