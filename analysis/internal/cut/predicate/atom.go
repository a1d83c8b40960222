package predicate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/causal/causal/analysis/internal/cut"
)

// atom is a compiled expression over inputs.
type atom struct {
	text    func() string
	program *vm.Program
	inputs  []input
	values  []any
	env     any // values, boxed once
	machine vm.VM
	// err is where the first failure is kept.
	err    *error
	redact bool
}

// holds is false when the expression is nil, or cannot be worked out because an input is.
func (a *atom) holds(f cut.Frontier) bool {
	unset := false
	for i, in := range a.inputs {
		a.values[i] = in.value(f)
		unset = unset || a.values[i] == nil
	}
	result, err := a.machine.Run(a.program, a.env)
	truth, isTruth := result.(bool)
	switch {
	case *a.err != nil:
	case a.redact && (err != nil && !unset || err == nil && !isTruth && result != nil):
		*a.err = fmt.Errorf("%s does not give true or false; the reason would show a redacted value", a.text())
	case err != nil && !unset:
		if located, ok := errors.AsType[*file.Error](err); ok {
			err = errors.New(located.Message)
		}
		*a.err = fmt.Errorf("cannot work out %s: %w", a.text(), err)
	case err == nil && !isTruth && result != nil:
		*a.err = fmt.Errorf("%s gives %#v where true or false is needed; compare it with something", a.text(), result)
	}
	return truth
}

// literal makes a bound node a formula.
func (b *binder) literal(node ast.Node) literal {
	if l, ok := unwrap[literal](node); ok {
		return l
	}
	a := &atom{err: &b.err, redact: b.names.Redact}
	f := &formula{atom: a}
	node = b.withInputs(node, a)
	for _, in := range a.inputs {
		f.reads = append(f.reads, in.signals()...)
	}
	a.values = make([]any, len(a.inputs))
	a.env = a.values
	a.text = func() string { return a.spell(node) }
	var err error
	if a.program, err = compiler.Compile(&parser.Tree{Node: node}, nil); err != nil {
		b.fail("cannot work out %s: %w", a.text(), err)
	}
	return literal{formula: f}
}

// withInputs copies node with each input read from the program's environment.
// A loop's element is shared among its uses, so nothing is changed in place.
func (b *binder) withInputs(node ast.Node, a *atom) ast.Node {
	again := func(node ast.Node) ast.Node { return b.withInputs(node, a) }
	each := func(nodes []ast.Node) (copied []ast.Node) {
		for _, node := range nodes {
			copied = append(copied, again(node))
		}
		return copied
	}
	switch n := node.(type) {
	case *ast.ConstantNode:
		switch value := n.Value.(type) {
		case member:
			return b.incomplete(value)
		case input:
			a.inputs = append(a.inputs, value)
			return &ast.MemberNode{Node: &ast.IdentifierNode{Value: "$env"}, Property: &ast.IntegerNode{Value: len(a.inputs) - 1}}
		}
	case *ast.UnaryNode:
		return &ast.UnaryNode{Operator: n.Operator, Node: again(n.Node)}
	case *ast.BinaryNode:
		return &ast.BinaryNode{Operator: n.Operator, Left: again(n.Left), Right: again(n.Right)}
	case *ast.ConditionalNode:
		return &ast.ConditionalNode{Ternary: true, Cond: again(n.Cond), Exp1: again(n.Exp1), Exp2: again(n.Exp2)}
	case *ast.ChainNode:
		return &ast.ChainNode{Node: again(n.Node)}
	case *ast.MemberNode:
		return &ast.MemberNode{Node: again(n.Node), Property: again(n.Property), Optional: n.Optional}
	case *ast.ArrayNode:
		return &ast.ArrayNode{Nodes: each(n.Nodes)}
	case *ast.PredicateNode:
		return &ast.PredicateNode{Node: again(n.Node)}
	case *ast.BuiltinNode:
		return &ast.BuiltinNode{Name: n.Name, Arguments: each(n.Arguments)}
	}
	return node
}

// spell gives an atom's expression with the names of its inputs.
func (a *atom) spell(node ast.Node) string {
	var names []string
	for i, in := range a.inputs {
		name := "a count"
		switch in := in.(type) {
		case *signal:
			name = in.name
		case literal:
			name = "(a condition)"
		}
		names = append(names, fmt.Sprintf("$env[%d]", i), name)
	}
	return strings.NewReplacer(names...).Replace(node.String())
}
