package analysis

import "github.com/causal/causal/event"

// Footprint is the most that a call to a store of rows or documents may touch.
// It is for a source that leaves behind the traces that cannot matter.
type Footprint struct {
	// Tables says of each table, by its bare name in lower case, whether the call
	// may change or lock it. The name "" stands for any table.
	Tables map[string]bool
}

// FootprintOf reads a store's span by its name and attributes. Spans that differ
// only in the values of their statements have one footprint.
func FootprintOf(string, event.Attrs) Footprint {
	return Footprint{Tables: map[string]bool{"": true}}
}

// KeyUse says what a command of a key-value store may do to the keys among its arguments.
type KeyUse struct {
	// Most is how many of the first arguments may be keys, or -1 for all.
	Most    int
	Changes bool
	// Defers says that the commands after it take effect at some later time.
	Defers bool
	// Evidence says that it also bears on how calls on other keys are read.
	Evidence bool
}

// KeyUses returns the commands that the analysis knows, by system and then by name, both in lower case.
func KeyUses() map[string]map[string]KeyUse {
	return map[string]map[string]KeyUse{"redis": {}, "valkey": {}, "memcached": {}}
}

// DeclaredSpans returns globs, in which * stands for any text, for the names of
// all spans that the rules may make accesses of. The rules may be nil.
func (r *Rules) DeclaredSpans() (globs []string) {
	if r == nil || r.file == nil {
		return nil
	}
	for _, rule := range r.file.Accesses {
		if globs = append(globs, rule.Span...); len(rule.Span) == 0 {
			globs = append(globs, "*")
		}
	}
	return globs
}
