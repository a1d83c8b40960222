package graph

// ladder is a forest of spans in which any ancestor is found in logarithmic
// time, with one extra pointer a node (Myers's skew-binary jumps).
type ladder []rung

type rung struct {
	parent, jump SpanIndex
	depth        int32
}

// attach puts node under parent, which is None or already attached.
func (l ladder) attach(node, parent SpanIndex) {
	if parent == None {
		l[node] = rung{parent: None, jump: node}
		return
	}
	above := l[parent]
	jump := parent
	if next := l[above.jump]; above.depth-next.depth == next.depth-l[next.jump].depth {
		jump = next.jump
	}
	l[node] = rung{parent, jump, above.depth + 1}
}

// climb returns the nearest of node and its ancestors that is high enough, or
// None. Whatever is above a high enough node must be high enough too.
func (l ladder) climb(node SpanIndex, highEnough func(SpanIndex) bool) SpanIndex {
	for node != None && !highEnough(node) {
		if r := l[node]; r.parent != None && !highEnough(r.jump) {
			node = r.jump
		} else {
			node = r.parent
		}
	}
	return node
}

func (l ladder) atDepth(node SpanIndex, depth int32) SpanIndex {
	return l.climb(node, func(n SpanIndex) bool { return l[n].depth <= depth })
}

// Top returns the root or orphan above a span, or the span itself.
func (g *Graph) Top(span SpanIndex) SpanIndex { return g.tree.atDepth(span, 0) }

// Contains reports whether inner is outer or a descendant of it.
func (g *Graph) Contains(outer, inner SpanIndex) bool {
	return g.tree.atDepth(inner, g.tree[outer].depth) == outer
}

// Branches returns the ancestors of a and b (or themselves) at which their
// lines part: two children of one span, or two tops. When one contains the
// other, both results are the outer one.
func (g *Graph) Branches(a, b SpanIndex) (SpanIndex, SpanIndex) {
	l := g.tree
	depth := min(l[a].depth, l[b].depth)
	a, b = l.atDepth(a, depth), l.atDepth(b, depth)
	for a != b && l[a].parent != l[b].parent {
		if l[a].jump != l[b].jump {
			a, b = l[a].jump, l[b].jump
		} else {
			a, b = l[a].parent, l[b].parent
		}
	}
	return a, b
}
