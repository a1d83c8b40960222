package analysis

import (
	"github.com/causal/causal/analysis/internal/describe"
	"github.com/causal/causal/analysis/internal/graph"
)

// Event is a span's start or end, a span event or a log record. Its ID is
// PROCESS#N: the process's N-th event.
type Event = describe.Event

// Moment is a time on the reference clock, with its error.
type Moment = describe.Moment

// Time is nanoseconds since the Unix epoch, or NoTime. In JSON it is RFC 3339
// with nine decimals, or null.
type Time = describe.Time

// NoTime is a time that is not known.
const NoTime = describe.NoTime

func (r *Run) describer() describe.Describer {
	return describe.Describer{Graph: r.graph, Clocks: r.clocks, Redactor: r.redactor()}
}

func (r *Run) event(id graph.ID) Event   { return r.describer().Event(id) }
func (r *Run) moment(id graph.ID) Moment { return r.describer().Moment(id) }
func (r *Run) label(id graph.ID) string  { return r.describer().Label(id) }

// Period returns the first and last time of the run on the reference clock, or
// NoTime when no event has a time.
func (r *Run) Period() (first, last Time) { return r.describer().Period() }
