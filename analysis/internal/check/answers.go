package check

// A read that returned what a rival's own read had returned did not see that
// rival's change, whatever the clocks say, unless a third change undid it first.

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

var (
	byAnswers  = &history.Claim{Text: "their reads returned the same, so neither had seen the other's write"}
	sameAnswer = &history.Claim{Text: "{X}'s read returned what the other's had before its change"}
)

func answerAlike(a, b *history.Operation) bool {
	return a.Answer != "" && a.Answer == b.Answer && a.Resource == b.Resource && a.Statement == b.Statement && a.Start != b.Start
}

// mayUndo reports whether a third change of a list, which is in order of effect, may lie between a change and the end of a read.
func mayUndo(list []*item, change, read *item, undoes func(*item) bool) bool {
	at := placeAmong(list, change)
	if last := at + farthest; last < len(list) && list[last].at <= read.until {
		return true
	}
	return slices.ContainsFunc(list[max(0, at-farthest):min(len(list), at+farthest)], func(y *item) bool {
		return y.Op.Changes() && y.Request != change.Request && y.Request != read.Request && y.end >= change.at && y.at <= read.until && undoes(y)
	})
}

// storesOther reports whether a write is known to have stored another value than the only one that a read returned.
func storesOther(write, read *history.Operation) bool {
	stored := write.Value
	if write.Rows != nil {
		if len(read.Named) != 1 || read.Others != history.Untouched {
			return false
		}
		stored, _ = write.Rows.Stored.Of(read.Named[0].Name)
	}
	return write.Op == history.Write && attr.IsDigest(stored) && stored != read.Answer
}

// readAlike reports whether two writes rest on reads of one state. The first one's is of the time of asOf.
func (s *scan) readAlike(read, asOf, write, rival *item) bool {
	if rival.read == nil || rival.Op != history.Write || write.Op != history.Write || !answerAlike(read.Operation, rival.read.Operation) ||
		s.apart(rival.End, asOf.Visible, write.End, cmp.Or(snapshotOf(rival.read.Operation), rival.read.Operation).Visible).Holds {
		return false
	}
	// One that rests on that state too did not bring it back, nor did one that stored something else.
	undoes := func(y *item) bool {
		return (y.read == nil || !answerAlike(y.read.Operation, read.Operation)) && !storesOther(y.Operation, read.Operation)
	}
	may, _ := canLose(rival.read.Shape, rival.Operation, write.Operation)
	return may && !mayUndo(s.data, rival, read, undoes) && !mayUndo(s.data, write, rival.read, undoes)
}

// answerPredates reports whether a read returned what a rival's did before the change that alters it.
func (s *scan) answerPredates(read, change *item) bool {
	if read.Answer == "" || read.Rows.Selection == history.FirstMatch && !read.Rows.Empty || read.Rows.Order == history.Chosen {
		return false
	}
	rivals := s.rivalsOf(read.Operation)
	return rivals != nil && slices.ContainsFunc(near(change.Operation), func(o *history.Operation) bool {
		return o.Op == history.Read && o.Start < change.Start && answerAlike(o, read.Operation) && slices.Equal(o.Rows.Tests, read.Rows.Tests)
	}) && !mayUndo(rivals.items, change, read, func(y *item) bool { return !y.Is(history.Inserts) || !change.Is(history.Inserts) })
}
