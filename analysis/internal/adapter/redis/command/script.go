package command

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// readScript reads "script numkeys key... argument...".
func (c *Command) readScript(layout layout, text string, style Style) {
	script, args := cutScript(layout, text, style)
	c.addCounted(args, c.Effect)
	if n, ok := count(args.name(0)); ok && n < len(args) {
		for i := n + 1; i < len(args); i++ {
			c.Arguments = append(c.Arguments, args[i:i+1].value())
		}
	}
	switch {
	case script == "" || script == mask:
	case layout == scriptBody || style == KeyOnly && strings.ContainsAny(script, " ("):
		c.source = behaviorOf(decode(script))
		c.Script = c.source.hash
		c.applySource()
	case strings.HasPrefix(c.Name, "EVALSHA"):
		c.Script = strings.ToLower(script)
	default:
		c.Script = script
	}
}

// readLoad reads the source of "SCRIPT LOAD source".
func (c *Command) readLoad(text string) {
	verb, source, _ := strings.Cut(text, " ")
	if oneOf(verb, "LOAD") && source != "" && source != mask && !strings.HasSuffix(source, " other arguments]") {
		c.source = behaviorOf(decode(source))
		c.Script = c.source.hash
	}
}

// cutScript returns a script's source or name, and the words from its count of keys on.
func cutScript(layout layout, text string, style Style) (script string, args words) {
	if style == KeyOnly { // shows the source, even for EVALSHA, and no key
		return text, nil
	}
	if style == PHP {
		if script, args, ok := cutPHPScript(strings.TrimRight(text, space)); ok {
			return script, args
		}
	}
	if layout == scriptBody {
		script, text = cutSource(text)
		return script, split(nil, strings.TrimRight(text, space))
	}
	args = split(nil, strings.Trim(text, space))
	return args.name(0), args.from(1)
}

// WithSourceOf returns an EVALSHA as it would be read had it shown the source
// that eval, an EVAL or a SCRIPT LOAD, shows. It returns c as it is unless
// both have the same Script.
func (c Command) WithSourceOf(eval Command) Command {
	if c.source == nil && eval.source != nil && c.Script == eval.Script {
		c.source, c.Keys = eval.source, slices.Clone(c.Keys)
		c.applySource()
	}
	return c
}

func (c *Command) applySource() {
	b := c.source
	if c.Effect == Read { // the server refuses any change
		return
	}
	// BullMQ compares and deletes too, but its keys guard nothing of the program's.
	if !b.readsOnly && len(c.Keys) > 0 && strings.HasPrefix(c.Keys[0].Name, "bull:") {
		return
	}
	c.Role = b.role
	if b.readsOnly {
		c.Effect = Read
	}
	if b.expires {
		c.Expiry = lifetime(b.lease.in(c.Arguments), b.milliseconds)
	}
	for i := range c.Keys {
		key := &c.Keys[i]
		key.Effect = c.Effect
		isHash, overwritten := b.overwritten[i+1]
		if !overwritten {
			isHash, overwritten = b.overwritten[everyIndex]
		}
		if overwritten {
			key.Effect, key.FieldsHidden = Write, isHash
		}
	}
}

// cutSource splits the unquoted Lua source that begins text from what follows
// it. Both are empty if its end cannot be found.
//
// In Lua a number can only follow an operator, a bracket or one of a few
// keywords. The first number elsewhere, outside strings and comments, is
// therefore EVAL's count of keys.
func cutSource(text string) (source, rest string) {
	word := text[:len(text)-len(strings.TrimLeftFunc(text, func(r rune) bool { return r > ' ' }))]
	switch after := text[len(word):]; {
	case word == mask:
		return "", strings.TrimPrefix(after, " ")
	case strings.HasPrefix(after, " other arguments]"):
		return "", text
	case len(after) > 1 && after[0] == ' ' && digit(after[1]) && decode(word) != word:
		return word, after[1:]
	}
	depth, wantsValue := 0, true
	for i := 0; i < len(text); {
		token := luaToken(text[i:])
		switch first := token[0]; {
		case first <= ' ', strings.HasPrefix(token, "--"):
		case first == '(', first == '{', token == "[":
			depth++
		case first == ')', first == '}', first == ']':
			depth--
			wantsValue = false
		case (digit(first) || token == mask) && depth == 0 && !wantsValue && text[i-1] == ' ':
			return text[:i-1], text[i:]
		default:
			wantsValue = precedesValue(token)
		}
		i += len(token)
	}
	return "", ""
}

func precedesValue(token string) bool {
	switch token {
	case "return", "not", "if", "elseif", "while", "until", "in", "#", "=", ",", ".":
		return true
	}
	return precedence[token] > 0
}

// decode undoes go-redis's hexadecimal and Lettuce's base64.
func decode(script string) string {
	for _, decoder := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if source, err := decoder(script); err == nil && utf8.Valid(source) {
			if text := string(source); strings.Contains(text, "redis.") || strings.Contains(text, "return") {
				return text
			}
		}
	}
	return script
}

// maxBehaviors bounds the cache against programs that write values into their scripts.
const maxBehaviors = 4096

var behaviors = struct {
	sync.Mutex
	bySum map[[sha1.Size]byte]*behavior
}{bySum: map[[sha1.Size]byte]*behavior{}}

// behaviorOf judges a source, or remembers having done so.
func behaviorOf(source string) *behavior {
	sum := sha1.Sum([]byte(source))
	behaviors.Lock()
	b := behaviors.bySum[sum]
	behaviors.Unlock()
	if b != nil {
		return b
	}
	b = judge(source)
	b.hash = hex.EncodeToString(sum[:])
	behaviors.Lock()
	defer behaviors.Unlock()
	if len(behaviors.bySum) >= maxBehaviors {
		clear(behaviors.bySum)
	}
	behaviors.bySum[sum] = b
	return b
}
