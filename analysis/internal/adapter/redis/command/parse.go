package command

import "strings"

// Append adds the commands of a statement in order. A pipeline has one
// command on each line or, from Java, between semicolons. Only the Wire style
// has pipelines.
func Append(commands []Command, statement string, style Style) []Command {
	return AppendAmong(commands, statement, style, func(string) bool { return true })
}

// AppendAmong is Append where more is known of the pipeline. A line that may
// continue a value begins a command only if sent accepts its first word.
func AppendAmong(commands []Command, statement string, style Style, sent func(name string) bool) []Command {
	for rest := strings.TrimLeft(statement, space); rest != ""; rest = strings.TrimLeft(rest, space) {
		text := rest
		if rest = ""; style == Wire {
			text, rest = cutCommand(text, sent)
		}
		commands = append(commands, ParseOne(text, style))
	}
	return commands
}

// IsName reports whether a word is a known command.
func IsName(word string) bool {
	_, known := lookup(word)
	return known || ofModule(word)
}

// ParseOne reads the whole statement as one command, whatever lines it has.
func ParseOne(statement string, style Style) Command {
	statement = strings.TrimLeft(statement, space)
	name := firstWord(statement)
	// One space parts the name from a script's source; any more counts in its hash.
	text := strings.TrimPrefix(statement[len(name):], " ")
	c := Command{Args: strings.Trim(text, space)}
	s, known := lookup(name)
	if !known {
		c.Name, c.Effect = strings.ToUpper(name), Unknown
		return c
	}
	c.Name, c.Effect, c.Family = s.name, s.effect, s.family
	c.Delete, c.IfAbsent = s.traits&deletes != 0, s.traits&ifAbsent != 0
	c.Decrements, c.Idempotent = s.traits&decrements != 0, s.traits&idempotent != 0

	switch {
	case s.layout == scriptBody || s.layout == scriptName:
		c.readScript(s.layout, text, style)
	case s.name == "SCRIPT":
		c.readLoad(text)
	case s.effect == Select:
		if _, ok := count(c.Args); ok {
			c.Database = c.Args
		}
	case s.layout == noKeys:
	case style == KeyOnly:
		c.readKeyOnly(s.layout)
	case style == PHP && c.readPHP(s.layout):
	default:
		var buffer [16]string
		args := split(buffer[:0], c.Args)
		c.readKeys(s.layout, args)
		c.readChange(args)
	}
	return c
}

// readChange reads what the arguments say about the kind of a change.
func (c *Command) readChange(args words) {
	negative := func(i int) bool { return i > 0 && strings.HasPrefix(args.name(i), "-") && numeric(args[i]) }
	switch c.Name {
	case "INCRBY", "INCRBYFLOAT", "HINCRBY", "HINCRBYFLOAT", "JSON.NUMINCRBY":
		c.Decrements = negative(len(args) - 1)
	case "DECRBY":
		c.Decrements = !negative(len(args) - 1)
	case "ZINCRBY":
		c.Decrements = negative(1)
	case "ZADD":
		for i := 1; oneOf(args.name(i), "NX", "XX", "GT", "LT", "CH", "INCR"); i++ {
			if oneOf(args[i], "INCR") {
				c.Idempotent = false
			}
			c.Decrements = !c.Idempotent && negative(i+1)
		}
	}
}

// readKeyOnly reads a command whose text is one of its keys, spaces included.
func (c *Command) readKeyOnly(layout layout) {
	args := words{c.Args}
	switch layout {
	case countedKeys, oneThenCount, secondKey, bitOperation, migration:
		c.add(args.name(0), c.Effect)
	case jsonPaths, jsonPath, jsonKeys:
		c.readKeys(layout, append(args, mask))
	default:
		c.readKeys(layout, args)
	}
}
