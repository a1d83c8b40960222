package check

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

// footing is what shows that a change rests on a read of other rows than its own.
type footing uint8

const (
	noFooting    footing = iota
	onLookup             // it inserts the row that the read looked for
	onCheck              // it alters what the read counted or tested
	onState              // it takes a row out of those in a state, which the read listed
	onList               // it alters a list that the read only loaded
	beforeCommit         // the read counted after the change, while that could still be rolled back
	onSibling            // the read was of another row, in a column that it changes
	onReference          // one of the two rows holds the other's key, or both a third's
)

func footingOf(read, change *history.Operation) footing {
	switch {
	case read.Rows.Selection == history.AnyMatching, read.Is(history.OwnRow):
	case read.Rows.Selection == history.OneRow:
		if read.Resource.Unknown {
			return noFooting
		}
		if change.Is(history.Inserts) && refersTo(change.Rows.Stored, read) {
			return onReference
		}
		if read.Resource == change.Resource && len(read.Rows.Tests) > 0 || read.Resource != change.Resource && !addsOrRemoves(change) && informs(read, change) && !changesRowOf(read) {
			return onSibling
		}
	case !sameTable(read, change):
		if (read.Rows.Selection != history.AllMatching || change.Is(history.Deletes)) && refersTo(read.Rows.Naming, change) ||
			read.Rows.Selection == history.Tally && sharesReference(read, change) {
			return onReference
		}
	case read.Resource == change.Resource && byNaturalKey(read.Rows) && !change.Is(history.Inserts): // it found the row that it changes
	case altersOwn(change, read):
		return footingOfPredicate(read, change)
	}
	return noFooting
}

// changesRowOf reports whether a read's own request changes what it read. A rival's change of that is a lost update, not a skew.
func changesRowOf(read *history.Operation) bool {
	return !read.Resource.Unknown && slices.ContainsFunc(near(read), func(o *history.Operation) bool {
		return o.Resource == read.Resource && o.Op.Changes() && !o.Is(history.Bookkeeping) && informs(read, o)
	})
}

// refersTo reports whether one of some cells holds the id of an operation's row.
func refersTo(cells history.Cells, row *history.Operation) bool {
	id, isRow := strings.CutPrefix(row.Key, row.Table+":")
	return isRow && slices.ContainsFunc(cells, func(c history.Cell) bool { return c.Value == id && history.RefersTo(c.Column, row.Table) })
}

// sharesReference reports whether a change is to a child of the parent whose other children a read is of.
func sharesReference(read, change *history.Operation) bool {
	return addsOrRemoves(change) && slices.ContainsFunc(read.Rows.Naming, func(c history.Cell) bool {
		value, _ := change.Rows.After(c.Column)
		return value == c.Value && value != "" && history.IsReference(c.Column) && !tenantWords.in(c.Column) && selectsColumns(read)
	})
}

// altersOwn reports whether a change may alter the result of its own request's read by a predicate.
func altersOwn(change, read *history.Operation) bool {
	if !concerns(change, read) {
		return false
	}
	if !change.Is(history.Inserts) {
		// Changing the very rows that it read risks a lost update, and a change of a range is a sweep.
		if change.Rows.Selection != history.OneRow && (change.Rows.Name == read.Rows.Name || slices.ContainsFunc(change.Rows.Tests, isRange)) {
			return false
		}
	} else if change.Rows.Stored != nil && len(read.Rows.Naming) > 0 && !changesAsked(change, read) {
		return false
	}
	named, tested := evaluate(change, read)
	return min(named, tested) != history.No
}

func byNaturalKey(rows *history.Rows) bool {
	return slices.ContainsFunc(rows.Naming, func(c history.Cell) bool { return keyEndings.ends(c.Column) }) ||
		slices.ContainsFunc(rows.Tests, func(t history.Test) bool { return t.Comparison == history.EqualFolded })
}

// seeksOne reports whether a read asks whether a certain row exists: by a natural key, or by two columns.
// One other column asks for the children of something, unless only the first is wanted.
func seeksOne(read *history.Operation) bool {
	rows := read.Rows
	if rows.Selection == history.Tally && selectsColumns(read) || rows.Order == history.Chosen ||
		slices.ContainsFunc(rows.Tests, func(t history.Test) bool { return t.Comparison >= history.Below }) {
		return false
	}
	naming := slices.DeleteFunc(slices.Clone(rows.Naming), func(c history.Cell) bool {
		return stakeOf(c.Column) == state || len(rows.Naming) > 1 && tenantWords.in(c.Column)
	})
	lists := rows.Selection == history.AllMatching && !rows.Empty && (rows.Order != history.Unordered || selectsColumns(read))
	switch {
	case byNaturalKey(rows):
		return true
	case len(naming) != 1:
		return len(naming) > 1 && !lists
	}
	return rows.Selection == history.FirstMatch || rows.Selection == history.AllMatching && !lists && (rows.Empty || !history.IsReference(naming[0].Column))
}

// footingOfPredicate tells a read that asks about the very thing that a change alters from one that only loads rows.
func footingOfPredicate(read, change *history.Operation) footing {
	rows := read.Rows
	switch {
	case change.Is(history.Inserts) && seeksOne(read):
		return onLookup
	case rows.Selection == history.Tally, rows.Empty:
		return onCheck
	case change.Is(history.Inserts):
		if rows.Order != history.Chosen && (rows.Selection == history.FirstMatch || slices.ContainsFunc(rows.Tests, isRange)) {
			return onCheck
		}
		return onList
	case rows.Selection == history.FirstMatch: // unless it asks about the others, or for a name to take, it found the row that it changes
		if len(ofOthers(rows.Tests)) < len(rows.Tests) || !selectsColumns(read) && byNaturalKey(rows) && changesAsked(change, read) {
			return onCheck
		}
		return noFooting
	case rows.Order == history.Chosen, change.Is(history.Checks):
		return noFooting // it picks its work from a page, or tests the row again
	case change.Is(history.Deletes) && asksState(rows), changesState(change, read):
		return onState
	case !change.Is(history.Deletes) && selectsOnlyChanged(read, change):
		return onCheck
	}
	return onList
}

func isState(rows *history.Rows, column string) bool {
	_, names := rows.Naming.Of(column)
	return rows.Asks(column) && !strings.HasPrefix(column, "deleted") && (!names || stakeOf(column) == state)
}

func asksState(rows *history.Rows) bool {
	return slices.ContainsFunc(rows.Naming, func(c history.Cell) bool { return isState(rows, c.Column) }) ||
		slices.ContainsFunc(rows.Tests, func(t history.Test) bool { return isState(rows, t.Column) })
}

func changesState(change, read *history.Operation) bool {
	return slices.ContainsFunc(change.Rows.Stored, func(c history.Cell) bool { return isState(read.Rows, c.Column) })
}

// selectsOnlyChanged reports whether a read returns a column that a change sets, and no other data.
func selectsOnlyChanged(read, change *history.Operation) bool {
	return read.Others == history.Untouched && selectsColumns(read) && !slices.ContainsFunc(read.Named, func(c history.Column) bool {
		_, changed := change.Rows.Stored.Of(c.Name)
		return !changed && c.Name != "id" && !read.Rows.Asks(c.Name)
	})
}

// selectsColumns reports whether a read returns more than that a row exists.
func selectsColumns(read *history.Operation) bool {
	return read.Others != history.Untouched || slices.ContainsFunc(read.Named, func(c history.Column) bool { return !read.Rows.Asks(c.Name) && c.Name != "id" })
}
