package cut

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// History is how the state of a run changed, indexed so that the state at one
// cut costs far less than a pass over the events.
type History struct {
	Graph *graph.Graph
	// Messages are those that arrived, sorted by receipt.
	Messages []graph.Edge
	// Variables are each process's state variables, sorted by name.
	Variables [][]Variable
	// Snapshots are sorted by id.
	Snapshots []Snapshot
	Holds     []Hold

	holds []periods // for each process
	// spanEnds has, for each block of events, the latest end of a span that starts there.
	spanEnds []graph.ID
	// earliest has, for each message, the least Lamport time at which it or a later one of its receiver was sent.
	earliest []int32
}

// Variable is a causal.state.* attribute of one process.
type Variable struct {
	Name string
	// Settings are in the process's order.
	Settings []Setting
}

// Setting gives a variable a value from an event on.
type Setting struct {
	Event graph.ID
	Value event.Value
}

// At returns the setting in force after the given event of the process.
func (v *Variable) At(last graph.ID) (Setting, bool) {
	n := sort.Search(len(v.Settings), func(i int) bool { return v.Settings[i].Event > last })
	if n == 0 {
		return Setting{}, false
	}
	return v.Settings[n-1], true
}

// Snapshot is the events at which processes recorded their state under one id.
type Snapshot struct {
	ID string
	// Events holds the first such event of each process that took part.
	Events []graph.ID
}

// Hold is a lock held from one event until another, which is None if it never ends.
type Hold struct {
	Lock     string
	Shared   bool
	From, To graph.ID
}

// NewHistory indexes the spans, messages and state variables of g, and the given holds.
func NewHistory(g *graph.Graph, holds []Hold) *History {
	n := len(g.Processes)
	h := &History{
		Graph: g, Messages: g.Messages(), Holds: holds,
		Variables: make([][]Variable, n), holds: make([]periods, n),
	}
	snapshots := map[string][]graph.ID{}
	for p := range g.Processes {
		h.readProcess(p, snapshots)
	}
	for _, id := range slices.Sorted(maps.Keys(snapshots)) {
		h.Snapshots = append(h.Snapshots, Snapshot{id, snapshots[id]})
	}
	slices.SortStableFunc(holds, func(a, b Hold) int { return cmp.Compare(a.From, b.From) })
	for i, hold := range holds {
		// The release may be recorded by another process, so LocksHeld checks the end again.
		p, to := g.Events[hold.From].Process, hold.To
		if to != graph.None && g.Events[to].Process != p {
			to = graph.None
		}
		h.holds[p].add(hold.From, to, int32(i))
	}
	h.indexSpans()
	h.indexMessages()
	return h
}

func (h *History) readProcess(p int, snapshots map[string][]graph.ID) {
	g, process := h.Graph, &h.Graph.Processes[p]
	places := map[string]int{}
	var variables []Variable
	for id := process.First; id < process.First+graph.ID(process.Count); id++ {
		if g.Events[id].Marks&graph.HasState == 0 {
			continue
		}
		for key, value := range g.Attrs(id).All() {
			if name, ok := strings.CutPrefix(key, attr.StatePrefix); ok {
				place, known := places[name]
				if !known {
					place, places[name] = len(variables), len(variables)
					variables = append(variables, Variable{Name: name})
				}
				variables[place].Settings = append(variables[place].Settings, Setting{id, value})
			} else if key == attr.Snapshot && value.Text != "" {
				if so := snapshots[value.Text]; len(so) == 0 || so[len(so)-1] < process.First {
					snapshots[value.Text] = append(so, id)
				}
			}
		}
	}
	slices.SortFunc(variables, func(a, b Variable) int { return cmp.Compare(a.Name, b.Name) })
	h.Variables[p] = variables
}

func (h *History) indexSpans() {
	h.spanEnds = make([]graph.ID, len(h.Graph.Events)/periodBlock+1)
	for i := range h.Graph.Spans {
		s := &h.Graph.Spans[i]
		latest := &h.spanEnds[s.Start/periodBlock]
		*latest = max(*latest, period{to: s.End}.end())
	}
}

func (h *History) indexMessages() {
	g := h.Graph
	h.earliest = make([]int32, len(h.Messages))
	for i, m := range h.Messages {
		h.earliest[i] = g.Events[m.From].Lamport
	}
	for _, p := range g.Processes {
		own := h.earliest[graph.FirstInto(h.Messages, p.First):graph.FirstInto(h.Messages, p.First+graph.ID(p.Count))]
		for i := len(own) - 2; i >= 0; i-- {
			own[i] = min(own[i], own[i+1])
		}
	}
}

// InFlight returns the messages sent inside the cut and not received there,
// sorted by send. To is None for one whose arrival was never recorded.
func (h *History) InFlight(f Frontier) (messages []graph.Edge) {
	g, latest := h.Graph, int32(0)
	for p := range graph.ProcessIndex(len(f)) {
		if last := f.Last(g, p); last != graph.None {
			latest = max(latest, g.Events[last].Lamport)
		}
	}
	for i, p := range g.Processes {
		outside, end := p.First+graph.ID(f[i]), p.First+graph.ID(p.Count)
		for at := graph.FirstInto(h.Messages, outside); at < len(h.Messages) && h.Messages[at].To < end && h.earliest[at] <= latest; at++ {
			if f.Holds(g, h.Messages[at].From) {
				messages = append(messages, h.Messages[at])
			}
		}
		for at, _ := slices.BinarySearch(g.Unreceived, p.First); at < len(g.Unreceived) && g.Unreceived[at] < outside; at++ {
			messages = append(messages, graph.Edge{From: g.Unreceived[at], To: graph.None})
		}
	}
	slices.SortFunc(messages, func(a, b graph.Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return messages
}

// OpenSpans returns the spans of a process that start inside the cut and do not end there, oldest first.
func (h *History) OpenSpans(f Frontier, process graph.ProcessIndex) (spans []graph.SpanIndex) {
	g := h.Graph
	for id, last := g.Processes[process].First, f.Last(g, process); id <= last; id++ {
		if h.spanEnds[id/periodBlock] <= last {
			id |= periodBlock - 1
		} else if e := &g.Events[id]; e.Type == graph.SpanStart && (period{to: g.Spans[e.Span].End}).end() > last {
			spans = append(spans, e.Span)
		}
	}
	return spans
}

// HoldsOf returns the holds that begin in a process.
func (h *History) HoldsOf(process graph.ProcessIndex) []Hold {
	list := h.holds[process].list
	if len(list) == 0 {
		return nil
	}
	return h.Holds[list[0].item:][:len(list)]
}

// LocksHeld returns the holds of a process that begin inside the cut and do not end there.
func (h *History) LocksHeld(f Frontier, process graph.ProcessIndex) (holds []Hold) {
	last := f.Last(h.Graph, process)
	for _, p := range h.holds[process].open(last) {
		if hold := h.Holds[p.item]; !f.Holds(h.Graph, hold.To) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// period is something that lasts from one event to another, or to None.
type period struct {
	from, to graph.ID
	item     int32
}

func (p period) end() graph.ID {
	if p.to == graph.None {
		return math.MaxInt32
	}
	return p.to
}

// periods begin and end in one process, and are in order of beginning.
type periods struct {
	list []period
	// ends has the latest end in each block of list, so that a search skips what is over.
	ends []graph.ID
}

// periodBlock is a power of two.
const periodBlock = 64

func (ps *periods) add(from, to graph.ID, item int32) {
	if len(ps.list)%periodBlock == 0 {
		ps.ends = append(ps.ends, 0)
	}
	p, latest := period{from, to, item}, &ps.ends[len(ps.ends)-1]
	ps.list, *latest = append(ps.list, p), max(*latest, p.end())
}

// open returns the periods that begin by an event and end after it.
func (ps *periods) open(at graph.ID) (open []period) {
	for block, end := range ps.ends {
		first := block * periodBlock
		if ps.list[first].from > at {
			break
		}
		if end <= at {
			continue
		}
		for _, p := range ps.list[first:min(first+periodBlock, len(ps.list))] {
			if p.from <= at && p.end() > at {
				open = append(open, p)
			}
		}
	}
	return open
}
