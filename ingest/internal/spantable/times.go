package spantable

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/logtime"
	"github.com/causal/causal/ingest/internal/otel"
	"github.com/causal/causal/ingest/internal/scan"
)

// setTimes prefers an end to a duration, whose unit is more often in doubt.
func (d *decoder) setTimes() {
	s := &d.span
	s.Start, s.End = event.NoTime, event.NoTime
	if c := d.chosen[start]; c != nil {
		s.Start = d.instant(d.text(start), c.unit, true)
	}
	last, length := d.chosen[end], d.chosen[duration]
	switch {
	case last != nil && (length == nil || length.mapped == "" || last.mapped != ""):
		if s.End = d.instant(d.text(end), last.unit, false); length != nil && last.mapped == "" && d.fault == "" {
			d.unroundEnd(length)
		}
	case length != nil && s.Start != event.NoTime:
		if s.End = s.Start + d.length(length); s.End < s.Start {
			d.failf("its end is out of range")
		}
	}
}

// unroundEnd takes the end from a sound duration, where the end's own column has it rounded to a millisecond or a second.
func (d *decoder) unroundEnd(length *cell) {
	s, n := &d.span, d.length(length)
	if d.fault != "" || s.Start == event.NoTime || s.End == event.NoTime {
		d.fault = ""
		return
	}
	for _, step := range []int64{int64(time.Millisecond), int64(time.Second)} {
		if exact := s.Start + n; s.End%step == 0 && s.Start%step != 0 && max(exact-s.End, s.End-exact) < step {
			s.End = exact
			return
		}
	}
}

// earliestEpoch is September 2001. A smaller number does not show its unit.
const earliestEpoch = 1e18

// instant reads a date, or a number of units since the epoch. A unit of 0 is
// told by the number's size. With warn, it reports a doubt about the zone.
func (d *decoder) instant(text []byte, unit time.Duration, warn bool) int64 {
	number, _ := plainNumber(text, true)
	known := unit != 0
	if !known {
		unit = logtime.EpochUnit(number)
	}
	t, ok := logtime.ParseEpoch(number, unit)
	switch exponent := bytes.IndexAny(number, "eE"); {
	case !ok:
		return d.date(text, warn)
	case exponent >= 0 && exponent < len("1.234567890123") && t%int64(time.Second) == 0:
		d.failf("a spreadsheet rounded the time %s; export the table again, and do not save it from one", scan.Quote(text))
	case !known && t != 0 && t < earliestEpoch:
		d.failf("the time %s is no date; if it counts from the start of a run, give its unit as in --field start=COLUMN:ms", scan.Quote(text))
	case known && t == 0 && warn:
		return 0 // the start of a run
	}
	if step := int64(d.layout.step); step > 0 && t < math.MaxInt64-step {
		t = (t + step/2) / step * step
	}
	return otel.Time(t)
}

func (d *decoder) date(text []byte, warn bool) int64 {
	t, doubt := d.Calendar.Parse(string(text))
	switch {
	case doubt == logtime.AmbiguousDate:
		d.failf("the time %s does not show which number is the day; give --date-order dmy, mdy or ymd", scan.Quote(text))
	case doubt == logtime.Rounded:
		d.failf("the time %s has lost its seconds, perhaps in a spreadsheet", scan.Quote(text))
	case doubt > logtime.AmbiguousDate:
		d.failf("the time %s is not a date with a time of day or an epoch time", scan.Quote(text))
	case warn:
		d.ReportDoubt(doubt, text, d.span.Source)
	}
	return t
}

// length reads a duration, in nanoseconds.
func (d *decoder) length(c *cell) int64 {
	text := bytes.TrimSpace(c.text)
	number, sure := plainNumber(text, c.unit <= time.Microsecond)
	n, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		if length, err := time.ParseDuration(string(text)); err == nil && length >= 0 {
			return int64(length)
		}
	}
	// Vendors count these units in whole numbers, so 1.000 is unlikely to be one.
	grouped := d.layout.isVendors() && c.unit <= time.Microsecond && bytes.IndexByte(text, '.') == len(text)-4 && thousands.Match(text)
	switch n *= float64(c.unit); {
	case err != nil || !(n >= 0 && n < math.MaxInt64/2):
		d.failf("the duration %s is not a plain number from 0 up; export the values unformatted", scan.Quote(text))
	case c.unit == 0:
		d.failf("nothing says which unit the column %.40q is in; give --field duration=%.40s:ms, or ns, us or s", c.column.name, c.column.name)
	case !sure || grouped:
		d.failf("the duration %s may have a decimal mark or a thousands separator; export the values unformatted", scan.Quote(text))
	default:
		return int64(math.Round(n))
	}
	return 0
}

var thousands = regexp.MustCompile(`^([1-9]\d{0,2}(?:([,.' \x{a0}\x{202f}’])\d{3})+?)([.,]\d+)?$`)

// plainNumber drops thousands separators, and makes a decimal comma a point.
// 1,234 has two readings, unless the number is known to be whole.
func plainNumber(text []byte, whole bool) (_ []byte, sure bool) {
	if len(bytes.Trim(text, "0123456789")) == 0 || bytes.IndexByte(text, ':') >= 0 {
		return text, true
	}
	number := string(text)
	if parts := thousands.FindStringSubmatch(number); parts != nil {
		separator := parts[2]
		lone := parts[3] == "" && strings.Count(number, separator) == 1
		if lone && separator == "," && !whole {
			return []byte(strings.Replace(number, ",", ".", 1)), false
		} else if !lone || separator != "." {
			number = strings.ReplaceAll(number, separator, "")
		}
	}
	return []byte(strings.Replace(number, ",", ".", 1)), true
}
