package graph

// ancestors is a forest of spans in which any ancestor is found in logarithmic
// time, with one extra pointer a node (Myers's skew-binary jumps).
type ancestors []ancestry

type ancestry struct {
	parent, jump SpanIndex
	depth        int32
}

// attach puts node under parent, which is None or already attached.
func (up ancestors) attach(node, parent SpanIndex) {
	if parent == None {
		up[node] = ancestry{parent: None, jump: node}
		return
	}
	above := up[parent]
	jump := parent
	if next := up[above.jump]; above.depth-next.depth == next.depth-up[next.jump].depth {
		jump = next.jump
	}
	up[node] = ancestry{parent, jump, above.depth + 1}
}

// climb returns the nearest of node and its ancestors that is high enough, or
// None. Whatever is above a high enough node must be high enough too.
func (up ancestors) climb(node SpanIndex, highEnough func(SpanIndex) bool) SpanIndex {
	for node != None && !highEnough(node) {
		if own := up[node]; own.parent != None && !highEnough(own.jump) {
			node = own.jump
		} else {
			node = own.parent
		}
	}
	return node
}

func (up ancestors) atDepth(node SpanIndex, depth int32) SpanIndex {
	return up.climb(node, func(n SpanIndex) bool { return up[n].depth <= depth })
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
	up := g.tree
	depth := min(up[a].depth, up[b].depth)
	a, b = up.atDepth(a, depth), up.atDepth(b, depth)
	for a != b && up[a].parent != up[b].parent {
		if up[a].jump != up[b].jump {
			a, b = up[a].jump, up[b].jump
		} else {
			a, b = up[a].parent, up[b].parent
		}
	}
	return a, b
}
