package command

import (
	"slices"
	"strings"
)

// readKeys fills in the keys, and whatever else the arguments decide.
func (c *Command) readKeys(layout layout, args words) {
	switch layout {
	case onlyKey:
		c.add(words{strings.Join(args, " ")}.name(0), c.Effect)
	case firstKey:
		c.add(args.name(0), c.Effect)
	case allKeys:
		c.addAll(args, c.Effect)
	case keysThenOne:
		c.addAll(args[:max(len(args)-1, min(len(args), 1))], c.Effect)
	case countedKeys:
		c.addCounted(args, c.Effect)
	case oneThenCount:
		c.addCounted(args.from(1), c.Effect)
	case twoKeys:
		c.add(args.name(0), c.Effect)
		c.add(args.name(1), c.Effect)
	case secondKey:
		c.add(args.name(1), c.Effect)
	case everyKey:
		c.add("", c.Effect)
	case listIndex:
		key := c.add(args.name(0), c.Effect)
		key.addField(args.name(1))
		key.Value = args.from(2).value()
		if strings.HasPrefix(args.name(1), "-") {
			key.FieldsHidden = true // counted from the end, it may be any other index too
		}
	case jsonPaths, jsonPath, jsonValue, jsonKeys, jsonTriples:
		c.readJSON(layout, args)
	case keyValue:
		c.add(args.name(0), c.Effect).Value = args.from(1).value()
	case keyTimeValue:
		c.Expiry = lifetime(args.name(1), c.Name == "PSETEX")
		c.add(args.name(0), c.Effect).Value = args.from(2).value()
	case setOptions:
		c.readSet(args)
	case keyCondition:
		if len(args) > 1 {
			c.Effect = CAS
		}
		c.add(args.name(0), c.Effect)
	case keyValuePairs:
		c.readPairs(args)
	case oneField, fieldAmount, fieldValue, allFields, fieldPairs, countedFields, countedPairs:
		c.readHash(layout, args)
	default:
		c.readTransfer(layout, args)
	}
}

// readTransfer reads a command that takes from some keys and changes another.
func (c *Command) readTransfer(layout layout, args words) {
	switch layout {
	case sourceTarget:
		source := Update
		if c.Name == "COPY" {
			source = Read
			if len(args) <= 2 { // without REPLACE, an existing target stays
				c.Effect, c.IfAbsent = CAS, true
			}
		}
		if len(args) > 2 && (c.Name == "RENAME" || c.Name == "RENAMENX" || c.Name == "RPOPLPUSH") {
			args = nil // a key has a space, and either could be the one
		}
		c.add(args.name(0), source)
		c.add(args.name(1), c.Effect)
	case targetSource:
		c.add(args.name(0), c.Effect)
		c.add(args.name(1), Read)
	case targetSources:
		c.add(args.name(0), c.Effect)
		c.addAll(args.from(1), Read)
	case targetCounted:
		c.add(args.name(0), c.Effect)
		c.addCounted(args.from(1), Read)
	case bitOperation:
		c.add(args.name(1), c.Effect)
		c.addAll(args.from(2), Read)
	case migration:
		options := args.from(5)
		at := options.index("KEYS")
		if options[:at].has("COPY") {
			c.Effect, c.Delete = Read, false
		}
		if at < len(options) {
			c.addAll(options.from(at+1), c.Effect)
		} else {
			c.add(args.name(2), c.Effect)
		}
	case sortOptions:
		c.add(args.name(0), Read)
		if n := len(args); n >= 3 && oneOf(args[n-2], "STORE", "STOREDIST") {
			c.Effect = Write
			c.add(args.name(n-1), Write)
		}
	}
}

func (c *Command) add(name string, effect Effect) *Key {
	c.Keys = append(c.Keys, Key{Name: name, Effect: effect})
	return &c.Keys[len(c.Keys)-1]
}

// addAll adds a key for each word, or one unnamed key if there is no word.
func (c *Command) addAll(names words, effect Effect) {
	c.Keys = slices.Grow(c.Keys, len(names))
	for i := range max(len(names), 1) {
		c.add(names.name(i), effect)
	}
}

// addCounted adds the keys of "numkeys key...".
func (c *Command) addCounted(args words, effect Effect) {
	n, ok := count(args.name(0))
	switch {
	case !ok || n >= len(args):
		c.add("", effect)
	case n > 0:
		c.addAll(args[1:1+n], effect)
	}
}

// readPairs reads "(key value)...". Only the first key is certain when a value
// may have spaces in it.
func (c *Command) readPairs(args words) {
	if !paired(args) {
		c.add(args.name(0), c.Effect)
		if len(args) == 3 { // too short for two pairs
			c.Keys[0].Value = args.from(1).value()
		} else {
			c.add("", c.Effect)
		}
		return
	}
	for i := 0; i < len(args); i += 2 {
		c.add(args.name(i), c.Effect).Value = args[i+1 : i+2].value()
	}
}

// paired reports whether words alternate between a name and a value. Prose
// splits into pairs just as well, so several pairs count only if every value is
// a number or a mask, or every name has the first one's "prefix:".
func paired(args words) bool {
	if len(args) == 0 || len(args)%2 != 0 {
		return false
	}
	prefix := args[0][:strings.IndexByte(args[0], ':')+1]
	plainValues, prefixed := true, prefix != ""
	for i := 0; i < len(args); i += 2 {
		plainValues = plainValues && (args[i+1] == mask || numeric(args[i+1]))
		prefixed = prefixed && strings.HasPrefix(args[i], prefix)
	}
	return len(args) == 2 || plainValues || prefixed
}

func numeric(word string) bool { return word != "" && strings.Trim(word, "0123456789.-") == "" }

// readHash reads a command on some fields of a hash.
func (c *Command) readHash(layout layout, args words) {
	key, rest := c.add(args.name(0), c.Effect), args.from(1)
	switch layout {
	case oneField, fieldAmount:
		if len(rest) > 2 || len(rest) == 2 && layout == oneField {
			key.Name, rest = "", nil // the key or the field has a space
		}
		key.addField(rest.name(0))
	case allFields:
		key.addFields(rest)
	case countedFields:
		key.addFields(rest.from(rest.index("FIELDS") + 2))
	case countedPairs:
		at := rest.index("FIELDS")
		for i := 2; i <= at; i++ {
			if oneOf(rest[i-2], "EX", "PX", "EXAT", "PXAT") {
				c.takeOption(rest[i-2 : i])
			}
		}
		if c.IfAbsent = rest[:at].has("FNX"); c.IfAbsent {
			c.Effect = CAS
		}
		key.Effect = c.Effect
		pairs := rest.from(at + 2)
		key.addField(pairs.name(0))
		if n, _ := count(rest.name(at + 1)); len(pairs) == 2*n {
			for i := 2; i < len(pairs); i += 2 {
				key.addField(pairs.name(i))
			}
		} else if n != 1 {
			key.FieldsHidden = true
		}
	default:
		key.addField(rest.name(0))
		switch {
		case layout == fieldValue || len(rest) <= 3:
			key.Value = rest.from(1).value()
		case paired(rest):
			for i := 2; i < len(rest); i += 2 {
				key.addField(rest.name(i))
			}
		default:
			key.FieldsHidden = true
		}
	}
}

func (k *Key) addFields(names words) {
	for i := range max(len(names), 1) {
		k.addField(names.name(i))
	}
}

func (k *Key) addField(name string) {
	if name == "" {
		k.FieldsHidden = true
		return
	}
	k.Fields = append(k.Fields, name)
}
