package analysis

import (
	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event/parallel"
)

// Cut is a consistent cut and the global state at it.
type Cut struct {
	// Kind says how it was chosen: "finding", "error", "snapshot", "at",
	// "before", "after", "given", "repaired", "quiet", "witness" or "termination".
	Kind string `json:"kind"`
	// Why says the same in words.
	Why string `json:"why"`
	// Finding is the id of the finding that it shows, if any.
	Finding string `json:"finding,omitempty"`
	// At is the time of the latest event inside.
	At Moment `json:"at"`
	// Frontier names every process.
	Frontier Frontier  `json:"frontier"`
	InFlight []Message `json:"in_flight"`
	// Processes has the state of each process with an event inside, by name.
	Processes []ProcessState `json:"processes"`
	// Timing is set for a cut that was made at a time.
	Timing *CutTiming `json:"timing,omitempty"`
}

// Message is a message between two processes, or from one to itself.
type Message struct {
	Send string `json:"send"`
	// Receive is nil when the arrival was never recorded.
	Receive *string `json:"receive"`
	From    string  `json:"from"`
	To      string  `json:"to,omitempty"`
	// Kind is "call", "reply", "message", "link", "version" or "clock".
	Kind string `json:"kind"`
	// Name is the name of the sending event.
	Name string `json:"name"`
	// ID is the message's causal.send.
	ID      string `json:"id,omitempty"`
	TraceID string `json:"trace_id,omitempty"`
}

// ProcessState is what one process was doing at a cut.
type ProcessState struct {
	Process string `json:"process"`
	// Last is its last event inside the cut.
	Last Event `json:"last"`
	// Focus says that the cut was chosen for an event of this process.
	Focus bool `json:"focus,omitempty"`
	// OpenSpans are oldest first.
	OpenSpans []OpenSpan `json:"open_spans"`
	Locks     []HeldLock `json:"locks"`
	// State holds the causal.state.* variables that have been set.
	State map[string]any `json:"state"`

	// values are State's before redaction, so that Diff still sees a change.
	values map[string]any
}

// OpenSpan is a span that starts inside a cut and does not end there.
type OpenSpan struct {
	Name    string `json:"name"`
	Start   string `json:"start"`
	TraceID string `json:"trace_id"`
	SpanID  string `json:"span_id"`
	// Innermost says that none of its children in the process is open.
	Innermost bool `json:"innermost"`
}

// HeldLock is a lock that is acquired inside a cut and not released there.
type HeldLock struct {
	Lock   string `json:"lock"`
	Shared bool   `json:"shared,omitempty"`
	Since  string `json:"since"`
}

// cutIndex is what questions about cuts share.
type cutIndex struct {
	*cut.Poset
	*cut.History
}

func (r *Run) lattice() *cutIndex {
	if r.cutIndex == nil {
		index := &cutIndex{}
		parallel.Do(func() { index.History = cut.NewHistory(r.graph, r.cutHolds()) }, func() { index.Poset = cut.New(r.graph) })
		r.cutIndex = index
	}
	return r.cutIndex
}

// cutHolds lists the holds of real locks: a partition's turn-taking is none.
func (r *Run) cutHolds() (holds []cut.Hold) {
	table := r.accesses()
	for _, hold := range table.Holds {
		if hold.Mechanism == access.Partition {
			continue
		}
		until := hold.Until
		switch {
		case hold.To == graph.None && hold.Acquire.Request == graph.None:
			until = graph.None // neither a release nor the end of a request ends it
		case until != graph.None && r.graph.Events[until].Process == r.graph.Events[hold.From].Process:
			until = max(until, hold.From) // work may outlive its request
		}
		holds = append(holds, cut.Hold{Lock: table.Resources[hold.Lock].Name, Shared: hold.Shared, From: hold.From, To: until})
	}
	return holds
}

// pastOf returns the least consistent cut that holds the events.
func (r *Run) pastOf(events ...graph.ID) cut.Frontier {
	f := r.emptyCut()
	for _, id := range events {
		if id != graph.None {
			at := cut.PointOf(r.graph, id)
			f[at.Process] = max(f[at.Process], at.N)
		}
	}
	return r.lattice().Above(f)
}

func (r *Run) namedFrontier(f cut.Frontier) Frontier {
	named := make(Frontier, len(f))
	for p, n := range f {
		named[r.graph.Processes[p].Name] = int(n)
	}
	return named
}

func (r *Run) describeCut(f cut.Frontier, kind, why string, focus ...graph.ID) Cut {
	c := Cut{
		Kind: kind, Why: why, At: Moment{Time: NoTime}, Frontier: r.namedFrontier(f),
		InFlight: r.describeMessages(r.lattice().InFlight(f)), Processes: []ProcessState{},
	}
	focused := map[graph.ProcessIndex]bool{}
	for _, id := range focus {
		if id != graph.None {
			focused[r.graph.Events[id].Process] = true
		}
	}
	for p := range graph.ProcessIndex(len(f)) {
		if f[p] == 0 {
			continue
		}
		state := r.processState(f, p)
		state.Focus = focused[p]
		c.Processes = append(c.Processes, state)
		if state.Last.At.Time > c.At.Time {
			c.At = state.Last.At
		}
	}
	return c
}

func (r *Run) processState(f cut.Frontier, p graph.ProcessIndex) ProcessState {
	g, history, last := r.graph, r.lattice().History, f.Last(r.graph, p)
	state := ProcessState{
		Process: g.Processes[p].Name, Last: r.event(last),
		OpenSpans: []OpenSpan{}, Locks: []HeldLock{}, State: map[string]any{}, values: map[string]any{},
	}
	open, waiting := history.OpenSpans(f, p), map[graph.SpanIndex]bool{}
	for _, span := range open {
		waiting[g.Spans[span].Parent] = true
	}
	for _, span := range open {
		s := &g.Spans[span]
		state.OpenSpans = append(state.OpenSpans, OpenSpan{
			Name: r.label(s.Start), Start: g.Name(s.Start), TraceID: s.Record.Trace.String(), SpanID: s.Record.ID.String(),
			Innermost: !waiting[span],
		})
	}
	for _, hold := range history.LocksHeld(f, p) {
		state.Locks = append(state.Locks, HeldLock{Lock: hold.Lock, Shared: hold.Shared, Since: g.Name(hold.From)})
	}
	for _, variable := range history.Variables[p] {
		if setting, ok := variable.At(last); ok {
			value := cut.Decode(setting.Value)
			if state.values[variable.Name] = value; r.options.Redact {
				value = redacted
			}
			state.State[variable.Name] = value
		}
	}
	return state
}

func (r *Run) describeMessages(edges []graph.Edge) []Message {
	g, messages := r.graph, make([]Message, len(edges))
	for i, edge := range edges {
		m := Message{
			Send: g.Name(edge.From), From: g.ProcessOf(edge.From).Name, Kind: graph.Message.String(), Name: r.label(edge.From),
			ID: g.Attrs(edge.From).Text(attr.Send), TraceID: g.Trace(edge.From).String(),
		}
		if edge.To != graph.None {
			m.Receive, m.To, m.Kind = new(g.Name(edge.To)), g.ProcessOf(edge.To).Name, edge.Reason.String()
		}
		messages[i] = m
	}
	return messages
}
