package predicate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// binder copies a parsed expression, unrolling its loops over processes and
// replacing names with constant nodes that hold an input or a member. It keeps
// the first error and goes on with nil.
type binder struct {
	*Predicate
	history *cut.History
	names   Names
	// named has the processes for each name of a process or service.
	named     map[string][]graph.ProcessIndex
	variables []string // of all processes, sorted
	signals   map[member]*signal
	// These are filled when first needed. values has each variable's texts.
	values               map[string]map[string]bool
	spanNames, lockNames map[string]bool
	// loops counts the enclosing loops over values that are only known at a cut.
	loops int
	nodes int
}

// mostNodes limits an expression with its loops unrolled.
const mostNodes = 1_000_000

func newBinder(history *cut.History, names Names) *binder {
	b := &binder{
		Predicate: &Predicate{}, history: history, names: names,
		named: map[string][]graph.ProcessIndex{}, signals: map[member]*signal{}, values: map[string]map[string]bool{},
	}
	for i, p := range history.Graph.Processes {
		b.named[p.Service] = append(b.named[p.Service], graph.ProcessIndex(i))
		// A log may name its process SERVICE/INSTANCE without naming the service apart.
		if service, _, ok := strings.Cut(p.Name, "/"); ok && service != p.Service {
			b.named[service] = append(b.named[service], graph.ProcessIndex(i))
		}
		for _, v := range history.Variables[i] {
			b.variables = append(b.variables, v.Name)
		}
	}
	for i, p := range history.Graph.Processes {
		b.named[p.Name] = []graph.ProcessIndex{graph.ProcessIndex(i)}
	}
	slices.Sort(b.variables)
	b.variables = slices.Compact(b.variables)
	return b
}

func (b *binder) fail(format string, args ...any) ast.Node {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
	return &ast.NilNode{}
}

func (b *binder) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(b.Notes, text) {
		b.Notes = append(b.Notes, text)
	}
}

func wrap(value any) ast.Node { return &ast.ConstantNode{Value: value} }

func unwrap[T any](node ast.Node) (value T, ok bool) {
	if constant, isConstant := node.(*ast.ConstantNode); isConstant {
		value, ok = constant.Value.(T)
	}
	return value, ok
}

// bind copies node. element is what # stands for, or nil.
func (b *binder) bind(node, element ast.Node) ast.Node {
	if b.nodes++; b.err != nil || b.nodes > mostNodes {
		return b.fail("the condition has more than %d parts once it is spelt out for each process", mostNodes)
	}
	switch n := node.(type) {
	case *ast.NilNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.StringNode:
		return node
	case *ast.IdentifierNode:
		return b.identifier(n.Value)
	case *ast.PointerNode:
		if element == nil {
			return node
		}
		if n.Name == "" {
			return element
		}
	case *ast.UnaryNode:
		operand := b.bind(n.Node, element)
		if (n.Operator == "!" || n.Operator == "not") && b.loops == 0 {
			return wrap(b.literal(operand).not())
		}
		return &ast.UnaryNode{Operator: n.Operator, Node: operand}
	case *ast.BinaryNode:
		return b.binary(n.Operator, b.bind(n.Left, element), b.bind(n.Right, element))
	case *ast.ConditionalNode:
		condition := b.bind(n.Cond, element)
		if b.loops == 0 {
			condition = wrap(b.literal(condition))
		}
		return &ast.ConditionalNode{Ternary: true, Cond: condition, Exp1: b.bind(n.Exp1, element), Exp2: b.bind(n.Exp2, element)}
	case *ast.ChainNode:
		inner := b.bind(n.Node, element)
		if _, resolved := inner.(*ast.ConstantNode); resolved {
			return inner
		}
		return &ast.ChainNode{Node: inner}
	case *ast.MemberNode:
		return b.member(b.bind(n.Node, element), b.bind(n.Property, element), n.Optional)
	case *ast.ArrayNode:
		return &ast.ArrayNode{Nodes: b.bindAll(n.Nodes, element)}
	case *ast.PredicateNode:
		b.loops++
		defer func() { b.loops-- }()
		return &ast.PredicateNode{Node: b.bind(n.Node, nil)}
	case *ast.CallNode:
		return b.call(n, element)
	case *ast.BuiltinNode:
		return b.builtin(n, element)
	}
	return b.fail("a condition cannot use %s", node)
}

func (b *binder) bindAll(nodes []ast.Node, element ast.Node) []ast.Node {
	bound := make([]ast.Node, len(nodes))
	for i, node := range nodes {
		bound[i] = b.bind(node, element)
	}
	return bound
}

var mirrored = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (b *binder) binary(operator string, left, right ast.Node) ast.Node {
	if operator == "==" || operator == "!=" || operator == "in" {
		left, right = b.likeVariable(left, right), b.likeVariable(right, left)
	}
	plain := &ast.BinaryNode{Operator: operator, Left: left, Right: right}
	if b.loops > 0 {
		return plain
	}
	switch operator {
	case "&&", "and":
		return wrap(atLeast(2, b.literal(left), b.literal(right)))
	case "||", "or":
		return wrap(atLeast(1, b.literal(left), b.literal(right)))
	case "in", "matches", "contains", "startsWith", "endsWith":
		return wrap(b.literal(plain))
	}
	if mirrored[operator] == "" {
		return plain
	}
	if l, ok := threshold(left, operator, right); ok {
		return wrap(l)
	}
	if l, ok := threshold(right, mirrored[operator], left); ok {
		return wrap(l)
	}
	return wrap(b.literal(plain))
}

// threshold keeps count(...) >= 2 and its kin apart by process.
func threshold(left ast.Node, operator string, right ast.Node) (literal, bool) {
	parts, isTally := unwrap[tally](left)
	limit, isNumber := right.(*ast.IntegerNode)
	if !isTally || !isNumber {
		return literal{}, false
	}
	n := min(limit.Value, len(parts)+1)
	reached, passed := atLeast(n, parts...), atLeast(n+1, parts...)
	exact := atLeast(2, reached, passed.not())
	switch n {
	case 0:
		exact = passed.not()
	case len(parts):
		exact = reached
	}
	return map[string]literal{">=": reached, ">": passed, "<": reached.not(), "<=": passed.not(), "==": exact, "!=": exact.not()}[operator], true
}

// likeVariable reads text that is compared with a variable as the variable's
// own text is read, so that a.id == "7" holds although a.id is a number.
func (b *binder) likeVariable(node, other ast.Node) ast.Node {
	s, ok := unwrap[*signal](other)
	if !ok {
		return node
	}
	switch n := node.(type) {
	case *ast.ArrayNode:
		list := &ast.ArrayNode{}
		for _, item := range n.Nodes {
			list.Nodes = append(list.Nodes, b.likeVariable(item, other))
		}
		return list
	case *ast.StringNode:
		value := cut.Decode(event.Value{Text: n.Value})
		if _, isText := value.(string); !isText {
			return wrap(value)
		}
		b.checkValue(s, n.Value)
	}
	return node
}
