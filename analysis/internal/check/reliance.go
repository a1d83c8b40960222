package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

// reliance is a read, and a change of its request that may rest on it.
type reliance struct {
	read, change *item
	footing      footing
}

// reliances are those of a whole history, with what finds their rivals.
type reliances struct {
	all       []*reliance
	ofRequest map[*history.Request][]*reliance
	ofChange  map[*history.Operation][]*reliance
	tables    map[tableName]*tableChanges
}

func (s *scan) reliances(h *history.History) *reliances {
	if s.relied != nil {
		return s.relied
	}
	all := &reliances{ofRequest: map[*history.Request][]*reliance{}, ofChange: map[*history.Operation][]*reliance{}, tables: tablesOf(h)}
	for _, r := range h.Resources {
		for _, o := range r.Operations {
			if o.Rows == nil || !o.Op.Changes() || o.Is(history.Bookkeeping) {
				continue
			}
			if own := s.reliancesOf(o); own != nil {
				all.all, all.ofChange[o], all.ofRequest[o.Request] = append(all.all, own...), own, append(all.ofRequest[o.Request], own...)
			}
		}
	}
	s.relied = all
	return all
}

// reliancesOf keeps the last read of each row or predicate: a request that looks again, perhaps under a lock, goes by that.
func (s *scan) reliancesOf(change *history.Operation) (own []*reliance) {
	var changed *item
	for _, read := range slices.Backward(near(change)) {
		if read.Op != history.Read || read.Rows == nil || read.Tx != nil && read.Tx != change.Tx && read.Tx.Outcome == history.Refused {
			continue
		}
		late := read.Start > change.Start
		if late && (read.Rows.Selection != history.Tally || read.Tx != change.Tx || read.Tx == nil || !read.Tx.Traced || !sameTable(read, change)) {
			continue
		}
		footing := footingOf(read, change)
		if late && footing != noFooting {
			footing = beforeCommit
		}
		again := func(later *reliance) bool {
			return (late || later.footing != beforeCommit) && sameTable(read, later.read.Operation) && read.Rows.Name == later.read.Rows.Name && (read.Rows.Name != "" || read.Statement == later.read.Statement)
		}
		if footing == noFooting || slices.ContainsFunc(own, again) || read.Start < change.Start && !s.precedes(read, change) {
			continue
		}
		if changed == nil {
			changed = s.changeItem(change)
		}
		own = append(own, &reliance{new(s.itemOf(read)), changed, footing})
	}
	return own
}

// mayBeRetried reports whether the request began again after a change whose failure no span would show.
func (r *reliance) mayBeRetried() bool {
	change := r.change.Operation
	return (commitsUnseen(change) || change.Basis(history.Effect) != history.Recorded) && slices.ContainsFunc(near(change), func(o *history.Operation) bool {
		return o.Start > change.Start && o.Op == history.Read && o.Resource == r.read.Resource && o.Statement == r.read.Statement
	})
}

// unguarded reports whether nothing keeps a rival's change from coming between the two.
func (r *reliance) unguarded() bool {
	read, change := r.read, r.change
	if change.Is(history.MayBeIsolated) || change.Tx != nil && change.Tx == read.Tx && (change.Tx.Serializable || read.Is(history.LocksRow) && !change.Is(history.Inserts)) {
		return false
	}
	return !slices.ContainsFunc(change.Guards, func(hold *history.Hold) bool {
		meant := !hold.Acquire.Op.Changes() || !hold.Lock().Unknown && !hold.Acquire.Is(history.OwnRow)
		return meant && !hold.Shared && hold.Acquire.Start != read.Start && slices.Contains(read.Guards, hold) && !comesTooLate(hold, read.Operation)
	})
}
