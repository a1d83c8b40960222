package check

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

// footing is what shows that a change rests on a read of other rows than its own.
type footing uint8

const (
	noFooting   footing = iota
	onLookup            // it inserts the row that the read looked for
	onCheck             // it alters what the read counted or tested
	onList              // it alters a list that the read only loaded
	onSibling           // the read was of another row, in a column that it changes
	onReference         // one of the two rows holds the other's key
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
		if (read.Rows.Selection != history.AllMatching || change.Is(history.Deletes)) && refersTo(read.Rows.Naming, change) {
			return onReference
		}
	case altersOwn(change, read):
		if change.Is(history.Inserts) && seeksOne(read) {
			return onLookup
		}
		if checksFor(read, change) {
			return onCheck
		}
		return onList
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
	return isRow && slices.ContainsFunc(cells, func(c history.Cell) bool { return c.Value == id && history.IsReference(c.Column) })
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
	if rows.Selection == history.Tally && selectsColumns(read) || rows.Selection == history.AllMatching && rows.Ordered && !byNaturalKey(rows) ||
		slices.ContainsFunc(rows.Tests, func(t history.Test) bool { return t.Comparison >= history.Below }) {
		return false
	}
	naming := slices.DeleteFunc(slices.Clone(rows.Naming), func(c history.Cell) bool { return stakeOf(c.Column) == state })
	if len(naming) != 1 || byNaturalKey(rows) {
		return len(naming) > 1 || byNaturalKey(rows)
	}
	return rows.Selection == history.FirstMatch || rows.Selection == history.AllMatching && !history.IsReference(naming[0].Column) && (rows.Empty || !selectsColumns(read))
}

// checksFor reports whether a read by a predicate asks about the very thing that a change alters.
func checksFor(read, change *history.Operation) bool {
	rows := read.Rows
	switch {
	case rows.Selection == history.Tally, rows.Empty:
		return true
	case rows.Selection == history.FirstMatch: // unless it asks about the others, it found the row that it changes
		return change.Is(history.Inserts) || len(ofOthers(rows.Tests)) < len(rows.Tests)
	case change.Is(history.Inserts):
		return slices.ContainsFunc(rows.Tests, func(t history.Test) bool { return t.Value != history.Null })
	case change.Is(history.Deletes):
		return false
	}
	onlyChanged := read.Others == history.Untouched && !slices.ContainsFunc(read.Named, func(c history.Column) bool {
		_, changed := change.Rows.Stored.Of(c.Name)
		return !changed && c.Name != "id" && !rows.Asks(c.Name)
	})
	return slices.ContainsFunc(change.Rows.Stored, func(c history.Cell) bool {
		_, names := rows.Naming.Of(c.Column)
		if rows.Asks(c.Column) {
			return !strings.HasPrefix(c.Column, "deleted") && (!names || stakeOf(c.Column) == state)
		}
		action, _ := read.On(c.Column)
		return onlyChanged && action != history.Untouched
	})
}

// selectsColumns reports whether a read returns more than that a row exists.
func selectsColumns(read *history.Operation) bool {
	return read.Others != history.Untouched || slices.ContainsFunc(read.Named, func(c history.Column) bool { return !read.Rows.Asks(c.Name) && c.Name != "id" })
}
