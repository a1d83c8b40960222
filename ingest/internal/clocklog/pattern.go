package clocklog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

var partNames = [fixedParts]string{"host", "clock", "event", "timestamp", "trace_id", "span_id", "op", "resource"}

// A pattern finds a text log's entries.
type pattern struct {
	// search is one character, then the user's expression as group 1. The
	// character lets ^ and \b see what precedes the place where a search resumes.
	search *regexp.Regexp
	// parts has the part that each group fills, or -1.
	parts  []int
	extras []string
	// breaks is the most line breaks that a match can hold, or unbounded.
	breaks int
}

// javaScriptOnly matches each escape, and JavaScript's class of all characters.
var javaScriptOnly = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.|\[\^\]`)

// CompileRegexp takes JavaScript's syntax, but for what needs backtracking.
func CompileRegexp(what, source string) (*regexp.Regexp, error) {
	source = javaScriptOnly.ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token == "[^]":
			return `(?s:.)`
		case len(token) == len(`\u0000`):
			return `\x{` + token[2:] + `}`
		}
		return token
	})
	if _, err := syntax.Parse(source, syntax.Perl); err != nil {
		if backtracking.MatchString(source) {
			err = errors.New("lookahead, lookbehind and backreferences are not supported")
		}
		return nil, fmt.Errorf("invalid %s: %w", what, err)
	}
	return regexp.Compile("(?m)" + source)
}

var backtracking = regexp.MustCompile(`\(\?<?[=!]|\\[1-9k]`)

func compilePattern(source string) (*pattern, error) {
	own, err := CompileRegexp("pattern", source)
	if err != nil {
		return nil, err
	}
	p := &pattern{}
	if p.search, err = regexp.Compile(`(?s:.)(` + own.String() + `)`); err != nil {
		return nil, fmt.Errorf("invalid pattern: %w", err)
	}
	for _, name := range p.search.SubexpNames() {
		part := slices.Index(partNames[:], strings.ToLower(name))
		if part < 0 && name != "" {
			if !slices.Contains(p.extras, name) {
				p.extras = append(p.extras, name)
			}
			part = fixedParts + slices.Index(p.extras, name)
		}
		p.parts = append(p.parts, part)
	}
	for part := partHost; part <= partEvent; part++ {
		if !slices.Contains(p.parts, part) {
			return nil, fmt.Errorf("the pattern has no group (?<%s>...): it needs host, clock and event, or else message and no clock", partNames[part])
		}
	}
	tree, err := syntax.Parse(own.String(), syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("invalid pattern: %w", err)
	}
	p.breaks = lineBreaks(tree.Simplify())
	return p, nil
}

const unbounded = 1 << 10

// lineBreaks bounds the line breaks in a match of a simplified expression.
func lineBreaks(re *syntax.Regexp) int {
	breaks := 0
	for _, sub := range re.Sub {
		breaks = min(breaks+lineBreaks(sub), unbounded)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return strings.Count(string(re.Rune), "\n")
	case syntax.OpAnyChar:
		return 1
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[0] <= '\n' && '\n' <= bounds[1] {
				return 1
			}
		}
	case syntax.OpStar, syntax.OpPlus:
		return min(breaks*unbounded, unbounded)
	case syntax.OpBeginText, syntax.OpEndText:
		return unbounded
	}
	return breaks
}

// find returns the offsets of the first match in text from start, which is at
// least 1: those of the whole match, then of each group.
//
// Package regexp is several times faster on short texts, so find shows it only
// as many lines as a match can cover.
func (p *pattern) find(text []byte, start int) []int {
	for {
		next, end := len(text), len(text)
		if p.breaks < unbounded {
			next = afterLines(text, start, 2)
			end = afterLines(text, next, p.breaks)
		}
		match := p.search.FindSubmatchIndex(text[start-1 : end])
		for i := range match {
			if match[i] >= 0 {
				match[i] += start - 1
			}
		}
		switch {
		case match != nil && (match[2] < next || end == len(text)):
			return match[2:]
		case end == len(text):
			return nil
		}
		start = next
	}
}

// afterLines gives up at a long line, which might hold many matches and would
// be searched for its end once for each.
func afterLines(text []byte, start, lines int) int {
	const longLine = 16 << 10
	for range lines {
		i := bytes.IndexByte(text[start:min(start+longLine, len(text))], '\n')
		if i < 0 {
			return len(text)
		}
		start += i + 1
	}
	return start
}

// fill sets parts from a match.
func (p *pattern) fill(parts [][]byte, text []byte, match []int) {
	clear(parts)
	for group, part := range p.parts[1:] {
		if part >= 0 && match[2*group] >= 0 {
			parts[part] = text[match[2*group]:match[2*group+1]]
		}
	}
}

// ValidateExpressions reports what is wrong with a pattern or a delimiter. Either
// may be empty.
func ValidateExpressions(pattern, delimiter string) error {
	if pattern != "" {
		if _, err := compilePattern(pattern); err != nil {
			return err
		}
	}
	if delimiter != "" {
		re, err := CompileRegexp("delimiter", delimiter)
		if err != nil {
			return err
		}
		if re.MatchString("a") && re.FindString("a") == "" {
			return errors.New("the delimiter matches empty text, so it would split every line")
		}
	}
	return nil
}
