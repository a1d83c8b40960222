package analysis

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

// asRecorded gives, for each row that is named by its real values, the name that it has by their digests, if the run has that.
func (r *Run) asRecorded(names ...string) []string {
	digester := attr.NewDigester(r.options.DigestKey)
	if digester == nil {
		return names
	}
	names = slices.Clone(names)
	for i, name := range names {
		table, row, _ := strings.Cut(name, ":")
		parts := strings.Split(row, ",")
		// Each value is either a digest or, where it was a literal, itself.
		isRow := func(resource *history.Resource) bool {
			own, ofTable := strings.CutPrefix(r.recorded(resource.Name), table+":")
			own, _, _ = strings.Cut(own, " @ ")
			return ofTable && slices.EqualFunc(strings.Split(own, ","), parts, func(recorded, given string) bool {
				value := given
				if column, named, is := strings.Cut(given, "="); is && strings.HasPrefix(recorded, column+"=") {
					value = named
				}
				return recorded == given || recorded == strings.TrimSuffix(given, value)+digester.Digest([]byte(value))
			})
		}
		if at := slices.IndexFunc(r.history().Resources, isRow); at >= 0 {
			names[i] = r.recorded(r.history().Resources[at].Name)
		}
	}
	return names
}

// digestAdvice ends the error for a row that was not found, if its table's rows are named by digests.
func (r *Run) digestAdvice(name string) string {
	table, _, _ := strings.Cut(name, ":")
	if !slices.ContainsFunc(r.history().Resources, func(resource *history.Resource) bool {
		return resource.Table == table && strings.Contains(r.recorded(resource.Name), "#")
	}) {
		return ""
	}
	return "; the rows of " + table + " are named by digests, so " + attr.KeyVariable + " must be the key that the services had"
}
