package ingest

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/causal/causal/event"
)

// parseTime reads a log's time: a date, or a number of units since the epoch.
func (c calendar) parseTime(text []byte, unit time.Duration) (int64, doubt) {
	if len(text) == 0 {
		return event.NoTime, sure
	}
	if nanoseconds, ok := parseEpoch(text, unit); ok {
		return otlpTime(nanoseconds), sure
	}
	return c.parse(string(text))
}

// epochUnit tells the unit of an epoch time by its size. That is right for the
// years 1973 to 2262.
func epochUnit(text []byte) time.Duration {
	text = plainDecimal(text)
	switch digits := len(text) - len(bytes.TrimLeft(text, "0123456789")); {
	case digits <= 11:
		return time.Second
	case digits <= 14:
		return time.Millisecond
	case digits <= 17:
		return time.Microsecond
	}
	return time.Nanosecond
}

// plainDecimal rewrites 1.7e9, as some loggers print times, to 1700000000.
func plainDecimal(text []byte) []byte {
	i := max(bytes.IndexByte(text, 'e'), bytes.IndexByte(text, 'E'))
	if i < 0 {
		return text
	}
	exponent, ok := parseDigits(bytes.TrimPrefix(text[i+1:], []byte{'+'}))
	if !ok || exponent > 19 {
		return text
	}
	whole, fraction, _ := strings.Cut(string(text[:i]), ".")
	fraction += strings.Repeat("0", int(exponent))
	return []byte(whole + fraction[:exponent] + "." + fraction[exponent:])
}

// parseEpoch is exact: a float64 cannot hold today's time in nanoseconds.
func parseEpoch(text []byte, unit time.Duration) (int64, bool) {
	text = plainDecimal(text)
	whole, fraction, found := bytes.Cut(text, []byte{'.'})
	if !found {
		whole, fraction, _ = bytes.Cut(text, []byte{','})
	}
	n, ok := parseDigits(whole)
	scale := int64(unit)
	if !ok || n >= math.MaxInt64/scale {
		return 0, false
	}
	n *= scale
	for _, c := range fraction {
		if c-'0' > 9 {
			return 0, false
		}
		scale /= 10
		n += scale * int64(c-'0')
	}
	return n, true
}
