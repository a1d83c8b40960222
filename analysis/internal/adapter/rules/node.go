package rules

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// reader takes the value of one field.
type reader = func(*yaml.Node) error

type fields map[string]reader

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

// readFields hands each field of a mapping to its reader. Names may be in any
// letter case; an unknown or repeated one is an error, never ignored.
func readFields(node *yaml.Node, known fields) error {
	if isNull(node) {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	if node.Kind != yaml.MappingNode {
		return errorAt(node, "expected fields (%s)", names)
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		name := strings.ToLower(key.Value)
		if known[name] == nil {
			return errorAt(key, "unknown field %q; the fields here are %s", key.Value, names)
		}
		if seen[name] {
			return errorAt(key, "the field %q is given twice", key.Value)
		}
		seen[name] = true
		if err := known[name](resolved(node.Content[i+1])); err != nil {
			return err
		}
	}
	return nil
}

// eachRule reads a list of rules, or a single one.
func eachRule(read reader) reader {
	return func(node *yaml.Node) error {
		if isNull(node) {
			return nil
		}
		return each(node, read)
	}
}

func each(node *yaml.Node, read reader) error {
	if node.Kind != yaml.SequenceNode {
		return read(node)
	}
	for _, item := range node.Content {
		if err := read(resolved(item)); err != nil {
			return err
		}
	}
	return nil
}

func eachText(node *yaml.Node, take func(string) error) error { return each(node, text(take)) }

func text(take func(string) error) reader {
	return func(node *yaml.Node) error {
		switch {
		case node.Kind == yaml.MappingNode:
			return errorAt(node, `expected text; put quotes around a value that begins with "{"`)
		case node.Kind != yaml.ScalarNode || isNull(node) || node.Value == "":
			return errorAt(node, "expected text")
		}
		if err := take(node.Value); err != nil {
			return errorAt(node, "%v", err)
		}
		return nil
	}
}
