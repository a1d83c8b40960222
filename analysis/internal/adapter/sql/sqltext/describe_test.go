package sqltext

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// line collects the parts of a description.
type line []string

func (l *line) add(when bool, text string) {
	if when {
		*l = append(*l, text)
	}
}

// describe prints statements with "; " between them, and " + " between the accesses of one.
func describe(statements []Statement) string {
	kinds := [...]string{"none", "", "begin", "commit", "rollback", "savepoint", "release", "rollback-to",
		"isolation", "schema", "database", "unknown"}
	var all []string
	for _, s := range statements {
		var l, parts line
		l.add(s.Kind != Data, kinds[s.Kind])
		l.add(s.Kind == Unknown && !s.MayChange, "read")
		l.add(s.Name != "", s.Name)
		l.add(s.Kind == SetSchema || s.Kind == SetDatabase, describeValues(s.Value))
		l.add(s.Isolation != "", s.Isolation)
		l.add(s.Session, "session")
		for _, a := range s.Accesses {
			parts.add(true, describeAccess(a))
		}
		for _, lock := range s.Locks {
			part := line{"lock(" + describeValues(lock.Name...) + ")"}
			part.add(lock.Release, "release")
			part.add(lock.Shared, "shared")
			part.add(lock.Try, "try")
			part.add(lock.UntilCommit, "until-commit")
			parts.add(true, strings.Join(part, " "))
		}
		l.add(parts != nil, strings.Join(parts, " + "))
		all = append(all, strings.Join(l, " "))
	}
	return strings.Join(all, "; ")
}

// describeAccess prints "verb table column=values flag! tested? (returned) {set} [inserted] marks".
func describeAccess(a table.Access) string {
	l := line{[...]string{"select", "insert", "upsert", "update", "delete"}[a.Verb], strings.TrimPrefix(a.Schema+"."+a.Table, ".")}
	for _, term := range a.Equal {
		l.add(true, term.Column+"="+describeValues(term.Values...))
	}
	l.add(a.Flags != nil, strings.Join(a.Flags, "! ")+"!")
	l.add(a.Tested != nil, strings.Join(a.Tested, "? ")+"?")
	l.add(a.Columns != nil, "("+strings.Join(a.Columns, " ")+")")
	l.add(a.Set != nil, "{"+describeAssignments(a.Set)+"}")
	for _, row := range a.Inserted {
		l.add(true, "["+describeAssignments(row)+"]")
	}
	l.add(a.Key != nil, "key:"+strings.Join(a.Key, ","))
	l.add(a.Joined, "joined")
	l.add(a.Single, "single")
	l.add(a.Some, "some")
	l.add(a.Aggregate, "aggregate")
	l.add(a.Lock == table.Exclusive, "exclusive")
	l.add(a.Lock == table.Shared, "shared")
	return strings.Join(l, " ")
}

func describeAssignments(assignments []table.Assignment) string {
	var l line
	for _, a := range assignments {
		value := describeValues(a.Value)
		l.add(true, a.Column+[...]string{"=" + value, "=clock", "+=" + value, "-=" + value, "~"}[a.How])
	}
	return strings.Join(l, " ")
}

// describeValues prints a placeholder as <key> and a hidden value as _.
func describeValues(values ...table.Value) string {
	var l line
	for _, v := range values {
		l.add(v.Known, v.Text)
		l.add(v.Parameter != "", "<"+v.Parameter+">")
		l.add(v == table.Value{}, "_")
	}
	return strings.Join(l, ",")
}
