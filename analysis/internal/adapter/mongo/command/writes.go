package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

func readInsert(a table.Access, body document) ([]table.Access, bool) {
	documents, _ := body["documents"].([]any)
	for _, element := range documents {
		d, shown := element.(document)
		if !shown {
			a.Inserted = nil
			break
		}
		a.Inserted = append(a.Inserted, merged(fieldsOf(d)))
	}
	return []table.Access{a}, true
}

// batchOf returns a reader of a command that lists its statements in a field.
func batchOf(field string, read func(*table.Access, document) bool) func(table.Access, document) ([]table.Access, bool) {
	return func(base table.Access, body document) (accesses []table.Access, understood bool) {
		entries, _ := body[field].([]any)
		for _, element := range entries {
			a := base
			if entry, shown := element.(document); shown && !read(&a, entry) {
				return nil, false
			}
			accesses = append(accesses, a)
		}
		if entries == nil && body["condition"] != nil {
			return readMethod(base, body)
		}
		return accesses, true
	}
}

func readUpdate(a *table.Access, entry document) bool {
	readFilters(a, entry["q"])
	a.Single = !maybeSet(entry["multi"])
	return readChange(a, entry["u"], isSet(entry["upsert"]))
}

func readDelete(a *table.Access, entry document) bool {
	readFilters(a, entry["q"])
	a.Single = isOne(entry["limit"])
	return true
}

func readFindAndModify(a table.Access, body document) ([]table.Access, bool) {
	readFilters(&a, body["query"])
	if body["update"] == nil && maybeSet(body["remove"]) {
		a.Verb, a.SetHidden = table.Delete, false
		return []table.Access{a}, true
	}
	understood := readChange(&a, body["update"], isSet(body["upsert"]))
	a.Returns = true
	return []table.Access{a}, understood
}

// readMethod reads the arguments that mongoose's instrumentation hands to a serializer.
func readMethod(a table.Access, body document) ([]table.Access, bool) {
	readFilters(&a, body["condition"])
	change, _ := body["updates"].(document)
	if !a.SetHidden || change == nil {
		return []table.Access{a}, true
	}
	if !isOperators(change) {
		change = document{"$set": change}
	}
	options, _ := body["options"].(document)
	understood := readChange(&a, change, isSet(options["upsert"]))
	return []table.Access{a}, understood
}

// readBulkWrite reads the command of MongoDB 8, whose statements name their
// collection by an index into nsInfo.
func readBulkWrite(base table.Access, body document) (accesses []table.Access, understood bool) {
	namespaces, _ := body["nsInfo"].([]any)
	collections := make([]string, len(namespaces))
	for i, element := range namespaces {
		info, _ := element.(document)
		ns, _ := info["ns"].(string)
		_, name, _ := strings.Cut(ns, ".")
		collections[i] = cmp.Or(collectionName(name), base.Table)
	}
	ops, _ := body["ops"].([]any)
	for _, element := range ops {
		op, _ := element.(document)
		a, index := base, op["update"]
		switch {
		case op["insert"] != nil:
			a.Verb, a.SetHidden, index = table.Insert, false, op["insert"]
			if d, shown := op["document"].(document); shown {
				a.Inserted = [][]table.Assignment{merged(fieldsOf(d))}
			}
		case op["delete"] != nil:
			a.Verb, a.SetHidden, index = table.Delete, false, op["delete"]
			readFilters(&a, op["filter"])
			a.Single = !maybeSet(op["multi"])
		case index == nil, !readUpdate(&a, document{"q": op["filter"], "u": op["updateMods"], "multi": op["multi"], "upsert": op["upsert"]}):
			return nil, false
		}
		if at, shown := number(index); shown && 0 <= at && at < float64(len(namespaces)) {
			a.Table = collections[int(at)]
		}
		accesses = append(accesses, a)
	}
	return accesses, true
}

// readChange reads update operators, a pipeline or a replacement into an access that has its filter.
func readChange(a *table.Access, change any, upsert bool) bool {
	var onInsert []table.Assignment
	switch change := change.(type) {
	case []any:
		a.Set, a.SetHidden = pipelineAssignments(change)
	case document:
		a.SetHidden = false
		if !isOperators(change) {
			onInsert = fieldsOf(change)
			break
		}
		var understood bool
		if a.Set, understood = operatorAssignments(change); !understood {
			return false
		}
		fields, _ := change["$setOnInsert"].(document)
		onInsert, a.SetHidden = fieldsOf(fields), a.Set == nil
	}
	if !upsert {
		return true
	}
	a.Verb = table.Upsert
	row := slices.Concat(a.Set, onInsert)
	for _, term := range a.Equal {
		a.Key = append(a.Key, term.Column)
		if len(term.Values) == 1 {
			row = append(row, table.Assignment{Column: term.Column, Value: term.Values[0]})
		}
	}
	if !a.SetHidden {
		slices.SortStableFunc(row, byColumn)
		a.Inserted = [][]table.Assignment{slices.CompactFunc(row, func(x, y table.Assignment) bool { return x.Column == y.Column })}
	}
	return true
}
