package secret

import (
	"bytes"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// hosts matches the beginning of a URL that has no userinfo, after its scheme.
	hosts       = regexp.MustCompile(`^(?:(?:[\w.*%${}-]*|\[[^\]@]*\])(?::(?:\d+|\$?\{\w*\}))?,?)+(?:[/?#;\\]|[).:\]]*$)`)
	storeScheme = regexp.MustCompile(`(?i)(?:postgres|gresql|mysql|mariadb|mongodb|redis|amqp)s?$`)
	// tokenScheme matches the schemes whose user, if it stands alone, is a credential.
	tokenScheme = regexp.MustCompile(`(?i)(?:http|ws|redis|valkey|nats)s?$`)
)

// userinfo masks what stands before the @ of each URL. A password is often not
// escaped, and may hold an @ or a slash.
func (m *Masker) userinfo(text string, at place) string {
	e := edit{text: text}
	for start := 0; ; {
		found := strings.Index(text[start:], "://")
		if found < 0 {
			return e.result()
		}
		scheme := text[max(start, start+found-8) : start+found]
		start += found + len("://")
		rest, _, _ := strings.Cut(text[start:], "://")
		if end := strings.IndexAny(rest, " \t\r\n\"<>"); end >= 0 && at&connection == 0 {
			rest = rest[:end]
		}
		own := at
		if strings.Contains(rest, "@") && storeScheme.MatchString(scheme) {
			own |= connection
		}
		end := userinfoEnd(rest, own, hasPrefix(scheme[max(0, len(scheme)-5):], "https") || endsIn(scheme, "http"))
		if end < 0 && at&cutShort != 0 && start+len(rest) == len(text) && strings.Contains(rest, ":") && !hosts.MatchString(rest) {
			end = len(rest)
		}
		if end > 0 && (strings.Contains(rest[:end], ":") || tokenScheme.MatchString(scheme)) && rest[:end] != StandIn+":"+StandIn {
			e.replace(start, start+end, m.hide(rest[:end], password, at))
		}
	}
}

// userinfoEnd returns the place of the @, or -1. On the web, a path may have one too.
func userinfoEnd(rest string, at place, web bool) int {
	first := strings.IndexByte(rest, '@')
	if first < 0 || hosts.MatchString(rest) && (web || at&connection == 0 || strings.Contains(rest[:first], "=")) {
		return -1
	}
	stops := "?;&"
	if web {
		stops = "/?#"
	}
	if stop := strings.IndexAny(rest[first:], stops); stop >= 0 {
		rest = rest[:first+stop]
	}
	return strings.LastIndexByte(rest, '@')
}

var (
	// driverDSN has the forms of Go's MySQL driver and of Oracle's JDBC driver.
	driverDSN = regexp.MustCompile(`[\w.-]+:([^\s"]+)@(?:tcp[46]?\(|unix\(|/\w)|(?i:oracle:\w+):[\w$#]+/("[^"]*"|[^\s@]+)@`)
	bareDSN   = regexp.MustCompile(`(?s)^[\w.$#-]*[:/](.+)@`)
)

// dsn masks the password of an address that has no scheme.
func (m *Masker) dsn(text string, at place) string {
	pattern := driverDSN
	if at&connection != 0 && !strings.Contains(text, "://") && !hasPrefix(text, "jdbc:", "/") {
		if match := bareDSN.FindStringSubmatch(text); match != nil && !strings.Contains(match[1], ";") || !strings.Contains(text, "=") {
			pattern = bareDSN
		}
	}
	e := edit{text: text}
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if start, end := group(match); !strings.HasPrefix(text[start:], "//") {
			e.replace(start, end, m.hide(text[start:end], password, at))
		}
	}
	return e.result()
}

var escapedRun = regexp.MustCompile(`[\w.~+-]*(?:%[0-9A-Fa-f]{2}[\w.~+-]*)+`)

// escaped masks within percent-encoded parts, such as a URL in another's query.
func (m *Masker) escaped(text string, at place) string {
	return escapedRun.ReplaceAllStringFunc(text, func(run string) string {
		plain, _ := url.QueryUnescape(run) // the pattern admits no bad escape
		if masked := m.text(plain, at&naming|unescaped); masked != plain {
			return url.QueryEscape(masked)
		}
		return run
	})
}

// group returns the bounds of the last group that took part in a match.
func group(match []int) (start, end int) {
	for match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return match[len(match)-2], match[len(match)-1]
}

var scheme = regexp.MustCompile(`\b(?:[Bb]earer +([\w.~+/-]{16,}=*)|Basic +([A-Za-z0-9+/]{8,}=*))`)

// schemes masks the value of an authorization header that stands without its name.
func (m *Masker) schemes(text string, at place) string {
	e := edit{text: text}
	for _, match := range scheme.FindAllStringSubmatchIndex(text, -1) {
		start, end := group(match)
		switch value := text[start:end]; {
		case match[2] >= 0:
			e.replace(start, end, m.hide(value, token, at))
		case isLogin(value):
			e.replace(start, end, m.hide(value, password, at))
		}
	}
	return e.result()
}

// isLogin tells "user:password" in base64 from a word.
func isLogin(value string) bool {
	plain, err := base64.StdEncoding.DecodeString(value)
	return err == nil && utf8.Valid(plain) && bytes.IndexByte(plain, ':') >= 0
}
