package command

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// document is a decoded object. Its numbers are json.Numbers.
type document = map[string]any

const mask = "?"

func sortedKeys(d document) []string { return slices.Sorted(maps.Keys(d)) }

// column returns the column of a field's path, and whether it is all of the path.
func column(path string) (name string, whole bool) {
	name = path
	for at := 0; ; {
		dot := strings.IndexByte(path[at:], '.')
		if dot < 0 {
			break
		}
		at += dot + 1
		if part, _, _ := strings.Cut(path[at:], "."); strings.HasPrefix(part, "$") || strings.Trim(part, "0123456789") == "" {
			name = path[:at-1]
			break
		}
	}
	whole = name == path
	if name == "_id" || strings.HasPrefix(name, "_id.") {
		name = name[1:]
	}
	return name, whole
}

// wrappers are the members by which extended JSON marks a value's type.
var wrappers = []string{
	"$oid", "$uuid", "$date", "$binary", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal",
	"$symbol", "$timestamp", "$minKey", "$maxKey", "$ref",
}

// isOperators tells a document of operators from a value.
func isOperators(d document) bool {
	if slices.ContainsFunc(wrappers, func(name string) bool { return d[name] != nil }) {
		return false
	}
	for name := range d {
		if strings.HasPrefix(name, "$") {
			return true
		}
	}
	return false
}

// valueOf returns a value as text, the same in every notation. An array or an
// embedded document is JSON with sorted members, if none of it is masked.
func valueOf(v any) table.Value {
	switch plain := unwrap(v).(type) {
	case nil:
		return table.Value{}
	case string:
		return table.Value{Text: plain, Known: true}
	default:
		text, err := json.Marshal(plain)
		return table.Value{Text: string(text), Known: err == nil}
	}
}

// unwrap returns a value without the marks of extended JSON, or nil if any of it is not shown.
func unwrap(v any) any {
	switch v := v.(type) {
	case string:
		if v == mask {
			return nil
		}
	case []any:
		plain := make([]any, len(v))
		for i, element := range v {
			if plain[i] = unwrap(element); plain[i] == nil {
				return nil
			}
		}
		return plain
	case document:
		plain := make(document, len(v))
		for name, member := range v {
			if plain[name] = unwrap(member); plain[name] == nil {
				return nil
			}
		}
		return scalar(plain)
	}
	return v
}

// scalar returns the one value that a document stands for, or else the document.
func scalar(d document) any {
	if low, ok := d["low"].(json.Number); ok && d["high"] == json.Number("0") && d["unsigned"] != nil && !strings.HasPrefix(string(low), "-") {
		return low // a Long of Node's
	}
	if len(d) != 1 {
		return d
	}
	for name, v := range d {
		text, isText := v.(string)
		switch name {
		case "$oid", "$uuid", "$symbol":
			return v
		case "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal":
			if isText && json.Valid([]byte(text)) {
				return json.Number(text)
			}
			return v
		case "$date":
			if n, ok := v.(json.Number); ok {
				if ms, err := n.Int64(); err == nil {
					return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano)
				}
			}
			return v
		case "$binary":
			if binary, ok := v.(document); ok {
				return binaryText(binary)
			}
		}
	}
	return d
}

// binaryText returns a UUID in its usual form, and other bytes in base64.
func binaryText(binary document) any {
	text, _ := binary["base64"].(string)
	id, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(id) != 16 || binary["subType"] != "04" {
		return binary["base64"]
	}
	h := hex.EncodeToString(id)
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

// number returns a visible number, with 1 for true and 0 for false.
func number(v any) (float64, bool) {
	switch plain := unwrap(v).(type) {
	case bool:
		if plain {
			return 1, true
		}
		return 0, true
	case json.Number:
		n, err := strconv.ParseFloat(string(plain), 64)
		return n, err == nil
	}
	return 0, false
}

// isSet reports whether a flag is visibly on.
func isSet(v any) bool {
	n, _ := number(v)
	return n != 0
}

// maybeSet reports whether a flag is on or masked.
func maybeSet(v any) bool {
	n, shown := number(v)
	return n != 0 || !shown && v != nil
}

// isOne reports whether a limit is visibly one document. A negative limit also closes the cursor.
func isOne(v any) bool {
	n, _ := number(v)
	return n == 1 || n == -1
}

// references appends the columns that an aggregation expression refers to. It
// is complete unless a mask, or the whole document, may stand for more.
func references(columns []string, expression any) (_ []string, complete bool) {
	complete = true
	var members []any
	switch e := expression.(type) {
	case string:
		if path, ok := strings.CutPrefix(e, "$"); ok && path != "" && path[0] != '$' {
			name, _ := column(path)
			return append(columns, name), true
		}
		return columns, e != mask && !strings.HasPrefix(e, "$$ROOT") && !strings.HasPrefix(e, "$$CURRENT")
	case []any:
		members = e
	case document:
		if _, literal := e["$literal"]; !literal {
			members = slices.Collect(maps.Values(e))
		}
	}
	for _, member := range members {
		var all bool
		columns, all = references(columns, member)
		complete = complete && all
	}
	return columns, complete
}

// sortedSet sorts names and drops repeats.
func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
