package graph

import "slices"

// Searcher answers questions of order. It keeps its memory between questions,
// so each goroutine needs its own.
type Searcher struct {
	g *Graph

	// visited marks the nodes of steps during a search of enforced edges.
	visited []bool
	steps   []step

	// reached is, for each process, its last event known to precede the target.
	reached []ID
	touched []ProcessIndex
}

// step is an edge that a backward search followed, and the step that it came from.
type step struct {
	Edge
	previous int32
}

// NewSearcher returns a Searcher of g.
func (g *Graph) NewSearcher() *Searcher {
	return &Searcher{g: g, reached: filled[ID](len(g.Processes), None)}
}

// Enforced reports whether the program's structure puts a before b.
func (s *Searcher) Enforced(a, b ID) bool {
	g := s.g
	if from, to := g.Events[a].Trace, g.Events[b].Trace; from != to && from != None && g.island[a] == g.island[b] && g.rank[a] < g.rank[b] && g.inBatch(b) {
		if enforced, decided := s.throughExits(a, b); decided {
			return enforced
		}
	}
	return s.searchEnforced(a, b) != None
}

// HappensBefore reports whether a preceded b in this run.
func (s *Searcher) HappensBefore(a, b ID) bool {
	if s.g.Events[a].Process == s.g.Events[b].Process {
		return a < b
	}
	return s.searchCrossings(a, b, nil) != None
}

// Proved is HappensBefore without the assumed replies.
func (s *Searcher) Proved(a, b ID) bool {
	if s.g.Events[a].Process == s.g.Events[b].Process {
		return a < b
	}
	return s.searchCrossings(a, b, func(e Edge) bool { return e.Reason.Assumed() }) != None
}

// Path returns edges that lead from a to b, all enforced if there are such, or nil.
func (s *Searcher) Path(a, b ID) (path []Edge, enforced bool) {
	if last := s.searchEnforced(a, b); last != None {
		for at := last; at > 0; at = s.steps[at].previous {
			edge := s.steps[at].Edge
			if s.g.isJunction(edge.From) {
				path[len(path)-1].To, path[len(path)-1].Reason = edge.To, edge.Reason
			} else {
				path = append(path, edge)
			}
		}
		return path, true
	}
	if !s.HappensBefore(a, b) {
		return nil, false
	}
	at := a
	if s.g.Events[a].Process != s.g.Events[b].Process {
		for last := s.searchCrossings(a, b, nil); last > 0; last = s.steps[last].previous {
			edge := s.steps[last].Edge
			if at != edge.From {
				path = append(path, Edge{at, edge.From, ProcessOrder})
			}
			path, at = append(path, edge), edge.To
		}
	}
	if at != b {
		path = append(path, Edge{at, b, ProcessOrder})
	}
	return path, false
}

// searchEnforced walks back from b, breadth first, and returns the step that reached a.
func (s *Searcher) searchEnforced(a, b ID) int32 {
	g := s.g
	floor := g.Events[a].Lamport
	if g.island[a] != g.island[b] || g.rank[a] >= g.rank[b] || floor >= g.Events[b].Lamport {
		return None
	}
	if s.visited == nil {
		s.visited = make([]bool, len(g.rank))
	}
	defer func() {
		for _, taken := range s.steps {
			s.visited[taken.From] = false
		}
	}()
	s.steps = append(s.steps[:0], step{Edge{From: b}, None})
	for at := 0; at < len(s.steps); at++ {
		node := s.steps[at].From
		for _, c := range g.causesOf(node) {
			if !c.reason.Enforced() || g.rank[c.from] < g.rank[a] || s.visited[c.from] {
				continue
			}
			if !g.isJunction(c.from) && g.Events[c.from].Lamport < floor {
				continue
			}
			s.visited[c.from] = true
			s.steps = append(s.steps, step{Edge{c.from, node, c.reason}, int32(at)})
			if c.from == a {
				return int32(len(s.steps) - 1)
			}
		}
	}
	return None
}

// searchCrossings walks back from b along whole stretches of processes, and
// returns the step that reached a's process at or after a. With a None it
// explores all of b's past.
func (s *Searcher) searchCrossings(a, b ID, skip func(Edge) bool) int32 {
	g := s.g
	for _, process := range s.touched {
		s.reached[process] = None
	}
	s.touched = s.touched[:0]
	floor, goal := int32(0), ProcessIndex(None)
	if a != None {
		floor, goal = g.Events[a].Lamport, g.Events[a].Process
	}
	s.steps = append(s.steps[:0], step{Edge{From: b}, None})
	for at := 0; at < len(s.steps); at++ {
		from := s.steps[at].From
		process := g.Events[from].Process
		done := s.reached[process]
		if from <= done {
			continue
		}
		if done == None {
			s.touched, done = append(s.touched, process), g.Processes[process].First-1
		}
		s.reached[process] = from
		for i := g.firstCrossing(from+1) - 1; i >= 0; i-- {
			edge := g.Crossings[i]
			if edge.To <= done || g.Events[edge.To].Lamport <= floor {
				break
			}
			source := &g.Events[edge.From]
			if source.Lamport < floor || edge.From <= s.reached[source.Process] || skip != nil && skip(edge) {
				continue
			}
			s.steps = append(s.steps, step{edge, int32(at)})
			if source.Process == goal {
				return int32(len(s.steps) - 1)
			}
		}
	}
	return None
}

// Past returns the event's vector clock: how many events of each process
// precede it or are it.
func (s *Searcher) Past(id ID) []int32 {
	s.searchCrossings(None, id, nil)
	vector := make([]int32, len(s.g.Processes))
	for _, process := range s.touched {
		vector[process] = s.g.Position(s.reached[process])
	}
	return vector
}

// Unaffected returns how many events of each process neither follow the event
// nor are it: the greatest consistent cut without it.
func (g *Graph) Unaffected(id ID) []int32 {
	vector := make([]int32, len(g.Processes))
	affected := make([]bool, len(g.Processes))
	incoming := g.newInboxes()
	for _, at := range g.Order {
		process := g.Events[at].Process
		if affected[process] {
			continue
		}
		affected[process] = at == id || slices.ContainsFunc(incoming.take(process, at), func(edge Edge) bool {
			return g.Position(edge.From) > vector[g.Events[edge.From].Process]
		})
		if !affected[process] {
			vector[process]++
		}
	}
	return vector
}
