package sqltext

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// call notes what a function does besides giving a value.
func (p *parser) call(function string, args tokens) {
	name := strings.Replace(function, "pg_try_", "pg_", 1)
	switch {
	case strings.HasPrefix(name, "pg_advisory_"):
		lock := Advisory{
			Release: strings.Contains(name, "unlock"), Shared: strings.HasSuffix(name, "_shared"),
			Try: name != function, UntilCommit: strings.Contains(name, "_xact_"),
		}
		if name != "pg_advisory_unlock_all" {
			for _, arg := range args.list() {
				lock.Name = append(lock.Name, lockName(arg))
			}
		}
		p.locks = append(p.locks, lock)
	case name == "get_lock", name == "release_lock":
		first, _ := args.cut(",")
		p.locks = append(p.locks, Advisory{Name: []table.Value{lockName(first)}, Try: name == "get_lock", Release: name != "get_lock"})
	case name == "release_all_locks":
		p.locks = append(p.locks, Advisory{Release: true})
	case name == "set_config" && args.at(0).kind == literal && args[0].text == "search_path":
		_, rest := args.cut(",")
		schema := firstName(rest.from(1))
		p.schema = &schema
	case !isHarmless(name):
		p.unknownCall = true
	}
}

// lockName reads a value through the hashes that make a number of it.
func lockName(ts tokens) table.Value {
	for {
		ts = uncast(ts)
		name, args, ok := function(ts)
		if !ok || name != "hashtext" && name != "hashtextextended" {
			value, _ := operand(ts)
			return value
		}
		ts, _ = args.cut(",")
	}
}

// procedure reads a call of SQL Server's lock procedures. Anything else is unknown.
func (p *parser) procedure(ts tokens) {
	if ts.starts("{") && ts.at(len(ts)-1).is("}") {
		ts = ts[1 : len(ts)-1]
	}
	if ts = ts.skip("exec", "execute"); ts.at(1).is("=") {
		ts = ts[2:]
	}
	_, name, rest := ts.skip("call").name()
	if !p.require(name == "sp_getapplock" || name == "sp_releaseapplock") {
		return
	}
	positions := []string{"resource", "lockmode", "lockowner", "locktimeout"}
	if name == "sp_releaseapplock" {
		positions = []string{"resource", "lockowner"}
	}
	args := map[string]table.Value{"lockowner": known("transaction"), "locktimeout": known("-1")}
	if len(rest) == 0 { // the arguments were bound by name
		args = map[string]table.Value{"resource": {Parameter: "Resource"}}
	}
	for i, arg := range rest.unwrap().list() {
		if arg.at(1).is("=") {
			args[strings.ToLower(arg[0].text)], _ = operand(arg[2:])
		} else if i < len(positions) && len(arg) > 0 {
			args[positions[i]], _ = operand(arg)
		}
	}
	lock := Advisory{Name: []table.Value{args["resource"]}, Release: name == "sp_releaseapplock"}
	if !lock.Release {
		lock.Shared = strings.HasSuffix(strings.ToLower(args["lockmode"].Text), "shared")
		lock.UntilCommit = strings.EqualFold(args["lockowner"].Text, "transaction")
		lock.Try = args["locktimeout"].Text != "-1"
	}
	p.locks = append(p.locks, lock)
}

// lockTables reads LOCK TABLE as a locking read of every row and no column.
func (p *parser) lockTables(ts tokens) {
	tables, mode := ts.skip("table", "tables").cut("in")
	if mode.starts("in", "row") || mode.starts("in", "access", "share") || mode.has("update") {
		return // these let writers pass
	}
	for _, item := range tables.list() {
		r, rest := p.table(item.skip("only"))
		r.Lock = table.Exclusive
		if rest.has("read") || mode.starts("in", "share", "mode") {
			r.Lock = table.Shared
		}
	}
}

// lockRows applies a FOR UPDATE, FOR SHARE or LOCK IN SHARE MODE clause.
func (p *parser) lockRows(clause tokens, s *scope) {
	lock := table.NoLock
	switch mode := clause[1:]; {
	case mode.starts("update"), mode.starts("no", "key", "update"):
		lock = table.Exclusive
	case mode.starts("share"), mode.starts("in", "share", "mode"):
		lock = table.Shared
	default:
		p.require(mode.starts("key", "share") || mode.at(0).isAny("read", "xml", "json", "browse"))
	}
	locked := s.sources
	if _, names := clause.cut("of"); len(names) > 0 {
		locked = nil
		for _, item := range names[1:].list() {
			qualifier, name, _ := item.name()
			r := s.source(name)
			if r == nil {
				r = s.source(qualifier) // "OF table.column"
			}
			if p.require(r != nil) {
				locked = append(locked, r)
			}
		}
	}
	skips := clause.has("skip")
	p.require(!skips || clause.has("locked"))
	for _, source := range locked {
		for _, r := range p.relations[source.index:source.end] {
			if r.Lock != table.Exclusive && lock != table.NoLock {
				r.Lock = lock
			}
			r.Some = r.Some || skips
		}
	}
}

// applyHints reads SQL Server's "WITH (UPDLOCK, …)".
func (r *relation) applyHints(hints tokens) {
	switch {
	case hints.has("updlock", "xlock", "tablockx"):
		r.Lock = table.Exclusive
	case hints.has("holdlock", "serializable", "repeatableread"):
		r.Lock = table.Shared
	}
	r.Some = hints.has("readpast")
}
