package check

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

func init() {
	register(&Kind{
		Name: "read-skew", Noun: "read skew", Rank: 45, Survey: findReadSkews, Picture: drawReadSkew,
		Risk: "reads rows one by one and then makes a change, while other code moves amounts between such rows",
		Fixes: Fixes{
			"postgresql": {readAtOnce, "Read in one REPEATABLE READ transaction, so that every statement sees one snapshot.", lockBeforeReading},
			"mysql":      {readAtOnce, "Read in one transaction at the default REPEATABLE READ, so that every plain SELECT sees one snapshot.", lockBeforeReading},
			"mongodb":    {"Read in one transaction, or one session with snapshot read concern, and make the changes in one transaction too."},
			"":           {readAtOnce, "Read in one transaction that sees one snapshot.", lockBeforeReading},
		},
	})
}

const (
	readAtOnce        = "Read all the rows in one statement."
	lockBeforeReading = "Lock the rows as you read them, in the order in which their writers do."
)

func drawReadSkew(w *Witness, _ order.Timing) Picture {
	a := w.A()
	if a.Read == nil {
		a = &w.Parties[2]
	}
	return Picture{eventsOf(a.Read, a.Main), vulnerable + "from the read that missed B's change", []graph.ID{a.Read.Done, w.B().Main.Start}, "one is between its reads and the other is changing the rows"}
}

var (
	sawPart = &Account{0, func(t Telling) string {
		if t.Certainty == Possible {
			return "B's changes may have taken effect between two of A's reads, so that A saw one of them and not the other."
		}
		return "B's changes took effect between two of A's reads, so A saw one of them and not the other."
	}}
	sawChange  = says(1, "B's change took effect between two of A's reads, so the two do not agree.")
	sawNoOrder = says(2, "A saw B's change but not C's, though C had acted on the state before B's, so no order of the three explains what A saw.")

	missedOne = newOrdering("A's read came before one change took effect")
	sawOther  = newOrdering("A's other read came after the other")

	noSnapshot = &history.Claim{Text: "A's reads did not share a snapshot", Why: "No span shows A's isolation level, or whether it had a transaction."}
	usedBoth   = &history.Claim{Text: "A's change was computed from both reads", Why: "A read one column of two rows, and made its change afterwards."}
)

const (
	changesNothing = "the request that read changed nothing afterwards"
	notFromBoth    = "nothing shows that a change was computed from both reads"
)

func findReadSkews(s *scan, h *history.History) {
	s.reliances(h)
	transfers := map[*tableChanges]bool{}
	for _, r := range h.Resources {
		for _, read := range r.Operations {
			if read.Op != history.Read || read.Rows == nil || len(read.Request.Operations) < 2 {
				continue
			}
			partner := slices.IndexFunc(near(read), func(o *history.Operation) bool { return areSiblings(read, o) && changeAfter(read, o) != nil })
			if partner >= 0 {
				s.exposeReads(read, near(read)[partner], transfers)
			}
			if partner >= 0 || s.options.Everything {
				s.findSkewOf(read)
			}
		}
	}
	if s.options.Everything {
		for _, r := range s.relied.all {
			s.findObservers(r)
		}
	}
}

// areSiblings reports whether two statements read other rows of one table alike, and with no common snapshot.
func areSiblings(a, b *history.Operation) bool {
	return b.Op == history.Read && a.Start != b.Start && sameTable(a, b) && a.Rows.Selection == b.Rows.Selection &&
		(a.Rows.Name != b.Rows.Name || a.Rows.Name == "" && a.Statement == b.Statement) && !sharesView(a, b)
}

// sharesView reports whether two reads are known to see one state.
func sharesView(a, b *history.Operation) bool {
	tx := a.Tx
	return tx != nil && tx == b.Tx && tx.Level != history.Open &&
		(tx.NoLostUpdate || tx.Snapshot && !a.Is(history.LocksRow) && !b.Is(history.LocksRow) || a.Is(history.LocksRow) && b.Is(history.LocksRow))
}

// changeAfter returns the first change that a request made after two of its reads, unless it changes their rows.
func changeAfter(a, b *history.Operation) *history.Operation {
	if changesRowOf(a) || changesRowOf(b) {
		return nil
	}
	last := a
	if b.Start > a.Start {
		last = b
	}
	for _, o := range near(last) {
		if o.Start > last.Start && o.Op.Changes() && !o.Is(history.Bookkeeping|history.Fills) && mayStoreNumber(o) {
			return o
		}
	}
	return nil
}

func mayStoreNumber(change *history.Operation) bool {
	return change.Rows == nil || change.Rows.Stored == nil || slices.ContainsFunc(change.Rows.Stored, func(c history.Cell) bool {
		return c.Column != "id" && !history.IsReference(c.Column) && !strings.HasSuffix(c.Column, "_at") && (history.Plain(c.Value) == "" || strings.Trim(c.Value, "-.0123456789") == "")
	})
}

func (s *scan) exposeReads(a, b *history.Operation, transfers map[*tableChanges]bool) {
	t := s.changesOfTable(a)
	if _, known := transfers[t]; !known {
		transfers[t] = slices.ContainsFunc(t.all.items, isTransfer)
	}
	if transfers[t] && a.Start < b.Start && len(a.Guards) == 0 && !sameTable(changeAfter(a, b), a) {
		s.expose(a, b)
	}
}

// isTransfer reports whether a change takes from a column to which its request adds in another row.
func isTransfer(x *item) bool {
	return slices.ContainsFunc(x.Named, func(c history.Column) bool {
		return c.Action == history.Decremented && slices.ContainsFunc(near(x.Operation), func(o *history.Operation) bool {
			action, _ := o.On(c.Name)
			return sameTable(o, x.Operation) && action == history.Incremented
		})
	})
}

// movesNumber reports whether two changes are to one column that a read saw, and that may hold a number.
func movesNumber(read, a, b *history.Operation) bool {
	if addsOrRemoves(a) || addsOrRemoves(b) {
		return read.Rows.Selection == history.Tally
	}
	return slices.ContainsFunc(a.Rows.Stored, func(c history.Cell) bool {
		other, shared := b.Rows.Stored.Of(c.Column)
		seen, _ := read.On(c.Column)
		return shared && seen != history.Untouched && !history.IsReference(c.Column) && stakeOf(c.Column) != state &&
			!proseEndings.ends(c.Column) && !wording.MatchString(c.Value) && !wording.MatchString(other)
	})
}

// findSkewOf looks for a change that a read missed, by a rival of whose changes another read saw one.
func (s *scan) findSkewOf(read *history.Operation) {
	if s.rivalsOf(read) == nil {
		return
	}
	around := near(read)
	missing, until := new(s.itemOf(read)), s.place(around[len(around)-1].Done)
	lists := []*rivals{s.rivalsOf(read)}
	if s.options.Everything && read.Rows.Selection != history.OneRow && read.Rows.Name != "" {
		lists = append(lists, &s.changesOfTable(read).all)
	}
	for _, rivals := range lists {
		test := func(x *item) outcome {
			if x.start > until+int64(s.options.Window) || s.Earlier(x.End, read.Visible).Holds {
				return tooFar
			}
			altered, does := mayAlter(x.Operation, read, s.relied.ofChange[x.Operation])
			if !does || x.Request == read.Request {
				return excluded
			}
			unseen := s.before(missing, missing.End, x)
			for _, other := range around {
				if other.Op == history.Read && other.Rows != nil && other.Start != read.Start && !sharesView(read, other) {
					s.testReads(half{missing, x, altered, unseen}, other)
				}
			}
			return tested
		}
		rivals.before(rivals.place(missing.start), test)
		rivals.walk(rivals.place(missing.start), +1, test)
	}
}

// half is one read of a skew, the change that it missed or saw, and how that is known.
type half struct {
	read, change *item
	altered      history.Premise
	order        sequence
}

func (s *scan) testReads(missed half, read *history.Operation) {
	if !s.options.Everything && !areSiblings(missed.read.Operation, read) {
		return
	}
	for _, o := range near(missed.change.Operation) {
		if !o.Op.Changes() || o.Tx != missed.change.Tx {
			continue
		}
		if altered, does := mayAlter(o, read, s.relied.ofChange[o]); does {
			seen := half{read: new(s.itemOf(read)), change: s.changeItem(o), altered: altered}
			if commitsUnseen(o) && !seen.change.late {
				seen.change.until = seen.change.end // it may be late all the same
			}
			seen.order = s.before(seen.change, o.End, seen.read)
			guarded := s.lockedOut(missed.change.Operation, missed.read.Operation, read)
			// In one transaction, only a later read can have seen what an earlier one missed.
			open := !s.Earlier(read.End, o.Visible).Holds && (missed.read.Start < read.Start || o.Tx == nil)
			if (seen.order.holds() && missed.order.holds() || open) && (!guarded || s.sure(missed.order, seen.order)) {
				s.reportReadSkew(missed, seen)
				return
			}
		}
	}
}

func (s *scan) reportReadSkew(missed, seen half) {
	first, second := missed.read.Operation, seen.read.Operation
	s.Resource = first.Resource
	w := s.begin(sawChange, Party{Read: first, Main: second, Sender: graph.None}, partyOf(missed.change.Operation))
	if seen.change.Operation != missed.change.Operation {
		w.Account, w.B().Asides = sawPart, []*history.Operation{seen.change.Operation}
	}
	switch change := changeAfter(first, second); {
	case !slices.ContainsFunc(near(second), func(o *history.Operation) bool { return o.Op.Changes() && o.Start > second.Start }):
		w.Benign = changesNothing
	case change == nil || w.Account != sawPart || !areSiblings(first, second) || !movesNumber(first, missed.change.Operation, seen.change.Operation) ||
		missed.altered.Claim == changesAsks || seen.altered.Claim == changesAsks:
		w.Benign = notFromBoth
	default:
		w.A().Asides = []*history.Operation{change}
		w.rest(0, usedBoth.Is(history.Inferred))
	}
	basis := history.Recorded
	if tx := second.Tx; tx != nil && tx == first.Tx {
		if basis = min(tx.Level, history.Inferred); tx.Snapshot {
			basis = tx.Level
		}
	}
	w.rest(0, noSnapshot.Is(basis))
	s.finishReadSkew(w, missed, seen)
}

func (s *scan) finishReadSkew(w *Witness, missed, seen half) {
	w.rest(0, missed.altered)
	w.rest(0, seen.altered)
	s.orders(w, missedOne, missed.order)
	s.orders(w, sawOther, seen.order)
	if w.restOnSteps(nil, besidesCondition); w.inOneStore(missed.read.Operation, missed.change.Operation) && w.inOneStore(seen.read.Operation, seen.change.Operation) &&
		(w.Benign == "" || s.options.Everything && missed.order.holds() && seen.order.holds()) {
		s.report(w)
	}
}

var actedEarlier = newOrdering("C read before B's change took effect")

// findObservers finds Fekete's anomaly: one read that saw a change, and missed another that rests on not having seen it.
func (s *scan) findObservers(r *reliance) {
	rivals := s.rivalsOf(r.read.Operation)
	if rivals == nil || !sameTable(r.read.Operation, r.change.Operation) {
		return
	}
	rivals.walk(rivals.place(r.read.start), +1, func(x *item) outcome {
		if x.at > r.change.at {
			return tooFar
		}
		altered, does := alters(x.Operation, r.read.Operation, s.relied.ofChange[x.Operation])
		unseen := s.before(r.read, r.read.End, x)
		if !does || !unseen.holds() || x.Request == r.read.Request || x.Resource == r.change.Resource || isShielded(r, x) {
			return excluded
		}
		reads := &s.changesOfTable(x.Operation).scans
		reads.walk(reads.place(x.at), +1, func(read *item) outcome {
			if read.at > r.change.at {
				return tooFar
			}
			return s.testObserver(read, r, half{r.read, x, altered, unseen})
		})
		return tested
	})
}

func (s *scan) testObserver(read *item, r *reliance, earlier half) outcome {
	x := earlier.change
	seen, missed := half{read: read, change: x}, half{read: read, change: r.change}
	var saw, missable bool
	seen.altered, saw = alters(x.Operation, read.Operation, s.relied.ofChange[x.Operation])
	missed.altered, missable = alters(r.change.Operation, read.Operation, s.relied.ofChange[r.change.Operation])
	if !saw || !missable || read.Request == x.Request || read.Request == r.read.Request || snapshotOf(read.Operation) != nil {
		return excluded
	}
	if seen.order, missed.order = s.before(x, x.End, read), s.before(read, read.End, r.change); !seen.order.holds() || !missed.order.holds() {
		return tested
	}
	s.Resource = read.Resource
	w := s.begin(sawNoOrder, Party{Main: read.Operation, Sender: graph.None}, partyOf(x.Operation), Party{Main: r.change.Operation, Read: r.read.Operation, Sender: graph.None})
	w.Benign = notFromBoth
	w.rest(2, earlier.altered)
	s.orders(w, actedEarlier, earlier.order)
	s.finishReadSkew(w, missed, seen)
	return tested
}
