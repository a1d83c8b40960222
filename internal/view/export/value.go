package export

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/causal/causal/event"
)

// deepestValue is the nesting that ingest reads back. What lies below is written as text.
const deepestValue = 64

type keyValue struct {
	key   string
	value event.Value
}

func (e *otlpEncoder) attributes(attrs event.Attrs) {
	var pairs []keyValue
	for key, value := range attrs.All() {
		pairs = append(pairs, keyValue{key, value})
	}
	e.keyValues("attributes", pairs, 0)
}

func (e *otlpEncoder) keyValues(name string, pairs []keyValue, depth int) {
	list(e, name, pairs, func(pair keyValue) {
		e.FieldStart("key")
		e.validString(pair.key)
		e.object("value", func() { e.value(pair.value, depth) })
	})
}

// value writes the field of an AnyValue. What its type cannot hold becomes a string.
func (e *otlpEncoder) value(v event.Value, depth int) {
	switch v.Type {
	case event.Int:
		if _, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			e.text("intValue", v.Text)
			return
		}
	case event.Float:
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil {
			e.double(f)
			return
		}
	case event.Bool:
		e.FieldStart("boolValue")
		e.Bool(v.Text == "true")
		return
	case event.Bytes:
		e.FieldStart("bytesValue")
		e.Str(v.Text)
		return
	case event.JSON:
		if v.Text == "null" || depth < deepestValue && e.nested(v.Text, depth+1) {
			return
		}
	}
	e.FieldStart("stringValue")
	e.validString(v.Text)
}

func (e *otlpEncoder) double(f float64) {
	switch e.FieldStart("doubleValue"); {
	case math.IsNaN(f):
		e.Str("NaN")
	case math.IsInf(f, 1):
		e.Str("Infinity")
	case math.IsInf(f, -1):
		e.Str("-Infinity")
	default:
		e.Float64(f)
	}
}

// nested writes an array or object, and reports whether text is one.
func (e *otlpEncoder) nested(text string, depth int) bool {
	var members []keyValue
	add := func(d *jx.Decoder, key string) error {
		value, err := member(d)
		members = append(members, keyValue{key, value})
		return err
	}
	switch d := jx.DecodeStr(text); {
	case d.Next() == jx.Object && d.Obj(add) == nil:
		e.object("kvlistValue", func() { e.keyValues("values", members, depth) })
	case d.Next() == jx.Array && d.Arr(func(d *jx.Decoder) error { return add(d, "") }) == nil:
		e.object("arrayValue", func() { list(e, "values", members, func(m keyValue) { e.value(m.value, depth) }) })
	default:
		return false
	}
	return true
}

func member(d *jx.Decoder) (event.Value, error) {
	kind := d.Next()
	if kind == jx.String {
		text, err := d.Str()
		return event.Value{Text: text}, err
	}
	raw, err := d.Raw()
	value := event.Value{Type: event.JSON, Text: strings.TrimSpace(string(raw))}
	switch {
	case kind == jx.Bool:
		value.Type = event.Bool
	case kind == jx.Number && strings.ContainsAny(value.Text, ".eE"):
		value.Type = event.Float
	case kind == jx.Number:
		value.Type = event.Int
	}
	return value, err
}
