// Package foreign holds what the readers of vendors' formats share: a record as
// flat fields that can be renamed to OpenTelemetry's, and the passing of a
// process from a span to the children that name none.
package foreign

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/scan"
)

// Fields are an object's values, with nested keys joined by dots. Lists are JSON text.
type Fields map[string]event.Value

const longestPrefix = 1 << 10

// ReadObject reads the object at the cursor. special, unless nil, sees each
// outermost key first, and reports whether it consumed the value.
func ReadObject(c *jsoncursor.Cursor, special func(key string) bool) Fields {
	f := Fields{}
	for key := range c.Fields() {
		if name := string(key); special == nil || !special(name) {
			f.read(c, name, 1)
		}
	}
	return f
}

func (f Fields) read(c *jsoncursor.Cursor, key string, depth int) {
	switch next := c.Next(); {
	case next == jx.Null:
		c.Skip()
	case next != jx.Object:
		valueType, text := c.Value()
		f[key] = event.Value{Type: valueType, Text: string(text)}
		if valueType == event.Float { // Datadog's ports and pids are floats
			if n, whole := scan.ParseInteger(text); whole {
				f[key] = event.Value{Type: event.Int, Text: strconv.FormatInt(n, 10)}
			}
		}
	case depth > jsoncursor.MaxValueDepth || len(key) > longestPrefix:
		c.Faultf("objects are nested deeper than the limit of %d levels or %d bytes of keys", jsoncursor.MaxValueDepth, longestPrefix)
		c.Skip()
	default:
		for inner := range c.Fields() {
			f.read(c, key+"."+string(inner), depth+1)
		}
	}
}

// Text returns the first of the keys' values that is not empty.
func (f Fields) Text(keys ...string) string {
	for _, key := range keys {
		if text := f[key].Text; text != "" {
			return text
		}
	}
	return ""
}

// Take is Text, and removes all the keys.
func (f Fields) Take(keys ...string) string {
	text := f.Text(keys...)
	for _, key := range keys {
		delete(f, key)
	}
	return text
}

// Default gives a key a text, unless it has one or the text is empty.
func (f Fields) Default(key, text string) {
	if text != "" && f[key].Text == "" {
		f[key] = event.Value{Text: text}
	}
}

// Names lists OpenTelemetry's name first in each row, and then the vendor's, best first.
type Names [][]string

// Move takes each row's keys out of f, and puts the best value into another
// Fields, or f itself, under the row's first name.
func (f Fields) Move(names Names, into Fields) {
	for _, row := range names {
		if i := slices.IndexFunc(row, func(key string) bool { return f[key].Text != "" }); i >= 0 {
			value := f[row[i]]
			f.Take(row...)
			into[row[0]] = value
		}
	}
}

// Under removes the fields with any of the prefixes, and returns them without
// it. An earlier prefix wins.
func (f Fields) Under(prefixes ...string) Fields {
	inner := Fields{}
	for _, prefix := range slices.Backward(prefixes) {
		for key, value := range f {
			if rest, ok := strings.CutPrefix(key, prefix); ok {
				inner[rest] = value
				delete(f, key)
			}
		}
	}
	return inner
}

// AddTo adds the fields in the order of their keys.
func (f Fields) AddTo(attrs *event.AttrsBuilder) {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		attrs.Add(key, f[key])
	}
}

// Items yields a cursor on each item of the list that a value holds as JSON
// text. What is wrong within it becomes the fault of outer.
func Items(outer *jsoncursor.Cursor, list string) func(yield func(*jsoncursor.Cursor) bool) {
	return func(yield func(*jsoncursor.Cursor) bool) {
		if list == "" {
			return
		}
		c := &jsoncursor.Cursor{Data: []byte(list)}
		for range c.Items() {
			if !yield(c) {
				return
			}
		}
		if c.Err != nil || c.Fault != "" {
			outer.Faultf("the list %.40q is not as expected", list)
		}
	}
}
