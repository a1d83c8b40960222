package answer

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/lookup"
)

// DefaultBudget is a few seconds of search. A search keeps at most about a byte for each step.
const DefaultBudget = 200_000_000

// Scope bounds a question about many cuts. The zero value is the whole run.
type Scope struct {
	// From is an event or a frontier such as "p=3,q=5" that every cut must hold.
	// To is one that no cut may go beyond in the processes that it names.
	From, To string
	// Since and Until keep the cuts from At(Since) to At(Until).
	Since, Until time.Time
	// Budget limits the searches that can take exponential time. Zero is DefaultBudget.
	Budget int64
}

func (s Scope) budget() int64 { return cmp.Or(s.Budget, DefaultBudget) }

func (x *Index) rangeOf(scope Scope) (within cut.Range, err error) {
	if scope.Budget < 0 {
		return within, errors.New("the budget cannot be negative")
	}
	if within.Low, err = x.boundOf(scope.From, x.emptyCut(), false); err != nil {
		return within, err
	}
	if within.High, err = x.boundOf(scope.To, cut.Whole(x.graph), true); err != nil {
		return within, err
	}
	if within.Low, err = x.boundAt(scope.Since, within.Low, cut.Join); err != nil {
		return within, err
	}
	if within.High, err = x.boundAt(scope.Until, within.High, cut.Meet); err != nil {
		return within, err
	}
	within = cut.Range{Low: x.poset.Above(within.Low), High: x.poset.Below(within.High)}
	if beyond := x.ranges(within.High, within.Low); len(beyond) > 0 {
		return within, fmt.Errorf("the window holds no consistent cut: its start needs %s#%d, which lies beyond its end", beyond[0].Process, beyond[0].Last)
	}
	return within, nil
}

func (x *Index) boundOf(text string, base cut.Frontier, atEnd bool) (cut.Frontier, error) {
	if text == "" {
		return base, nil
	}
	first, last, err := lookup.Event(x.graph, text)
	if err == nil {
		if atEnd {
			first = last
		}
		base[x.graph.Events[first].Process] = x.graph.Position(first)
		return base, nil
	}
	if !strings.ContainsAny(text, "=,") {
		return nil, err
	}
	named, err := ParseFrontier(text)
	if err != nil {
		return nil, err
	}
	f, _, err := x.resolveFrontier(named, base)
	return f, err
}

func (x *Index) boundAt(t time.Time, base cut.Frontier, combine func(a, b cut.Frontier) cut.Frontier) (cut.Frontier, error) {
	if t.IsZero() {
		return base, nil
	}
	at, err := x.nanoseconds(t)
	if err != nil {
		return nil, err
	}
	_, f := x.atTime(at)
	return combine(base, f), nil
}

// Set is the consistent cuts within a scope, or only the quiet ones.
type Set struct {
	index  *Index
	poset  *cut.Poset // nil for an empty set
	within cut.Range
	budget int64
}

// Within returns the consistent cuts within a scope. With quiet it keeps those with nothing in flight.
func (x *Index) Within(scope Scope, quiet bool) (*Set, error) {
	within, err := x.rangeOf(scope)
	if err != nil {
		return nil, err
	}
	set := &Set{x, x.poset, within, scope.budget()}
	if quiet {
		var found bool
		if set.poset, set.within, found = x.History.Quiet(within); !found {
			set.poset = nil
		}
	}
	return set, nil
}

// Count is a number of cuts, the empty one included.
type Count struct {
	// Count is only a lower bound when the budget ran out, and AtMost an upper one.
	Count  *big.Int `json:"count"`
	Exact  bool     `json:"exact"`
	AtMost *big.Int `json:"at_most"`
}

// Count counts the cuts without listing them.
func (s *Set) Count() Count {
	if s.poset == nil {
		return Count{new(big.Int), true, new(big.Int)}
	}
	least, most := s.poset.Count(s.within, s.budget)
	return Count{least, least.Cmp(most) == 0, new(big.Int).Set(most)}
}

// Outline is a Cut without the state of its processes.
type Outline struct {
	Frontier Frontier  `json:"frontier"`
	InFlight []Message `json:"in_flight"`
}

// All yields the cuts in lexical order, by the processes' names.
func (s *Set) All() iter.Seq[Outline] {
	return func(yield func(Outline) bool) {
		if x := s.index; s.poset != nil {
			s.poset.Each(s.within, func(f cut.Frontier, _ int64) bool {
				return yield(Outline{x.namedFrontier(f), x.describeMessages(x.History.InFlight(f))})
			})
		}
	}
}
