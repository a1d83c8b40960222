package table

import (
	"fmt"
	"maps"
	"slices"

	"github.com/causal/causal/attr"
)

// digests is what a table's statements show of values that were recorded only as digests.
type digests struct {
	// digested holds the columns that have a digest somewhere, and literal those that name rows by a plain value.
	digested, literal map[string]bool
	// keys holds what tells apart the keys of those digests.
	keys map[string]bool
	// digester is set if the user gave the one key.
	digester *attr.Digester
	// incomparable says that one row may have two names.
	incomparable bool
}

func (d *digests) noteDigests(u *use) {
	if d.digested == nil {
		d.digested, d.literal, d.keys = map[string]bool{}, map[string]bool{}, map[string]bool{}
	}
	for _, c := range u.equal {
		if attr.IsDigest(c.Value) {
			d.digested[c.Column], d.keys[u.run.DigestKey] = true, true
		} else if c.Value != "" {
			d.literal[c.Column] = true
		}
	}
}

// weighDigests decides for each table whether its plain values can be compared with its digests.
func (t *Tables) weighDigests() {
	for _, uses := range t.requests {
		for _, u := range uses {
			f := u.facts
			if len(f.keys) == 0 || f.digester != nil || f.incomparable {
				continue
			}
			switch mixed := slices.ContainsFunc(slices.Collect(maps.Keys(f.digested)), func(column string) bool { return f.literal[column] }); {
			case len(f.keys) > 1:
				f.incomparable = true
				t.Warnings.Add("digest-keys", 1, func() string {
					return fmt.Sprintf("tables have digests under several keys, so races between those services are missed; give all one %s (first: %s)", attr.KeyVariable, t.Source(u.Start))
				})
			case t.Digester != nil && (f.keys[""] || f.keys[t.Digester.Digest(nil)]):
				f.digester = t.Digester
			case mixed:
				f.incomparable = true
				t.Warnings.Add("digests-and-literals", 1, func() string {
					return fmt.Sprintf("tables have rows named both by digests and by plain values, which cannot be compared; set %s to the services' key (first: %s)", attr.KeyVariable, t.Source(u.Start))
				})
			default:
				f.keys = nil // nothing is left to decide
			}
		}
	}
}

// comparable gives a value in the form that its column's others have, where that can be done.
func (d *digests) comparable(column, value string) string {
	if d.digester == nil || !d.digested[column] || value == "" || attr.IsDigest(value) {
		return value
	}
	return d.digester.Digest([]byte(value))
}

func (u *use) digestLiterals() {
	for i, c := range u.equal {
		u.equal[i].Value = u.facts.comparable(c.Column, c.Value)
	}
}
