// Package words spells numbers and durations for people.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

type integer interface {
	~int | ~int32 | ~int64 | ~uint64
}

// Number gives 1234567 as "1,234,567".
func Number[N integer](n N) string {
	digits := fmt.Sprintf("%d", n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count gives "1 span", "2 spans" or "3 processes".
func Count[N integer](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Duration gives three significant digits and a unit, as in "1.25 ms", and
// from a minute up whole seconds, as in "1h2m3s".
func Duration(d time.Duration) string {
	if d.Abs() >= time.Minute {
		return d.Round(time.Second).String()
	}
	d = d.Round(thirdDigit(d))
	unit, name := time.Nanosecond, "ns"
	for _, larger := range []string{"µs", "ms", "s"} {
		if d.Abs() >= 1000*unit {
			unit, name = 1000*unit, larger
		}
	}
	return strconv.FormatFloat(float64(d)/float64(unit), 'f', -1, 64) + " " + name
}

// Bound is Duration for an upper bound: it rounds up, so that it claims no more than is known.
func Bound(d time.Duration) string {
	step := thirdDigit(d)
	if rounded := d.Truncate(step); rounded < d && rounded+step > d {
		return Duration(rounded + step)
	}
	return Duration(d.Truncate(step))
}

// LowerBound is Duration for a lower bound: it rounds down.
func LowerBound(d time.Duration) string {
	if d < 0 {
		return "-" + Bound(d.Abs())
	}
	return Duration(d.Truncate(thirdDigit(d)))
}

// thirdDigit is the value of the last digit that Duration shows.
func thirdDigit(d time.Duration) time.Duration {
	if d.Abs() >= time.Minute {
		return time.Second
	}
	step := time.Nanosecond
	for d.Abs()/step >= 1000 {
		step *= 10
	}
	return step
}

// Few joins the first n items and counts the rest: "a, b and 3 more".
func Few(items []string, n int) string {
	if len(items) <= n {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:n], ", "), Number(len(items)-n))
}
