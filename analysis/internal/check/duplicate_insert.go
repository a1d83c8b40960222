package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/history"
)

func init() {
	register(&Kind{
		Name: "duplicate-insert", Noun: "duplicate insert", Rank: 15, Survey: findDuplicateInserts,
		Picture: drawCycle("they have looked but not yet inserted", "both have looked and found nothing"),
		Risk:    "looks for a row and then inserts it, so that only a unique index would stop a duplicate",
		Fixes: Fixes{
			"postgresql": {addUniqueIndex, "Insert with ON CONFLICT (…) DO NOTHING or DO UPDATE, and read the row afterwards.", lockWhatIsSought},
			"mysql":      {addUniqueIndex, "Insert with ON DUPLICATE KEY UPDATE, and read the row afterwards.", lockWhatIsSought},
			"mongodb": {
				"Create a unique index on the fields of the filter, after removing the duplicates that exist.",
				"Insert with an upsert and $setOnInsert, and look again on error 11000. An upsert without the index still races.",
			},
			"": {addUniqueIndex, "Treat a unique violation as \"it exists\", and look again.", lockWhatIsSought},
		},
	})
}

const (
	addUniqueIndex   = "Add a unique index on the columns of the lookup, after removing the duplicates that exist."
	lockWhatIsSought = "Where no index can say it, lock the parent row or a named lock before the lookup. FOR UPDATE on a row that is not there locks no row."
)

var (
	bothInserted = &Account{0, func(t Telling) string {
		if t.Certainty == Possible {
			return "A and B each looked for the row and then inserted it, and neither need have seen the other's."
		}
		return "A and B both looked for the row before the other's insert was visible, and both inserted it."
	}}
	nearlyInserted = &Account{1, func(t Telling) string {
		return "A and B each looked for the row and then inserted one; " + t.missed() + "."
	}}

	foundNothing = &history.Claim{Text: "{X} did not see the other's row"}
	insertedNext = &history.Claim{Text: foundNothing.Text, Why: "The times cannot tell, but {X} went on to insert, as it does when it finds nothing."}
	meantAsOne   = &history.Claim{Text: "only one such row is meant to exist", Why: "Another request inserted one although it could see an earlier one."}
)

func isLookup(r *reliance) bool { return r.footing == onLookup }

func findDuplicateInserts(s *scan, h *history.History) {
	repeats := map[*rivals]bool{}
	for _, r := range s.reliances(h).all {
		if !isLookup(r) && (r.footing != onList || !r.change.Is(history.Inserts) || r.read.Rows.Order == history.Chosen) {
			continue
		}
		if isLookup(r) && r.unguarded() && !r.change.Is(history.Unique) {
			s.expose(r.read.Operation, r.change.Operation)
		}
		s.eachDependency(r, func(d *dependency) {
			back := s.dependOn(d.rival.Operation, r, func(other *reliance) bool {
				return other.footing == r.footing && other.change.Operation == d.rival.Operation
			})
			if back == nil || !back.rival.Is(history.Inserts) || !isLookup(r) && d.rested.Claim != sameRows {
				return
			}
			rivals := s.rivalsOf(r.read.Operation)
			if _, known := repeats[rivals]; !known {
				repeats[rivals] = s.insertsRegardless(rivals)
			}
			s.reportInserts([]*dependency{d, back}, repeats[rivals])
		})
	}
}

// insertsRegardless reports whether, under one name, an insert follows a lookup that provably came after the last.
func (s *scan) insertsRegardless(r *rivals) bool {
	for i := 1; i < len(r.items); i++ {
		if earlier := r.items[i-1]; earlier.Is(history.Inserts) && earlier.Basis(history.Effect) == history.Recorded &&
			slices.ContainsFunc(s.relied.ofChange[r.items[i].Operation], func(l *reliance) bool {
				d, how := s.depend(l, earlier)
				return isLookup(l) && !l.read.Rows.Empty && s.rivalsOf(l.read.Operation) == r && (how == tooFar || d != nil && d.seen.Holds)
			}) {
			return true
		}
	}
	return false
}

func (s *scan) reportInserts(pair []*dependency, repeats bool) {
	// Where an index would have refused it, only the recorded values can show that it is one row.
	if slices.ContainsFunc(pair, func(d *dependency) bool {
		return d.rival.Is(history.Unique) && (d.altered.Basis != history.Recorded || d.rival.Basis(history.Effect) != history.Recorded)
	}) {
		return
	}
	w := s.cycle(bothInserted, pair, func(w *Witness, party int, d *dependency) {
		switch {
		case s.recorded(d.unseen):
			s.orders(w, readBeforeRival, d.unseen)
		case d.read.Rows.Empty && !s.mayUndo(s.changesOfTable(d.read.Operation).all.items, d.rival, d.read, removes(d.read)):
			w.rest(party, foundNothing.Is(history.Recorded))
		case d.unseen.holds() || repeats || d.rival.end < d.read.start:
			s.orders(w, readBeforeRival, d.unseen)
		default:
			w.rest(party, insertedNext.Is(history.Inferred))
		}
	})
	if w == nil {
		return
	}
	if certaintyOf(w.Premises) == Latent {
		w.Account = nearlyInserted
	}
	w.unless(repeats && (pair[0].read.Rows.Selection != history.Tally), meantAsOne)
	s.report(w)
}
