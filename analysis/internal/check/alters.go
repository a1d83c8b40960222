package check

// These say whether a change alters what a read of its table returns.

import (
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

const alteredRead = "the other's change was to rows that {X} read"

var (
	meetsCondition = &history.Claim{Topic: history.Row, Text: alteredRead}
	askedAlike     = &history.Claim{
		Topic: history.Row, Text: alteredRead,
		Why: "The spans do not show that the changed row meets the condition. It is taken to, as the request that changed it had looked with the same one.",
	}
	meetsInPart = &history.Claim{Topic: history.Row, Text: alteredRead, Why: "The changed row meets the condition as far as the spans show its values."}
	mayMeet     = &history.Claim{Topic: history.Row, Text: alteredRead, Why: "The condition has a range or a hidden value, and the spans do not show whether the changed row meets it."}
	joinedRows  = &history.Claim{Topic: history.Row, Text: alteredRead, Why: "The condition is also on other tables, and the spans do not show whether the changed row meets that part."}
	changesAsks = &history.Claim{Topic: history.Row, Text: alteredRead, Why: "The change was to a column that the condition tests, in a row that the spans do not show to meet it."}
)

func sameTable(a, b *history.Operation) bool {
	return a.Rows != nil && b.Rows != nil && a.Table == b.Table && a.Resource.Scope == b.Resource.Scope
}

func addsOrRemoves(change *history.Operation) bool {
	return change.Is(history.Inserts | history.Deletes)
}

// changesAsked reports whether an update sets a column that a read's condition is on.
func changesAsked(change, read *history.Operation) bool {
	return slices.ContainsFunc(change.Rows.Stored, func(c history.Cell) bool { return read.Rows.Asks(c.Column) })
}

// concerns reports whether a change is to columns that a read selects or tests.
func concerns(change, read *history.Operation) bool {
	if !sameTable(change, read) || change.Is(history.Bookkeeping) {
		return false
	}
	may, _ := meets(read, change)
	return may || addsOrRemoves(change) || changesAsked(change, read)
}

// evaluate says whether a changed row meets a read's naming equalities, and its other tests.
// A row that an update takes out of the result may have been in it.
func evaluate(change, read *history.Operation) (named, tested history.Answer) {
	on := func(t history.Test) history.Answer {
		value, set := change.Rows.After(t.Column)
		if answer := t.On(value); answer != history.No || !set || change.Is(history.Inserts) {
			return answer
		}
		return history.Maybe
	}
	if named, tested = history.Yes, history.Yes; read.Rows.Joined {
		tested = history.Maybe
	}
	if len(read.Rows.Naming) == 0 && read.Rows.Name != "" {
		named = history.Maybe
	}
	for _, c := range read.Rows.Naming {
		named = min(named, on(history.Test{Cell: c, Comparison: history.Equal}))
	}
	tests := read.Rows.Tests
	if change.Request == read.Request {
		tests = ofOthers(tests)
	}
	for _, t := range tests {
		tested = min(tested, on(t))
	}
	return named, tested
}

// ofOthers leaves out the test by which a request that asks about the other rows spares its own.
func ofOthers(tests []history.Test) []history.Test {
	sparesOwn := func(t history.Test) bool { return t.Column == "id" && t.Comparison == history.Unequal }
	if !slices.ContainsFunc(tests, sparesOwn) {
		return tests
	}
	return slices.DeleteFunc(slices.Clone(tests), sparesOwn)
}

// isRange reports whether a test is one in which two requests for the same thing may differ.
func isRange(t history.Test) bool {
	return t.Value == "" || t.Comparison != history.Equal && t.Comparison != history.Unequal
}

// alters gives the premise that a change altered what another request's read
// returns. Looks are the reads that the change itself followed.
func alters(change, read *history.Operation, looks []*reliance) (history.Premise, bool) {
	if !concerns(change, read) || read.Rows.Selection == history.AnyMatching {
		return history.Premise{}, false
	}
	if read.Rows.Selection == history.OneRow {
		return meetsCondition.Is(history.Recorded), change.Resource == read.Resource && !read.Resource.Unknown || change.Rows.Unconditional()
	}
	named, tested := evaluate(change, read)
	sameName := func(l *reliance) bool { return sameTable(l.read.Operation, read) && l.read.Rows.Name == read.Rows.Name }
	sameQuestion := func(l *reliance) bool {
		return sameName(l) && slices.Equal(ofOthers(l.read.Rows.Tests), ofOthers(read.Rows.Tests))
	}
	switch {
	case min(named, tested) == history.No:
	case min(named, tested) == history.Yes:
		return meetsCondition.Is(history.Recorded), true
	case read.Rows.Joined:
		return joinedRows.Is(history.Open), read.Rows.Name != "" && (named == history.Yes || slices.ContainsFunc(looks, sameName))
	case !read.Rows.Hides() && slices.ContainsFunc(looks, sameQuestion):
		return askedAlike.Is(history.Inferred), true
	case read.Rows.Name == "" || named != history.Yes && !slices.ContainsFunc(looks, sameName):
	case !read.Rows.Hides() && slices.ContainsFunc(read.Rows.Tests, func(t history.Test) bool { return t.Comparison == history.Opaque }) && slices.ContainsFunc(looks, sameName):
		// Each put values of its own into one expression, and so asked for other rows.
	case tested == history.Yes || named == history.Yes && !slices.ContainsFunc(read.Rows.Tests, isRange):
		return meetsInPart.Is(history.Inferred), true
	default:
		return mayMeet.Is(history.Open), true
	}
	return history.Premise{}, false
}

// mayAlter also accepts a change that nothing links to a read but a column of its condition.
func mayAlter(change, read *history.Operation, looks []*reliance) (history.Premise, bool) {
	if premise, does := alters(change, read, looks); does {
		return premise, true
	}
	if !concerns(change, read) || read.Rows.Selection == history.OneRow || read.Rows.Hides() {
		return history.Premise{}, false
	}
	named, tested := evaluate(change, read)
	return changesAsks.Is(history.Inferred), min(named, tested) != history.No && changesAsked(change, read) && (read.Rows.Name == "" || !change.Is(history.Inserts))
}
