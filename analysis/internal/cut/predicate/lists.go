package predicate

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/causal/causal/analysis/internal/graph"
)

// identifier resolves processes, or the name of a process or service.
func (b *binder) identifier(name string) ast.Node {
	found := b.named[name]
	switch {
	case len(found) == 1:
		return wrap(member{process: found[0]})
	case len(found) > 1:
		return listOf(found)
	case name == "processes":
		return listOf(b.matching("*"))
	case name == "in_flight":
		return b.inFlight(nil)
	case slices.Contains(b.variables, name):
		return b.fail("say whose %s: PROCESS.%s, or any(processes, .%s)", name, name, name)
	}
	return b.noProcess(name)
}

func (b *binder) noProcess(name string) ast.Node {
	var known []string
	for _, p := range b.history.Graph.Processes {
		known = append(known, p.Name)
	}
	return b.fail("there is no process %q%s", name, b.names.Suggest(name, known))
}

func listOf(processes []graph.ProcessIndex) ast.Node {
	list := &ast.ArrayNode{}
	for _, p := range processes {
		list.Nodes = append(list.Nodes, wrap(member{process: p}))
	}
	return list
}

// matching returns the processes that a name, a service or a glob stands for.
func (b *binder) matching(pattern string) (found []graph.ProcessIndex) {
	if found = b.named[pattern]; len(found) > 0 {
		return found
	}
	glob, err := b.names.Glob(pattern)
	if err != nil {
		b.fail("%w", err)
		return nil
	}
	for i, p := range b.history.Graph.Processes {
		if glob.MatchString(p.Name) {
			found = append(found, graph.ProcessIndex(i))
		}
	}
	if len(found) == 0 {
		b.noProcess(pattern)
	}
	return found
}

// processesIn reads an argument that stands for processes.
func (b *binder) processesIn(nodes ...ast.Node) (found []graph.ProcessIndex) {
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.StringNode:
			found = append(found, b.matching(n.Value)...)
		case *ast.ArrayNode:
			found = append(found, b.processesIn(n.Nodes...)...)
		default:
			m, ok := unwrap[member](node)
			if !ok {
				b.fail("name processes as a or \"a\", or with a glob such as \"db/*\"")
			}
			found = append(found, m.process)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

var functions = []string{"process", "processes", "in_flight", "count", "all", "any", "none", "one", "sum"}

func (b *binder) call(n *ast.CallNode, element ast.Node) ast.Node {
	arguments := b.bindAll(n.Arguments, element)
	if method, ok := n.Callee.(*ast.MemberNode); ok {
		owner, isProcess := unwrap[member](b.single(b.bind(method.Node, element)))
		name, isName := method.Property.(*ast.StringNode)
		if !isProcess || !isName || owner.path != "" {
			return b.fail("only a process has functions such as %s", n.Callee)
		}
		return b.method(owner.process, name.Value, arguments)
	}
	switch name := n.Callee.String(); name {
	case "process":
		if len(arguments) != 1 {
			return b.fail("process takes one name")
		}
		fallthrough
	case "processes":
		if len(arguments) == 0 {
			return listOf(b.matching("*"))
		}
		found := b.processesIn(arguments...)
		if name == "process" && len(found) == 1 {
			return wrap(member{process: found[0]})
		}
		return listOf(found)
	case "in_flight":
		return b.inFlight(arguments)
	case "open", "spans", "holds":
		return b.fail("say whose: PROCESS.%s(…), or any(processes, .%s(…))", name, name)
	default:
		return b.fail("there is no function %s; there are %s", name, strings.Join(functions, ", "))
	}
}

// single refuses several processes where one is needed.
func (b *binder) single(node ast.Node) ast.Node {
	list, ok := node.(*ast.ArrayNode)
	if !ok || len(list.Nodes) == 0 {
		return node
	}
	first, ok := unwrap[member](list.Nodes[0])
	if !ok {
		return node
	}
	return b.fail("that name fits %d processes: name one, such as %s, or ask any(NAME, …) or all(NAME, …)",
		len(list.Nodes), b.history.Graph.Processes[first.process].Name)
}

func (b *binder) builtin(n *ast.BuiltinNode, element ast.Node) ast.Node {
	if n.Name == "now" || len(n.Arguments) == 0 {
		return b.fail("a condition cannot use %s", n)
	}
	if inner, ok := n.Arguments[0].(*ast.BuiltinNode); ok && n.Name == "len" && inner.Name == "filter" {
		n = &ast.BuiltinNode{Name: "count", Arguments: inner.Arguments}
	}
	first := b.bind(n.Arguments[0], element)
	if b.loops == 0 && slices.Contains([]string{"count", "all", "any", "none", "one", "sum", "map"}, n.Name) {
		if _, isProcess := unwrap[member](first); isProcess {
			first = &ast.ArrayNode{Nodes: []ast.Node{first}}
		} else if pattern, ok := first.(*ast.StringNode); ok {
			first = listOf(b.matching(pattern.Value))
		}
		if list, ok := first.(*ast.ArrayNode); ok {
			return b.unroll(n, list.Nodes)
		}
	}
	return &ast.BuiltinNode{Name: n.Name, Arguments: append([]ast.Node{first}, b.bindAll(n.Arguments[1:], element)...)}
}

// unroll spells out a loop over a list that is the same at every cut.
func (b *binder) unroll(loop *ast.BuiltinNode, items []ast.Node) ast.Node {
	if body, ok := loop.Arguments[len(loop.Arguments)-1].(*ast.PredicateNode); ok {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = b.bind(body.Node, item)
		}
	}
	switch loop.Name {
	case "map":
		return &ast.ArrayNode{Nodes: items}
	case "sum":
		return &ast.BuiltinNode{Name: "sum", Arguments: []ast.Node{&ast.ArrayNode{Nodes: items}}}
	}
	parts := make(tally, len(items))
	for i, item := range items {
		parts[i] = b.literal(item)
	}
	switch loop.Name {
	case "all":
		return wrap(atLeast(len(parts), parts...))
	case "any":
		return wrap(atLeast(1, parts...))
	case "none":
		return wrap(atLeast(1, parts...).not())
	case "one":
		return b.binary("==", wrap(parts), &ast.IntegerNode{Value: 1})
	}
	return wrap(parts)
}
