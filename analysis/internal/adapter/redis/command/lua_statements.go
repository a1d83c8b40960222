package command

// call is a Redis command that a script may run.
type call struct {
	spec        spec // its effect is Unknown if the name is computed
	args        []value
	known       facts // what the script has found out about the lock by then
	conditional bool
}

func (c call) arg(i int) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return value{}
}

// walker follows every path through a script once, noting where each value
// comes from. It takes each loop to run once, and enters a function where it is called.
type walker struct {
	tokens []string
	ends   map[int]int
	at     int
	// steps and depth bound the work on recursive or deeply nested sources.
	steps, depth int
	failed       bool

	variables map[string]value
	path      path
	result    value // of the function being walked
	calls     []call
	raises    bool // it may have stopped with an error by now
	token     int  // the argument that was compared with the lock's holder
}

// path is what holds at a point of a script.
type path struct {
	known       facts // all of them where the point cannot be reached
	conditional bool
}

const maxDepth = 200

// walk returns a walker that has been through the source.
func walk(source string) *walker {
	w := &walker{variables: map[string]value{
		"KEYS":  {origin: keyList},
		"ARGV":  {origin: argumentList},
		"redis": {origin: library}, "server": {origin: library},
	}}
	w.tokens, w.ends = luaTokens(source)
	w.steps = 8 * len(w.tokens)
	w.block()
	w.failed = w.failed || w.at < len(w.tokens)
	return w
}

// peek returns the next token, or "" at the end and after a failure.
func (w *walker) peek() string {
	if w.failed || w.at >= len(w.tokens) {
		return ""
	}
	return w.tokens[w.at]
}

func (w *walker) next() string {
	token := w.peek()
	w.at++
	w.steps--
	w.failed = token == "" || w.steps < 0
	return token
}

func (w *walker) accept(token string) bool { return w.peek() == token && w.next() != "" }

func (w *walker) expect(token string) { w.failed = !w.accept(token) || w.failed }

func (w *walker) enter() {
	w.depth++
	w.failed = w.failed || w.depth > maxDepth
}

func (w *walker) leave() { w.depth-- }

func (w *walker) atBlockEnd() bool {
	token := w.peek()
	return token == "" || token == "end" || token == "else" || token == "elseif" || token == "until"
}

func (w *walker) block() {
	w.enter()
	defer w.leave()
	for !w.atBlockEnd() {
		w.statement()
	}
}

func (w *walker) statement() {
	switch {
	case w.accept(";"):
	case w.accept("break"):
		w.path.conditional = true
	case w.accept("if"):
		w.branches()
	case w.accept("for"):
		w.loop()
	case w.accept("while"):
		w.expression(0)
		w.path.conditional = true
	case w.accept("do"):
		w.block()
		w.expect("end")
	case w.accept("repeat"):
		w.block()
		w.expect("until")
		w.expression(0)
	case w.accept("return"):
		w.returns()
	default:
		w.assignment()
	}
}

// branches walks an if statement. Afterwards that is known which every branch that goes on knows.
func (w *walker) branches() {
	conditional, after := w.path.conditional, unreachable
	branch := func(known facts) {
		w.path = path{known, true}
		w.block()
		after &= w.path.known
		conditional = conditional || w.path.known == unreachable
	}
	for more := true; more; more = w.accept("elseif") {
		test := w.expression(0)
		before := w.path.known
		w.expect("then")
		branch(before | test.ifTrue)
		w.path.known = before | test.ifFalse
	}
	if w.accept("else") {
		branch(w.path.known)
	} else {
		after &= w.path.known
	}
	w.expect("end")
	w.path = path{after, conditional}
}

// loop reads the head of a for statement.
func (w *walker) loop() {
	var names []string
	for more := true; more; more = w.accept(",") {
		names = append(names, w.next())
	}
	w.next() // "=" or "in"
	over := w.expressions()[0]
	for _, name := range names {
		w.variables[name] = value{}
	}
	if len(names) == 2 || over.is("1") {
		w.variables[names[0]] = value{origin: counter}
	}
	if len(names) == 2 {
		w.variables[names[1]] = over.element(value{origin: counter})
	}
}

func (w *walker) returns() {
	result := value{origin: literal, text: "nil", ifTrue: unreachable}
	if !w.atBlockEnd() && w.peek() != ";" {
		result = w.expressions()[0]
	}
	w.escape(result)
	w.result.ifTrue &= w.path.known | result.ifTrue
	w.result.ifFalse &= w.path.known | result.ifFalse
	w.path.known = unreachable
}

// assignment walks a declaration, an assignment or a call.
func (w *walker) assignment() {
	local := w.accept("local")
	if w.peek() == "function" && w.at+1 < len(w.tokens) {
		name := w.tokens[w.at+1]
		w.variables[name] = w.function()
		return
	}
	var targets []string // empty for a member of a table
	for more := true; more; more = w.accept(",") {
		start, name := w.at, w.peek()
		if local {
			w.next()
		} else {
			w.suffixed()
		}
		if w.at != start+1 {
			name = ""
		}
		targets = append(targets, name)
	}
	var values []value
	if w.accept("=") {
		values = w.expressions()
	} else if !local && w.tokens[min(w.at, len(w.tokens))-1] != ")" {
		w.failed = true
	}
	for i, name := range targets {
		var v value
		if i < len(values) {
			v = values[i]
		}
		if name == "" || !local && w.path.conditional {
			w.escape(v)
			v = value{}
		}
		w.variables[name] = v
	}
}

// function skips a function's definition, and returns where its parameters are.
func (w *walker) function() value {
	end, closed := w.ends[w.at]
	w.next()
	if isName(w.peek()) {
		w.next()
	}
	w.expect("(")
	w.failed = w.failed || !closed
	start := w.at
	w.at = end + 1
	return value{origin: function, index: start}
}

// invoke walks a function's body with its parameters bound.
func (w *walker) invoke(f value, args []value) value {
	at, outer, result := w.at, w.path, w.result
	w.at = f.index
	shadowed := map[string]value{}
	for i := 0; !w.failed && !w.accept(")"); i++ {
		name := w.next()
		shadowed[name] = w.variables[name]
		w.variables[name] = call{args: args}.arg(i)
		w.accept(",")
	}
	w.result = value{ifTrue: unreachable, ifFalse: unreachable}
	w.block()
	w.result.ifFalse &= w.path.known // running off the end returns nil
	for name, v := range shadowed {
		w.variables[name] = v
	}
	w.at, w.path, w.result, result = at, outer, result, w.result
	return result
}

// escape gives up if a value that can run commands goes where it is not followed.
func (w *walker) escape(v value) {
	w.failed = w.failed || v.origin == library || v.origin == caller || v.origin == function
}
