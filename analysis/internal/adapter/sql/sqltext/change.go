package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

func (p *parser) update(ts tokens, outer *scope) *relation {
	if ts = ts.skip("low_priority", "ignore"); ts.starts("or") {
		ts = ts.from(2)
	}
	top, ts := cutTop(ts)
	head, cs := ts.clauses("set", "output", "from", "where", "order", "limit", "returning", "option")
	s, first := &scope{outer: outer}, len(p.relations)
	targets := p.targets(head, cs.get("from"), s)
	p.where(cs, s, first)
	if p.failed {
		return nil
	}
	// MySQL's joined UPDATE changes the tables whose columns it assigns.
	changed := p.assign(cs.get("set"), targets, s)
	p.change(changed, table.Update, top, cs, s)
	for _, r := range changed {
		r.returns(cs.get("returning"))
		r.returns(cs.get("output"))
	}
	return p.first(changed)
}

func (p *parser) delete(ts tokens, outer *scope) *relation {
	top, ts := cutTop(ts.skip("low_priority", "quick", "ignore"))
	head, cs := ts.skip("from").clauses("output", "from", "where", "order", "limit", "returning", "option")
	sources := cs.get("from")
	if sources == nil {
		if head, sources = head.cut("using"); len(sources) > 0 {
			sources = sources[1:]
		} else {
			sources = nil
		}
	}
	s, first := &scope{outer: outer}, len(p.relations)
	targets := p.targets(head, sources, s)
	p.where(cs, s, first)
	p.change(targets, table.Delete, top, cs, s)
	return p.first(targets)
}

// targets reads the tables after UPDATE or DELETE, and the other sources, into
// s. A target may be just the alias of a source.
func (p *parser) targets(head, sources tokens, s *scope) []*relation {
	if sources != nil {
		p.from(sources, s)
	}
	var targets []*relation
	for _, item := range head.list() {
		_, name, rest := item.name()
		if r := s.target(name, p.dialect); r != nil && len(rest.skip(".", "*")) == 0 {
			targets = append(targets, r)
			continue
		}
		before := len(s.sources)
		p.from(item, s)
		targets = append(targets, s.sources[before:]...)
	}
	p.require(len(targets) > 0 && len(targets) <= maxRelations)
	return targets
}

func (s *scope) target(name string, d dialect) *relation {
	if r := s.source(name); r != nil || d != sqlServer {
		return r
	}
	for _, r := range s.sources {
		if r.Table == name {
			return r
		}
	}
	return nil
}

func (p *parser) change(targets []*relation, verb table.Verb, top tokens, cs clauses, s *scope) {
	for _, clause := range cs {
		p.require(len(clause) > 1 && clause.endsOperand(len(clause)-1))
	}
	for _, r := range targets {
		// A change through a sub-select is not followed.
		if p.require(r.end == r.index+1) {
			r.Verb = verb
			p.limit(r, top, cs, s)
		}
	}
}

// returns reads the list after RETURNING or OUTPUT, if there is one. An item that
// is more than a column may show any.
func (r *relation) returns(list tokens) {
	if len(list) == 0 || list.has("into") {
		return
	}
	r.Returns = true
	for _, item := range list.list() {
		item, _ = item.cut("as")
		_, name, isColumn := columnName(item)
		if !isColumn {
			r.Columns = nil
			return
		}
		r.Columns = append(r.Columns, name)
	}
}

func (p *parser) first(targets []*relation) *relation {
	if !p.require(len(targets) > 0) {
		return nil
	}
	return targets[0]
}

func (p *parser) truncate(ts tokens) {
	for _, item := range ts.skip("table").list() {
		r, _ := p.table(item.skip("only"))
		r.Verb = table.Delete
	}
}
