package spantable

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// A role is what a column is for in one layout.
type role struct {
	meaning meaning
	// rank orders the columns for one purpose: the lowest wins.
	rank int
	// name is the column's as an attribute.
	name []byte
	unit time.Duration
	// verbatim says that it comes from a map of attributes, and never stands for a field.
	verbatim bool
	// mapped is the meaning that --field gave it, if any.
	mapped string
}

// A column is a header's cell, or the dotted key of a JSON value.
type column struct {
	name string
	// mark has its bits among the columns that tell layouts apart, or 0.
	mark  uint64
	roles []*role // by layout, made when first needed
}

// A vocabulary is a layout, made ready for looking up.
type vocabulary struct {
	*layout
	index         int
	present, full uint64
	roles         map[string]role
}

var vocabularies, marks = func() (all []vocabulary, marks map[string]uint64) {
	marks = map[string]uint64{}
	mask := func(names string) (bits uint64) {
		for name := range strings.FieldsSeq(names) {
			marks[name] = cmp.Or(marks[name], 1<<len(marks))
			bits |= marks[name]
		}
		return bits
	}
	for i := range layouts {
		l := &layouts[i]
		v := vocabulary{l, i, mask(l.columns), mask(l.filled), map[string]role{}}
		for _, r := range slices.Concat(l.rules, common) {
			for name := range strings.FieldsSeq(r.columns) {
				if _, taken := v.roles[fold(name)]; !taken {
					v.roles[fold(name)] = role{meaning: r.meaning, rank: 2 * len(v.roles), name: []byte(r.as), unit: r.unit}
				}
			}
		}
		all = append(all, v)
	}
	return all, marks
}()

func (v *vocabulary) isVendors() bool { return v.index < len(layouts)-1 }

// fold makes "Trace ID", "traceId" and "trace.id" one name, and "Duration (ms)" and "duration_ms".
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \u00a0\t_-.()[]", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// wrappers are the keys under which a store keeps a row's own columns.
var wrappers = []string{"_source.", "fields.", "data."}

func newColumn(name string) *column {
	for _, wrapper := range wrappers {
		name = strings.TrimPrefix(name, wrapper)
	}
	if name == strings.ToUpper(name) { // as some databases print all names
		name = strings.ToLower(name)
	}
	return &column{name: name, mark: marks[name] | marks[fold(name)], roles: make([]*role, len(layouts))}
}

func (c *column) role(v *vocabulary, fields map[string]string) *role {
	if c.roles[v.index] == nil {
		r := mapRole(v.usualRole(c.name), c.name, fields)
		if len(r.name) == 0 {
			r.name = []byte(c.name)
		}
		c.roles[v.index] = &r
	}
	return c.roles[v.index]
}

const (
	mappedRank = -1
	lowestRank = 1 << 20
)

func (v *vocabulary) usualRole(name string) role {
	folded := fold(name)
	if r, ok := v.roles[folded]; ok && name != "_id" {
		return r
	}
	if name == "_id" || name == "" || v.listed && (strings.HasSuffix(name, ".text") && !strings.HasSuffix(name, "db.query.text") || strings.HasSuffix(name, ".keyword")) {
		return role{meaning: ignored}
	}
	for _, nest := range nests {
		if inner, ok := strings.CutPrefix(name, nest.prefix); ok {
			if nest.name != nil {
				inner = nest.name(inner)
			}
			return role{meaning: nest.meaning, rank: lowestRank, name: []byte(inner), verbatim: !strings.HasPrefix(name, "tag")}
		}
	}
	for _, suffix := range unitSuffixes {
		for word := range strings.FieldsSeq(suffix.words) {
			if stem, ok := strings.CutSuffix(folded, word); ok && v.roles[stem].meaning.isTime() {
				r := role{meaning: v.roles[stem].meaning, rank: v.roles[stem].rank + 1, unit: suffix.unit}
				if suffix.unit == time.Nanosecond { // no other column can be finer
					r.rank -= 2
				}
				return r
			}
		}
	}
	if slices.ContainsFunc(resourcePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return role{meaning: resource, rank: lowestRank}
	}
	return role{rank: lowestRank}
}

func (m meaning) isTime() bool { return m == start || m == end || m == duration }

func (m meaning) isText() bool { return m >= traceID && m <= scope }

// mapRole lets --field outrank or take away a column's usual role.
func mapRole(usual role, name string, fields map[string]string) role {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		rule := mappable[field]
		key, unit := fields[field], time.Duration(0)
		if rule.meaning.isTime() {
			key, unit = cutUnit(key)
		}
		switch {
		case key == "" && rule.meaning == usual.meaning && rule.as == string(usual.name):
			usual = role{rank: lowestRank, verbatim: true}
		case key != "" && fold(key) == fold(name):
			return role{meaning: rule.meaning, rank: mappedRank, name: []byte(rule.as), unit: cmp.Or(unit, usual.unit), mapped: field}
		}
	}
	return usual
}

// cutUnit reads COLUMN:UNIT.
func cutUnit(key string) (string, time.Duration) {
	if i := strings.LastIndexByte(key, ':'); i >= 0 {
		for _, suffix := range unitSuffixes {
			if slices.Contains(strings.Fields(suffix.words), key[i+1:]) {
				return key[:i], suffix.unit
			}
		}
	}
	return key, 0
}

// FieldMeanings lists what --field can map in a table of spans.
func FieldMeanings() []string { return slices.Sorted(maps.Keys(mappable)) }
