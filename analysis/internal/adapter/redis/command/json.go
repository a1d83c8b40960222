package command

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// readJSON reads a command on JSON documents. Without a path it means the root.
func (c *Command) readJSON(layout layout, args words) {
	switch layout {
	case jsonKeys:
		last := max(len(args)-1, min(len(args), 1))
		c.addAll(args[:last], c.Effect)
		var shared Key
		shared.addPath(args.name(last))
		for i := range c.Keys {
			c.Keys[i].Fields, c.Keys[i].FieldsHidden = shared.Fields, shared.FieldsHidden
		}
	case jsonTriples:
		for i := 0; i == 0 || i < len(args); i += 3 {
			c.add(args.name(i), c.Effect).addPath(args.name(i + 1))
			if value := args.name(i + 2); len(args) > i+3 && value != "" && !json.Valid([]byte(value)) {
				c.add("", c.Effect) // the value has spaces, so the next key cannot be found
				break
			}
		}
	case jsonValue:
		c.readJSONValue(args)
	case jsonPaths:
		key, paths := c.add(args.name(0), c.Effect), args.from(1)
		for len(paths) > 1 && oneOf(paths[0], "INDENT", "NEWLINE", "SPACE") {
			paths = paths[2:]
		}
		if !slices.ContainsFunc(paths, isRoot) {
			for i := range paths {
				key.addPath(paths.name(i))
			}
		}
	default:
		key := c.add(args.name(0), c.Effect)
		if len(args) > 1 && !strings.HasPrefix(args[1], `"`) { // JSON.STRAPPEND may go straight to its string
			key.addPath(args.name(1))
		}
	}
}

// readJSONValue reads "key path value [NX|XX]".
func (c *Command) readJSONValue(args words) {
	value := args.from(2)
	switch n := len(value); {
	case n == 0:
		c.Options = Omitted
	case n == 2 && value[0] == mask && value[1] == mask:
		c.Options = FlagMasked
	case n > 1 && oneOf(value[n-1], "NX", "XX"):
		value = value[:n-c.takeOption(value[n-1:])]
	}
	key := c.add(args.name(0), c.Effect)
	key.addPath(args.name(1))
	if c.Name != "JSON.MERGE" {
		key.Value = value.value()
	} else if isRoot(args.name(1)) {
		var members map[string]json.RawMessage
		_ = json.Unmarshal([]byte(value.value()), &members) // what is no object names no member
		key.addFields(slices.Sorted(maps.Keys(members)))
	}
}

func isRoot(path string) bool { return path == "$" || path == "." }

// addPath adds the first member of a path, in JSONPath or in the older dotted form.
func (k *Key) addPath(path string) {
	if isRoot(path) {
		return
	}
	path = strings.TrimPrefix(strings.TrimPrefix(path, "$"), ".")
	member := path
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		var closed bool
		member, _, closed = strings.Cut(inner, "]")
		_, isIndex := count(member)
		if !closed || !isIndex && strings.Trim(member, `'"`) == member {
			member = "" // a filter, slice or wildcard
		}
		member = strings.Trim(member, `'"`)
	} else if end := strings.IndexAny(path, ".["); end >= 0 {
		member = path[:end]
	}
	if strings.ContainsAny(member, `*'"`) {
		member = ""
	}
	k.addField(words{member}.name(0))
}
