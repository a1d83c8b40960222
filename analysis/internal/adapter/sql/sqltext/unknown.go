package sqltext

import "github.com/causal/causal/analysis/internal/adapter/table"

// unknown makes out the tables of a statement that cannot be read.
func unknown(ts tokens) Statement {
	s := Statement{Kind: Unknown, MayChange: !ts.skip("(").starts("select")}
	calls := false
	seen := map[[2]string]bool{}
	for i, t := range ts {
		before, next := ts.at(i-1), ts.from(i+1)
		if t.kind != word || before.isAny(".", "for", "key", "do", "then", "distinct") {
			continue
		}
		calls = calls || t.isIdentifier() && next.starts("(") && !isHarmless(t.text) && !t.is("top")
		if !t.isAny("from", "join", "into", "update", "merge", "truncate", "copy") {
			continue
		}
		s.MayChange = s.MayChange || !t.isAny("from", "join")
		if next.at(0).isAny("only", "table", "ignore") {
			next = next[1:]
		}
		schema, name, rest := next.name()
		// A name at the very end may itself be cut.
		cut := rest.at(0).kind == damage && len(rest) > 0 && rest[0].joined || rest.starts(".")
		function := rest.starts("(") && t.isAny("from", "join")
		if key := [2]string{schema, name}; name != "" && next[0].isIdentifier() && !next[0].isAny("into", "stdin", "lateral") &&
			!cut && !function && !seen[key] && !isCatalog(schema, name) {
			seen[key] = true
			s.Accesses = append(s.Accesses, table.Access{Table: name, Schema: schema})
		}
	}
	s.MayChange = s.MayChange || calls && len(s.Accesses) == 0
	for i := range s.Accesses {
		if s.MayChange {
			s.Accesses[i].Verb = table.Update
		}
	}
	return s
}
