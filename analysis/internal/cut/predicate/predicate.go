// Package predicate turns an expression in expr-lang's syntax into a condition
// on cuts, split as far as it will go into conditions on one process each.
//
// It recurses over the expression, whose size the parser limits.
package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
)

// Names is how the rest of the analysis treats names.
type Names struct {
	// Glob matches whole names.
	Glob func(globs ...string) (*regexp.Regexp, error)
	// Suggest ends an error about a name that is not among the known ones.
	Suggest func(name string, known []string) string
	// Redact keeps values, span names and lock names out of errors and notes.
	Redact bool
}

// Predicate is a compiled expression.
type Predicate struct {
	Condition *cut.Condition
	// Processes are those that the expression looks at, in order.
	Processes []graph.ProcessIndex
	// Notes name what is legal but may be a slip, such as a value that never occurs.
	Notes []string

	err error
}

// Err returns the first error in evaluating Condition, after which its answers mean nothing.
func (p *Predicate) Err() error { return p.err }

// Compile resolves an expression against a run.
func Compile(source string, history *cut.History, names Names) (*Predicate, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the condition is empty")
	}
	b := newBinder(history, names)
	tree, err := parser.ParseWithConfig(b.quoteNames(source), conf.CreateNew())
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("cannot read the condition: %s%s", syntax.Message, syntax.Snippet)
	} else if err != nil {
		return nil, err
	}
	root := b.literal(b.bind(tree.Node, nil))
	if b.err != nil {
		return nil, b.err
	}
	b.Condition = split(root, make(cut.Frontier, len(history.Graph.Processes)))
	slices.Sort(b.Processes)
	b.Processes = slices.Compact(b.Processes)
	return b.Predicate, b.err
}

var (
	// pieces are strings, which stay as they are, and runs of the characters that names have.
	pieces = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|[.#]?[\pL\pN_][\pL\pN_./:@-]*`)
	// compound is a name with a slash or hyphen, followed by a variable.
	compound   = regexp.MustCompile(`^([\pL_][\pL\pN_]*(?:[/-][\pL\pN_]+)+)\.[\pL_]`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// quoteNames rewrites inventory/inv-0.leader, which would be read as
// arithmetic, to process("inventory/inv-0").leader.
func (b *binder) quoteNames(source string) string {
	return pieces.ReplaceAllStringFunc(source, func(piece string) string {
		var quoted strings.Builder
		for piece != "" && !strings.ContainsAny(piece[:1], "\"'`") {
			if name := b.leadingName(piece); name != "" {
				quoted.WriteString("process(" + strconv.Quote(name) + ")")
				piece = piece[len(name):]
			}
			// Another name may follow a minus or a division, as in a.n-b-1.n.
			operator := strings.IndexAny(piece, "-/:")
			if operator < 0 {
				break
			}
			quoted.WriteString(piece[:operator+1])
			piece = piece[operator+1:]
		}
		return quoted.String() + piece
	})
}

// leadingName returns the name that piece begins with, if it needs quotes.
func (b *binder) leadingName(piece string) string {
	for end := len(piece); end > 0; end = strings.LastIndexByte(piece[:end], '.') {
		name := piece[:end]
		if _, err := strconv.ParseFloat(piece, 64); err == nil || len(b.named[name]) == 0 {
			continue
		}
		if identifier.MatchString(name) {
			return ""
		}
		return name
	}
	if misspelt := compound.FindStringSubmatch(piece); misspelt != nil {
		return misspelt[1]
	}
	return ""
}
