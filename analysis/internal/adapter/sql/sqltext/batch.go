package sqltext

import "slices"

// nextStatement splits off the first statement of a batch.
func nextStatement(d dialect, ts tokens) (statement, rest tokens) {
	if d == sqlServer {
		// Drivers guard the end of a transaction so.
		if ts.starts("if") && ts.at(1).kind == setting && ts[1].text == "trancount" && ts.at(4).isAny("commit", "rollback") {
			ts = ts[4:]
		}
		if isControlFlow(ts) {
			return ts, nil
		}
	}
	end := statementEnd(d, ts)
	// The body of a trigger or routine is defined here, not run.
	if ts.at(0).isAny("create", "alter") && ts[:end].has("begin") ||
		d == sqlServer && ts.at(0).isAny("create", "alter") && ts[:min(end, 4)].has("procedure", "proc", "trigger", "function") {
		return ts, nil
	}
	return ts[:end], ts[end:].skip(";")
}

// isControlFlow reports whether the statements from here on may or may not run.
func isControlFlow(ts tokens) bool {
	return ts.at(0).isAny("if", "while") ||
		ts.starts("begin") && len(ts) > 1 && !ts[1].isAny("tran", "transaction", "distributed", ";")
}

func statementEnd(d dialect, ts tokens) int {
	if d != sqlServer || ts.at(0).isAny("create", "alter", "drop", "grant", "revoke", "merge") {
		if end := slices.IndexFunc(ts, func(t token) bool { return t.is(";") }); end >= 0 {
			return end
		}
		return len(ts)
	}
	// SQL Server needs no semicolon: a verb begins a statement, unless the one
	// before is waiting for it.
	verb, depth := "", 0
	for i, t := range ts {
		switch {
		case t.is(";"):
			return i
		case t.isAny("(", "case"):
			depth++
		case t.isAny(")", "end") && depth > 0:
			depth--
		case depth > 0 || t.kind != word || ts.at(i-1).is("."):
		case i == 0, verb == "with" && t.isAny("select", "insert", "update", "delete", "merge"),
			verb == "update" && t.is("set"), verb == "insert" && t.isAny("select", "values", "exec", "execute"):
			verb = t.text
		case verb == "merge" || ts[i-1].isAny("union", "all", "except", "intersect", "for"):
		case t.isAny("select", "insert", "update", "delete", "merge", "truncate", "set", "declare", "exec", "execute",
			"begin", "commit", "rollback", "save", "use", "if", "while"):
			return i
		}
	}
	return len(ts)
}
