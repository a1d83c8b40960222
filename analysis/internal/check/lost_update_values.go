package check

// A write that follows a read is taken to be computed from it. These are the exceptions.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

const computedFromRead = "A's write was computed from what it read"

var (
	ownText      = &history.Claim{Text: computedFromRead, Why: "A and B each stored a text, such as a title, that may have come from its caller. Then the last writer is meant to win."}
	plainRemoval = &history.Claim{Text: computedFromRead, Why: "A deleted the row, and its read tested nothing that B changed. It may have been meant to go, whatever it held."}

	// wording is a value that is no number, time, truth value, id or structure.
	wording = regexp.MustCompile(`^\pL[^{}\[\]]*$`)
)

// independence gives the reason to doubt that a write rests on a read, where it overwrote a rival's change, or nil.
func independence(read, write, rival *history.Operation) *history.Claim {
	switch {
	case write.Rows == nil || rival.Rows == nil || read.Rows == nil || rival.Is(history.Inserts) || changesAsked(rival, read):
		return nil
	case write.Is(history.Deletes):
		return plainRemoval
	case !savesWhatItRead(read, write) && storeOwnTexts(write, rival):
		return ownText
	}
	return nil
}

// storeOwnTexts reports whether all that a write overwrites of a rival's change is such texts.
func storeOwnTexts(write, rival *history.Operation) bool {
	for _, own := range write.Rows.Stored {
		other, shared := rival.Rows.Stored.Of(own.Column)
		if action, _ := write.On(own.Column); shared && action == history.Overwritten && !areOwnTexts(own.Column, history.Plain(own.Value), history.Plain(other)) {
			return false
		}
	}
	return slices.ContainsFunc(write.Named, func(c history.Column) bool {
		_, shared := rival.Rows.Stored.Of(c.Name)
		return shared && c.Action == history.Overwritten
	})
}

// savesWhatItRead reports whether a write sets several columns and all that its read returned, and so puts back those that it did not mean to change.
func savesWhatItRead(read, write *history.Operation) bool {
	missing := 0
	for _, c := range read.Named {
		if action, _ := write.On(c.Name); action == history.Untouched && c.Name != "id" {
			missing++
		}
	}
	const mostUnsaved = 2 // such as the times that the ORM keeps
	return len(write.Named) > 1 && missing <= mostUnsaved
}

// areOwnTexts reports whether two values of a column look typed by people, and not made from one older value.
func areOwnTexts(column, a, b string) bool {
	if stakeOf(column) != noStake || history.IsReference(column) || claimEndings.ends(column) {
		return false
	}
	if a == "" || b == "" {
		return proseEndings.ends(column)
	}
	common := 0
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	const appendedTo = 16
	isText := func(value string) bool {
		return wording.MatchString(value) && value != "true" && value != "false" && value != "True" && value != "False"
	}
	return isText(a) && isText(b) && (proseEndings.ends(column) || a != b && common < appendedTo && !strings.ContainsAny(a[:common], ",;|\n"))
}
