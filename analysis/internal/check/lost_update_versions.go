package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

// storeAssignsVersions reports whether no two changes made one version. Where
// writers count for themselves, versions do not order the changes.
func storeAssignsVersions(items []*item) bool {
	var versions []int64
	for _, it := range items {
		if it.Op.Changes() && it.Is(history.Versioned) {
			versions = append(versions, it.Version)
		}
	}
	slices.Sort(versions)
	return len(versions) > 0 && len(slices.Compact(versions)) == len(versions)
}

// findSharedVersions finds two changes that were based on one version, at any distance in time.
func (s *scan) findSharedVersions() {
	isBased := func(it *item) bool {
		return it.read != nil && it.read.Is(history.Versioned) && it.Op != history.Update && (!it.Is(history.Versioned) || it.Version > it.read.Version)
	}
	if !slices.ContainsFunc(s.data, isBased) {
		return
	}
	based := slices.DeleteFunc(slices.Clone(s.data), func(it *item) bool { return !isBased(it) })
	for _, same := range groupBy(based, func(it *item) int64 { return it.read.Version }) {
		for i := 1; i < len(same); i++ {
			x, w := same[i-1], same[i]
			if w.Op != history.Write {
				x, w = w, x
			}
			may, surely := canLose(w.read.Shape, w.Operation, x.Operation)
			if !may || w.Op != history.Write || x.read == w.read {
				continue
			}
			witness := s.begin(sameVersion, w.party(), x.party())
			witness.rest(0, byVersions.Is(history.Recorded))
			witness.across(x.readGap)
			witness.unless(!surely, sameFields)
			witness.unless(x.Op == history.CAS && !x.Is(history.Versioned), casPassed)
			if s.complete(witness, w, w.read, x) {
				s.keep(witness, w, x)
			}
		}
	}
}
