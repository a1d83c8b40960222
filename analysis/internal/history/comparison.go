package history

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"

	"github.com/causal/causal/attr"
)

// Comparison is how a condition tests a column.
type Comparison uint8

// The comparisons.
const (
	Opaque Comparison = iota // in a way that is not evaluated; the value is one of those in the expression
	Equal
	Unequal
	EqualFolded // ignoring case
	Below
	AtMost
	Above
	AtLeast
)

// Null is the value of a column that has none.
const Null = "null"

// Test is one comparison of a column with a value.
type Test struct {
	Cell
	Comparison Comparison
}

// Answer says whether something holds. The least of several is that of them all.
type Answer uint8

// The answers.
const (
	No Answer = iota
	Maybe
	Yes
)

func answer(holds bool) Answer {
	if holds {
		return Yes
	}
	return No
}

// On evaluates the test for a column's value, which is "" when hidden.
func (t Test) On(value string) Answer {
	if value == "" || t.Value == "" {
		return Maybe
	}
	switch t.Comparison {
	case Opaque:
		return Maybe
	case Equal:
		return equal(value, t.Value)
	case Unequal:
		return Yes - equal(value, t.Value)
	case EqualFolded:
		if value != t.Value && (attr.IsDigest(value) || attr.IsDigest(t.Value)) {
			return Maybe
		}
		return answer(strings.EqualFold(value, t.Value))
	}
	order, known := compare(value, t.Value)
	if !known {
		return Maybe
	}
	return answer(order < 0 && t.Comparison <= AtMost || order > 0 && t.Comparison >= Above || order == 0 && (t.Comparison == AtMost || t.Comparison == AtLeast))
}

// spellings are the ways in which drivers record true, false and null.
var spellings = map[string]string{
	"true": "true", "t": "true", "1": "true", "false": "false", "f": "false", "0": "false", Null: Null, "none": Null, "nil": Null, "<nil>": Null,
}

// equal leaves open what a column's type or collation decides.
func equal(a, b string) Answer {
	if a == b {
		return Yes
	}
	if attr.IsDigest(a) != attr.IsDigest(b) {
		return Maybe
	}
	if b == "true" || b == "false" || b == Null {
		return answer(spellings[strings.ToLower(a)] == b)
	}
	if order, known := compare(a, b); known && order == 0 || !known && (strings.EqualFold(a, b) || date.MatchString(a) && date.MatchString(b)) {
		return Maybe
	}
	return No
}

var (
	decimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?$`)
	// date splits a time into the part that sorts as text, and its zone.
	date = regexp.MustCompile(`^"?(\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?)(.*)$`)
)

// Plain is a value if it can be read, and "" for a digest.
func Plain(value string) string {
	if attr.IsDigest(value) {
		return ""
	}
	return value
}

// IsTime reports whether a value is a date or a time.
func IsTime(value string) bool { return date.MatchString(value) }

// compare orders two numbers, or two times that are written alike.
func compare(a, b string) (order int, known bool) {
	if decimal.MatchString(a) && decimal.MatchString(b) {
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		return x.Cmp(y), true
	}
	x, y := date.FindStringSubmatch(a), date.FindStringSubmatch(b)
	if x == nil || y == nil || len(x[1]) != len(y[1]) || x[2] != y[2] || strings.Contains(x[1], "T") != strings.Contains(y[1], "T") {
		return 0, false
	}
	return cmp.Compare(x[1], y[1]), true
}
