package dbspan

import (
	"database/sql/driver"
	"encoding"
	"encoding/hex"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/causal/causal/attr"
)

const (
	mostElements   = 32   // of an array that is recorded
	mostPlainBytes = 1024 // of a value that is shown: a cut one would seem equal to others
	mostDepth      = 8    // of pointers and Valuers, which may form a cycle
)

// MostResultBytes bounds the text of a result of several values.
const MostResultBytes = 4096

// Values turns values into what is recorded of them.
type Values struct {
	digester *attr.Digester
	plain    bool
}

// RecordsValues reports whether there is a key, or values are to be plain.
func (v Values) RecordsValues() bool { return v.digester != nil || v.plain }

// HasKey reports whether digests can be made.
func (v Values) HasKey() bool { return v.digester != nil }

// Digest is empty without a key.
func (v Values) Digest(text []byte) string {
	if v.digester == nil {
		return ""
	}
	return v.digester.Digest(text)
}

// Show returns what is recorded for a canonical text, if anything is.
func (v Values) Show(text []byte) (string, bool) {
	switch {
	case !v.plain:
		return v.Digest(text), v.digester != nil
	case len(text) > mostPlainBytes:
		return "", false
	case !utf8.Valid(text): // OTLP would refuse the whole batch
		return `\x` + hex.EncodeToString(text), true
	}
	return string(text), true
}

// parameter returns what is recorded for a bound value, if anything is.
func (v Values) parameter(room []byte, value any) (string, bool) {
	value = resolve(value)
	if text, ok := AppendText(room, value); ok {
		return v.Show(text)
	}
	list := reflect.ValueOf(value)
	if kind := list.Kind(); kind != reflect.Slice && kind != reflect.Array || list.Len() > mostElements {
		return "", false
	}
	elements := make([]string, list.Len())
	for i := range elements {
		element := resolve(list.Index(i).Interface())
		if element == nil {
			elements[i] = "NULL"
			continue
		}
		text, known := AppendText(room, element)
		shown, ok := v.Show(text)
		if !known || !ok {
			return "", false
		}
		elements[i] = quoteElement(shown)
	}
	return "{" + strings.Join(elements, ",") + "}", true
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoteElement(text string) string {
	if text == "" || strings.EqualFold(text, "NULL") || strings.ContainsAny(text, "{},\"\\ \t\r\n\v\f") {
		return `"` + elementEscapes.Replace(text) + `"`
	}
	return text
}

// unknown is a value whose text cannot be had.
type unknown struct{}

// resolve follows pointers and Valuers to what is sent, and is nil for NULL.
// Drivers such as pgx take their arguments unconverted.
func resolve(value any) (sent any) {
	switch value.(type) {
	case nil, int64, int, string, float64, bool, time.Time:
		return value
	}
	defer func() {
		if recover() != nil { // in the application's method, which the driver will call too
			sent = unknown{}
		}
	}()
	for range mostDepth {
		v := reflect.ValueOf(value)
		if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil
		}
		var err error
		valuer, isValuer := value.(driver.Valuer)
		marshaler, isMarshaler := value.(encoding.TextMarshaler)
		_, isTime := value.(time.Time)
		switch {
		case (isValuer || isMarshaler) && !IsPlainData(v.Type()):
			return unknown{}
		case isValuer:
			value, err = valuer.Value()
		case v.Kind() == reflect.Pointer:
			value = v.Elem().Interface()
		case v.Kind() == reflect.Slice && v.IsNil():
			return nil
		case v.Kind() == reflect.Struct && isMarshaler && !isTime:
			value, err = marshaler.MarshalText()
		default:
			return value
		}
		if err != nil {
			break
		}
	}
	return unknown{}
}

// IsPlainData reports whether a type holds nothing that its methods could use up,
// such as a reader. Only then may one be called again without changing what is sent.
func IsPlainData(t reflect.Type) bool { return isPlainData(t, mostDepth) }

func isPlainData(t reflect.Type, depth int) bool {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
	case depth == 0, kind == reflect.Interface, kind == reflect.Func, kind == reflect.Chan, t.Implements(reflect.TypeFor[io.Reader]()), reflect.PointerTo(t).Implements(reflect.TypeFor[io.Reader]()):
		return false
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return isPlainData(t.Elem(), depth-1)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if !isPlainData(field.Type, depth-1) {
				return false
			}
		}
	}
	return true
}

// AppendText appends the canonical text of a single value. NULL has none.
func AppendText(text []byte, value any) ([]byte, bool) {
	switch value := value.(type) {
	case int64:
		return strconv.AppendInt(text, value, 10), true
	case string:
		return append(text, value...), true
	case []byte:
		return append(text, value...), value != nil
	case time.Time:
		return value.UTC().AppendFormat(text, time.RFC3339Nano), true
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return strconv.AppendInt(text, v.Int(), 10), true
	case v.CanUint():
		return strconv.AppendUint(text, v.Uint(), 10), true
	case v.CanFloat():
		return strconv.AppendFloat(text, v.Float(), 'f', -1, v.Type().Bits()), true
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(text, v.Bool()), true
	case v.Kind() == reflect.String:
		return append(text, v.String()...), true
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return append(text, v.Bytes()...), true
	case v.Kind() == reflect.Array && v.CanConvert(uuidType):
		id := v.Convert(uuidType).Interface().([16]byte)
		return fmt.Appendf(text, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), true
	}
	return text, false
}

var uuidType = reflect.TypeFor[[16]byte]()

// AppendField adds a value to the text of a result: its length, a colon and its
// canonical text, or "-" for NULL.
func AppendField(result []byte, value any) ([]byte, bool) {
	if bytes, isBytes := value.([]byte); value == nil || isBytes && bytes == nil {
		return append(result, '-'), true
	}
	var room [64]byte
	text, ok := AppendText(room[:0], value)
	return append(append(strconv.AppendInt(result, int64(len(text)), 10), ':'), text...), ok
}
