package sqltext

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

func known(text string) table.Value { return table.Value{Text: text, Known: true} }

// operand reads a lone literal, mask or placeholder, through brackets and
// casts. It reports false for any other expression.
func operand(ts tokens) (table.Value, bool) {
	ts = uncast(ts.skip("binary"))
	first, second := ts.at(0), ts.at(1)
	switch {
	case len(ts) == 1 && first.kind == parameter:
		return table.Value{Parameter: first.text}, true
	case len(ts) == 1 && (first.kind == number || first.kind == literal || first.isAny("true", "false")):
		return known(first.text), true
	case len(ts) == 1 && first.kind == opaque:
		return table.Value{}, true
	case len(ts) == 2 && first.is("-") && second.kind == number:
		return known("-" + second.text), true
	case len(ts) == 2 && first.isAny("n", "e", "x", "_utf8", "_utf8mb4", "_binary", "uuid", "date", "timestamp"):
		if first.is("e") && strings.Contains(second.text, `\`) {
			return table.Value{}, true
		}
		if !second.isName() {
			return operand(ts[1:])
		}
	}
	return table.Value{}, false
}

// uncast removes brackets, "CAST(value AS type)", "::type" and a collation.
func uncast(ts tokens) tokens {
	for {
		ts = ts.unwrap()
		if name, args, ok := function(ts); ok && name == "cast" {
			ts, _ = args.cut("as")
			continue
		}
		value, cast := ts.cut("::", "collate")
		if len(cast) == 0 || !isType(cast) {
			return ts
		}
		ts = value
	}
}

// isType tells "::numeric(9, 2)" from "::int + 1".
func isType(ts tokens) bool {
	for i := 0; i < len(ts); i += ts[i].inside + 1 {
		named := ts[i].isName() && ts.at(i-1).isAny("::", ".", "collate")
		if !named && !ts[i].isAny("::", "collate", ".", "(", "[", "varying", "precision", "with", "without", "time", "zone") {
			return false
		}
	}
	return true
}

// function reads an expression that is a single call.
func function(ts tokens) (name string, args tokens, ok bool) {
	_, name, rest := ts.name()
	args, rest, ok = rest.group()
	return name, args, ok && name != "" && len(rest) == 0
}

// columnName reads an expression that is a single column.
func columnName(ts tokens) (qualifier, name string, ok bool) {
	ts = uncast(ts)
	qualifier, name, rest := ts.name()
	return qualifier, name, ts.at(0).isIdentifier() && len(rest) == 0
}

// names reads a list of plain names, or gives nil.
func names(ts tokens) []string {
	var found []string
	for _, item := range ts.list() {
		_, name, rest := item.name()
		if name == "" || len(rest) > 0 {
			return nil
		}
		found = append(found, name)
	}
	return found
}

// isClock reports whether an expression is the current time.
func isClock(ts tokens) bool {
	ts, _ = ts.unwrap().cut("at") // AT TIME ZONE
	ts = uncast(ts)
	name, args, ok := function(ts)
	if !ok {
		return len(ts) == 1 && ts[0].kind == word && clocks[ts[0].text] && closingWords[ts[0].text]
	}
	list := args.list()
	last := list[len(list)-1]
	switch name {
	case "timezone":
		name, _, _ = function(last)
	case "datetime", "strftime":
		return len(last) == 1 && last[0].kind == literal && strings.EqualFold(last[0].text, "now")
	}
	return clocks[name]
}
