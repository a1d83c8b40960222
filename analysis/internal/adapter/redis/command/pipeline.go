package command

import "strings"

// cutCommand splits off the first command of a text that begins with it.
//
// Nothing is quoted, so a new line may as well be part of a value. It begins a
// command only if everything in the text agrees.
func cutCommand(text string, sent func(name string) bool) (command, rest string) {
	name := firstWord(text)
	s, known := lookup(name)
	if !known && !namesCommand(name) {
		return text, ""
	}
	from := len(name)
	if s.layout == scriptBody && strings.HasPrefix(text[from:], " ") {
		_, after := cutSource(text[from+1:])
		from = len(text) - len(after)
	}
	end := -1 // of the command, when lines follow that are neither its value nor commands
	var value nesting
	for i := from; i < len(text); i++ {
		// Only Java uses semicolons, and it spells commands in upper case.
		boundary := text[i] == '\n' || text[i] == ';' && name == s.name
		if !boundary || value.open() && !strings.HasSuffix(text[:i], "...") {
			value.read(text, i)
			continue
		}
		open := end < 0 && takesValue(s, known, text[len(name):i])
		next := strings.TrimPrefix(text[i+1:], " ")
		if text[i] == '\n' && open {
			next = text[i+1:] // no library indents a command
		}
		starts := startsCommand(next, name, text[i], open) && (!open || text[i] != '\n' || sent(firstWord(next)))
		if end < 0 && (starts || !open && text[i] == '\n') {
			end = i
		}
		if starts {
			return text[:end], next
		}
	}
	if end >= 0 {
		return text[:end], ""
	}
	return text, ""
}

// takesValue reports whether a command's arguments so far may end in free text.
func takesValue(s spec, known bool, args string) bool {
	args = strings.TrimSuffix(args, "\r")
	if args == "" || strings.HasSuffix(args, " "+mask) || strings.HasSuffix(args, " other arguments]") {
		return false
	}
	switch s.layout {
	case noKeys:
		return !known || oneOf(s.name, "PUBLISH", "SPUBLISH", "ECHO", "SCRIPT", "FUNCTION")
	case scriptBody, scriptName:
		return true
	case firstKey, listIndex, keyCondition, keyValue, keyTimeValue, setOptions, keyValuePairs,
		fieldValue, fieldPairs, countedPairs, jsonPath, jsonValue, jsonTriples:
		return s.effect != Read
	}
	return false
}

// startsCommand reports whether text begins with a command of the same pipeline
// as the one named previous. More is asked of it if it could continue a value.
func startsCommand(text, previous string, separator byte, inValue bool) bool {
	name := firstWord(text)
	s, known := lookup(name)
	switch {
	case name == "" || letterCase(name) != letterCase(previous) && (inValue || separator == ';'):
		return false
	case !known:
		return ofModule(name) || !inValue && separator == '\n' && namesCommand(name)
	case !inValue:
		return true
	}
	args, after := text[len(name):], ""
	if end := strings.IndexAny(args, "\n"+string(separator)); end >= 0 {
		args, after = args[:end], args[end+1:]
	}
	if !fits(s, strings.Fields(args)) {
		return false
	}
	// A further line of prose must belong to a value, which this command may not have.
	next := firstWord(strings.TrimPrefix(after, " "))
	_, known = lookup(next)
	return next == "" || known || ofModule(next) || takesValue(s, true, args)
}

// fits reports whether a command can have these arguments.
func fits(s spec, args words) bool {
	n := len(args)
	switch {
	case s.traits&bare != 0:
		return n == 0
	case n > 0 && args[0] == "=":
		return false
	case n > 1 && args[n-1] == "arguments]":
		return true
	case s.effect == Select:
		return n == 1 && (numeric(args[0]) || args[0] == mask)
	}
	switch s.layout {
	case noKeys, scriptBody:
		return true
	case everyKey:
		return n <= 2
	case onlyKey:
		return n == 1
	case oneField:
		return n == 2
	case fieldAmount:
		return n == 3
	case sourceTarget:
		return 2 <= n && n <= 5
	case keyValue, setOptions, keyValuePairs, allFields, listIndex:
		return n >= 2
	case keyTimeValue, fieldValue, fieldPairs, jsonValue:
		return n >= 3
	}
	return n >= 1
}

// letterCase has bit 1 for a word with upper-case letters, and bit 2 for lower-case ones.
func letterCase(word string) (cases int) {
	for i := range len(word) {
		switch b := word[i]; {
		case 'A' <= b && b <= 'Z':
			cases |= 1
		case 'a' <= b && b <= 'z':
			cases |= 2
		}
	}
	return cases
}

func ofModule(name string) bool {
	module, _, dotted := strings.Cut(name, ".")
	return dotted && namesCommand(name) && oneOf(module, "BF", "CF", "CL", "CMS", "FT", "GRAPH", "JSON", "TDIGEST", "TOPK", "TS")
}

// namesCommand reports whether a word that is not in the table could be a
// command, rather than prose or the beginning of an error.
func namesCommand(word string) bool {
	cases := letterCase(word)
	return (cases == 1 || cases == 2) &&
		!strings.ContainsFunc(word, func(r rune) bool { return r > 'z' || !alphanumeric(byte(r)) && r != '.' && r != '_' }) &&
		!oneOf(word, "ERR", "ERROR", "ASK", "BUSY", "CLUSTERDOWN", "CROSSSLOT", "EXECABORT", "LOADING", "MISCONF",
			"MOVED", "NOAUTH", "NOPERM", "NOSCRIPT", "OOM", "TRYAGAIN", "WRONGPASS", "WRONGTYPE")
}

// nesting follows the brackets and strings of JSON values among the arguments.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) open() bool { return n.depth > 0 }

// read takes in byte i of text.
func (n *nesting) read(text string, i int) {
	switch b := text[i]; {
	case n.escaped:
		n.escaped = false
	case n.quoted:
		n.escaped, n.quoted = b == '\\', b != '"'
	case b == '{' || b == '[':
		if n.open() || i > 0 && text[i-1] == ' ' {
			n.depth++
		}
	case !n.open():
	case b == '}' || b == ']':
		n.depth--
	case b == '"':
		n.quoted = true
	}
}
