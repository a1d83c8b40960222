package analysis

import (
	"time"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/cut/answer"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
)

type (
	// Frontier says how many events of each process a cut holds. It has Meet and Join.
	Frontier = answer.Frontier
	// Cut is a consistent cut and the global state at it. It has Diff.
	Cut = answer.Cut
	// CutProcess is what one process was doing at a cut.
	CutProcess = answer.ProcessState
	// CutSpan is a span that is open at a cut.
	CutSpan = answer.OpenSpan
	// CutLock is a lock that is held at a cut.
	CutLock = answer.HeldLock
	// CutMessage is a message that crosses a cut.
	CutMessage = answer.Message
	// CutTiming says how well the clocks could place a cut.
	CutTiming = answer.Timing
	// CutEvents is the consecutive events of a process between two cuts.
	CutEvents = answer.EventRange
	// CutDiff is what changes from one cut to another.
	CutDiff = answer.Diff
	// CutCheck says whether a cut is consistent, and gives the nearest that are.
	CutCheck = answer.Check
	// CutScope bounds a question about many cuts. The zero value is the whole run.
	CutScope = answer.Scope
	// CutCount is a number of cuts, or bounds on it.
	CutCount = answer.Count
	// CutOutline is a Cut without the state of its processes.
	CutOutline = answer.Outline
	// CutDetection says whether a condition on the global state held.
	CutDetection = answer.Detection
	// CutRestorePoints is a chain of cuts with nothing in flight.
	CutRestorePoints = answer.RestorePoints
	// CutTermination says whether the run came to rest.
	CutTermination = answer.Termination
)

// DefaultBudget is the CutScope.Budget that zero stands for: a few seconds of search.
const DefaultBudget = answer.DefaultBudget

// ParseFrontier reads "p=3,q=5" or "p#3,q#5". A name may hold commas.
func ParseFrontier(text string) (Frontier, error) { return answer.ParseFrontier(text) }

// Cuts answers the questions about a run's consistent cuts, which docs/cuts.md
// describes. Using it counts as using the Run.
type Cuts struct{ run *Run }

// Cuts leads to the questions about what state the whole system was in.
func (r *Run) Cuts() Cuts { return Cuts{r} }

// Candidates returns the few cuts that are worth a reviewer's time: at each top
// finding, before the first error that reaches a root span, and at each snapshot.
func (c Cuts) Candidates() []Cut {
	seeds := c.run.cutSeeds()
	return c.run.cuts().Candidates(seeds)
}

// At returns the cut at a time on the reference clock.
func (c Cuts) At(t time.Time) (Cut, error) { return c.run.cuts().At(t) }

// AtEvent returns the cut that ends a process at an event, with the others placed by their clocks.
func (c Cuts) AtEvent(name string) (Cut, error) { return c.run.cuts().AtEvent(name) }

// Before returns the greatest cut without an event, or any of a span.
func (c Cuts) Before(name string) (Cut, error) { return c.run.cuts().Before(name) }

// After returns the least cut that holds an event, or all of a span.
func (c Cuts) After(name string) (Cut, error) { return c.run.cuts().After(name) }

// Check says whether a frontier is a consistent cut.
func (c Cuts) Check(f Frontier) (CutCheck, error) { return c.run.cuts().Check(f) }

// Possibly says whether a condition holds at some cut.
func (c Cuts) Possibly(condition string, scope CutScope) (CutDetection, error) {
	return c.run.cuts().Possibly(condition, scope)
}

// Definitely says whether every order of events passes through a cut at which a condition holds.
func (c Cuts) Definitely(condition string, scope CutScope) (CutDetection, error) {
	return c.run.cuts().Definitely(condition, scope)
}

// Within returns the cuts in a scope, as a set that has Count and All. With
// quiet it keeps those with nothing in flight.
func (c Cuts) Within(scope CutScope, quiet bool) (*answer.Set, error) {
	return c.run.cuts().Within(scope, quiet)
}

// RestorePoints finds the quiet cuts to go back to from the end of a scope.
func (c Cuts) RestorePoints(scope CutScope) (CutRestorePoints, error) {
	return c.run.cuts().RestorePoints(scope)
}

// Termination finds the first cut from which on all is idle and nothing is in flight.
func (c Cuts) Termination() CutTermination { return c.run.cuts().Termination() }

// Narrow keeps of a cut's state what a filter's services, traces and resources
// show. The frontier stays whole.
func (c Cuts) Narrow(whole Cut, filter Filter) (Cut, error) {
	v, err := c.run.compile(filter)
	if err != nil {
		return Cut{}, err
	}
	return c.run.cuts().Narrow(whole, v.showsProcess, v.showsTrace, v.showsResource), nil
}

func (r *Run) cuts() *answer.Index {
	if r.cutIndex == nil {
		r.cutIndex = answer.New(r.describer(), r.cutHolds)
	}
	return r.cutIndex
}

// cutSeed and cutHolds are all that cuts know of races.
type cutSeed = answer.Seed

// cutHolds lists the holds that were asked for: a partition's turn-taking is
// none, and nor is the lock that any change takes.
func (r *Run) cutHolds() (holds []cut.Hold) {
	for _, hold := range r.history().Holds {
		if !isAskedFor(hold) {
			continue
		}
		until := hold.Until
		switch {
		case hold.To == graph.None && hold.Acquire.Request == nil:
			until = graph.None // neither a release nor the end of a request ends it
		case until != graph.None && r.graph.Events[until].Process == r.graph.Events[hold.From].Process:
			until = max(until, hold.From) // work may outlive its request
		}
		holds = append(holds, cut.Hold{Lock: r.recorded(hold.Lock().Name), Shared: hold.Shared, From: hold.From, To: until})
	}
	return holds
}

func isAskedFor(hold *history.Hold) bool {
	return hold.Mechanism != history.Partition && !hold.Acquire.Op.Changes()
}
