package dbspan

import (
	"database/sql/driver"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
)

const (
	parameterPrefix = "db.query.parameter."
	// mostParameters is half of OpenTelemetry's default limit on a span's attributes.
	mostParameters = 64
)

var parameterKeys = func() (keys [mostParameters]attribute.Key) {
	for i := range keys {
		keys[i] = attribute.Key(parameterPrefix + strconv.Itoa(i))
	}
	return keys
}()

// Bind records a statement's arguments. Call it before the driver may change them.
func (v Values) Bind(call *Call, args []driver.NamedValue) {
	if call == nil || !v.RecordsValues() {
		return
	}
	args = withoutOptions(args)
	for i, arg := range args[:min(len(args), mostParameters)] {
		key := parameterKeys[i]
		if arg.Name != "" {
			key = attribute.Key(parameterPrefix + arg.Name)
		}
		if shown, ok := v.parameter(call.Text[:0], arg.Value); ok {
			call.Set(key.String(shown))
		}
	}
}

var namedArgsType = reflect.TypeFor[map[string]any]()

// withoutOptions drops the options that pgx takes ahead of the values, also through
// database/sql, and unpacks its NamedArgs. Any other rewriter hides what is bound.
func withoutOptions(args []driver.NamedValue) []driver.NamedValue {
	for ; len(args) > 0 && args[0].Value != nil; args = args[1:] {
		first := reflect.ValueOf(args[0].Value)
		ofPgx := first.Type().PkgPath() == "github.com/jackc/pgx/v5"
		if ofPgx && first.CanConvert(namedArgsType) {
			values := first.Convert(namedArgsType).Interface().(map[string]any)
			var named []driver.NamedValue
			for _, name := range slices.Sorted(maps.Keys(values)) {
				named = append(named, driver.NamedValue{Name: name, Value: values[name]})
			}
			return named
		}
		if first.NumMethod() > 0 && first.MethodByName("RewriteQuery").IsValid() {
			return nil
		}
		if !ofPgx {
			break
		}
	}
	return args
}
