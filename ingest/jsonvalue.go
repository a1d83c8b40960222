package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
)

// maxValueDepth limits the arrays and objects within one value, as
// docs/inputs.md states.
const maxValueDepth = 64

var tooDeepMessage = fmt.Sprintf("a value is nested deeper than the limit of %d levels", maxValueDepth)

var nullText = []byte("null")

// value reads any JSON value as an attribute's.
func (c *cursor) value() (event.Type, []byte) {
	// Python writes these, though JSON has no such numbers.
	switch next := c.peek(); {
	case next == 'N' && c.takeText("NaN"):
		return event.Float, []byte("NaN")
	case next == 'I' && c.takeText("Infinity"):
		return event.Float, []byte("+Inf")
	case next == '-' && c.takeText("-Infinity"):
		return event.Float, []byte("-Inf")
	}
	switch c.next() {
	case jx.String:
		return event.String, c.text()
	case jx.Bool:
		return event.Bool, c.raw()
	case jx.Number:
		return numberValue(c.raw())
	}
	raw := c.raw()
	if len(raw) > 2*maxValueDepth && nestsTooDeep(raw) {
		c.faultf("%s", tooDeepMessage)
		return event.JSON, nullText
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
	for i := 0; i < len(raw) && depth <= maxValueDepth; i++ {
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
	return depth > maxValueDepth
}

// numberValue keeps as text a whole number that a number type would round.
func numberValue(text []byte) (event.Type, []byte) {
	if _, ok := parseDigits(bytes.TrimPrefix(text, []byte{'-'})); ok {
		return event.Int, text
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !bytes.ContainsAny(text, ".eE") {
		return event.String, text
	}
	return event.Float, appendFloat(nil, f)
}

// declaredType restores a type that JSON cannot show, from the name that
// Jaeger or Go gives it.
func declaredType(name []byte, shown event.Type, text []byte) event.Type {
	is := func(known string) bool { return strings.EqualFold(string(name), known) }
	switch {
	case shown == event.Int && is("float64"):
		return event.Float
	case shown != event.String:
	case is("int64") && isPlainNumber(bytes.TrimPrefix(text, []byte{'-'})):
		return event.Int
	case is("binary"), is("byteslice"):
		return event.Bytes
	}
	return shown
}

// plainAttributes adds the members of an object.
func (c *cursor) plainAttributes(into *event.AttrsBuilder) {
	for key := range c.fields() {
		valueType, text := c.value()
		into.AddBytes(key, valueType, text)
	}
}

// microseconds reads a time or a duration as nanoseconds. Null gives NoTime.
func (c *cursor) microseconds() int64 {
	if c.next() == jx.Null {
		c.skip()
		return event.NoTime
	}
	n := c.integer()
	if n > math.MaxInt64/1000 || n < -math.MaxInt64/1000 {
		c.faultf("%.40q is %d, which is too large for microseconds", c.key, n)
	}
	return n * 1000
}

// endOf is NoTime unless both the start and the duration are known.
func (c *cursor) endOf(start, duration int64) int64 {
	if start == event.NoTime || duration == event.NoTime {
		return event.NoTime
	}
	end := start + duration
	if end > start != (duration > 0) {
		c.faultf("its end is out of range")
	}
	return end
}
