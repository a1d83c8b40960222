package command

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// readPHP reads the arguments of a PHP method where they differ from those on
// the wire, and reports whether they did.
func (c *Command) readPHP(layout layout) bool {
	first, second, _ := strings.Cut(c.Args, " ")
	key := words{first}.name(0)
	switch layout {
	case setOptions:
		// With phpredis the options are one array, which is passed even when there are none.
		if second != "[2 other arguments]" {
			return false
		}
		c.Options = Omitted
		c.add(key, c.Effect)
	case allKeys, keysThenOne, countedKeys:
		if names, ok := phpList(c.Args); ok {
			c.addAll(names, c.Effect)
		}
	case targetSources, targetCounted:
		if names, ok := phpList(second); ok {
			c.add(key, c.Effect)
			c.addAll(names, Read)
		}
	case allFields:
		if names, ok := phpList(second); ok {
			c.add(key, c.Effect).addFields(names)
		}
	case keyValuePairs:
		names, values := phpMap(first + " " + second)
		for i := range names {
			c.add(names.name(i), c.Effect).Value = values[i : i+1].value()
		}
	case fieldPairs:
		if names, _ := phpMap(second); len(names) > 0 {
			c.add(key, c.Effect).addFields(names)
		}
	}
	return len(c.Keys) > 0
}

// phpList returns the elements of the array that begins text. One with gaps in
// its indexes is written as an object.
func phpList(text string) (words, bool) {
	if _, values := phpMap(text); values != nil {
		return values, true
	}
	var elements []json.RawMessage
	if !strings.HasPrefix(text, "[") || json.NewDecoder(strings.NewReader(text)).Decode(&elements) != nil {
		return nil, false
	}
	list := make(words, len(elements))
	for i, element := range elements {
		list[i] = phpString(element)
	}
	return list, true
}

// phpMap returns the members of the object that begins text, sorted by name.
func phpMap(text string) (names, values words) {
	var members map[string]json.RawMessage
	if !strings.HasPrefix(text, "{") || json.NewDecoder(strings.NewReader(text)).Decode(&members) != nil {
		return nil, nil
	}
	names = slices.Sorted(maps.Keys(members))
	for _, name := range names {
		values = append(values, phpString(members[name]))
	}
	return names, values
}

func phpString(element json.RawMessage) string {
	var text string
	if json.Unmarshal(element, &text) != nil {
		return string(element)
	}
	return text
}

// cutPHPScript splits "script [key..., argument...] numkeys" into the script
// and the words that would follow it on the wire.
func cutPHPScript(text string) (script string, args words, ok bool) {
	last := strings.LastIndexByte(text, ' ')
	if _, isCount := count(text[last+1:]); !isCount || last < 1 || text[last-1] != ']' {
		return "", nil, false
	}
	depth, quoted := 0, false
	for i := last - 1; i > 0; i-- {
		switch b := text[i]; {
		case b == '"':
			if backslashes := i - len(strings.TrimRight(text[:i], `\`)); backslashes%2 == 0 {
				quoted = !quoted
			}
		case quoted:
		case b == ']':
			depth++
		case b == '[':
			if depth--; depth == 0 {
				list, ok := phpList(text[i:last])
				return text[:i-1], append(words{text[last+1:]}, list...), ok && text[i-1] == ' '
			}
		}
	}
	return "", nil, false
}
