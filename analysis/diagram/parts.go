package diagram

import (
	"cmp"
	"slices"
)

// Part is the events Order[From:To]. It lies between two consistent cuts, so
// every causal path between two of its events stays inside it.
type Part struct{ From, To int32 }

// Len counts the part's events.
func (p Part) Len() int { return int(p.To - p.From) }

// Around returns the least part that holds the events, leaving out any None.
func (g *Graph) Around(events ...ID) (part Part) {
	for _, id := range events {
		if id != None {
			part = part.with(g.Rank[id])
		}
	}
	return part
}

func (p Part) with(rank int32) Part {
	if p.Len() == 0 {
		return Part{rank, rank + 1}
	}
	return Part{min(p.From, rank), max(p.To, rank+1)}
}

// Neighbourhoods shares out a budget of events around the centres. When they
// cannot all have one, the first do. The parts are in order and do not touch.
// With no centre it takes the beginning, and with no budget the whole.
func (p Part) Neighbourhoods(centres []Part, budget int) []Part {
	centres = slices.DeleteFunc(slices.Clone(centres), func(c Part) bool { return c.Len() == 0 })
	for _, centre := range centres {
		p = p.with(centre.From).with(centre.To - 1)
	}
	if budget == 0 || p.Len() <= budget {
		return []Part{p}
	}
	if len(centres) == 0 {
		return []Part{{p.From, p.From + int32(budget)}}
	}
	var chosen []Part
	for _, centre := range centres {
		// A race whose ends lie far apart gets the neighbourhood of each.
		for _, try := range [][]Part{{centre}, {{centre.From, centre.From + 1}, {centre.To - 1, centre.To}}} {
			if _, size := p.widen(slices.Concat(chosen, try), 0); size <= budget {
				chosen = append(chosen, try...)
				break
			}
		}
	}
	// The widest margin that fits.
	least, most := 0, budget
	for least < most {
		middle := (least + most + 1) / 2
		if _, size := p.widen(chosen, middle); size <= budget {
			least = middle
		} else {
			most = middle - 1
		}
	}
	parts, _ := p.widen(chosen, least)
	if len(parts) == 0 {
		return []Part{{centres[0].From, centres[0].From + 1}}
	}
	return parts
}

// widen adds a margin to each centre, within p, and merges those that then touch.
func (p Part) widen(centres []Part, margin int) (parts []Part, size int) {
	for _, c := range slices.SortedFunc(slices.Values(centres), func(a, b Part) int { return cmp.Compare(a.From, b.From) }) {
		c = Part{int32(max(int(p.From), int(c.From)-margin)), int32(min(int(p.To), int(c.To)+margin))}
		if n := len(parts); n > 0 && c.From <= parts[n-1].To {
			parts[n-1].To = max(parts[n-1].To, c.To)
		} else {
			parts = append(parts, c)
		}
	}
	for _, part := range parts {
		size += part.Len()
	}
	return parts, size
}

// Pages covers p with parts of at most size events that overlap by half, so
// that events up to half a part apart are together in one of them.
func (p Part) Pages(size int32) (pages []Part) {
	for from := p.From; ; from += max(1, size/2) {
		if pages = append(pages, Part{from, min(from+size, p.To)}); from+size >= p.To {
			return pages
		}
	}
}
