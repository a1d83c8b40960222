// Package rules reads the file in which users say what their spans leave out.
package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/causal/causal/attr"
)

// MaxSize is the largest rules file, in bytes.
const MaxSize = 1 << 20

// File is a parsed rules file. In each list the first rule that fits wins.
type File struct {
	Keys     []Key
	Accesses []Access
	Stores   []Store
	Accept   []Accept
}

// Selector picks spans. An empty part picks all.
type Selector struct {
	Line          int
	Span, Service Globs
	// Statement must match the text of the span's statement, in any letter case.
	Statement Statements
	// Path must match the URL path of the span or of an ancestor.
	Path *Path
}

// Key supplies the key that a statement hides.
type Key struct {
	Selector
	Table, System Globs
	Key           Template
}

// Access declares that a span is an access or a lock operation.
type Access struct {
	Selector
	Op                string
	Shared            bool
	Resource, Version Template
}

// Store says that some addresses are one store, and so not that of another rule.
type Store struct {
	Line      int
	Addresses Globs
	System    Globs
}

// Accept excuses known-benign findings and exposures.
type Accept struct {
	Line                    int
	Finding, Kind, Resource Globs
	Reason                  string
}

// OpHold is the Op of a span that holds a lock from its start to its end.
const OpHold = "hold"

var ops = []string{attr.OpRead, attr.OpWrite, attr.OpUpdate, attr.OpCAS, attr.OpAcquire, attr.OpRelease, OpHold}

// lineError is a fault at a line of the file.
type lineError struct {
	line int
	text string
}

func (e *lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.text) }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return &lineError{node.Line, fmt.Sprintf(format, args...)}
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError rewords the YAML library's, which names no line for the first.
func syntaxError(err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if strings.Contains(parts[2], "cannot start any token") {
		parts[2] += ", such as a tab or a backtick"
	}
	return fmt.Errorf("%s: %s", cmp.Or(parts[1], "1"), parts[2])
}

// Parse reads a rules file. Its errors begin with name and the line. Kinds are
// the kinds of finding that may be accepted; with nil, any is taken.
func Parse(name string, data []byte, kinds []string) (*File, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: a rules file may have at most %d bytes", name, MaxSize)
	}
	file := &File{}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return file, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s:%w", name, syntaxError(err))
		}
		if err := file.add(document.Content[0], kinds); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
}

func (f *File) add(root *yaml.Node, kinds []string) error {
	return readFields(root, fields{
		"keys":     eachRule(f.addKey),
		"accesses": eachRule(f.addAccess),
		"stores":   eachRule(f.addStore),
		"accept":   eachRule(func(node *yaml.Node) error { return f.addAccept(node, kinds) }),
	})
}

func (s *Selector) fields(more fields) fields {
	more["span"], more["service"], more["statement"] = s.Span.read, s.Service.read, s.Statement.read
	more["path"] = text(func(pattern string) (err error) {
		s.Path, err = parsePath(pattern)
		return err
	})
	return more
}

func (f *File) addKey(node *yaml.Node) error {
	rule := Key{Selector: Selector{Line: node.Line}}
	err := readFields(node, rule.fields(fields{"table": rule.Table.read, "system": rule.System.read, "key": text(rule.Key.parse)}))
	if err != nil {
		return err
	}
	if !rule.Key.varies() {
		return errorAt(node, `the rule needs a key with a placeholder, such as key: "{order.id}"`)
	}
	f.Keys = append(f.Keys, rule)
	return nil
}

func (f *File) addAccess(node *yaml.Node) error {
	rule := Access{Selector: Selector{Line: node.Line}}
	mode := attr.LockExclusive
	err := readFields(node, rule.fields(fields{
		"op": oneOf(&rule.Op, ops), "mode": oneOf(&mode, []string{attr.LockExclusive, attr.LockShared}),
		"resource": text(rule.Resource.parse), "version": text(rule.Version.parse),
	}))
	if err != nil {
		return err
	}
	if len(rule.Span)+len(rule.Statement) == 0 || rule.Op == "" || len(rule.Resource) == 0 {
		return errorAt(node, "the rule needs a span or a statement, an op and a resource")
	}
	rule.Shared = mode == attr.LockShared
	f.Accesses = append(f.Accesses, rule)
	return nil
}

func (f *File) addStore(node *yaml.Node) error {
	rule := Store{Line: node.Line}
	if err := readFields(node, fields{"addresses": rule.Addresses.read, "system": rule.System.read}); err != nil {
		return err
	}
	if len(rule.Addresses) == 0 {
		return errorAt(node, "the rule needs addresses")
	}
	f.Stores = append(f.Stores, rule)
	return nil
}

func (f *File) addAccept(node *yaml.Node, kinds []string) error {
	rule := Accept{Line: node.Line}
	err := readFields(node, fields{
		"finding": rule.Finding.read, "resource": rule.Resource.read,
		"reason": text(func(reason string) error { rule.Reason = strings.TrimSpace(reason); return nil }),
		"kind": func(node *yaml.Node) error {
			return eachText(node, func(kind string) error {
				if kinds == nil {
					rule.Kind = append(rule.Kind, kind)
					return nil
				}
				err := choose(&kind, kind, kinds)
				rule.Kind = append(rule.Kind, kind)
				return err
			})
		},
	})
	switch {
	case err != nil:
		return err
	case rule.Reason == "":
		return errorAt(node, "the rule needs a reason")
	case len(rule.Finding)+len(rule.Resource)+len(rule.Kind) == 0:
		return errorAt(node, "the rule needs a finding, a resource or a kind")
	}
	f.Accept = append(f.Accept, rule)
	return nil
}

func oneOf(target *string, choices []string) reader {
	return text(func(value string) error { return choose(target, value, choices) })
}

func choose(target *string, value string, choices []string) error {
	if *target = strings.ToLower(value); !slices.Contains(choices, *target) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
	}
	return nil
}
