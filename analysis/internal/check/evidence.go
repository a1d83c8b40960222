package check

import (
	"slices"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event"
)

// endFor is the event after which a's effect is visible to b.
func endFor(a, b *history.Operation) graph.ID {
	if a.Tx != nil && a.Request == b.Request {
		return a.Done
	}
	return a.End
}

// precedes reports whether the program puts a before b. Calls of one request
// that coarse times cannot order were made in turn. An order that rests on an
// assumed reply does not stand against measured times.
func (s *scan) precedes(a, b *history.Operation) bool {
	end := endFor(a, b)
	if a.Request != nil && a.Request == b.Request {
		return s.Presumed(end, b.Start)
	}
	if !s.Enforced(end, b.Start) {
		return false
	}
	if s.Untraced(end) || a.Request == b.Request && s.Events[end].Process == s.Events[b.Start].Process {
		return true
	}
	gap := s.Clocks.Between(end, b.Start)
	return gap.Max >= 0 || gap.MaxAssumed
}

// hidden names a gap in the data that could hide that a precedes b.
func (s *scan) hidden(a, b *history.Operation) order.Gap { return s.Hidden(endFor(a, b), b.Start) }

// ordering is the claim that one thing came before another, for each way of knowing it.
type ordering struct{ proved, assumed, estimated, unknown *history.Claim }

// The reasons that need a witness's clocks to be put into words.
const (
	// BySkew says that an order rests on the assumed maximum skew.
	BySkew = "{skew}"
	// ByEstimate says that it holds between the middles of the spans.
	ByEstimate = "{estimate}"
	// ByNothing says that nothing shows it.
	ByNothing = "{unordered}"
	// ByGap says that the witness's Gap could hide it.
	ByGap = "{gap}"
	// ByIntent says that the order is known, but not whether it was the intended one.
	ByIntent = "{intent}"
)

func newOrdering(text string) ordering {
	return ordering{&history.Claim{Text: text}, &history.Claim{Text: text, Why: BySkew}, &history.Claim{Text: text, Why: ByEstimate}, &history.Claim{Text: text, Why: ByNothing}}
}

// proves adds an order that the times or the graph prove.
func (s *scan) proves(w *Witness, o ordering, proof order.Proof) {
	if w.Margin == 0 || proof.Margin < w.Margin {
		w.Margin = proof.Margin
	}
	if proof.Assumed && !s.options.SkewKnown {
		w.rest(0, o.assumed.Is(history.Inferred))
	} else {
		w.rest(0, o.proved.Is(history.Recorded))
	}
}

// sequence is what is known of whether one operation took effect before another.
type sequence struct {
	order.Proof
	// estimated says that it holds between the middles of their spans, and late
	// that one of those is a commit that no span marks.
	estimated, late bool
	// onOneHost says that it is proved if the two ran on one host, as they did
	// if the store that each reached on its own host is the same.
	onOneHost bool
}

func (q sequence) holds() bool { return q.Holds || q.estimated }

// before weighs whether a, which had taken effect by an event, did so before b could.
func (s *scan) before(a *item, by graph.ID, b *item) sequence {
	q := s.proved(by, b.Visible, [2]*history.Store{a.Store, b.Store})
	q.late = a.late || b.late
	q.estimated = !q.Holds && by != graph.None && s.timed && !s.SelfContained(a.Start) && (q.onOneHost || s.seemsBefore(a, b))
	return q
}

// proved seeks proof that one event came before another, in two calls to the given stores.
func (s *scan) proved(x, y graph.ID, stores [2]*history.Store) sequence {
	q := sequence{Proof: s.Earlier(x, y)}
	if stores[0].Unplaced && stores[1].Unplaced && x != graph.None && y != graph.None && !s.Clocks.Disagree() {
		from, to := s.Events[x].Time, s.Events[y].Time
		q.onOneHost = from != event.NoTime && to != event.NoTime && to-from >= max(s.Resolution(x), s.Resolution(y))
	}
	return q
}

// seemsBefore reports whether the middle of one operation lies before that of
// another so clearly that this order is three times as probable as the other. Each took effect anywhere in its
// span, and began anywhere in its step of time. The clocks count as right,
// unless some are known to be off.
func (s *scan) seemsBefore(a, b *item) bool {
	stepA, stepB := float64(s.Resolution(a.Start)-1), float64(s.Resolution(b.Start)-1)
	apart := float64(b.middle()-a.middle()) + (stepB-stepA)/2
	if apart <= 0 {
		return false
	}
	widths := [...]float64{float64(a.until - a.at), float64(b.until - b.at), stepA, stepB, 0}
	if s.options.SkewKnown || s.Clocks.Disagree() {
		gap := s.Clocks.Between(a.Start, b.Start)
		widths[4] = max(0, float64(gap.Max)-float64(gap.Min)-2*max(stepA, stepB))
	}
	variance := 0.0
	for _, width := range widths {
		variance += width * width / 12
	}
	if a.late || b.late {
		variance *= 2 // where such a commit lies is itself an estimate
	}
	return apart*apart > variance/2
}

// orders adds a sequence as a premise.
func (s *scan) orders(w *Witness, o ordering, q sequence) {
	switch {
	case q.Holds:
		s.proves(w, o, q.Proof)
	case q.estimated:
		if w.rest(0, o.estimated.Is(history.Inferred)); q.late {
			w.rest(0, lateCommit.Is(history.Inferred))
		}
	default:
		w.rest(0, o.unknown.Is(history.Open))
	}
}

// recorded reports whether sequences are proved without any assumption.
func (s *scan) recorded(sequences ...sequence) bool {
	return !slices.ContainsFunc(sequences, func(q sequence) bool { return !q.Holds || q.Assumed && !s.options.SkewKnown })
}

// sure reports whether sequences are recorded, or as sure as that the two met in one store.
func (s *scan) sure(sequences ...sequence) bool {
	return !slices.ContainsFunc(sequences, func(q sequence) bool { return !q.onOneHost && !s.recorded(q) })
}

var lateCommit = &history.Claim{
	Text: "the commit came some time after the change",
	Why:  "No span marks the commit, but other runs of this code kept their rivals' changes waiting, as a transaction does.",
}

var missedEachOther = &history.Claim{Topic: history.Miss, Text: "A and B ran one after the other"}

// apart seeks proof that a came before b, or c before d.
func (s *scan) apart(a, b, c, d graph.ID) order.Proof {
	if proof := s.Earlier(a, b); proof.Holds {
		return proof
	}
	return s.Earlier(c, d)
}

// far reports whether two things were proved to be a whole window apart.
func (s *scan) far(apart order.Proof) bool {
	return apart.Holds && apart.Margin >= int64(s.options.Window)
}

func (w *Witness) miss(apart order.Proof) {
	w.Margin = apart.Margin
	w.rest(0, missedEachOther.Is(history.Recorded))
}

var (
	sameResource = &history.Claim{Topic: history.Row, Text: "A and B worked on the same row or key"}
	tookEffect   = &history.Claim{Topic: history.Effect, Text: "their changes took effect"}
	sameFields   = &history.Claim{Text: "they touched the same field", Why: "The spans do not name every field, so the two may have touched different ones."}
	oneRequest   = &history.Claim{Text: history.SameStore.Text, Why: "They reached it by different addresses, but one request reads from one of them and writes to the other."}
)

// ground adds what any witness on data rests on: the premises of its
// operations, and that they met in one store. It reports false if they did not.
func (s *scan) ground(w *Witness) bool {
	w.restOnSteps(sameResource, func(*history.Operation, history.Premise) bool { return true })
	a, b := w.A().Main.Store, w.B().Main.Store
	premise, may := a.Same(b)
	if read := w.A().Read; premise.Basis == history.Recorded && read != nil && read.Resource == w.Resource {
		var same bool
		premise, same = read.Store.Same(a)
		b, may = read.Store, may && same
	}
	if premise.Claim == history.TwoAddresses && (s.bridged[[2]string{a.Address, b.Address}] || s.bridged[[2]string{b.Address, a.Address}]) {
		premise = oneRequest.Is(history.Inferred)
	}
	if a.System != "" {
		w.rest(0, premise)
	}
	return may
}

// restOnSteps adds those premises of a witness's operations that apply.
// Where none is about a row it records the claim rows, unless that is nil.
func (w *Witness) restOnSteps(rows *history.Claim, applies func(*history.Operation, history.Premise) bool) {
	var doubted [history.Miss]bool
	for i := range w.Parties {
		p := &w.Parties[i]
		take := func(o *history.Operation) {
			for _, premise := range o.Premises {
				if applies(o, premise) {
					doubted[premise.Topic] = true
					w.rest(i, premise)
				}
			}
		}
		if p.Read != nil {
			take(p.Read)
		}
		for _, o := range p.Asides {
			take(o)
		}
		take(p.Main)
	}
	if !doubted[history.Row] && rows != nil {
		w.rest(0, rows.Is(history.Recorded))
	}
	if !doubted[history.Effect] {
		w.rest(0, tookEffect.Is(history.Recorded))
	}
}

// meets reports whether two operations may touch one column, and whether they surely do.
func meets(a, b *history.Operation) (may, surely bool) {
	part := func(o *history.Operation) history.Part {
		if o.Op.Changes() {
			return history.Part{Shape: o.Shape, Fits: history.Changes}
		}
		return history.Part{Shape: o.Shape, Fits: history.Touches}
	}
	return history.Share(part(a), part(b))
}

// meet is ground for a witness that needs only its two main operations to touch one column.
func (s *scan) meet(w *Witness) bool {
	may, surely := meets(w.A().Main, w.B().Main)
	w.unless(!surely, sameFields)
	return may && s.ground(w)
}

// saw reports whether a read's version shows that it followed a change.
func saw(read, change *history.Operation) bool {
	return read.Op == history.Read && read.Is(history.Versioned) && change.Is(history.Versioned) && read.Version >= change.Version
}
