package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

// merge reads a MERGE that updates the rows that match, inserts the others, or both.
func (p *parser) merge(ts tokens, outer *scope) *relation {
	ts, _ = ts.skip("into").cut("output", "returning", "option")
	parts := ts.split("when")
	head, using := parts[0].cut("using")
	source, on := using.from(1).cut("on")
	r, head := p.table(head)
	r.readAlias(r.readHints(head))
	sources := &scope{outer: outer}
	if p.from(source, sources); !p.require(len(on) > 1 && len(sources.sources) == 1) {
		return nil
	}
	offered := sources.sources[0]
	column{offered, everything}.use(true)
	s := &scope{sources: []*relation{r}, outer: sources}

	var condition, update, insert tokens
	for _, part := range parts[1:] {
		when, action := part.cut("then")
		switch {
		case action.starts("then", "do", "nothing"):
		case when.starts("matched") && action.starts("then", "update", "set") && update == nil:
			condition, update = when.from(2), action[3:]
		case len(when.skip("not", "matched", "by", "target")) == 0 && action.starts("then", "insert") && insert == nil:
			insert = action[2:]
		default:
			p.require(false)
		}
	}
	f := filter{parser: p, scope: s, first: r.index, end: r.end}
	switch {
	case !p.require(update != nil || insert != nil):
		return nil
	case update == nil:
		r.Verb, r.IfAbsent = table.Insert, true
	case insert == nil:
		r.Verb = table.Update
		f.apply(on[1:])
	default:
		r.Verb, r.Key = table.Upsert, matchedColumns(r, on[1:], s)
	}
	if len(condition) > 0 {
		f.apply(condition)
	}
	if update != nil {
		p.assign(update, []*relation{r}, s)
	}
	if insert != nil {
		p.mergeRows(r, offered, insert, sources)
	}
	return r
}

// matchedColumns returns the columns of r that a condition equates, or nil if it does more.
func matchedColumns(r *relation, ts tokens, s *scope) []string {
	var key []string
	for _, part := range conjuncts(ts.unwrap()) {
		left, operator, right := comparison(part.unwrap())
		c, ok := s.column(left)
		if !ok || c.of != r {
			c, ok = s.column(right)
		}
		if !ok || c.of != r || operator != "=" || part.has("or") {
			return nil
		}
		key = append(key, c.name)
	}
	return key
}

// mergeRows reads "(columns) VALUES (…)" for each of the offered rows.
func (p *parser) mergeRows(r, offered *relation, ts tokens, s *scope) {
	list, rest, _ := ts.group()
	if !p.require(rest.starts("values") || rest.starts("default", "values")) || rest.starts("default") {
		return
	}
	template := p.row(r, names(list), rest[1:], s)
	if template == nil || len(offered.rows.outputs) == 0 {
		return
	}
	count := len(offered.rows.outputs[0].values)
	if count*len(template) > 4*p.size { // far more values than the text holds
		return
	}
	for range count {
		r.Inserted = append(r.Inserted, append([]table.Assignment(nil), template...))
	}
	items, _, _ := rest[1:].group()
	for i, item := range items.list() {
		if c, ok := s.column(item); ok {
			values := c.of.outputs[c.name].values
			for n, value := range values[:min(count, len(values))] {
				r.Inserted[n][i].Value = value
			}
		}
	}
}
