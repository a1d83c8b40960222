package table

import (
	"regexp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

type tableKey struct {
	scope history.Scope
	name  string
}

// facts are what all the statements on a table show of its schema and its use.
type facts struct {
	// assigned holds the columns that an update sets, tested those in any
	// condition, and known all that any statement names.
	assigned, tested, known map[string]bool
	// beside counts, for each column, the changes by id that also name it, out of byID.
	beside map[string]int
	byID   int
	// divides holds the columns in which changes of one id differ; firstBeside finds them.
	divides     map[string]bool
	firstBeside map[equality]string
	companions  []string

	// aliases gives the key of a row that was read by another name, or "" where that led to several.
	aliases map[string]string
	// rewritten holds the times that a later request wrote again; timesWritten finds them.
	rewritten    map[string]bool
	timesWritten map[equality]*use
	// isolated holds the names of the requests that the store refused for a rival's change.
	isolated map[string]bool
}

func (t *Tables) factsOf(run *Run) *facts {
	key := tableKey{run.Store.Scope, run.Name}
	if t.facts[key] == nil {
		t.facts[key] = &facts{
			assigned: map[string]bool{}, tested: map[string]bool{}, known: map[string]bool{}, beside: map[string]int{}, divides: map[string]bool{},
			firstBeside: map[equality]string{}, aliases: map[string]string{}, rewritten: map[string]bool{}, timesWritten: map[equality]*use{},
			isolated: map[string]bool{},
		}
	}
	return t.facts[key]
}

func (f *facts) note(u *use) {
	a := u.run.Access
	for _, set := range a.Set {
		// A save of every column writes the key back as it was.
		old, _ := valueOf(u.equal, set.Column)
		if f.known[set.Column] = true; old == "" || set.How != Given || !slices.Equal(u.run.Resolve(set.Value), []string{old}) {
			f.assigned[set.Column] = true
		}
	}
	for _, term := range a.Equal {
		f.tested[term.Column], f.known[term.Column] = true, true
	}
	for _, column := range slices.Concat(a.Flags, a.Tested) {
		f.tested[column], f.known[column] = true, true
	}
	for _, column := range a.Columns {
		f.known[column] = true
	}
	id, hasID := valueOf(u.equal, "id")
	if !hasID || a.Verb != Update && a.Verb != Delete {
		return
	}
	f.byID++
	for _, e := range u.equal {
		f.beside[e.column]++
		if e.column == "id" || id == "" || e.value == "" {
			continue
		}
		if first, seen := f.firstBeside[equality{e.column, id}]; !seen {
			f.firstBeside[equality{e.column, id}] = e.value
		} else if first != e.value {
			f.divides[e.column] = true
		}
	}
}

// keyColumns are id and those that name a row together with it: columns that
// nothing assigns, and that every change by id names, or in which two differ.
func (f *facts) keyColumns() []string {
	if f.companions == nil {
		f.companions = []string{"id"}
		for column, count := range f.beside {
			if column != "id" && !f.assigned[column] && !isVersion(column) && !isStamp(column) && (count == f.byID || f.divides[column]) {
				f.companions = append(f.companions, column)
			}
		}
		slices.Sort(f.companions)
	}
	return f.companions
}

func valueOf(equal []equality, column string) (string, bool) {
	for _, e := range equal {
		if e.column == column {
			return e.value, true
		}
	}
	return "", false
}

// noteTimes looks for a time that a request wrote again after another had finished with it.
func (f *facts) noteTimes(t *Tables, u *use) {
	if u.Is(history.Unserialized) {
		f.isolated[u.Request.Name(t.Graph)] = true
	}
	if u.Key == "" || !u.Stands() {
		return
	}
	for _, set := range u.run.Set {
		if f.rewritten[set.Column] || !u.run.isTime(set) {
			continue
		}
		cell := equality{set.Column, u.Key}
		first := f.timesWritten[cell]
		if first == nil {
			f.timesWritten[cell] = u
			continue
		}
		a, b := t.Spans[first.Request.Span].Record, t.Spans[u.Request.Span].Record
		f.rewritten[set.Column] = a.End < b.Start || b.End < a.Start
	}
}

// keepsBooks reports whether an assignment only notes when something last
// happened. A time that is tested, or set once, is a flag instead. Without the
// row there is no use to go by, and only the name is left.
func (f *facts) keepsBooks(u *use, set Assignment) bool {
	if isStamp(set.Column) {
		return true
	}
	return !f.tested[set.Column] && u.run.isTime(set) && (f.rewritten[set.Column] || u.Key == "" && strings.HasPrefix(plain(set.Column), "last"))
}

var (
	timeName  = regexp.MustCompile(`(?i)(_at|edat|nat|_on|time|timestamp|date|_ts)$|^last_?(seen|log|activ|access|used|visit|heartbeat|ping|sign)|heartbeat$`)
	timeValue = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d`)
)

func (run *Run) isTime(set Assignment) bool {
	if set.How != Given {
		return set.How == Clock
	}
	value := run.Resolve(set.Value)
	return len(value) == 1 && timeValue.MatchString(value[0]) || timeName.MatchString(set.Column)
}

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

// isReference reports whether a column is named like the key of another table.
func isReference(column string) bool {
	return column != "id" && strings.HasSuffix(plain(column), "id") && !strings.HasSuffix(column, "uuid")
}
