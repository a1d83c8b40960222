// Package table is what the stores of rows and documents have in common: their
// parsers describe a statement as Accesses, from which operations are made.
package table

import "github.com/causal/causal/analysis/internal/history"

// Verb is what a statement does to a table.
type Verb uint8

// The verbs.
const (
	Select Verb = iota
	Insert      // adds rows, or fails or does nothing if they exist
	Upsert      // adds rows, or changes those that exist
	Update
	Delete
)

// Value is a value in a statement. It is zero when the statement does not show
// it: a masked literal, NULL, DEFAULT or an expression.
type Value struct {
	// Text is a literal, without its quotes. Known says that it is set.
	Text  string
	Known bool
	// Parameter is a placeholder's index from 0, or its name without the sign
	// before it: "0" for $1 or the first ?, "p1" for @p1.
	Parameter string
}

// Term is "column = value", or with several values "column IN (values)".
type Term struct {
	Column string
	Values []Value
}

// Test is one of a condition's parts that is no Term.
type Test struct {
	Column     string
	Comparison history.Comparison
	Value      Value
}

// How says where a column's new value comes from.
type How uint8

// The origins of a value.
const (
	Given       How = iota // from the program, whatever was there
	Clock                  // the store's current time
	Incremented            // the old value plus something, or with something appended
	Decremented            // the old value minus something, or with something removed
	Derived                // from the old row, in another way
)

// Assignment gives a column its new value.
type Assignment struct {
	Column string
	How    How
	// Value is the new value if it is Given, and the amount of an increment or decrement.
	Value Value
}

// Lock is the lock that a read takes on its rows.
type Lock uint8

// The locks.
const (
	NoLock Lock = iota
	Exclusive
	Shared
)

// AsksForOne reports whether a limit is that of a read of one row. Django's get
// asks for 21 rows and Entity Framework's Single for 2, to see that there is one.
func AsksForOne(limit string, ordered bool) bool {
	return limit == "1" || !ordered && (limit == "21" || limit == "2")
}

// Access is what one statement does to one table or collection. Names of SQL
// tables and columns are in lower case.
type Access struct {
	Verb          Verb
	Table, Schema string

	// Equal holds the equalities that every selected row meets, sorted by
	// column. They include those that a join's equalities carry over from another table.
	Equal []Term
	// Flags are the columns that must be true, false, null or not null.
	Flags []string
	// Tested are the columns that the condition tests in any other way.
	Tested []string
	// Tests says how it tests the Flags and the Tested.
	Tests []Test
	// Joined says that conditions on other tables narrow the rows too.
	Joined bool
	// Single says that it asks for one row, as LIMIT 1 does.
	Single bool
	// Limit is the placeholder, if any, that stands for the limit and makes Single a guess.
	Limit Value
	Order history.Order
	// Some says that two callers may get different ones of the rows that match:
	// SKIP LOCKED, OFFSET, or a limit on a change.
	Some bool

	// Columns are those that a Select returns, or a change that Returns; nil means all.
	Columns []string
	// Returns says that a change hands back its rows.
	Returns bool
	// Aggregate says that it returns a count, a sum or, with Existence, only whether there is a row.
	Aggregate, Existence bool
	// Lossy says that its rows can change while what it returns stays the same, as with MAX or n > 0.
	Lossy bool
	Lock  Lock

	// Set holds the assignments of an Update, or those of an Upsert to a row that
	// exists. It is nil when the whole row is replaced, or they are not shown.
	Set []Assignment
	// SetHidden says that the assignments are not shown.
	SetHidden bool
	// Inserted has the columns of each row that an Insert or Upsert offers. It is
	// nil when they come from a query or are not shown.
	Inserted [][]Assignment
	// IfAbsent says that an Insert also succeeds where its row exists, and then does nothing.
	IfAbsent bool
	// Key names the columns by which an Upsert finds the row, where it says so.
	Key []string
}
