package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// StandIn replaces a credential. Alone, it says nothing of the value.
const StandIn = "REDACTED"

// unrevealing matches stand-ins, placeholders and the words that stand for no value.
var unrevealing = regexp.MustCompile(`^(?:` + StandIn + `(?:-[0-9a-f]{16})?|\?|\*+|\$\d{1,3}|%s|%\(\w+\)s|(?i:null|nil|none|true|false|[\[<]redacted[\]>]))?$`)

// hide returns the stand-in of a credential. It has a hash of a token, and of
// whatever may tell two keys apart.
func (m *Masker) hide(value string, s sort, at place) string {
	if unrevealing.MatchString(value) {
		return value
	}
	m.count++
	if at&naming == 0 && (s == password || hasPrefix(value, "basic ", "digest ")) {
		return StandIn
	}
	sum := sha256.Sum256([]byte(value))
	return StandIn + "-" + hex.EncodeToString(sum[:8])
}

// hideWhole is hide for a value that is no part of a longer key. A password there
// gets no hash, from which it could be guessed.
func (m *Masker) hideWhole(value string, s sort, at place) string {
	if s == password {
		at &^= naming
	}
	return m.hide(value, s, at)
}

// edit rewrites parts of a text from left to right.
type edit struct {
	text string
	out  []byte
	done int
}

func (e *edit) replace(start, end int, with string) {
	if start >= e.done && with != e.text[start:end] {
		e.out, e.done = append(append(e.out, e.text[e.done:start]...), with...), end
	}
}

func (e *edit) result() string {
	if e.out == nil {
		return e.text
	}
	return string(e.out) + e.text[e.done:]
}

var (
	hintAt     = hints("@")
	hintScheme = hints("bearer basic")
	hintRedis  = hints("auth pass pwd secret setuser")
	hintSQL    = hints("pass secret identified")
)

func (m *Masker) text(text string, at place) string {
	found := hints(text)
	if at&cutShort != 0 {
		found |= hintAt
	}
	if found == 0 || text == "" {
		return text
	}
	if (text[0] == '{' || text[0] == '[') && json.Valid([]byte(text)) {
		return m.json(text, harmless, at)
	}
	if at&unescaped == 0 && strings.Contains(text, "%") {
		text = m.escaped(text, at)
	}
	if found&hintSQL != 0 {
		text = m.clauses(text, at)
	}
	if found&hintRedis != 0 {
		text = m.fields(m.redis(text, at), at)
	}
	if found&hintAt != 0 {
		text = m.dsn(m.userinfo(text, at), at)
	}
	if text = m.pairs(text, at); found&hintScheme != 0 {
		text = m.schemes(text, at)
	}
	return text
}

// json masks the strings of a JSON text, and keeps it valid. Those before any
// member's name are of the given sort.
func (m *Masker) json(text string, s sort, at place) string {
	e := edit{text: text}
	next := harmless // what a flag or command says of the string after it
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '}' || b == ']':
			s, next = harmless, harmless
		case b == '"':
			end := min(closing(text, i+1, `"`)+1, len(text))
			var plain string
			if json.Unmarshal([]byte(text[i:end]), &plain) != nil {
				return m.pairs(e.result(), at)
			}
			var masked string
			switch own := max(s, next); {
			case strings.HasPrefix(strings.TrimLeft(text[end:], " \t\r\n"), ":"):
				// In {"password": {"$eq": …}} the operator's value is still the password.
				if masked = m.text(plain, naming); !strings.HasPrefix(plain, "$") || !strings.HasSuffix(strings.TrimRight(text[:i], " \t\r\n"), "{") {
					s = sortOf(plain)
				}
			case own.covers(plain, at):
				masked = m.hideWhole(plain, own, at)
			default:
				masked = m.text(plain, at)
			}
			if plain == "AUTH" || plain == "AUTH2" || at&ofRedis != 0 && plain == "auth" {
				s = password
			}
			if next = harmless; strings.HasPrefix(plain, "-") || sortOf(plain) == header {
				next = sortOf(plain)
			}
			if masked != plain {
				quoted, _ := json.Marshal(masked) // a string cannot fail
				e.replace(i, end, string(quoted))
			}
			i = end - 1
		case s == password && at&statement == 0 && '0' <= b && b <= '9':
			end := len(text) - len(strings.TrimLeft(text[i:], "0123456789.eE+-"))
			e.replace(len(strings.TrimSuffix(text[:i], "-")), end, `"`+m.hide(text[i:end], s, at)+`"`)
			i = end - 1
		}
	}
	return e.result()
}

// closing finds the end of a quoted value that begins at start, or of the text.
func closing(text string, start int, quote string) int {
	for i := start; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], quote+quote) && i > start:
			i += 2*len(quote) - 1
		case strings.HasPrefix(text[i:], quote):
			return i
		case text[i] == '\\':
			i++
		}
	}
	return len(text)
}

// Beginning masks the start of a text that a message is to quote. Once it is cut
// short, it may no longer show what is a credential.
func Beginning(text []byte) []byte {
	const enough = 512
	return []byte(new(Masker).text(string(text[:min(len(text), enough)]), cutShort))
}

// Message masks an error or warning, which may quote the beginning of a record.
func Message(text string) string { return new(Masker).message(text) }

var (
	goQuoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// cutLogin matches what may be a DSN that was cut before its address.
	cutLogin = regexp.MustCompile(`(?:^|[\s="])[A-Za-z_][\w.-]*:([^\s/"][^\s"]*)$`)
)

func (m *Masker) message(text string) string {
	return m.userinfo(goQuoted.ReplaceAllStringFunc(text, func(quoted string) string {
		plain, err := strconv.Unquote(quoted)
		if err != nil {
			return m.text(quoted, cutShort)
		}
		masked := m.text(plain, cutShort)
		if n := utf8.RuneCountInString(plain); masked == plain && (n == 40 || n == 60) { // where the readers cut
			if match := cutLogin.FindStringSubmatch(plain); match != nil {
				masked = strings.TrimSuffix(plain, match[1]) + m.hide(match[1], password, 0)
			}
		}
		if masked != plain {
			return strconv.Quote(masked)
		}
		return quoted
	}), 0)
}

// Error masks an error's message, and keeps its causes for errors.Is.
func Error(err error) error {
	if err == nil || Message(err.Error()) == err.Error() {
		return err
	}
	return maskedError{err}
}

type maskedError struct{ cause error }

func (e maskedError) Error() string { return Message(e.cause.Error()) }
func (e maskedError) Unwrap() error { return e.cause }
