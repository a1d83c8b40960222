package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/analysis/internal/history"
)

// readFilters gives an access the conditions of filters that must all hold.
// One that is missing or masked adds none.
func readFilters(a *table.Access, filters ...any) {
	for _, filter := range filters {
		conditions{a, true}.filter(filter)
	}
	slices.SortStableFunc(a.Equal, func(x, y table.Term) int { return strings.Compare(x.Column, y.Column) })
	a.Equal = slices.CompactFunc(a.Equal, func(x, y table.Term) bool { return x.Column == y.Column })
	a.Flags, a.Tested = sortedSet(a.Flags), sortedSet(a.Tested)
}

// conditions adds to an access. Those that are not required, as under $or, only test their columns.
type conditions struct {
	access   *table.Access
	required bool
}

func (c conditions) filter(filter any) {
	d, _ := filter.(document)
	for _, name := range sortedKeys(d) {
		switch name {
		case "$and", "$or", "$nor":
			branches, _ := d[name].([]any)
			// Masking may leave one of several branches that look alike, so a lone one proves nothing.
			inner := conditions{c.access, c.required && name == "$and"}
			for _, branch := range branches {
				inner.filter(branch)
			}
		case "$expr":
			columns, _ := references(nil, d[name])
			if len(columns) == 0 {
				columns = []string{name}
			}
			for _, column := range columns {
				c.test(column, history.Opaque, nil)
			}
		case "$comment":
		default:
			c.field(name, d[name])
		}
	}
}

func (c conditions) field(path string, condition any) {
	name, whole := column(path)
	operators, _ := condition.(document)
	switch {
	case !c.required || !whole || strings.HasPrefix(name, "$"):
		c.test(name, history.Opaque, condition)
	case !isOperators(operators):
		c.operator(name, "$eq", condition)
	default:
		for _, operator := range sortedKeys(operators) {
			c.operator(name, operator, operators[operator])
		}
	}
}

func (c conditions) operator(name, operator string, operand any) {
	a := c.access
	list, isList := operand.([]any)
	switch {
	// No document is sought by a null id: that is a value which Python did not show.
	case operator == "$exists", (operator == "$eq" || operator == "$ne") && isFlag(operand) && name != "id",
		(operator == "$in" || operator == "$nin") && len(list) > 0 && !slices.ContainsFunc(list, isNoFlag):
		a.Flags, a.Tests = append(a.Flags, name), append(a.Tests, flagTest(name, operator, operand))
	case operator == "$eq", operator == "$in" && !isList:
		a.Equal = append(a.Equal, table.Term{Column: name, Values: []table.Value{valueOf(operand)}})
	case operator == "$in" && len(list) > 0 && !slices.ContainsFunc(list, isNoValue):
		term := table.Term{Column: name}
		for _, element := range list {
			term.Values = append(term.Values, valueOf(element))
		}
		a.Equal = append(a.Equal, term)
	default:
		c.test(name, comparisons[operator], operand)
	}
}

var comparisons = map[string]history.Comparison{
	"$eq": history.Equal, "$ne": history.Unequal, "$lt": history.Below, "$lte": history.AtMost, "$gt": history.Above, "$gte": history.AtLeast,
}

func (c conditions) test(name string, comparison history.Comparison, operand any) {
	a := c.access
	a.Tested, a.Tests = append(a.Tested, name), append(a.Tests, table.Test{Column: name, Comparison: comparison, Value: valueOf(operand)})
}

func flagTest(name, operator string, operand any) table.Test {
	value := history.Null
	if operand != nil {
		value = fmt.Sprint(operand)
	}
	return table.Test{Column: name, Comparison: comparisons[operator], Value: table.Value{Text: value, Known: true}}
}

func isFlag(v any) bool { return v == nil || v == true || v == false }

func isNoFlag(v any) bool { return !isFlag(v) }

// isNoValue reports whether an element of $in is null or a regular expression.
func isNoValue(v any) bool {
	d, _ := v.(document)
	return v == nil || isOperators(d)
}
