package command

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

var operators = map[string]table.How{
	"$set": table.Given, "$unset": table.Given, "$rename": table.Given,
	"$currentDate": table.Clock,
	"$inc":         table.Incremented, "$push": table.Incremented, "$addToSet": table.Incremented,
	"$pull": table.Decremented, "$pullAll": table.Decremented, "$pop": table.Decremented,
	"$min": table.Derived, "$max": table.Derived, "$mul": table.Derived, "$bit": table.Derived,
}

// assign returns an assignment to a path. The value of an element is not that of its column.
func assign(path string, how table.How, value any) table.Assignment {
	name, whole := column(path)
	if !whole && how == table.Given {
		value = nil
	}
	return table.Assignment{Column: name, How: how, Value: valueOf(value)}
}

func fieldsOf(d document) (set []table.Assignment) {
	for _, path := range sortedKeys(d) {
		set = append(set, assign(path, table.Given, d[path]))
	}
	return set
}

// operatorAssignments reads update operators. The result is nil if their fields are masked.
func operatorAssignments(change document) (set []table.Assignment, understood bool) {
	hidden := false
	for operator, operand := range change {
		if operator == "$setOnInsert" {
			continue
		}
		how, known := operators[operator]
		if !known {
			return nil, false
		}
		fields, shown := operand.(document)
		hidden = hidden || !shown
		for path, operand := range fields {
			switch operator {
			case "$set":
				set = append(set, assign(path, how, operand))
			case "$inc":
				set = append(set, increment(path, operand))
			default:
				set = append(set, assign(path, how, nil))
				if target := valueOf(operand); operator == "$rename" && target.Known {
					set = append(set, assign(target.Text, how, nil))
				}
			}
		}
	}
	if hidden {
		return nil, true
	}
	return merged(set), true
}

func increment(path string, amount any) table.Assignment {
	a := assign(path, table.Incremented, amount)
	if size, negative := strings.CutPrefix(a.Value.Text, "-"); negative {
		a.How, a.Value.Text = table.Decremented, size
	}
	return a
}

// pipelineAssignments reads the stages of an update. Those that build a new
// document hide which fields change.
func pipelineAssignments(stages []any) (set []table.Assignment, hidden bool) {
	var p pipelines
	for _, s := range p.stages(stages) {
		fields, shown := s.operand.(document)
		switch {
		case (s.name == "$set" || s.name == "$addFields") && shown:
			for path, expression := range fields {
				set = append(set, computed(path, expression))
			}
		case s.name == "$unset":
			paths, isList := s.operand.([]any)
			if !isList {
				paths = []any{s.operand}
			}
			for _, element := range paths {
				path := valueOf(element)
				set = append(set, assign(path.Text, table.Given, nil))
				p.hidden = p.hidden || !path.Known
			}
		default:
			p.hidden = true
		}
	}
	if p.hidden {
		return nil, true
	}
	return merged(set), false
}

// computed returns the assignment of an aggregation expression. A mask among an
// operator's operands is taken for a field, which is what pipelines are used for.
func computed(path string, expression any) table.Assignment {
	columns, complete := references(nil, expression)
	d, _ := expression.(document)
	switch literal, isLiteral := d["$literal"]; {
	case isLiteral:
		return assign(path, table.Given, literal)
	case expression == "$$NOW" || expression == "$$CLUSTER_TIME":
		return assign(path, table.Clock, nil)
	case len(columns) > 0 || !complete && expression != mask:
		return assign(path, table.Derived, nil)
	case isOperators(d) || expression == "$$REMOVE":
		return assign(path, table.Given, nil)
	}
	return assign(path, table.Given, expression)
}

func byColumn(x, y table.Assignment) int { return strings.Compare(x.Column, y.Column) }

// merged sorts assignments and leaves one for each column; it is never nil.
// Several of different kinds are Given if any is, since that one may undo a rival's.
func merged(set []table.Assignment) []table.Assignment {
	slices.SortFunc(set, byColumn)
	result := make([]table.Assignment, 0, len(set))
	for _, a := range set {
		if len(result) == 0 || result[len(result)-1].Column != a.Column {
			result = append(result, a)
			continue
		}
		last := &result[len(result)-1]
		last.Value = table.Value{}
		if a.How == table.Given || last.How == table.Given {
			last.How = table.Given
		} else if a.How != last.How {
			last.How = table.Derived
		}
	}
	return result
}
