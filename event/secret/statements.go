package secret

import (
	"regexp"
	"strings"
)

const literal = `(?:[enu]&?)?'((?:[^'\\]|''|\\.)*\\?)(?:'|$)|\$\w*\$(.*?)(?:\$\w*\$|$)`

var (
	// administers matches the statements that may have a password clause.
	administers = regexp.MustCompile(`(?is)(?:^|;|\*/|\n|\$\$|\bbegin\s)\s*(?:create|alter|grant|change|start|open|backup|restore|set\s+password)\b`)
	clause      = regexp.MustCompile(`(?is)` +
		`(?:\bset\s+password(?:\s+for\s+[^=\s]+)?\s*=\s*(?:password\s*\(\s*)?|password\s*[=(]\s*|(?:\bpassword|\bsecret|\breplace)\s+)(?:` + literal + `)|` +
		`\bidentified\s+(?:(?:with|via)\s+\S+\s+)?(?:by|as|using)\s+(?:password\s*\(?\s*|values\s+)?(?:` + literal + `|"([^"]*)|([^\s;,'"]+))`)
)

// clauses masks the passwords with which SQL creates and changes accounts.
func (m *Masker) clauses(text string, at place) string {
	administering := administers.MatchString(text)
	if !administering && (at&naming != 0 || sqlStart.MatchString(text)) {
		return text
	}
	e := edit{text: text}
	for _, match := range clause.FindAllStringSubmatchIndex(text, -1) {
		start, end := group(match)
		// Prose has "identified by" too.
		if bare := match[len(match)-1] >= 0; !bare || administering || strings.HasPrefix(text[match[0]:], "IDENTIFIED") {
			e.replace(start, end, m.hide(text[start:end], password, 0))
		}
	}
	return e.result()
}

const (
	commandStart = `(?:^|[\n;])\s*`
	// withOption has the commands in which AUTH is an option.
	withOption = `hello +\d +auth +(\S+ +[^\s;]+|\S+)|migrate(?: +\S+){1,8}? +(?:auth +(\S+)|auth2 +(\S+(?: +\S+)?))|` +
		`config +set(?: +\S+){0,16}? +(?:requirepass|masterauth) +([^\n]+)|acl +setuser(?: +\S+){1,32}? +([<>#][^\n]+)`
)

var (
	inStatement = regexp.MustCompile(`(?i)` + commandStart + `(?:auth[ \t]+([^\n]+)|` + withOption + `)`)
	// Elsewhere "auth" is also a word, so a bare AUTH needs its capitals, or a call to Redis.
	inProse = regexp.MustCompile(`\bAUTH` + proseArguments + `|(?i:\b(?:` + withOption + `))`)
	inCall  = regexp.MustCompile(`(?i)\bauth` + proseArguments + `|\b(?:` + withOption + `)`)
	// nextCommand is how Java goes on in a pipeline.
	nextCommand = regexp.MustCompile(`; ?[A-Z][A-Z.]+(?:[ ;]|$)`)
	argument    = regexp.MustCompile(`[^\s"']+`)
	// aboutAuth matches what is said of AUTH, rather than sent with it.
	aboutAuth = regexp.MustCompile(`(?i)^(?:<password>|(?:fail\w*|ok|succe\w*|error|called|required|command|denied|is|was|for|to)(?:[\s:,.]|$)|\[\d+ other)`)
)

const proseArguments = `(?:['"\x60]?, with args beginning with:|['"],?)? +(\S+(?: \S+)?)`

// redis masks the arguments of AUTH, and of the commands that take a password too.
func (m *Masker) redis(text string, at place) string {
	pattern := inProse
	switch {
	case at&statement != 0, at&ofRedis != 0 && at&naming != 0:
		pattern = inStatement
	case at&ofRedis != 0, at&cutShort != 0 && hasPrefix(text, "auth "):
		pattern = inCall
	case at&naming != 0 && !hasPrefix(text, "auth ", "hello ", "migrate "):
		return text
	}
	e := edit{text: text}
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		start, end := group(match)
		if aboutAuth.MatchString(text[start:end]) && (pattern != inStatement || text[start] == '[') {
			continue
		}
		// The commands after the first of a line are masked in turn, and must still be read.
		parts := append(nextCommand.FindAllStringIndex(text[start:end], -1), []int{end - start})
		e.replace(start, start+parts[0][0], m.arguments(text[start:start+parts[0][0]]))
		for i, part := range parts[:len(parts)-1] {
			from, to := start+part[0], start+parts[i+1][0]
			e.replace(from+1, to, m.redis(text[from+1:to], at))
		}
	}
	return e.result()
}

var (
	setsFields = regexp.MustCompile(`(?im)^[ \t]*(?:hset|hmset|hsetnx) +\S+ +(.+)`)
	field      = regexp.MustCompile(`(\S+) +(\S+)`)
)

// fields masks the passwords that a Redis command stores in a hash.
func (m *Masker) fields(text string, at place) string {
	if at&(statement|ofRedis) == 0 {
		return text
	}
	e := edit{text: text}
	for _, command := range setsFields.FindAllStringSubmatchIndex(text, -1) {
		from := command[2]
		for _, match := range field.FindAllStringSubmatchIndex(text[from:command[3]], -1) {
			if value := text[from+match[4] : from+match[5]]; sortOf(text[from+match[2]:from+match[3]]) == password && value[0] != '[' {
				e.replace(from+match[4], from+match[5], m.hideWhole(value, password, at))
			}
		}
	}
	return e.result()
}

// arguments masks each word, and counts them as one credential.
func (m *Masker) arguments(text string) string {
	before := m.count
	text = argument.ReplaceAllStringFunc(text, func(word string) string { return m.hide(word, password, 0) })
	m.count = min(m.count, before+1)
	return text
}
