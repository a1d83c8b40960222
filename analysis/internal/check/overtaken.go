package check

import (
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/analysis/internal/order"
)

func init() {
	register(&Kind{Name: "overtaken", Noun: "overtaking", Rank: 60, Check: findOvertaken, Picture: drawOvertaken, Fixes: Fixes{"": {
		"Number the messages, and have the receiver refuse one that is older than the last it applied.",
		"Send all of one key's messages through one partition, and handle them one at a time.",
	}}})
}

func drawOvertaken(w *Witness, t order.Timing) Picture {
	sent := t.Spans[w.A().Sender].Start
	return Picture{
		append(eventsOf(w.A().Main), sent), vulnerable + "A is sent but has not taken effect",
		[]graph.ID{w.B().Main.Start, sent}, "the later one is taking effect",
	}
}

var (
	reversed    = says(0, "A was sent first, but B took effect first.")
	sentFirst   = newOrdering("the sender was done with A before it began B")
	landedFirst = newOrdering("B took effect before A")
)

func findOvertaken(s *scan) {
	if len(s.items) > 1 && s.items[0].Op == history.Handle {
		s.findOvertakenMessages()
	}
	for _, f := range s.forks() {
		if proof := s.overtook(f); proof.Holds {
			a, b := f.parties()
			w := s.begin(reversed, a, b)
			w.rest(0, sentFirst.proved.Is(history.Recorded))
			if s.proves(w, landedFirst, proof); s.meet(w) {
				s.report(w)
			}
		}
	}
}

// findOvertakenMessages finds, on one partition or key, a message that was
// first handled only after a later one of the same sender.
func (s *scan) findOvertakenMessages() {
	var firsts []Party
	seen := map[graph.SpanIndex]bool{}
	for _, it := range s.items {
		if sender := s.senderOf(s.Events[it.Start].Span); sender != graph.None && !seen[sender] {
			seen[sender] = true
			firsts = append(firsts, Party{Main: it.Operation, Sender: sender})
		}
	}
	for _, own := range groupBy(firsts, func(p Party) graph.ProcessIndex { return s.Spans[p.Sender].Process }) {
		// ahead is, of those handled so far, the one that was sent last.
		ahead := own[0]
		for _, late := range own[1:] {
			if s.Spans[late.Sender].Start > s.Spans[ahead.Sender].Start {
				ahead = late
				continue
			}
			sent := s.Earlier(s.Spans[late.Sender].End, s.Spans[ahead.Sender].Start)
			if handled := s.Earlier(ahead.Main.End, late.Main.Start); sent.Holds && handled.Holds {
				w := s.begin(reversed, late, ahead)
				s.proves(w, sentFirst, sent)
				s.proves(w, landedFirst, handled)
				w.Margin = handled.Margin
				s.report(w)
			}
		}
	}
}
