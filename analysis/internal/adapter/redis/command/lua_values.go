package command

// facts is a set of things that a script has found out about its lock.
type facts uint8

const (
	available facts = 1 << iota // nobody else holds it
	held                        // the caller does

	unreachable = ^facts(0)
)

// origin says where a value in a script comes from.
type origin uint8

const (
	untold   origin = iota // from anywhere else
	literal                // text
	key                    // KEYS[index]
	argument               // ARGV[index]
	offset                 // something plus ARGV[index]
	holder                 // the string stored in the lock
	tally                  // a reply that is 0 or more; ifSome and ifZero say what follows
	counter                // of a loop from the first element on
	keyList
	argumentList
	built           // a table that the script fills
	keysSoFar       // such a table, ending in one of KEYS
	keysAndArgument // such a table, with each of KEYS followed by ARGV[index]
	library         // redis
	caller          // redis.call
	function        // whose parameters begin at token index
)

// everyIndex is the index of a key or argument in a loop.
const everyIndex = 0

// value is what is known of a Lua value without running the script.
type value struct {
	origin          origin
	index           int
	text            string
	ifTrue, ifFalse facts
	ifSome, ifZero  facts
}

func (v value) isLock() bool { return v.origin == key && v.index <= 1 }

func (v value) is(text string) bool { return v.origin == literal && oneOf(v.text, text) }

func (v value) negated() value { return value{ifTrue: v.ifFalse, ifFalse: v.ifTrue} }

// in returns the text of a literal or an argument, or "".
func (v value) in(arguments words) string {
	if (v.origin == argument || v.origin == offset) && v.index != everyIndex {
		return arguments.name(v.index - 1)
	}
	return v.text
}

// element returns v[at].
func (v value) element(at value) value {
	index, _ := count(at.text)
	switch v.origin {
	case keyList:
		if index > 0 || at.origin == counter {
			return value{origin: key, index: index}
		}
	case argumentList:
		return value{origin: argument, index: index}
	case holder, keysAndArgument: // the reply of MGET, or a table being unpacked
		return v
	}
	return value{}
}

// with returns a table after an element is appended.
func (v value) with(element value) value {
	switch {
	case v.origin == built && element.isLock():
		return value{origin: keysSoFar}
	case v.origin == keysSoFar && element.origin == argument:
		return value{origin: keysAndArgument, index: element.index}
	}
	return value{}
}

// reply returns what the reply to a command says about the lock.
func (w *walker) reply(c call) value {
	if !c.arg(0).isLock() {
		return value{}
	}
	switch c.spec.name {
	case "GET", "MGET", "GETRANGE":
		return value{origin: holder, ifFalse: available}
	case "EXISTS", "ZCARD", "HLEN":
		return value{origin: tally, ifZero: available}
	case "ZCOUNT":
		if c.arg(1).is("-inf") && c.arg(2).is("+inf") {
			return value{origin: tally, ifZero: available}
		}
	case "HEXISTS", "ZSCORE":
		if c.arg(1).origin != argument {
			break
		}
		w.token = c.arg(1).index
		if c.spec.name == "ZSCORE" {
			return value{ifTrue: available | held}
		}
		return value{origin: tally, ifSome: available | held}
	}
	return value{}
}

var mirrored = map[string]string{"==": "==", "~=": "~=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

// combine returns the value of a binary operation.
func (w *walker) combine(left value, operator string, right value) value {
	switch operator {
	case "and":
		return value{ifTrue: left.ifTrue | right.ifTrue, ifFalse: left.ifFalse & (left.ifTrue | right.ifFalse)}
	case "or":
		return value{ifTrue: left.ifTrue & (left.ifFalse | right.ifTrue), ifFalse: left.ifFalse | right.ifFalse}
	case "+":
		if left.origin == argument && right.origin != argument {
			left, right = right, left
		}
		if right.origin == argument && left.origin == untold {
			return value{origin: offset, index: right.index}
		}
	}
	if mirrored[operator] == "" {
		return value{}
	}
	if left.origin == literal || left.origin == argument {
		left, operator, right = right, mirrored[operator], left
	}
	return w.compare(left, operator, right)
}

func (w *walker) compare(left value, operator string, right value) value {
	switch {
	case operator == "~=":
		return w.compare(left, "==", right).negated()
	case left.origin == tally && right.origin == literal:
		some := value{ifTrue: left.ifSome, ifFalse: left.ifZero}
		switch operator + right.text {
		case "==1", ">0", ">=1":
			return some
		case "==0", "<1", "<=0":
			return some.negated()
		}
	case operator != "==":
	case left.origin == holder && right.origin == argument:
		w.token = right.index
		return value{ifTrue: available | held}
	case right.is("nil"):
		return left.negated()
	case right.is("true"):
		return value{ifTrue: left.ifTrue}
	}
	return value{}
}
