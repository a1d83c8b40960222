package sqltext

import (
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// relation is one mention of a table, or of something else that has rows: a
// sub-select, VALUES or a function. Only a table has a name in its Access.
type relation struct {
	table.Access
	alias string
	// The parser's relations from index up to end are this one and those within it.
	index, end int
	level      int // the parser's, where it is mentioned

	terms    map[string]term
	returned map[string]bool // by column: whether its value leaves as it is, not only summed
	counted  bool            // a query counts its rows or tests for one
	limited  bool
	empty    bool // its condition is false

	narrowers []*relation // whose conditions narrow this one too
	// dormant are the links back from the optional side of an outer join. They
	// take effect when a later condition needs that side's row.
	dormant []link

	rows    result            // of a sub-select
	outputs map[string]output // its rows.outputs by name
}

// column is a column of a relation.
type column struct {
	of   *relation
	name string
}

// everything is the name that stands for all columns.
const everything = "*"

func (p *parser) newRelation() *relation {
	r := &relation{index: len(p.relations), end: len(p.relations) + 1, level: p.level}
	p.relations = append(p.relations, r)
	p.require(len(p.relations) <= maxRelations)
	return r
}

// define makes r stand for the rows of a sub-select.
func (r *relation) define(rows result, renamed []string) {
	r.rows, r.outputs = rows, make(map[string]output, len(rows.outputs))
	for i, out := range rows.outputs {
		if out.name == everything {
			renamed = nil // the positions are lost
			all := r.outputs[everything].columns
			for _, c := range out.columns {
				if c.name == everything && !slices.Contains(all, c) {
					all = append(all, c)
				}
			}
			out.columns = all
		} else if i < len(renamed) {
			out.name = renamed[i]
		}
		r.outputs[out.name] = out
		if out.values != nil {
			r.setTerm(out.name, term{values: out.values})
		}
	}
}

// mayHave reports whether r may have a column of that name.
func (r *relation) mayHave(name string) bool {
	_, named := r.outputs[name]
	_, all := r.outputs[everything]
	return len(r.outputs) == 0 || named || all
}

// origin follows a column of a sub-select to the one that it merely passes on.
func (c column) origin() column {
	for c.name != everything {
		out, named := c.of.outputs[c.name]
		switch all := c.of.outputs[everything].columns; {
		case out.plain:
			c = out.columns[0]
		case !named && len(all) == 1:
			c.of = all[0].of
		default:
			return c
		}
	}
	return c
}

// use notes that the statement returns the column, or with plain false only a sum of it.
func (c column) use(plain bool) {
	r := c.of
	if was, seen := r.returned[c.name]; seen && (was || !plain) {
		return
	}
	if r.returned == nil {
		r.returned = map[string]bool{}
	}
	r.returned[c.name] = plain
	if c.name == everything {
		for _, out := range r.rows.outputs {
			out.use(plain)
		}
	} else if out, named := r.outputs[c.name]; named {
		out.use(plain)
	} else {
		for _, all := range r.outputs[everything].columns {
			column{all.of, c.name}.use(plain)
		}
	}
}

// scope holds the names that a query can see.
type scope struct {
	outer   *scope
	sources []*relation
	ctes    map[string]*cte
}

// source finds a relation of this very scope by its alias.
func (s *scope) source(alias string) *relation {
	for _, r := range s.sources {
		if r.alias == alias && alias != "" {
			return r
		}
	}
	return nil
}

// candidates returns the columns that a name may mean: without a schema, a bare
// name may belong to any table of a join.
func (s *scope) candidates(qualifier, name string) []column {
	for ; s != nil; s = s.outer {
		var found []column
		for _, r := range s.sources {
			if qualifier == "" && (name == everything || r.mayHave(name)) || qualifier != "" && r.alias == qualifier {
				found = append(found, column{r, name}.origin())
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// column reads an expression that is surely one column. A cast to a date or a
// time gives many of its values the same one, and does not count.
func (s *scope) column(ts tokens) (column, bool) {
	if qualifier, name, ok := columnName(ts); ok && (!ts.has("::", "cast") || !ts.has("date", "time")) {
		if found := s.candidates(qualifier, name); len(found) == 1 {
			return found[0], true
		}
	}
	return column{}, false
}

// columns is candidates for a name that must mean something: if it does not,
// the text was cut before its table.
func (p *parser) columns(s *scope, qualifier, name string) []column {
	found := s.candidates(qualifier, name)
	p.require(found != nil)
	return found
}
