package sqltext

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// assign reads the list after SET, and returns the targets that it changes. A
// bare column is the first target's.
func (p *parser) assign(ts tokens, targets []*relation, s *scope) (changed []*relation) {
	for _, item := range ts.list() {
		left, right := item.cut("=", "+=", "-=")
		if !p.require(len(right) > 1 && !right[1:].dangles()) {
			return nil
		}
		operator, lefts, rights := right[0], left.unwrap().list(), []tokens{right[1:]}
		if len(lefts) > 1 {
			rights = right[1:].skip("row").unwrap().list()
		}
		fromQuery := len(lefts) > 1 && right[1:].unwrap().isQuery()
		if fromQuery {
			p.expression(right[1:], s)
		}
		if !p.require(fromQuery || len(lefts) == len(rights)) {
			return nil
		}
		for i, left := range lefts {
			if left.at(0).kind == parameter { // a variable
				continue
			}
			qualifier, name, part := left.name()
			target := s.source(qualifier)
			if !slices.Contains(targets, target) {
				target = targets[0]
			}
			a := table.Assignment{Column: name, How: table.Derived}
			if !fromQuery {
				a = p.assignment(column{target, name}, rights[i], s)
			}
			switch {
			case len(part) > 0: // an element of an array
				a = table.Assignment{Column: name, How: table.Derived}
			case operator.is("+="):
				a = step(name, table.Incremented, a.Value)
			case operator.is("-="):
				a = step(name, table.Decremented, a.Value)
			}
			if p.require(name != ""); target.Set == nil {
				changed = append(changed, target)
			}
			target.Set = append(target.Set, a)
		}
	}
	return changed
}

// assignment classifies the expression that column c is given.
func (p *parser) assignment(c column, ts tokens, s *scope) table.Assignment {
	a := table.Assignment{Column: c.name}
	if value, ok := s.given(ts); ok {
		a.Value = value
		return a
	}
	if isClock(ts) {
		a.How = table.Clock
		return a
	}
	ts = uncast(ts)
	if name, args, ok := function(ts); ok && isCoalesce(name) {
		if list := args.list(); len(list) == 2 && s.isOld(c, list[1]) {
			if value, ok := s.given(list[0]); ok {
				a.Value = value
				return a
			}
		}
	}
	r := p.expression(ts, s)
	mentions, others := 0, r.queries
	for _, read := range r.columns {
		read.use(true)
		_, fixed := read.of.terms[read.name]
		if read == c {
			mentions++
		} else if !fixed && read.of.Table != "" {
			others = true
		}
	}
	if how, amount, ok := s.stepOf(c, ts); ok && mentions == 1 {
		value, _ := s.given(amount)
		return step(c.name, how, value)
	}
	// A bulk update picks each row's value by its key, and may leave other rows as they are.
	if end := len(ts) - 1; ts.starts("case") && ts[0].inside == end {
		if _, otherwise := ts[1:end].cut("else"); s.isOld(c, otherwise.from(1)) && mentions == 1 && len(r.columns) > 1 {
			mentions = 0
		}
	}
	if mentions > 0 || others {
		a.How = table.Derived
	}
	return a
}

// step makes an increment or decrement, with an amount that is not negative where it shows.
func step(name string, how table.How, amount table.Value) table.Assignment {
	if size, negative := strings.CutPrefix(amount.Text, "-"); negative && size != "" && strings.Trim(size, "0123456789.") == "" {
		how, amount.Text = table.Incremented+table.Decremented-how, size
	}
	return table.Assignment{Column: name, How: how, Value: amount}
}

// stepOf reads "c + amount" and its like.
func (s *scope) stepOf(c column, ts tokens) (how table.How, amount tokens, ok bool) {
	if name, args, ok := function(ts); ok {
		first, rest := args.cut(",")
		switch name {
		case "concat", "array_append", "array_cat":
			return table.Incremented, rest.from(1), s.isOld(c, first)
		case "array_remove":
			return table.Decremented, rest.from(1), s.isOld(c, first)
		}
	}
	left, rest := ts.cut("+", "-", "||")
	if len(rest) == 0 {
		return 0, nil, false
	}
	amount = rest[1:]
	further := amount.skip("-")
	switch {
	case rest[0].is("-"):
		return table.Decremented, amount, s.isOld(c, left) && further.find("+", "-") == len(further)
	case s.isOld(c, amount):
		return table.Incremented, left, true
	}
	return table.Incremented, amount, s.isOld(c, left) && further.find("-") == len(further)
}

func isCoalesce(function string) bool {
	return function == "coalesce" || function == "ifnull" || function == "isnull" || function == "nvl"
}

// isOld reports whether an expression is c's old value, perhaps with a default for null.
func (s *scope) isOld(c column, ts tokens) bool {
	if name, args, ok := function(uncast(ts)); ok && isCoalesce(name) {
		ts, _ = args.cut(",")
	}
	qualifier, name, ok := columnName(ts)
	return ok && name == c.name && (qualifier == "" || qualifier == c.of.alias)
}

// offeredAlias names the rows that an INSERT offers.
const offeredAlias = "excluded"

// given reads a value that the program supplies: an operand, or a column of the
// offered rows or of VALUES. The value is zero if there are several such rows.
func (s *scope) given(ts tokens) (table.Value, bool) {
	if value, ok := operand(ts); ok {
		return value, true
	}
	c, ok := s.column(ts)
	if !ok || c.of.Table != "" || c.of.end > c.of.index+1 {
		return table.Value{}, false
	}
	if values := c.of.outputs[c.name].values; len(values) == 1 {
		return values[0], true
	}
	return table.Value{}, true
}
