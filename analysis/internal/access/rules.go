package access

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// lineage yields the attributes of a span and of its nearest ancestors.
func lineage(g *graph.Graph, span graph.SpanIndex) iter.Seq[event.Attrs] {
	return func(yield func(event.Attrs) bool) {
		for level := 0; level <= nearestAncestors && span != graph.None && yield(g.Spans[span].Record.Attrs); level++ {
			span = g.Spans[span].Parent
		}
	}
}

// apply returns what a rule's placeholders mean at a span, or nil if the rule does not select it.
func (x *extractor) apply(rule *rules.Selector, span graph.SpanIndex) (lookup func(string) string) {
	s := &x.Spans[span]
	if !rule.Span.Match(s.Record.Name) || !rule.Service.Match(x.Processes[s.Process].Service) {
		return nil
	}
	var segments map[string]string
	if rule.Path != nil {
		for attrs := range lineage(x.Graph, span) {
			if path := URLPath(attrs); path != "" {
				if segments = rule.Path.Match(path); segments != nil {
					break
				}
			}
		}
		if segments == nil {
			return nil
		}
	}
	return func(name string) string {
		value := segments[name]
		for attrs := range lineage(x.Graph, span) {
			if value = cmp.Or(value, attrs.Text(name)); value != "" {
				break
			}
		}
		return value
	}
}

// keyByRule returns the key that the first fitting rule gives a statement, or "".
func (x *extractor) keyByRule(span graph.SpanIndex, system, table string) string {
	for i := range x.options.Rules.Keys {
		rule := &x.options.Rules.Keys[i]
		if !rule.Table.MatchFold(table) || !rule.System.MatchFold(system) {
			continue
		}
		if lookup := x.apply(&rule.Selector, span); lookup != nil {
			if key := rule.Key.Fill(lookup); key != "" {
				x.usedRules[rule.Line] = true
				return key
			}
		}
	}
	return ""
}

// addByRule reports whether a rule declares the span to be an access.
func (x *extractor) addByRule(span graph.SpanIndex) bool {
	s, selected := &x.Spans[span], false
	for i := range x.options.Rules.Accesses {
		rule := &x.options.Rules.Accesses[i]
		lookup := x.apply(&rule.Selector, span)
		if lookup == nil {
			continue
		}
		resource := rule.Resource.Fill(lookup)
		if selected = true; resource == "" {
			continue
		}
		x.usedRules[rule.Line] = true
		if rule.Op != rules.OpHold {
			x.addDeclared(s.Start, Op(slices.Index(opNames[:], rule.Op)), resource, rule.Version.Fill(lookup), rule.Shared)
			return true
		}
		acquire := x.newAccess(s.Start, Acquire, x.resource(store{}, resource))
		acquire.End = s.Start
		hold := x.newHold(acquire, Declared)
		if hold.Shared = rule.Shared; s.End != graph.None {
			hold.Release, hold.To, hold.Until = x.newAccess(s.End, Release, hold.Lock), s.End, s.End
		}
		return true
	}
	if selected {
		x.Warnings.Add("rule-incomplete", 1, func() string {
			return fmt.Sprintf("spans match a rule but lack an attribute that its resource needs (first: %q, %s)", s.Record.Name, s.Record.Source)
		})
	}
	return false
}

func (x *extractor) warnOfUnusedRules() {
	var lines []int
	for _, rule := range x.options.Rules.Keys {
		lines = append(lines, rule.Line)
	}
	for _, rule := range x.options.Rules.Accesses {
		lines = append(lines, rule.Line)
	}
	if lines = slices.DeleteFunc(lines, func(line int) bool { return x.usedRules[line] }); len(lines) > 0 {
		x.Warnings.Add("unused-rule", len(lines), func() string {
			return fmt.Sprintf("rules fit no span (first: line %d of the rules file)", slices.Min(lines))
		})
	}
}
