package secret

import (
	"regexp"
	"strings"
)

var (
	sqlStart = regexp.MustCompile(`(?i)^[\s(]*(?:(?:select|insert|update|delete|with|merge|replace|upsert|call|begin|declare)\b|/\*|--\s)`)
	// parameter matches the named placeholders of SQL.
	parameter = regexp.MustCompile(`^[:@]\w+\)?$`)
	// bracket closes a name as SQL Server and web forms quote it.
	bracket = regexp.MustCompile(`^(?:\]|%5[Dd])`)
	// inTuple precedes a header's name in Python's lists of them.
	inTuple = regexp.MustCompile(`\(b?'$`)
	// hashing opens the calls that SQL wraps a password in.
	hashing = regexp.MustCompile(`(?i)^(?:(?:crypt|md5|sha\d*|digest|encode|unhex|password)\s*\(\s*)+`)
	// prose begins with three plain words, as no header's value does.
	prose      = regexp.MustCompile(`^(?:[A-Za-z]{1,15}|\d{1,9})(?:[:,]? (?:[A-Za-z]{1,15}|\d{1,9})){2}(?:[\s:,.]|$)`)
	schemeName = regexp.MustCompile(`(?i)^(?:bearer|basic|digest|token|negotiate|ntlm) `)
)

func inName(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '-' || b == '.'
}

// A pair is a name that may be a credential's, and what leads to its value.
type pair struct {
	sort      sort
	at        place
	separator byte // '=', ':', or ' ' after a flag
	// quoted says that the name is, and spaced that a space follows the separator.
	quoted, spaced bool
	// quote closes the value, unless it is empty.
	quote string
	start int
}

// pairs masks the values in name=value, name: value and --name value.
func (m *Masker) pairs(text string, at place) string {
	e := edit{text: text}
	sql, inString := sqlStart.MatchString(text), false
	for i := 0; i < len(text); {
		start := i
		for i < len(text) && inName(text[i]) {
			i++
		}
		if i == start {
			inString = inString != (text[i] == '\'')
			i++
			continue
		}
		p, ok := readPair(text, start, i, at)
		// Outside its strings, SQL compares and sets columns. Only a literal password is masked.
		if !ok || sql && !inString && (p.sort != password || p.quote != "'") || sql && inString && p.quote == "'" {
			continue
		}
		if !p.mayHold(text[p.start:]) {
			continue
		}
		end := p.end(text, sql || start > 0 && text[start-1] == '\'')
		if value := text[p.start:end]; p.sort.covers(value, p.at) && (p.quote != "" || !p.spaced || !parameter.MatchString(value)) {
			hide := m.hide
			if sql && !inString || p.quoted {
				hide = m.hideWhole
			}
			e.replace(p.start, end, hide(value, p.sort, p.at))
			i = min(end+len(p.quote), len(text))
		}
	}
	return e.result()
}

func quoteAt(text string) string {
	for _, quote := range []string{`"`, `'`, "`", `\"`} {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

func readPair(text string, start, end int, at place) (p pair, ok bool) {
	name, rest := text[start:end], text[end:]
	quote := quoteAt(rest)
	if quote == "" {
		quote = bracket.FindString(rest[:min(len(rest), 3)])
	}
	rest = strings.TrimLeft(rest[len(quote):], " \t")
	switch {
	case rest == "":
		return p, false
	case rest[0] == '=' || rest[0] == ':':
		p.separator, rest = rest[0], rest[1:]
	case strings.HasPrefix(name, "--") && text[end] == ' ' && rest[0] != '-':
		p.separator = ' '
	case quote == "'" && rest[0] == ',' && sortOf(name) == header && inTuple.MatchString(text[max(0, start-3):start]):
		p.separator, rest = ':', rest[1:]
	default:
		return p, false
	}
	if p.sort = sortOf(name); p.sort == harmless {
		return p, false
	}
	p.at, p.quoted = at, quote != ""
	if p.separator == '=' && start > 0 && strings.IndexByte("?&#", text[start-1]) >= 0 {
		p.at |= query
	}
	rest = strings.TrimPrefix(rest, ">")
	value := strings.TrimLeft(rest, " \t")
	// In "password= user=ann" the password is empty.
	if p.spaced = len(value) < len(rest); p.spaced && text[end] == '=' && quoteAt(value) == "" && at&connection == 0 {
		return p, false
	}
	if p.separator == ':' && (p.sort == header || p.quoted) {
		value = strings.TrimPrefix(value, "[")
	}
	if p.sort == password {
		value = value[len(hashing.FindString(value[:min(len(value), 64)])):]
	}
	if hasPrefix(value, "N'", "E'", "b'") {
		value = value[1:]
	}
	p.quote = quoteAt(value)
	if p.start = len(text) - len(value) + len(p.quote); p.quote == "" && p.separator == '=' && strings.HasPrefix(value, "{") {
		p.quote, p.start = "}", p.start+1
	}
	// A bare colon is part of a key, as in cookie:5.
	return p, p.separator != ':' || p.quote != "" && (p.quoted || p.spaced || at&naming != 0 || p.sort >= token) ||
		at&naming == 0 && (p.quoted || p.spaced || p.sort == header) ||
		p.sort == header && (hasPrefix(value, "bearer ", "basic ") || p.spaced && at&statement == 0)
}

// end finds where the value ends. It may stand within single quotes.
func (p pair) end(text string, inString bool) int {
	stops := " \t\r\n;\"&"
	switch {
	case p.quote != "":
		return closing(text, p.start, p.quote)
	case p.at&query != 0:
		stops = " \t\r\n\"&#"
	case p.sort == header && (p.separator == ':' || p.at&naming == 0):
		stops = "\r\n"
	case p.at&connection != 0 && strings.Contains(text[:min(len(text), 512)], ";"):
		stops = ";"
	case p.at&connection != 0:
		stops = " \t\r\n"
	case p.quoted:
		stops += ",}]"
	}
	if inString {
		stops += "'"
	}
	length := strings.IndexAny(text[p.start:], stops)
	if length < 0 {
		return len(text)
	}
	return p.start + len(strings.TrimRight(text[p.start:p.start+length], `\`))
}

// mayHold judges by all the text from the value on, so that no long value is read in vain.
func (p pair) mayHold(value string) bool {
	if p.quote == "" && hasPrefix(value, "{", "?,", "?)", StandIn+",", StandIn+")") {
		return false
	}
	if p.sort == header && p.quote == "" && prose.MatchString(value) && !schemeName.MatchString(value) {
		return false
	}
	return p.sort.covers(value, p.at)
}
