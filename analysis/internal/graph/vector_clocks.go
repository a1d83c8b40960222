package graph

// move is a vector clock's way into or out of a message.
type move struct {
	process ProcessIndex
	// position is that of the event in its process.
	position int32
	// slot holds the message's vector. It is inverted for a send.
	slot int32
}

// listMoves reduces the run to its sends and receives. A slot is used again
// once the last receiver has merged it.
func (g *Graph) listMoves() (moves []move, slots int) {
	type message struct {
		receivers, slot int32
	}
	sent := make([]message, len(g.Events))
	for _, edge := range g.Crossings {
		sent[edge.From].receivers++
	}
	moves = make([]move, 0, 2*len(g.Crossings))
	var free []int32
	incoming := g.newInboxes()
	for _, id := range g.Order {
		at := move{process: g.Events[id].Process, position: g.Position(id)}
		for _, edge := range incoming.take(at.process, id) {
			m := &sent[edge.From]
			at.slot = m.slot
			moves = append(moves, at)
			if m.receivers--; m.receivers == 0 {
				free = append(free, m.slot)
			}
		}
		if m := &sent[id]; m.receivers > 0 {
			if len(free) == 0 {
				free, slots = append(free, int32(slots)), slots+1
			}
			m.slot, free = free[len(free)-1], free[:len(free)-1]
			at.slot = ^m.slot
			moves = append(moves, at)
		}
	}
	return moves, slots
}

// EachVector visits the events in Order, each with the entries first to end of
// its vector clock, counted in positions. The vector is valid only during the call.
func (g *Graph) EachVector(first, end ProcessIndex, visit func(id ID, vector []int32)) {
	moves, slots := g.listMoves()
	width := int(end - first)
	vectors := make([]int32, (len(g.Processes)+slots)*width)
	row := func(i int) []int32 { return vectors[i*width:][:width] }
	for _, id := range g.Order {
		process, position := g.Events[id].Process, g.Position(id)
		own := row(int(process))
		if first <= process && process < end {
			own[process-first] = position
		}
		for ; len(moves) > 0 && moves[0].process == process && moves[0].position == position; moves = moves[1:] {
			slot := moves[0].slot
			if slot < 0 {
				copy(row(len(g.Processes)+int(^slot)), own)
				continue
			}
			for i, entry := range row(len(g.Processes) + int(slot))[:len(own)] {
				own[i] = max(own[i], entry)
			}
		}
		visit(id, own)
	}
}
