package analysis

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/conflict"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/event/parallel"
)

// Rules supply hidden keys, declare accesses and accept known findings.
type Rules struct{ file *rules.File }

// MaxRulesSize is the largest rules file, in bytes.
const MaxRulesSize = rules.MaxSize

// ParseRules reads a YAML rules file. Its errors begin with name and the line.
func ParseRules(name string, data []byte) (*Rules, error) {
	file, err := rules.Parse(name, data, conflict.KindNames)
	if err != nil {
		return nil, err
	}
	return &Rules{file}, nil
}

// races holds what has been worked out about accesses and conflicts.
type races struct {
	table      *access.Table
	result     *conflict.Result
	background bool // result has the background conflicts
	groups     []*group
	operations map[operationKey]string
}

func (c *races) warnings() (warnings graph.Warnings) {
	if c.result != nil {
		warnings = slices.Concat(c.table.Warnings, c.result.Warnings)
	}
	return warnings
}

// group holds the conflicts of one finding that one rule accepts, or that none does.
type group struct {
	id, pattern string
	kind        conflict.Kind
	operations  [2]string
	background  bool
	accepted    *rules.Accept
	conflicts   []*conflict.Conflict
}

func (r *Run) oracle() order.Oracle { return order.Oracle{Graph: r.graph, Search: r.search} }

func (r *Run) timing() conflict.Timing {
	return conflict.Timing{Oracle: r.oracle(), Clocks: r.clocks()}
}

func (r *Run) rules() *rules.File {
	if r.options.Rules == nil || r.options.Rules.file == nil {
		return &rules.File{}
	}
	return r.options.Rules.file
}

func (r *Run) accesses() *access.Table {
	if r.races.table == nil {
		r.races.table = access.Extract(r.oracle(), access.Options{Rules: r.rules(), HTTP: r.options.HTTP})
	}
	return r.races.table
}

// groups finds the conflicts. Background ones may be among them even when not asked for.
func (r *Run) groups(background bool) []*group {
	if r.races.result != nil && (r.races.background || !background) {
		return r.races.groups
	}
	// Neither needs the other, and each keeps its result in a field of its own.
	parallel.Do(func() { r.accesses() }, func() { r.clocks() })
	result := conflict.Find(r.timing(), r.accesses(), conflict.Options{Window: r.options.Window, MaxSkew: r.options.MaxSkew, Background: background})
	r.races.result, r.races.background, r.races.groups = result, background, nil
	type key struct {
		kind       conflict.Kind
		pattern    string
		operations [2]string
		background bool
		accepted   *rules.Accept
	}
	groups := map[key]*group{}
	groupOf := func(k key) *group {
		if groups[k] == nil {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %t", k.kind, k.pattern, k.operations, k.background))
			groups[k] = &group{
				id: fmt.Sprintf("%s-%x", k.kind, sum[:3]), pattern: k.pattern, kind: k.kind,
				operations: k.operations, background: k.background, accepted: k.accepted,
			}
			r.races.groups = append(r.races.groups, groups[k])
		}
		return groups[k]
	}
	for i := range result.Conflicts {
		c := &result.Conflicts[i]
		resource := &r.races.table.Resources[c.Resource]
		k := key{c.Kind, resource.Pattern, [2]string{r.operation(c.A.Main), r.operation(c.B.Main)}, c.Background, nil}
		slices.Sort(k.operations[:])
		g := groupOf(k)
		if k.accepted = r.acceptance(g, resource); k.accepted != nil {
			g = groupOf(k)
		}
		g.conflicts = append(g.conflicts, c)
	}
	return r.races.groups
}

func (r *Run) acceptance(g *group, resource *access.Resource) *rules.Accept {
	accept := r.rules().Accept
	for i := range accept {
		if rule := &accept[i]; rule.Finding.Match(g.id) && rule.Kind.Match(g.kind.String()) &&
			(rule.Resource.Match(resource.Name) || rule.Resource.Match(resource.Pattern)) {
			return rule
		}
	}
	return nil
}

type operationKey struct {
	op               access.Op
	service, request string
}

// operation says what an access is and where in the code it is made, in words
// that are the same in every dump: "write in inventory POST /reserve".
func (r *Run) operation(a *access.Access) string {
	k := operationKey{op: a.Op, service: r.graph.ProcessOf(a.Start).Service}
	if a.Request != graph.None {
		k.request = r.graph.Spans[a.Request].Record.Name
		// A statement with no request around it may be named after its values.
		if r.graph.Spans[a.Request].Marks&graph.HasStore != 0 {
			k.request, _, _ = strings.Cut(k.request, " ")
		}
	}
	text, known := r.races.operations[k]
	if !known {
		text = strings.TrimSpace(fmt.Sprintf("%s in %s %s", k.op, access.Generalize(k.service), access.Generalize(k.request)))
		if r.races.operations == nil {
			r.races.operations = map[operationKey]string{}
		}
		r.races.operations[k] = text
	}
	return text
}

// selection says which conflicts are wanted.
type selection struct {
	*view
	latent, background bool
}

func (r *Run) selection(filter Filter) (selection, error) {
	v, err := r.compile(filter)
	return selection{v, r.options.Latent, r.options.UnrelatedReads}, err
}

func (s selection) showsPattern(resource *access.Resource) bool {
	return s.showsResource(resource.Name) || s.showsResource(resource.Pattern)
}

func (s selection) showsConflict(c *conflict.Conflict) bool {
	return (s.latent || c.Certainty > conflict.Latent) && s.showsPattern(&s.run.races.table.Resources[c.Resource]) &&
		(s.showsEvent(c.A.Main.Start) || s.showsEvent(c.B.Main.Start))
}

// ranked is the selected part of a group.
type ranked struct {
	group
	example *conflict.Conflict
}

// rank returns the groups that have selected conflicts, the worst first.
func (s selection) rank() (list []ranked) {
	for _, g := range s.run.groups(s.background) {
		if g.background && !s.background {
			continue
		}
		part := ranked{group: *g}
		part.conflicts = nil
		for _, c := range g.conflicts {
			if s.showsConflict(c) {
				if part.conflicts = append(part.conflicts, c); part.example == nil || c.Clearer(part.example) {
					part.example = c
				}
			}
		}
		if part.example != nil {
			list = append(list, part)
		}
	}
	weight := func(r ranked) int {
		if r.background {
			return 0
		}
		return int(r.example.Certainty)
	}
	slices.SortStableFunc(list, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.kind, b.kind),
			cmp.Compare(len(b.conflicts), len(a.conflicts)), strings.Compare(a.id, b.id))
	})
	return list
}

// open returns the ranked groups that no rule accepts.
func (s selection) open() []ranked {
	return slices.DeleteFunc(s.rank(), func(r ranked) bool { return r.accepted != nil })
}
