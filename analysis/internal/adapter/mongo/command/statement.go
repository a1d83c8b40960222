package command

import (
	"encoding/json"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/pyrepr"
	"github.com/causal/causal/analysis/internal/adapter/table"
)

// statement is a span's text, in the shape of a command whatever its notation.
type statement struct {
	name, collection string
	wire             bool     // the name is a command's, rather than a method's
	body             document // nil when only the name is shown
	broken           bool     // there is a body, which cannot be read
}

func readStatement(operation, text string) statement {
	switch {
	case text == "" || text == mask:
		return statement{name: operation}
	case text[0] == '{':
		return readJSON(operation, text)
	case strings.HasPrefix(text, "db."):
		return readShell(operation, text)
	}
	return readPython(operation, text)
}

// readJSON reads a command, whose first member is its name and collection, or
// one of the parts of a command that Node's instrumentations show instead.
func readJSON(operation, text string) statement {
	s := statement{name: operation}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	s.broken = decoder.Decode(&s.body) != nil

	first, target := firstMember(text)
	op, known := lookup(operation, false)
	_, isCommand := commands[normal(first)]
	_, namedOnWire := commands[normal(operation)]
	switch {
	case known && op.access.Verb == table.Insert && !isInsertCommand(operation, first, s):
		s.body = document{"documents": []any{s.body}}
	case !known && first != "", isCommand && (!namedOnWire || normal(first) == normal(operation)):
		s.name, s.collection, s.wire = first, target, true
	case s.body["condition"] != nil, s.body["aggregatePipeline"] != nil: // from mongoose
		s.body["filter"], s.body["query"], s.body["pipeline"] = s.body["condition"], s.body["condition"], s.body["aggregatePipeline"]
	case normal(operation) == "find" && s.body["filter"] == nil:
		s.body = document{"filter": s.body}
	}
	return s
}

// isInsertCommand tells a command from a bare document with a field named like one.
func isInsertCommand(operation, first string, s statement) bool {
	if first != "insert" {
		return first == "create" && operation == "create"
	}
	_, ordered := s.body["ordered"]
	return ordered || s.broken || len(s.body) == 1 || s.body["documents"] != nil || s.body["$db"] != nil
}

// firstMember returns the first name in a JSON object, which may be cut off,
// and its value if that is a string.
func firstMember(text string) (name, value string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var tokens [3]string
	for i := range tokens {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		tokens[i], _ = token.(string)
	}
	return tokens[1], tokens[2]
}

// shownByPython gives the field that pymongo's instrumentation appends to a command's name.
var shownByPython = map[string]string{
	"find": "filter", "insert": "documents", "update": "updates", "delete": "deletes", "aggregate": "pipeline",
}

// readPython reads "name [collection] [value]".
func readPython(operation, text string) statement {
	name, rest, _ := strings.Cut(text, " ")
	s := statement{name: name, wire: operation == ""}
	if _, known := lookup(name, true); !known {
		return statement{name: operation, broken: true}
	}
	if rest != "" && rest[0] != '{' && rest[0] != '[' {
		s.collection, rest, _ = strings.Cut(rest, " ")
	}
	if field := shownByPython[name]; rest != "" && field != "" {
		value, after, ok := pyrepr.Parse(rest)
		s.body, s.broken = document{field: value}, !ok || strings.TrimSpace(after) != ""
	}
	return s
}

// readShell reads the names in "db.collection.method(…)", and leaves its JavaScript alone.
func readShell(operation, text string) statement {
	path, _, _ := strings.Cut(strings.TrimPrefix(text, "db."), "(")
	dot := strings.LastIndexByte(path, '.')
	if dot < 0 {
		return statement{name: operation}
	}
	return statement{name: path[dot+1:], collection: path[:dot]}
}
