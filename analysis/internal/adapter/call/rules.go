package call

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

// NearestAncestors is how far up a span's ancestors are searched.
const NearestAncestors = 64

// lineage yields the attributes of a span and of its nearest ancestors.
func (r *Reader) lineage(span graph.SpanIndex) iter.Seq[event.Attrs] {
	return func(yield func(event.Attrs) bool) {
		for level := 0; level <= NearestAncestors && span != graph.None && yield(r.Spans[span].Record.Attrs); level++ {
			span = r.Spans[span].Parent
		}
	}
}

// Select returns what a rule's placeholders mean at a span with a statement, or
// nil if the rule does not select it.
func (r *Reader) Select(rule *rules.Selector, span graph.SpanIndex, statement string) (lookup func(string) string) {
	s := &r.Spans[span]
	if !rule.Span.Match(s.Record.Name) || !rule.Service.Match(r.Processes[s.Process].Service) ||
		len(rule.Statement) > 0 && (statement == "" || !rule.Statement.MatchFold(statement)) {
		return nil
	}
	var segments map[string]string
	if rule.Path != nil {
		for attrs := range r.lineage(span) {
			if path := history.URLPath(attrs); path != "" {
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
		for attrs := range r.lineage(span) {
			if value = cmp.Or(value, attrs.Text(name)); value != "" {
				break
			}
		}
		return value
	}
}

// Used notes that the rule at a line fitted a span.
func (r *Reader) Used(line int) { r.usedRules[line] = true }

// RuleKey returns the key that the first fitting rule gives a call, or "".
func (r *Reader) RuleKey(c *Call, table string) string {
	for i := range r.Rules.Keys {
		rule := &r.Rules.Keys[i]
		if !rule.Table.MatchFold(table) || !rule.System.MatchFold(c.Store.System) && !rule.System.MatchFold(c.Record.Attrs.Text("db.system.name", "db.system")) {
			continue
		}
		if lookup := r.Select(&rule.Selector, c.Index, c.Text); lookup != nil {
			if key := rule.Key.Fill(lookup); key != "" {
				r.Used(rule.Line)
				return key
			}
		}
	}
	return ""
}

// WarnOfUnusedRules follows the last adapter.
func (r *Reader) WarnOfUnusedRules() {
	var lines []int
	for _, rule := range r.Rules.Keys {
		lines = append(lines, rule.Line)
	}
	for _, rule := range r.Rules.Accesses {
		lines = append(lines, rule.Line)
	}
	for _, rule := range r.Rules.Stores {
		lines = append(lines, rule.Line)
	}
	if lines = slices.DeleteFunc(lines, func(line int) bool { return r.usedRules[line] }); len(lines) > 0 {
		r.Warnings.Add("unused-rule", len(lines), func() string {
			return fmt.Sprintf("rules fit no span (first: line %d of the rules file)", slices.Min(lines))
		})
	}
}
