package predicate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
)

// member is a process, or with a path the first parts of a dotted variable's name.
type member struct {
	process graph.ProcessIndex
	path    string
}

func (b *binder) processName(p graph.ProcessIndex) string { return b.history.Graph.Processes[p].Name }

func (b *binder) member(owner, property ast.Node, optional bool) ast.Node {
	name, isName := property.(*ast.StringNode)
	if isName {
		owner = b.single(owner)
	}
	m, isProcess := unwrap[member](owner)
	if !isProcess || !isName {
		return &ast.MemberNode{Node: owner, Property: property, Optional: optional}
	}
	m.path += name.Value
	if _, known := slices.BinarySearch(b.variables, m.path); known {
		return wrap(b.variable(m))
	}
	if slices.ContainsFunc(b.variables, func(v string) bool { return strings.HasPrefix(v, m.path+".") }) {
		return wrap(member{m.process, m.path + "."})
	}
	return b.incomplete(m)
}

// incomplete fails for a member that does not name a variable.
func (b *binder) incomplete(m member) ast.Node {
	name := strings.TrimSuffix(m.path, ".")
	switch {
	case name == "":
		return b.fail("%s is a process: name one of its variables, or put text in quotes", b.processName(m.process))
	case slices.Contains(methods, name):
		return b.fail("%s is a function: write %s() or %s(\"GLOB\")", name, name, name)
	case len(b.variables) == 0:
		return b.fail("there is no variable %q: the input sets none with causal.state.NAME", name)
	}
	return b.fail("there is no variable %q%s", name, b.names.Suggest(name, b.variables))
}

func (b *binder) settings(process graph.ProcessIndex, name string) []cut.Setting {
	for _, v := range b.history.Variables[process] {
		if v.Name == name {
			return v.Settings
		}
	}
	return nil
}

func (b *binder) variable(m member) *signal {
	if s := b.signals[m]; s != nil {
		return s
	}
	s := &signal{name: b.processName(m.process) + "." + m.path, variable: m.path, process: int32(m.process), values: []any{nil}}
	settings := b.settings(m.process, m.path)
	for i, setting := range settings {
		if i == 0 || setting.Value != settings[i-1].Value {
			s.changes, s.values = append(s.changes, b.history.Graph.Position(setting.Event)), append(s.values, cut.Decode(setting.Value))
		}
	}
	if len(settings) == 0 {
		b.note("%s is never set, so it is nil throughout", s.name)
	} else {
		b.Processes = append(b.Processes, m.process)
	}
	b.signals[m] = s
	return s
}

// checkValue notes a comparison with text that no process ever gives the variable.
func (b *binder) checkValue(s *signal, text string) {
	if b.values[s.variable] == nil {
		b.values[s.variable] = map[string]bool{}
		for p := range b.history.Variables {
			for _, setting := range b.settings(graph.ProcessIndex(p), s.variable) {
				b.values[s.variable][setting.Value.Text] = true
			}
		}
	}
	if seen := b.values[s.variable]; !seen[text] {
		b.note("no process sets %s to %q%s", s.variable, text, b.suggest(text, seen, true))
		seen[text] = true
	}
}

// suggest offers nothing when the known texts are private and must be redacted.
func (b *binder) suggest(text string, known map[string]bool, private bool) string {
	if private && b.names.Redact {
		return ""
	}
	return b.names.Suggest(text, slices.Sorted(maps.Keys(known)))
}

// step changes a count at an event.
type step struct {
	event graph.ID
	by    int
}

type steps []step

// during counts one from an event until another, which may be None.
func (s *steps) during(from, to graph.ID) {
	if *s = append(*s, step{from, 1}); to != graph.None {
		*s = append(*s, step{to, -1})
	}
}

// counter sums the steps that lie inside a cut.
func (b *binder) counter(all steps) (sum total) {
	g := b.history.Graph
	slices.SortFunc(all, func(x, y step) int { return cmp.Compare(x.event, y.event) })
	var s *signal
	for _, step := range all {
		at := cut.PointOf(g, step.event)
		if s == nil || s.process != at.Process {
			s = &signal{process: at.Process, values: []any{0}}
			sum, b.Processes = append(sum, s), append(b.Processes, graph.ProcessIndex(at.Process))
		}
		s.changes, s.values = append(s.changes, at.N), append(s.values, s.values[len(s.changes)].(int)+step.by)
	}
	return sum
}

var methods = []string{"open", "spans", "holds"}

func (b *binder) method(process graph.ProcessIndex, name string, arguments []ast.Node) ast.Node {
	if !slices.Contains(methods, name) {
		return b.fail("a process has no function %s; it has %s", name, strings.Join(methods, ", "))
	}
	pattern := "*"
	if len(arguments) > 0 {
		text, ok := arguments[0].(*ast.StringNode)
		if !ok || len(arguments) > 1 {
			return b.fail("%s takes one name or glob in quotes", name)
		}
		pattern = text.Value
	}
	var all steps
	if name == "holds" {
		all = b.holdSteps(process, pattern)
	} else {
		all = b.spanSteps(process, pattern)
	}
	if name == "spans" {
		return wrap(b.counter(all))
	}
	return b.binary(">", wrap(b.counter(all)), &ast.IntegerNode{})
}

// matcher returns which of the known names a glob matches, and fails if none does.
func (b *binder) matcher(kind, pattern string, known map[string]bool) map[string]bool {
	glob, err := b.names.Glob(pattern)
	if err != nil {
		b.fail("%w", err)
		return nil
	}
	matched := map[string]bool{}
	for name := range known {
		if glob.MatchString(name) {
			matched[name] = true
		}
	}
	if len(known) == 0 {
		b.fail("the input has no %ss", kind)
	} else if len(matched) == 0 {
		b.fail("there is no %s %q%s", kind, pattern, b.suggest(pattern, known, kind == "span" || kind == "lock"))
	}
	return matched
}

func (b *binder) spanSteps(process graph.ProcessIndex, pattern string) (all steps) {
	g := b.history.Graph
	if b.spanNames == nil {
		b.spanNames = map[string]bool{}
		for i := range g.Spans {
			b.spanNames[g.Spans[i].Record.Name] = true
		}
	}
	matched, p := b.matcher("span", pattern, b.spanNames), &g.Processes[process]
	for _, e := range g.Events[p.First:][:p.Count] {
		if e.Type == graph.SpanStart && matched[g.Spans[e.Span].Record.Name] {
			all.during(g.Spans[e.Span].Start, g.Spans[e.Span].End)
		}
	}
	if len(all) == 0 {
		b.note("%s has no span %q", p.Name, pattern)
	}
	return all
}

func (b *binder) holdSteps(process graph.ProcessIndex, pattern string) (all steps) {
	if b.lockNames == nil {
		b.lockNames = map[string]bool{}
		for _, hold := range b.history.Holds {
			b.lockNames[hold.Lock] = true
		}
	}
	matched := b.matcher("lock", pattern, b.lockNames)
	for _, hold := range b.history.HoldsOf(process) {
		if matched[hold.Lock] {
			all.during(hold.From, hold.To)
		}
	}
	if len(all) == 0 {
		b.note("%s never holds %q", b.processName(process), pattern)
	}
	return all
}

// inFlight counts sent minus received, from the first argument's processes to the second's.
func (b *binder) inFlight(arguments []ast.Node) ast.Node {
	if len(arguments) > 2 {
		return b.fail("in_flight takes the senders and the receivers, or less")
	}
	g := b.history.Graph
	ends := make([][]graph.ProcessIndex, len(arguments))
	for i, argument := range arguments {
		ends[i] = b.processesIn(argument)
	}
	fits := func(end int, id graph.ID) bool {
		if end >= len(ends) || id == graph.None {
			return end >= len(ends)
		}
		_, found := slices.BinarySearch(ends[end], g.Events[id].Process)
		return found
	}
	var all steps
	for _, m := range b.history.Messages {
		if fits(0, m.From) && fits(1, m.To) {
			all.during(m.From, m.To)
		}
	}
	for _, send := range g.Unreceived {
		if fits(0, send) && fits(1, graph.None) {
			all.during(send, graph.None)
		}
	}
	return wrap(b.counter(all))
}
