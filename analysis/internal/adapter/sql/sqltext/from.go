package sqltext

import "math"

var joinWords = []string{"join", "inner", "left", "right", "full", "cross", "natural", "outer", "straight_join"}

// from reads a list of tables and joins into s.
func (p *parser) from(ts tokens, s *scope) {
	if !p.enter() {
		return
	}
	defer p.leave()
	for _, item := range ts.list() {
		first := len(p.relations)
		for item = p.source(item, s); len(item) > 0 && !p.failed; {
			item = p.join(item, s, first)
		}
	}
}

// join reads one join to the relations from first on, and returns what follows.
func (p *parser) join(ts tokens, s *scope, first int) tokens {
	rest := ts.skip(joinWords...)
	words := ts[:len(ts)-len(rest)]
	if !p.require(words.has("join", "straight_join") || len(words) > 0 && rest.starts("apply")) {
		return nil
	}
	left, right := s.sources, len(p.relations)
	rest = p.source(rest.skip("apply"), s)
	f := filter{parser: p, scope: s, first: first, end: math.MaxInt}
	switch {
	case words.has("left"):
		f.first = right
	case words.has("right"):
		f.end = right
	case words.has("full"):
		f.end = first
	}
	end := joinEnd(rest)
	switch condition := rest[:end]; {
	case p.failed:
	case condition.starts("on"):
		f.apply(condition[1:])
	case condition.starts("using") && len(left) == 1 && len(s.sources) == 2:
		for _, name := range names(condition[1:].unwrap()) {
			f.equate(column{left[0], name}.origin(), column{s.sources[1], name}.origin())
		}
	case condition.starts("using"), words.has("natural"):
		f.dependOnOthers()
	default:
		p.require(end == 0 && (p.dialect != postgres || words.has("cross")))
	}
	return rest[end:]
}

// joinEnd finds the next join, which LEFT(text, n) is not.
func joinEnd(ts tokens) int {
	for i := 0; ; i++ {
		i += ts[i:].find(joinWords...)
		if i == len(ts) || !ts[i].isAny("left", "right") || !ts.at(i+1).is("(") {
			return i
		}
	}
}

// source reads a table, sub-select or function with its alias into s, and
// returns what follows.
func (p *parser) source(ts tokens, s *scope) tokens {
	if p.failed {
		return nil
	}
	sees := s.outer
	if ts.starts("lateral") || p.dialect == sqlServer { // for APPLY
		sees = s
	}
	ts = ts.skip("lateral", "only")
	inner, afterGroup, grouped := ts.group()
	if grouped && !inner.skip("(").isQuery() && !inner.starts("values") {
		p.from(inner, s)
		return afterGroup
	}
	var r *relation
	var rows result
	var renamed []string
	schema, name, rest := ts.name()
	args, afterCall, isCall := rest.group()
	switch c := s.cte(name); {
	case grouped:
		r, rest = p.newRelation(), afterGroup
		rows = p.query(inner, sees)
	case isCall && !args.has("nolock", "updlock"):
		r, rest = p.newRelation(), afterCall.skip("with", "ordinality")
		if afterCall.starts("with", "(") { // OPENJSON's columns
			_, rest, _ = afterCall[1:].group()
		}
		r.alias = name
		p.call(name, args)
		p.expression(args, s)
	case c != nil && schema == "":
		r, renamed = p.newRelation(), c.columns
		r.alias, rows = name, p.expand(c)
	default:
		r, rest = p.table(ts)
	}
	rest = r.readAlias(rest)
	if columns, after, ok := rest.group(); ok && r.Table == "" {
		renamed, rest = names(columns), after
	}
	if r.end = len(p.relations); rows.outputs != nil {
		r.define(rows, renamed)
	}
	for _, within := range p.relations[r.index+1:] {
		within.narrowers = append(within.narrowers, r)
	}
	s.sources = append(s.sources, r)
	return r.readHints(rest)
}

// table reads a table's name. SQL Server's @variables and #temporary tables
// belong to one connection, and get no name.
func (p *parser) table(ts tokens) (*relation, tokens) {
	r := p.newRelation()
	if ts.at(0).kind == parameter && p.dialect == sqlServer {
		return r, ts[1:]
	}
	temporary := ts.starts("#")
	ts = ts.skip("#")
	schema, name, rest := ts.name()
	p.require(ts.at(0).isIdentifier())
	if r.alias = name; !temporary {
		r.Schema, r.Table = schema, name
	}
	return r, rest
}

func (r *relation) readAlias(ts tokens) tokens {
	switch first := ts.at(0); {
	case first.is("as") && ts.at(1).isName():
		r.alias = ts[1].text
		return ts[2:]
	case first.kind == quoted, first.isIdentifier() && !notAliases[first.text]:
		r.alias = first.text
		return ts[1:]
	}
	return ts
}

// readHints reads hints on locks and skips those on indexes.
func (r *relation) readHints(ts tokens) tokens {
	for {
		switch first := ts.at(0); {
		case ts.starts("indexed", "by"):
			ts = ts.from(3)
		case first.isAny("with", "use", "force", "ignore", "partition", "tablesample", "("):
			hints, rest, ok := ts.from(ts.find("(")).group()
			if !ok {
				return ts
			}
			if ts = rest; first.isAny("with", "(") {
				r.applyHints(hints)
			}
		default:
			return ts
		}
	}
}
