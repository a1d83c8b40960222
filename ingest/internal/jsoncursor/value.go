package jsoncursor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/scan"
)

// MaxValueDepth limits the arrays and objects within one value, as
// docs/inputs.md states.
const MaxValueDepth = 64

var TooDeepMessage = fmt.Sprintf("a value is nested deeper than the limit of %d levels", MaxValueDepth)

var NullText = []byte("null")

// Value reads any JSON value as an attribute's.
func (c *Cursor) Value() (event.Type, []byte) {
	// Python writes these, though JSON has no such numbers.
	switch next := c.Peek(); {
	case next == 'N' && c.TakeText("NaN"):
		return event.Float, []byte("NaN")
	case next == 'I' && c.TakeText("Infinity"):
		return event.Float, []byte("+Inf")
	case next == '-' && c.TakeText("-Infinity"):
		return event.Float, []byte("-Inf")
	}
	switch c.Next() {
	case jx.String:
		return event.String, c.Text()
	case jx.Bool:
		return event.Bool, c.Raw()
	case jx.Number:
		return numberValue(c.Raw())
	}
	raw := c.Raw()
	if len(raw) > 2*MaxValueDepth && nestsTooDeep(raw) {
		c.Faultf("%s", TooDeepMessage)
		return event.JSON, NullText
	}
	var compact bytes.Buffer
	if bytes.ContainsAny(raw, " \t\r\n") && json.Compact(&compact, raw) == nil {
		raw = compact.Bytes()
	}
	return event.JSON, raw
}

// nestsTooDeep takes valid JSON.
func nestsTooDeep(raw []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(raw) && depth <= MaxValueDepth; i++ {
		switch b := raw[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '[', b == '{':
			depth++
		case b == ']', b == '}':
			depth--
		}
	}
	return depth > MaxValueDepth
}

// numberValue keeps as text a whole number that a number type would round.
func numberValue(text []byte) (event.Type, []byte) {
	if _, ok := scan.ParseDigits(bytes.TrimPrefix(text, []byte{'-'})); ok {
		return event.Int, text
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !bytes.ContainsAny(text, ".eE") {
		return event.String, text
	}
	return event.Float, scan.AppendFloat(nil, f)
}

// DeclaredType restores a type that JSON cannot show, from the name that
// Jaeger or Go gives it.
func DeclaredType(name []byte, shown event.Type, text []byte) event.Type {
	is := func(known string) bool { return strings.EqualFold(string(name), known) }
	switch {
	case shown == event.Int && is("float64"):
		return event.Float
	case shown != event.String:
	case is("int64") && scan.IsPlainNumber(bytes.TrimPrefix(text, []byte{'-'})):
		return event.Int
	case is("binary"), is("byteslice"):
		return event.Bytes
	}
	return shown
}

// PlainAttributes adds the members of an object.
func (c *Cursor) PlainAttributes(into *event.AttrsBuilder) {
	for key := range c.Fields() {
		valueType, text := c.Value()
		into.AddBytes(key, valueType, text)
	}
}

// Microseconds reads a time or a duration as nanoseconds. Null gives NoTime.
func (c *Cursor) Microseconds() int64 {
	if c.Next() == jx.Null {
		c.Skip()
		return event.NoTime
	}
	n := c.Integer()
	if n > math.MaxInt64/1000 || n < -math.MaxInt64/1000 {
		c.Faultf("%.40q is %d, which is too large for microseconds", c.Key, n)
	}
	return n * 1000
}

// EndOf is NoTime unless both the start and the duration are known.
func (c *Cursor) EndOf(start, duration int64) int64 {
	if start == event.NoTime || duration == event.NoTime {
		return event.NoTime
	}
	end := start + duration
	if end > start != (duration > 0) {
		c.Faultf("its end is out of range")
	}
	return end
}
