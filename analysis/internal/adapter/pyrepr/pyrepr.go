// Package pyrepr reads values in the notation of Python's repr, which Python's
// instrumentations use for parameters and filters.
package pyrepr

import (
	"encoding/json"
	"strconv"
	"strings"
)

const (
	maxDepth = 64
	space    = " \t\r\n"
)

// Parse reads the value at the start of text, and returns what follows it.
//
// The value is nil, a bool, a json.Number, a string, a []any (for a list, tuple
// or set) or a map[string]any. ObjectId, UUID and Decimal give their text, and a
// datetime gives RFC 3339 text. An object that does not show its value gives
// nil, as None does. Parse fails on text that is cut off or nested too deeply.
func Parse(text string) (value any, rest string, ok bool) {
	p := parser{rest: text}
	value = p.value(0)
	if p.failed {
		return nil, text, false
	}
	return plain(value), p.rest, true
}

type parser struct {
	rest   string
	failed bool
}

func (p *parser) fail() any {
	p.rest, p.failed = "", true
	return nil
}

// take consumes the prefix, after any space, if it is there.
func (p *parser) take(prefix string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(p.rest, space), prefix)
	if ok {
		p.rest = rest
	}
	return ok
}

// until calls item for each member of a list that ends with the closer.
func (p *parser) until(closer string, item func()) {
	for !p.failed && !p.take(closer) {
		item()
		if !p.take(",") {
			if !p.take(closer) {
				p.fail()
			}
			return
		}
	}
}

func (p *parser) value(depth int) any {
	p.rest = strings.TrimLeft(p.rest, space)
	switch {
	case p.rest == "" || depth > maxDepth:
		return p.fail()
	case p.take("("):
		return p.list(")", depth)
	case p.take("["):
		return p.list("]", depth)
	case p.take("{"):
		return p.dictOrSet(depth)
	case p.take("<"):
		return p.angled()
	case p.atQuote():
		return p.text()
	}
	word := p.word()
	switch {
	case word == "":
		return p.fail()
	case (word == "b" || word == "u") && p.atQuote():
		return p.text()
	case word == "True", word == "False":
		return word == "True"
	case word == "None", word == "inf", word == "-inf", word == "nan":
		return nil
	case word[0] <= '9' && json.Valid([]byte(word)):
		return json.Number(word)
	case word == "datetime.timezone.utc", word == "datetime.UTC":
		return offset(0)
	case strings.HasPrefix(p.rest, "(") && p.take("("):
		return p.call(word, depth)
	}
	return p.fail()
}

// word consumes a dotted name or a number.
func (p *parser) word() string {
	word := p.rest
	p.rest = strings.TrimLeftFunc(word, func(r rune) bool {
		return '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' || strings.ContainsRune("_.+-", r)
	})
	return word[:len(word)-len(p.rest)]
}

func (p *parser) list(closer string, depth int) any {
	items := []any{}
	p.until(closer, func() { items = append(items, plain(p.value(depth+1))) })
	return items
}

func (p *parser) dictOrSet(depth int) any {
	dict := map[string]any{}
	var set []any
	p.until("}", func() {
		if key := plain(p.value(depth + 1)); p.take(":") {
			dict[keyText(key)] = plain(p.value(depth + 1))
		} else {
			set = append(set, key)
		}
	})
	switch {
	case set == nil:
		return dict
	case len(dict) == 0:
		return set
	}
	return p.fail()
}

func keyText(key any) string {
	switch key := key.(type) {
	case string:
		return key
	case json.Number:
		return string(key)
	case bool:
		return strconv.FormatBool(key)
	}
	return ""
}

// angled consumes the rest of "<Thing object at 0x1>".
func (p *parser) angled() any {
	open := 1
	for i := range len(p.rest) {
		switch p.rest[i] {
		case '<':
			open++
		case '>':
			open--
		}
		if open == 0 {
			inside := p.rest[:i]
			p.rest = p.rest[i+1:]
			if inside == "UTC" {
				return offset(0)
			}
			return nil
		}
	}
	return p.fail()
}

func (p *parser) atQuote() bool { return p.rest != "" && (p.rest[0] == '\'' || p.rest[0] == '"') }

func (p *parser) text() any {
	quote, rest := p.rest[0], p.rest[1:]
	var b strings.Builder
	for rest != "" {
		if rest[0] == quote {
			p.rest = rest[1:]
			return b.String()
		}
		r, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			break
		}
		b.WriteRune(r)
		rest = tail
	}
	return p.fail()
}
