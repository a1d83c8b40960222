package command

import "strings"

// precedence ranks Lua's binary operators. The unary ones bind at unaryPrecedence.
var precedence = map[string]int{
	"or": 1, "and": 2, "<": 3, ">": 3, "<=": 3, ">=": 3, "~=": 3, "==": 3,
	"..": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "^": 8,
}

const unaryPrecedence = 7

// luaTokens returns the tokens of a source without spaces and comments, and
// for the position of each "function" that of its "end".
func luaTokens(source string) (tokens []string, ends map[int]int) {
	ends = map[int]int{}
	var open []int
	for source != "" {
		token := luaToken(source)
		source = source[len(token):]
		switch {
		case token[0] <= ' ', strings.HasPrefix(token, "--"):
			continue
		case token == "function", token == "if", token == "do":
			open = append(open, len(tokens))
		case token == "end" && len(open) > 0:
			ends[open[len(open)-1]] = len(tokens)
			open = open[:len(open)-1]
		}
		tokens = append(tokens, token)
	}
	return tokens, ends
}

// luaToken returns the word, number, string, comment, operator or single byte
// that begins text. One that is never closed runs to the end.
func luaToken(text string) string {
	end := 1
	switch first := text[0]; {
	case strings.HasPrefix(text, "[["), strings.HasPrefix(text, "--[["):
		return through(text, "]]")
	case strings.HasPrefix(text, "--"):
		return through(text, "\n")
	case strings.HasPrefix(text, "..."):
		end = 3
	case strings.HasPrefix(text, ".."), strings.HasPrefix(text[1:], "=") && strings.Contains("<>~=", text[:1]):
		end = 2
	case first == '"', first == '\'':
		for ; end < len(text) && text[end] != first; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end++
	case alphanumeric(first), first == '_':
		for end < len(text) && (alphanumeric(text[end]) || text[end] == '_' || text[end] == '.' && digit(first)) {
			end++
		}
	}
	return text[:min(end, len(text))]
}

func through(text, closing string) string {
	if at := strings.Index(text, closing); at >= 0 {
		return text[:at+len(closing)]
	}
	return text
}

func isName(token string) bool {
	switch token {
	case "", "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while":
		return false
	}
	return token[0] == '_' || alphanumeric(token[0]) && !digit(token[0])
}
