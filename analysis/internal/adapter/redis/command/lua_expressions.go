package command

import "strings"

// expressions walks a list of at least one expression.
func (w *walker) expressions() (values []value) {
	for more := true; more; more = w.accept(",") {
		values = append(values, w.expression(0))
	}
	return values
}

// expression walks operators that bind more tightly than limit.
func (w *walker) expression(limit int) value {
	w.enter()
	defer w.leave()
	left := w.operand()
	for precedence[w.peek()] > limit {
		operator, outer := w.next(), w.path
		switch operator {
		case "and":
			w.path = path{outer.known | left.ifTrue, true}
		case "or":
			w.path = path{outer.known | left.ifFalse, true}
		}
		right := w.expression(precedence[operator])
		w.path = outer
		w.escape(left)
		w.escape(right)
		left = w.combine(left, operator, right)
	}
	return left
}

func (w *walker) operand() value {
	switch token := w.peek(); {
	case w.accept("not"):
		return w.expression(unaryPrecedence).negated()
	case w.accept("-"):
		if v := w.expression(unaryPrecedence); v.origin == literal && numeric(v.text) {
			return value{origin: literal, text: "-" + v.text}
		}
	case w.accept("#"):
		w.expression(unaryPrecedence)
	case w.accept("..."):
	case w.accept("{"):
		for !w.failed && !w.accept("}") {
			if w.accept("[") {
				w.expression(0)
				w.expect("]")
			} else {
				w.escape(w.expression(0))
			}
			_ = w.accept("=") || w.accept(",") || w.accept(";")
		}
		return value{origin: built}
	case token == "function":
		return w.function()
	case w.accept("nil"), w.accept("false"):
		return value{origin: literal, text: "nil", ifTrue: unreachable}
	case w.accept("true"):
		return value{origin: literal, text: "true", ifFalse: unreachable}
	case token != "" && (digit(token[0]) || token[0] == '"' || token[0] == '\'' || strings.HasPrefix(token, "[[")):
		return value{origin: literal, text: strings.Trim(w.next(), `"'[]`), ifFalse: unreachable}
	default:
		return w.suffixed()
	}
	return value{}
}

// suffixed walks a name or a bracketed expression, with the members and calls after it.
func (w *walker) suffixed() (v value) {
	name := w.next()
	if name == "(" {
		v = w.expression(0)
		w.expect(")")
	} else {
		v = w.variables[name]
		w.failed = w.failed || !isName(name)
	}
	for {
		switch {
		case w.accept("."), w.accept(":"):
			name = w.next()
			if v.origin == library && (name == "call" || name == "pcall") {
				v = value{origin: caller}
			} else {
				v = value{}
			}
		case w.accept("["):
			w.escape(v)
			v = v.element(w.expression(0))
			w.expect("]")
		case w.accept("("):
			v, name = w.apply(v, name), ""
		default:
			return v
		}
	}
}

// apply walks the arguments of a call, and the call.
func (w *walker) apply(callee value, name string) value {
	var args []value
	list := w.peek()
	if list != ")" {
		args = w.expressions()
	}
	w.expect(")")
	if callee.origin == function {
		return w.invoke(callee, args)
	}
	for _, arg := range args {
		w.escape(arg)
	}
	switch {
	case name == "error":
		w.raises, w.path.known = true, unreachable
	case len(args) == 0:
	case name == "assert":
		w.raises, w.path.known = true, w.path.known|args[0].ifTrue
	case callee.origin == caller:
		return w.command(args[0], args[1:])
	case name == "tonumber", name == "tostring", name == "ipairs", name == "pairs", name == "sub":
		return args[0]
	case name == "unpack" && len(args) == 1:
		return args[0].element(value{origin: counter})
	case name == "unpack" && args[0].origin == argumentList:
		return args[0].element(value{})
	case name == "insert" && (args[0].origin == built || args[0].origin == keysSoFar):
		w.variables[list] = args[0].with(args[len(args)-1])
	}
	return value{}
}

// command notes a call of Redis, and returns its reply.
func (w *walker) command(name value, args []value) value {
	s, known := lookup(name.text)
	if !known || name.origin != literal {
		s = spec{effect: Unknown}
	}
	if len(args) == 1 && args[0].origin == keysAndArgument {
		args = []value{{origin: key, index: everyIndex}, {origin: argument, index: args[0].index}}
	}
	c := call{s, args, w.path.known, w.path.conditional || w.raises}
	if c.known == unreachable { // at least on a loop's first round
		c.known = 0
	}
	w.calls = append(w.calls, c)
	return w.reply(c)
}
