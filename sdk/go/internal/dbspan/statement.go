package dbspan

import (
	"iter"
	"slices"
	"strings"
)

// The texts of the calls that a driver's API makes.
const (
	Begin    = "BEGIN"
	Commit   = "COMMIT"
	Rollback = "ROLLBACK"
)

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

// words yields the words, quoted names and semicolons of SQL, without its comments and strings.
func words(sql string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := sql; rest != ""; {
			n := 1
			switch c := rest[0]; {
			case isWordByte(c) || c == ';':
				for c != ';' && n < len(rest) && isWordByte(rest[n]) {
					n++
				}
				if !yield(rest[:n]) {
					return
				}
			case c == '\'':
				n = through(rest, 1, "'")
			case c == '"' || c == '`':
				if n = through(rest, 1, rest[:1]); !yield(rest[:n]) {
					return
				}
			case strings.HasPrefix(rest, "--"):
				n = through(rest, 2, "\n")
			case strings.HasPrefix(rest, "/*"):
				n = through(rest, 2, "*/")
			case strings.HasPrefix(rest, "$$"):
				n = through(rest, 2, "$$")
			}
			rest = rest[n:]
		}
	}
}

// through is the length of a text up to the end of the first closer from an offset on.
func through(text string, from int, closer string) int {
	if at := strings.Index(text[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(text)
}

func is(word string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool {
		return len(word) == len(choice) && strings.EqualFold(word, choice)
	})
}

// Statement is the little that a wrapper needs to know of a text.
type Statement struct {
	Text string
	// Verb is the first word, in upper case.
	Verb string
	// Isolation is the level that a begin asks for.
	Isolation string
	// Several is whether the text has more than one statement.
	Several bool
	// steps are what it does to the connection's transaction.
	steps []step
}

type step int

const (
	begins step = iota + 1
	commits
	rollsBack
	recovers // rolls back to a savepoint
	stopsAutocommit
	startsAutocommit
)

// Parse tolerates any text.
func Parse(text string) Statement {
	s := Statement{Text: text}
	var room [12]string
	head := room[:0] // of the current statement
	for word := range words(text) {
		if word == ";" {
			s.add(head)
			head = head[:0]
			continue
		}
		if len(head) == 0 && s.Verb != "" {
			s.Several = true
		} else if len(head) == 0 {
			s.Verb = strings.ToUpper(word)
		}
		if len(head) < len(room) {
			head = append(head, word)
		}
		if !s.Several && len(head) == 1 && is(word, "select", "insert", "update", "delete") && !strings.Contains(text, ";") {
			return s
		}
	}
	s.add(head)
	return s
}

// add notes a statement's steps, given its first words.
func (s *Statement) add(head []string) {
	if len(head) == 0 || s.Verb == "CREATE" { // a routine's body is not run now
		return
	}
	verb, rest := head[0], head[1:]
	has := func(choices ...string) bool {
		return slices.ContainsFunc(rest, func(word string) bool { return is(word, choices...) })
	}
	// BEGIN and END also enclose the blocks of procedural languages.
	ofTransaction := len(rest) == 0 ||
		is(rest[0], "transaction", "tran", "work", "isolation", "read", "deferrable", "deferred", "immediate", "exclusive")
	switch {
	case is(verb, "begin", "start") && ofTransaction:
		s.steps = append(s.steps, begins)
		if at := slices.IndexFunc(rest, func(word string) bool { return is(word, "level") }) + 1; at > 0 && at < len(rest) {
			s.Isolation = strings.ToLower(rest[at])
			if is(rest[at], "read", "repeatable") && at+1 < len(rest) {
				s.Isolation += " " + strings.ToLower(rest[at+1])
			}
		}
	case is(verb, "rollback") && (has("to") || len(rest) == 2 && is(rest[0], "transaction", "tran")):
		s.steps = append(s.steps, recovers)
	case is(verb, "rollback", "abort"):
		s.steps = append(s.steps, rollsBack)
	case is(verb, "commit") || is(verb, "end") && ofTransaction && !s.Several:
		s.steps = append(s.steps, commits)
	case is(verb, "set") && has("autocommit") && has("0", "off", "false"):
		s.steps = append(s.steps, stopsAutocommit)
	case is(verb, "set") && has("autocommit"):
		s.steps = append(s.steps, startsAutocommit)
	}
	if is(verb, "commit", "rollback") && has("chain") && !has("no") {
		s.steps = append(s.steps, begins)
	}
}

func (s *Statement) only(one step) bool { return !s.Several && len(s.steps) == 1 && s.steps[0] == one }

// Boundary is Begin, Commit or Rollback for a text that does just that, and else empty.
func (s *Statement) Boundary() string {
	switch {
	case s.only(begins):
		return Begin
	case s.only(commits):
		return Commit
	case s.only(rollsBack):
		return Rollback
	}
	return ""
}

// Has reports whether the text has one of the words, as a keyword or as a name.
func (s *Statement) Has(choices ...string) bool {
	for word := range words(s.Text) {
		if is(strings.Trim(word, "\"`"), choices...) {
			return true
		}
	}
	return false
}

// CountsChanges reports whether a driver's count of changed rows is this statement's.
// After any other, SQLite repeats the count of an earlier one.
func (s *Statement) CountsChanges() bool {
	return !s.Several && (is(s.Verb, "insert", "update", "delete", "replace", "merge", "upsert") ||
		s.Verb == "WITH" && s.Has("insert", "update", "delete"))
}

// OnlyReads reports whether the statement has taken effect once its first row is there.
// One that locks or changes rows goes on doing so, and commits later still.
func (s *Statement) OnlyReads() bool {
	return !s.Several && is(s.Verb, "select", "with") && !s.Has("insert", "update", "delete", "merge", "share", "updlock", "xlock", "holdlock")
}
