package check

// A read that returned what a rival's own read had returned did not see that rival's
// change, whatever the clocks say, if the change altered the answer and nothing undid it first.

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

const neitherSaw = "their reads returned the same, so neither had seen the other's write"

var (
	byAnswers      = &history.Claim{Text: neitherSaw}
	byAnswersAlone = &history.Claim{Text: neitherSaw, Why: "The spans do not show that each write changed what had been read, as it nearly always does."}
	olderAnswer    = &history.Claim{Text: "A's read returned a value that was stored before B's change replaced it"}
	sameAnswer     = &history.Claim{Text: "{X}'s read returned what the other's had before its change"}
)

func answerAlike(a, b *history.Operation) bool {
	return a.Answer != "" && a.Answer == b.Answer && a.Resource == b.Resource && a.Statement == b.Statement && a.Start != b.Start
}

// mayUndo reports whether another change of a list, which is in order of effect, may lie between a change and the end of a read.
func (s *scan) mayUndo(list []*item, change, read *item, undoes func(*item) bool) bool {
	at := placeAmong(list, change)
	first, end := max(0, at-farthest), min(len(list), at+farthest)
	after := func(y *item) bool { return s.Earlier(read.End, y.Visible).Holds }
	before := func(y *item) bool { return s.Earlier(y.End, change.Visible).Holds }
	return first > 0 && !before(list[first]) || end < len(list) && !after(list[end-1]) || slices.ContainsFunc(list[first:end], func(y *item) bool {
		return y.Op.Changes() && y.Operation != change.Operation && undoes(y) && !after(y) && !before(y)
	})
}

// storedFor gives the digest of what a write put in place of the only value that a read returned, or "".
func storedFor(write, read *history.Operation) string {
	stored := write.Value
	if write.Rows != nil {
		if len(read.Named) != 1 || read.Others != history.Untouched {
			return ""
		}
		stored, _ = write.Rows.Stored.Of(read.Named[0].Name)
	}
	if write.Op != history.Write || !attr.IsDigest(stored) {
		return ""
	}
	return stored
}

// restores reports whether a change may store the value that a read returned.
func restores(read *item) func(*item) bool {
	return func(y *item) bool {
		stored := storedFor(y.Operation, read.Operation)
		return stored == "" || stored == read.Answer
	}
}

// readAlike gives the premise that two writes rest on reads of one state. The first one's is of the time of asOf.
func (s *scan) readAlike(read, asOf, write, rival *item) (history.Premise, bool) {
	if rival.read == nil || rival.Op != history.Write || write.Op != history.Write || !answerAlike(read.Operation, rival.read.Operation) {
		return history.Premise{}, false
	}
	rivalAsOf := cmp.Or(snapshotOf(rival.read.Operation), rival.read.Operation)
	if may, _ := canLose(rival.read.Shape, rival.Operation, write.Operation); !may || s.apart(rival.End, asOf.Visible, write.End, rivalAsOf.Visible).Holds {
		return history.Premise{}, false
	}
	undoes := restores(read)
	if !undoes(rival) && !undoes(write) && !s.mayUndo(s.data, rival, read, undoes) && !s.mayUndo(s.data, write, rival.read, undoes) {
		return byAnswers.Is(history.Recorded), true
	}
	restored := func(change *item) bool { return change.Value == read.Answer }
	seemApart := rival.end < asOf.start || write.end < s.place(rivalAsOf.Start)
	return byAnswersAlone.Is(history.Inferred), !seemApart && !restored(rival) && !restored(write)
}

// readOlder reports whether a read missed a change, because it returned what an earlier one stored and no later one can have.
// That one also shows that the store gives back a value as it was bound.
func (s *scan) readOlder(read, change *item) bool {
	undoes := restores(read)
	at := placeAmong(s.data, change)
	return !undoes(change) && !s.mayUndo(s.data, change, read, undoes) && slices.ContainsFunc(s.data[max(0, at-farthest):at], func(y *item) bool {
		return storedFor(y.Operation, read.Operation) == read.Answer
	})
}

// removes reports whether a change may take a row out of a read's result again.
func removes(read *item) func(*item) bool {
	return func(y *item) bool { return !y.Is(history.Inserts) && concerns(y.Operation, read.Operation) }
}

// answerPredates reports whether a read returned what a rival's did before a change that must have altered it.
func (s *scan) answerPredates(read, change *item) bool {
	if read.Answer == "" || read.Rows.Selection == history.FirstMatch && !read.Rows.Empty || read.Rows.Order == history.Chosen ||
		!slices.ContainsFunc(near(change.Operation), func(o *history.Operation) bool {
			return o.Op == history.Read && o.Start < change.Start && answerAlike(o, read.Operation) && slices.Equal(o.Rows.Tests, read.Rows.Tests)
		}) {
		return false
	}
	if read.Rows.Selection != history.OneRow {
		return change.Is(history.Inserts) && !s.mayUndo(s.changesOfTable(read.Operation).all.items, change, read, removes(read))
	}
	undoes := restores(read)
	rivals := s.rivalsOf(read.Operation)
	return rivals != nil && !undoes(change) && !s.mayUndo(rivals.items, change, read, undoes)
}
