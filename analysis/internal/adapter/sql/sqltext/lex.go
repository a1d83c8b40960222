package sqltext

import (
	"strings"

	"github.com/DataDog/go-sqllexer"
)

type kind uint8

const (
	symbol    kind = iota // an operator or punctuation
	word                  // a keyword or a bare name, in lower case
	quoted                // a quoted name, in lower case
	number                // without its sign
	literal               // a string, without its quotes
	parameter             // text is as in table.Value.Parameter
	setting               // @@name, without the signs
	opaque                // a value that cannot be read
	damage                // where the text is cut or cannot be split with certainty
)

type token struct {
	text   string
	kind   kind
	joined bool // no space separates it from the token before
	// inside is, for an opening bracket or CASE, the distance to what closes it.
	inside int
}

type dialect uint8

const (
	anyDialect dialect = iota
	postgres
	mysql
	sqlite
	sqlServer
)

var dialects = map[string]dialect{
	"postgresql": postgres, "cockroachdb": postgres, "mysql": mysql, "mariadb": mysql,
	"sqlite": sqlite, "mssql": sqlServer, "microsoft.sql_server": sqlServer,
}

// lexer refines go-sqllexer's tokens. The library serves obfuscation, so it
// leaves "a.b!" or "=:" in one piece and knows few kinds of placeholder.
type lexer struct {
	dialect      dialect
	out          tokens
	joined       bool
	plainStrings bool // a backslash in a string is known to be no escape
}

func lex(d dialect, text string) tokens {
	l := lexer{dialect: d, out: make(tokens, 0, min(len(text)/3+1, 256))}
	quoting := sqllexer.DBMSPostgres
	switch d {
	case mysql:
		quoting = sqllexer.DBMSMySQL
	case sqlServer:
		quoting = sqllexer.DBMSSQLServer
	}
	if other := l.scan(text, quoting); other != quoting {
		l.scan(text, other)
	}
	text = strings.TrimSpace(text)
	if endsCut(text) || strings.Contains(text, "\x00") {
		l.add(damage, "")
	}
	return joinSymbols(d, l.out)
}

func endsCut(text string) bool {
	return strings.HasSuffix(text, "...") || strings.HasSuffix(text, "…")
}

// scan reads text with one system's way of quoting names. If the text turns
// out to use another's, it stops and returns that.
func (l *lexer) scan(text string, quoting sqllexer.DBMSType) sqllexer.DBMSType {
	l.out = l.out[:0]
	l.plainStrings = l.dialect != mysql && l.dialect != anyDialect
	source := sqllexer.New(text, sqllexer.WithDBMS(quoting))
	for {
		switch t := source.Scan(); t.Type {
		case sqllexer.EOF:
			return quoting
		case sqllexer.SPACE, sqllexer.COMMENT, sqllexer.MULTILINE_COMMENT:
			l.joined = false
		case sqllexer.ERROR, sqllexer.INCOMPLETE_STRING:
			l.add(damage, "")
		case sqllexer.STRING:
			l.addString(t.Value)
		case sqllexer.DOLLAR_QUOTED_STRING, sqllexer.DOLLAR_QUOTED_FUNCTION:
			l.add(opaque, "")
		case sqllexer.SYSTEM_VARIABLE:
			l.add(setting, strings.ToLower(strings.TrimLeft(t.Value, "@")))
		case sqllexer.NUMBER:
			digits := strings.TrimLeft(t.Value, "+-")
			l.addPieces(t.Value[:len(t.Value)-len(digits)])
			l.add(number, digits)
		default:
			undecided := quoting == sqllexer.DBMSPostgres && l.dialect != postgres
			switch {
			case undecided && t.Value == "`":
				return sqllexer.DBMSMySQL
			case undecided && t.Value == "[" && !l.expectsSubscript():
				return sqllexer.DBMSSQLServer
			}
			l.addPieces(t.Value)
		}
	}
}

func (l *lexer) expectsSubscript() bool {
	last := l.out.at(len(l.out) - 1)
	return l.joined && (last.kind != symbol || last.isAny(")", "]")) || strings.EqualFold(last.text, "array")
}

func (l *lexer) add(kind kind, text string) {
	l.out = append(l.out, token{kind: kind, text: text, joined: l.joined})
	l.joined = true
}

func (l *lexer) addString(source string) {
	quote, body := source[:1], source[1:max(len(source)-1, 1)]
	switch {
	case len(source) < 2 || !strings.HasSuffix(source, quote) || !l.plainStrings && endsInEscape(body):
		l.add(damage, "")
	case isMask(body) || !l.plainStrings && strings.Contains(body, `\`):
		l.add(opaque, "")
	default:
		l.add(literal, strings.ReplaceAll(body, quote+quote, quote))
	}
}

// isMask reports whether text is what a sanitiser puts in place of a value.
func isMask(text string) bool {
	text = strings.TrimRight(text, ".…")
	return text == "?" || len(text) >= 3 && (strings.Trim(text, "*") == "" || strings.Trim(text, "x") == "")
}

func endsInEscape(body string) bool {
	return (len(body)-len(strings.TrimRight(body, `\`)))%2 == 1
}

// addPieces splits text into names and single symbols.
func (l *lexer) addPieces(text string) {
	for text != "" {
		end := 1
		switch first := text[0]; {
		case first == '"' || first == '`' || first == '[' && len(text) > 1:
			closer := text[:1]
			if first == '[' {
				closer = "]"
			}
			name, _, closed := strings.Cut(text[1:], closer)
			if !closed {
				l.add(damage, "")
				return
			}
			l.add(quoted, strings.ToLower(name))
			end = len(name) + 2
		case nameByte(first):
			for end < len(text) && (nameByte(text[end]) || text[end] == '$') {
				end++
			}
			if strings.Trim(text[:end], "0123456789") == "" {
				l.add(number, text[:end])
			} else {
				l.add(word, text[:end])
			}
		default:
			l.add(symbol, text[:1])
		}
		text = text[end:]
	}
}

func nameByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
