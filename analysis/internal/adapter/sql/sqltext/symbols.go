package sqltext

import (
	"strconv"
	"strings"
)

var twoByteOperators = setOf(":: ?? <= >= <> != == || && -> := += -= %% =>")

// joinSymbols makes one token of each placeholder and operator, in place, and
// puts words in lower case: a parameter's name keeps its case.
func joinSymbols(d dialect, in tokens) tokens {
	out, position := in[:0], 0
	var questionMarks []int
	otherStyle := false
	for i := 0; i < len(in); i++ {
		t, next := in[i], in.at(i+1)
		named := next.joined && (next.kind == word || next.kind == number)
		switch {
		case t.kind == word:
			t.text = strings.ToLower(t.text)
		case t.kind != symbol:
		case next.joined && next.kind == symbol && isOperator(t, next, in.at(i+2)):
			t.text += next.text
			i++
			if d == mysql && t.isAny("||", "&&") {
				t.kind, t.text = word, map[string]string{"||": "or", "&&": "and"}[t.text]
			}
		case next.joined && (t.is("/") && next.is("*") || t.is("-") && next.is("-")):
			t.kind = damage // a comment that the library took for an operator
		case next.joined && t.is("$") && next.is("?"):
			t.kind = opaque
			i++
		case t.is("%") && named && next.text == "s":
			t.kind, t.text, otherStyle = parameter, strconv.Itoa(position), true
			position++
			i++
		case t.is("%") && in[i+1:].starts("(") && in.from(i+3).starts(")", "s"):
			t.kind, t.text, otherStyle = parameter, in[i+2].text, true
			i += 4
		case named && (t.isAny("$", ":", "@") || t.is("?") && next.kind == number):
			otherStyle = otherStyle || !t.is("?")
			n, err := strconv.Atoi(next.text)
			if err == nil && n > 0 && !t.is("@") { // @0 is the first
				next.text, position = strconv.Itoa(n-1), max(position, n)
			}
			t.kind, t.text = parameter, next.text
			i++
		case t.is("?"):
			questionMarks = append(questionMarks, len(out))
			t.kind, t.text = parameter, strconv.Itoa(position)
			position++
		}
		out = append(out, t)
	}
	// Beside placeholders of another style, a question mark is a masked literal.
	if otherStyle {
		for _, i := range questionMarks {
			out[i].kind = opaque
		}
	}
	return out
}

// isOperator reports whether two symbols make one operator. In "%%s" the
// second begins a placeholder.
func isOperator(first, second, third token) bool {
	return twoByteOperators[first.text+second.text] && (!second.is("%") || !third.joined || !third.is("s"))
}
