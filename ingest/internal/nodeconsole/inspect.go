package nodeconsole

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// elided is what Node prints for the rest of a long list or string.
	elided = regexp.MustCompile(`^\.\.\. \d+ more (?:item|character)s?`)
	// className stands before the brace of an instance, and tooDeep for a value that is not shown.
	className = regexp.MustCompile(`^(?:\[Object: null prototype\]|[A-Za-z_$][\w$]*(?:\(\d+\))?) [{\[]`)
	tooDeep   = regexp.MustCompile(`^\[[A-Z][^\[\]\n]{0,80}\]`)
)

// toJSON rewrites what Node's util.inspect prints, token by token, and reports
// whether Node left something out. Other text gives invalid JSON.
func toJSON(text []byte) (converted []byte, cut bool) {
	var e jx.Encoder
	for len(text) > 0 {
		n := 1
		near := text[:min(len(text), 128)]
		switch b := text[0]; {
		case b == '\'' || b == '"' || b == '`':
			var value []byte
			value, n = unquote(text)
			if rest := elided.Find(text[n:min(len(text), n+64)]); rest != nil {
				value, n, cut = append(value, "..."...), n+len(rest), true
			}
			e.Reset()
			e.ByteStr(value)
			converted = append(converted, e.Bytes()...)
		case b == '.' && elided.Match(near):
			converted, n, cut = append(converted, "null"...), len(elided.Find(near)), true
		case (b == '[' || 'A' <= b && b <= 'Z') && className.Match(near):
			n = len(className.Find(near)) - 1
		case b == '[' && tooDeep.Match(near):
			converted, n = append(converted, "null"...), len(tooDeep.Find(near))
		case bytes.HasPrefix(text, []byte("=>")): // in a Map
			converted, n = append(converted, ':'), 2
		case isWordByte(b):
			for n < len(text) && isWordByte(text[n]) {
				n++
			}
			converted = appendWord(converted, text[:n], bytes.HasPrefix(text[n:], []byte(":")))
		default:
			converted = append(converted, b)
		}
		text = text[n:]
	}
	return converted, cut
}

func isWordByte(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b == '$' || b == '.' || b == '-' || b == '+'
}

func appendWord(converted, word []byte, isKey bool) []byte {
	switch {
	case isKey, string(word) == "NaN", bytes.HasSuffix(word, []byte("Infinity")):
		return append(append(append(converted, '"'), word...), '"')
	case string(word) == "undefined":
		return append(converted, "null"...)
	}
	return append(converted, bytes.TrimSuffix(word, []byte("n"))...) // a BigInt
}

// unquote reads a string, which Node breaks after each of its lines into parts joined by +.
func unquote(text []byte) (value []byte, length int) {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && i+1 < len(text):
			r, n := unescape(text[i:])
			value, i = utf8.AppendRune(value, r), i+n-1
		case b != quote:
			value = append(value, b)
		default:
			rest, continues := bytes.CutPrefix(text[i+1:], []byte(" +"))
			if rest = bytes.TrimLeft(rest, " \r\n"); !continues || len(rest) == 0 {
				return value, i + 1
			}
			quote, i = rest[0], len(text)-len(rest)
		}
	}
	return value, len(text)
}

func unescape(text []byte) (r rune, length int) {
	escape := string(text[:min(len(text), len(`\u0000`))])
	r, _, rest, err := strconv.UnquoteChar(escape, 0)
	if err != nil { // a quote
		return rune(text[1]), 2
	}
	return r, len(escape) - len(rest)
}
