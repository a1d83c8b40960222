package trino

import (
	"regexp"
	"slices"
	"strings"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/internal/rules"
)

// ruleSet is a rules file as sql/rules.sql reads it.
type ruleSet struct {
	Keys, Accesses []rule
	// Variables are the attributes that placeholders name.
	Variables []string
	UsesPaths bool
	// Depth is how many of a span's ancestors are looked at.
	Depth int
}

// rule has a regular expression for each of its selectors, or "" for any text.
type rule struct {
	Span, Service, Path, Table, System string
	Key, Version                       []piece
	Reads, Locks                       bool
}

// piece is a part of a key: a group of a path, else an attribute, else Text.
type piece struct {
	Path           string
	Group          int
	Variable, Text string
}

func newRuleSet(file *rules.File) ruleSet {
	// Without rules, ancestors only show that two accesses are ordered, and too few keep too much.
	const shallow, deep = 12, 64
	set := ruleSet{Depth: shallow}
	if file == nil {
		return set
	}
	for _, key := range file.Keys {
		r := set.newRule(key.Selector, key.Key, nil)
		r.Table, r.System = globPattern(key.Table, strings.ToLower), globPattern(key.System, strings.ToLower)
		set.Keys, set.Depth = append(set.Keys, r), deep
	}
	for _, access := range file.Accesses {
		r := set.newRule(access.Selector, access.Resource, access.Version)
		r.Reads, r.Locks = access.Op == attr.OpRead, access.Op == attr.OpAcquire || access.Op == rules.OpHold
		set.Accesses, set.Depth = append(set.Accesses, r), deep
	}
	return set
}

func (set *ruleSet) newRule(selector rules.Selector, key, version rules.Template) rule {
	r := rule{Span: globPattern(selector.Span, strings.Clone), Service: globPattern(selector.Service, strings.Clone)}
	var groups []string
	if selector.Path != nil {
		r.Path, groups = selector.Path.Pattern()
		set.UsesPaths = true
	}
	pieces := func(template rules.Template) (list []piece) {
		for i, text := range template {
			switch group := lastIndex(groups, text); {
			case i%2 == 0:
				list = append(list, piece{Text: text})
			case group >= 0:
				list = append(list, piece{Path: r.Path, Group: group + 1})
			default:
				list, set.Variables = append(list, piece{Variable: text}), append(set.Variables, text)
			}
		}
		return list
	}
	r.Key, r.Version = pieces(key), pieces(version)
	return r
}

func lastIndex(names []string, name string) int {
	for i, own := range slices.Backward(names) {
		if own == name {
			return i
		}
	}
	return -1
}

func globPattern(globs rules.Globs, spell func(string) string) string {
	if len(globs) == 0 {
		return ""
	}
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(spell(glob)), `\*`, ".*")
	}
	return `(?s)\A(?:` + strings.Join(patterns, "|") + `)\z`
}
