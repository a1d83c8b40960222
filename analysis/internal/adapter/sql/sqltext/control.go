package sqltext

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

var rowlessVerbs = setOf(`reset show pragma prepare deallocate discard describe desc listen unlisten notify
	create alter drop rename comment grant revoke analyze vacuum reindex optimize checkpoint refresh flush
	unlock fetch move close print waitfor ping`)

// control reads a statement that touches no row, and reports false for any other.
func control(d dialect, ts tokens) (Statement, bool) {
	if ts.starts("xa") {
		if ts = ts[1:]; !ts.at(0).isAny("start", "begin", "commit", "rollback") {
			return Statement{}, true
		}
	}
	switch verb, rest := ts.at(0), ts.from(1); {
	case verb.isAny("begin", "start"):
		known := len(rest) == 0 || rest[0].kind == literal || rest[0].isAny("transaction", "tran", "work",
			"isolation", "read", "deferred", "immediate", "exclusive", "distributed", "deferrable", "not", "priority")
		return Statement{Kind: Begin, Isolation: isolation(rest)}, known
	case verb.isAny("commit", "end"):
		return Statement{Kind: Commit}, true
	case verb.isAny("rollback", "abort"):
		return rollback(d, rest), true
	case verb.isAny("savepoint", "save"):
		return Statement{Kind: Savepoint, Name: rest.at(len(rest) - 1).text}, len(rest) > 0
	case verb.is("release"):
		return Statement{Kind: Release, Name: rest.at(len(rest) - 1).text}, len(rest) > 0
	case verb.is("use"):
		return Statement{Kind: SetDatabase, Value: firstName(rest)}, true
	case ts.starts("reset", "search_path"):
		return Statement{Kind: SetSchema}, true
	case verb.isAny("set", "declare") && ts.has("select", "get_lock", "release_lock"):
		return Statement{}, false
	case verb.is("set"):
		return set(d, rest), true
	case verb.is("explain"):
		return Statement{}, !ts.has("analyze")
	default:
		return Statement{}, verb.is("declare") || verb.kind == word && rowlessVerbs[verb.text]
	}
}

func rollback(d dialect, ts tokens) Statement {
	// SQL Server writes no TO: the name is a savepoint's, or the transaction's own.
	named := ts.at(0).isAny("tran", "transaction") && len(ts) == 2 && (d == sqlServer || d == anyDialect)
	if named || ts.has("to") {
		return Statement{Kind: RollbackTo, Name: ts[len(ts)-1].text}
	}
	return Statement{Kind: Rollback}
}

// set reads what follows SET. Of several settings it gives the one that matters.
func set(d dialect, ts tokens) Statement {
	if ts.at(0).isAny("global", "persist") {
		return Statement{}
	}
	if ts.find("isolation") < len(ts) {
		return Statement{Kind: SetIsolation, Isolation: isolation(ts), Session: d == sqlServer || ts.starts("session")}
	}
	for _, item := range ts.list() {
		variable := item.skip("session", "local")
		name, value := variable.at(0).text, variable.from(1)
		// In MySQL, @@name alone sets the next transaction's level.
		session := d == mysql && variable.at(0).kind != setting
		if name == "session" && value.starts(".") {
			name, value, session = value.at(1).text, value.from(2), true
		}
		value = value.skip("=", ":=", "to")
		switch name {
		case "search_path", "schema":
			if len(value) > 0 && value[0].text == "$user" {
				_, value = ts.cut(",")
				value = value.from(1)
			}
			return Statement{Kind: SetSchema, Value: firstName(value)}
		case "database":
			return Statement{Kind: SetDatabase, Value: firstName(value)}
		case "default_transaction_isolation":
			return Statement{Kind: SetIsolation, Isolation: level(value), Session: true}
		case "transaction_isolation", "tx_isolation":
			return Statement{Kind: SetIsolation, Isolation: level(value), Session: session}
		}
	}
	return Statement{}
}

// firstName reads the first of a list of names, which may all be in one string.
func firstName(ts tokens) table.Value {
	ts, _ = ts.cut(",")
	if len(ts) == 1 && ts[0].isIdentifier() {
		return known(ts[0].text)
	}
	value, _ := operand(ts)
	if !value.Known {
		return value
	}
	for name := range strings.SplitSeq(strings.ToLower(value.Text), ",") {
		if name = strings.Trim(name, ` "`); name != "$user" && name != "" {
			return known(name)
		}
	}
	return table.Value{}
}

func isolation(ts tokens) string {
	_, rest := ts.cut("isolation")
	return level(rest.from(2))
}

var levels = []string{"read uncommitted", "read committed", "repeatable read", "serializable", "snapshot"}

// level reads the name of an isolation level, in words or in a string.
func level(ts tokens) string {
	first := strings.ReplaceAll(strings.ToLower(ts.at(0).text), "-", " ")
	for _, name := range []string{first, first + " " + ts.at(1).text} {
		if slices.Contains(levels, name) {
			return name
		}
	}
	return ""
}
