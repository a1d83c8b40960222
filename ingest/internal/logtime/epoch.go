package logtime

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/scan"
)

// ParseTime reads a log's time: a date, or a number of units since the epoch.
func (c Calendar) ParseTime(text []byte, unit time.Duration) (int64, Doubt) {
	if len(text) == 0 {
		return event.NoTime, Sure
	}
	if nanoseconds, ok := ParseEpoch(text, unit); ok {
		return otel.Time(nanoseconds), Sure
	}
	return c.Parse(string(text))
}

// ParseStamp is ParseTime where only its size tells a number's unit. A number
// is a date only from September 2001 to 2099.
func (c Calendar) ParseStamp(text []byte) (int64, Doubt) {
	const earliest, latest = 1e18, 4102444800e9
	unit := EpochUnit(text)
	at, ok := ParseEpoch(text, unit)
	if !ok {
		if _, isNumber := ParseEpoch(text, time.Nanosecond); !isNumber {
			return c.ParseTime(text, unit)
		}
	} else if at == 0 || at >= earliest && at < latest && !c.Counters {
		return otel.Time(at), Sure
	}
	return event.NoTime, Relative
}

// EpochUnit tells the unit of an epoch time by its size. That is right for the
// years 1973 to 2262.
func EpochUnit(text []byte) time.Duration {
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
	exponent, ok := scan.ParseDigits(bytes.TrimPrefix(text[i+1:], []byte{'+'}))
	if !ok || exponent > 19 {
		return text
	}
	whole, fraction, _ := strings.Cut(string(text[:i]), ".")
	fraction += strings.Repeat("0", int(exponent))
	return []byte(whole + fraction[:exponent] + "." + fraction[exponent:])
}

// ParseEpoch is exact: a float64 cannot hold today's time in nanoseconds.
func ParseEpoch(text []byte, unit time.Duration) (int64, bool) {
	text = plainDecimal(text)
	whole, fraction, found := bytes.Cut(text, []byte{'.'})
	if !found {
		whole, fraction, _ = bytes.Cut(text, []byte{','})
	}
	n, ok := scan.ParseDigits(whole)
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
