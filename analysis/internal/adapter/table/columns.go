package table

import "strings"

// plain spells a name without case or separators.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// isVersion reports whether a column is one that ORMs use for optimistic locking.
func isVersion(column string) bool {
	switch plain(column) {
	case "version", "lockversion", "versionid", "versionnumber", "optlock", "revision", "concurrencystamp", "concurrencytoken":
		return true
	}
	return column == "__v" || isAutomaticVersion(column)
}

// isAutomaticVersion reports whether the store itself changes a column with every change of its row.
func isAutomaticVersion(column string) bool {
	name := plain(column)
	return name == "xmin" || name == "rowversion" || name == "etag"
}

// isStamp reports whether a column is one in which ORMs note when or by whom a row last changed.
func isStamp(column string) bool {
	name := strings.TrimPrefix(plain(column), "last")
	for _, verb := range [...]string{"updated", "update", "modified"} {
		if rest, ok := strings.CutPrefix(name, verb); ok {
			return rest == "" || rest == "at" || rest == "on" || rest == "by" || rest == "time" || rest == "date"
		}
	}
	return name == "dateupdated" || name == "datemodified"
}
