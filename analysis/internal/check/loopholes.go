package check

// These are the ways in which a change that looks guarded or atomic may not be.

import (
	"cmp"
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

func placeAmong(changes []*item, change *item) int {
	at, _ := slices.BinarySearchFunc(changes, change.at, func(it *item, at int64) int { return cmp.Compare(it.at, at) })
	return at
}

// noticesAll reports whether a CAS would fail after any change to what it writes.
// Changes come in few shapes, so those nearby stand for all.
func noticesAll(cas *item, changes []*item) bool {
	if cas.Compared == nil {
		return true
	}
	at := placeAmong(changes, cas)
	return !slices.ContainsFunc(changes[max(0, at-farthest):min(len(changes), at+farthest)], func(x *item) bool {
		may, _ := canLose(history.Whole(history.Seen), cas.Operation, x.Operation)
		return may
	})
}

// passedInVain reports whether a compare-and-set is known to have succeeded after a change that it should have noticed.
func (s *scan) passedInVain(cas *item, changes []*item) bool {
	at := placeAmong(changes, cas)
	return cas.read != nil && cas.Basis(history.Effect) == history.Recorded && slices.ContainsFunc(changes[max(0, at-nearest):min(len(changes), at+nearest+1)], func(x *item) bool {
		if x.Party() == cas.Party() || x.Basis(history.Effect) != history.Recorded || !notices(cas.Operation, x.Operation) || !s.Earlier(cas.read.End, x.Visible).Holds {
			return false
		}
		return s.Earlier(x.End, cas.Visible).Holds || x.read != nil && notices(x.Operation, cas.Operation) && s.Earlier(x.read.End, cas.Visible).Holds
	})
}

// followsRead reports whether a change's request has read its table before, or counts any rows.
func (s *scan) followsRead(it *item) bool {
	return it.Request != nil && slices.ContainsFunc(near(it.Operation), func(o *history.Operation) bool {
		return o.Op == history.Read && (o.Table == it.Table && o.Start < it.Start || o.Rows != nil && o.Rows.Selection == history.Tally)
	})
}

// readsOtherRows reports whether a change's transaction reads something of its table but the rows that it changes.
func readsOtherRows(it *item) bool {
	around := near(it.Operation)
	return slices.ContainsFunc(around, func(o *history.Operation) bool {
		return o.Op == history.Read && o.Tx == it.Tx && o.Table == it.Table &&
			!slices.ContainsFunc(around, func(x *history.Operation) bool { return x.Op.Changes() && x.Resource == o.Resource })
	})
}

// repeatsRival reports whether a change stored what a rival did after its request's
// read outside the lock, as it would if computed from that read.
func repeatsRival(it *item, changes []*item) bool {
	if it.unlocked == nil || it.Value == "" {
		return false
	}
	at := placeAmong(changes, it)
	return slices.ContainsFunc(changes[max(0, at-nearest):at], func(x *item) bool { return x.Value == it.Value && x.until > it.unlocked.start })
}

// readsVersionAgain reports whether a CAS overwrites a column that only an earlier read than its last saw.
func readsVersionAgain(cas *item) bool {
	return cas.first != nil && slices.ContainsFunc(cas.Named, func(c history.Column) bool {
		last, _ := cas.read.On(c.Name)
		first, _ := cas.first.On(c.Name)
		return c.Action == history.Overwritten && last == history.Untouched && first != history.Untouched
	})
}

// computesFromQuery reports whether an update's new value may come from rows that its statement reads with no lock.
func computesFromQuery(it *item) bool {
	return it.Request != nil && it.Table != "" && (it.Tx == nil || !it.Tx.Serializable) &&
		slices.ContainsFunc(it.Named, func(c history.Column) bool { return c.Action == history.Recomputed }) &&
		slices.ContainsFunc(near(it.Operation), func(o *history.Operation) bool {
			return o.Op == history.Read && o.Start == it.Start && !o.Is(history.LocksRow)
		})
}
