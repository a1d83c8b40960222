// Package logtime reads the dates and epoch times that logs have, and says when
// one leaves doubt.
package logtime

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/otel"
)

// A Calendar holds what the user said about dates that leave something open.
type Calendar struct {
	Zone  *time.Location
	Order string // one of DateOrders, or empty
	// Counters says that the log's numbers count from some start, and are no dates.
	Counters bool
}

// DateOrders lists the orders of day, month and year that a user can name.
func DateOrders() []string { return []string{"dmy", "mdy", "ymd"} }

// A Doubt says why a time may be wrong or, from AmbiguousDate on, why there is none.
type Doubt uint8

const (
	Sure Doubt = iota
	NoZone
	RepeatedHour
	AmbiguousDate
	Rounded
	CountsDays
	Relative
	Unreadable
)

// clockPattern cuts a time into the date, hour, minute, second, fraction, half
// of the day and whatever follows.
var clockPattern = regexp.MustCompile(`^(.*?\d)(?:[T ,@:_]|AT)+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:[ \x{a0}\x{202f}]?([AP])\.?M\b\.?)?(.*)$`)

// Parse reads a date and a time of day.
func (c Calendar) Parse(text string) (int64, Doubt) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return sinceEpoch(t, Sure)
	}
	if inner, ok := strings.CutPrefix(text, "["); ok {
		text = strings.TrimSuffix(inner, "]")
	}
	if rest, zone := cutRegion(text); zone != nil {
		text, c.Zone = rest, zone
	}
	parts := clockPattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return event.NoTime, Unreadable
	}
	zone, year, ok := parseZone(parts[7])
	if !ok {
		return event.NoTime, Unreadable
	}
	date, doubt := c.parseDate(parts[1] + year)
	hour, minute, second := atoi(parts[2]), atoi(parts[3]), atoi(parts[4])
	switch {
	case doubt != Sure:
		return event.NoTime, doubt
	case hour > 23 || minute > 59 || second > 60 || parts[6] != "" && hour > 12:
		return event.NoTime, Unreadable
	case parts[4] == "":
		return event.NoTime, Rounded
	case parts[6] == "A":
		hour %= 12
	case parts[6] == "P":
		hour = hour%12 + 12
	}
	t := time.Date(date.Year(), date.Month(), date.Day(), hour, minute, second, atoi((parts[5] + "000000000")[:9]), cmp.Or(zone, c.Zone, time.UTC))
	switch {
	case zone != nil:
	case c.Zone == nil:
		doubt = NoZone
	case t.Hour() != hour && second < 60, t.Add(time.Hour).Hour() == hour, t.Add(-time.Hour).Hour() == hour:
		doubt = RepeatedHour
	}
	return sinceEpoch(t, doubt)
}

// regions holds the zones that times have named, since loading one is slow.
var regions sync.Map

// cutRegion takes a zone such as Europe/Berlin from the end of a time, as Trino and Java print it.
func cutRegion(text string) (string, *time.Location) {
	at := strings.LastIndexAny(text, " [")
	name := strings.TrimSuffix(text[at+1:], "]")
	if at < 0 || !strings.Contains(name, "/") || !regionName.MatchString(name) {
		return text, nil
	}
	if zone, ok := regions.Load(name); ok {
		return text[:at], zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return text, nil
	}
	regions.Store(name, zone)
	return text[:at], zone
}

var regionName = regexp.MustCompile(`^[A-Z]\w+(/[A-Z][\w+-]+){1,2}$`)

// atoi takes digits that a pattern matched, or nothing for 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func sinceEpoch(t time.Time, doubt Doubt) (int64, Doubt) {
	switch {
	case t.IsZero():
		return event.NoTime, Sure
	case !t.Equal(time.Unix(0, t.UnixNano())):
		return event.NoTime, Unreadable
	}
	return otel.Time(t.UnixNano()), doubt
}

// zonePattern matches what may follow a time of day: an offset, a zone's name,
// the year as date(1) places it, and Go's monotonic reading.
var zonePattern = regexp.MustCompile(`^ *(Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?)?(?: *\(?[A-Z][A-Z ]+\)?| [+-]\d+|\[[^]]+\])?( \d{4})?(?: M=\S+)?$`)

// parseZone gives nil for a name without an offset: CST or IST could be any of several.
func parseZone(text string) (zone *time.Location, year string, ok bool) {
	if text == "" {
		return nil, "", true
	}
	parts := zonePattern.FindStringSubmatch(text)
	switch {
	case parts == nil || atoi(parts[3]) > 23 || atoi(parts[4]) > 59:
		return nil, "", false
	case parts[2] != "":
		zone = time.FixedZone("", atoi(parts[2]+"1")*(atoi(parts[3])*3600+atoi(parts[4])*60))
	case parts[1] != "":
		zone = time.UTC
	}
	return zone, parts[5], true
}

var (
	months   = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
	weekdays = strings.Fields("MON TUE WED THU FRI SAT SUN")
)

// parseDate tries each order that the spelling allows, and wants just one date.
func (c Calendar) parseDate(text string) (date time.Time, _ Doubt) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" -/.,", r) })
	if len(parts) == 4 && slices.Contains(weekdays, parts[0][:min(3, len(parts[0]))]) {
		parts = parts[1:]
	}
	if len(parts) != 3 {
		return date, Unreadable
	}
	orders := DateOrders()
	switch {
	case len(parts[0]) == 4 && parts[0][0] <= '9':
		orders = []string{"ymd"}
	case parts[0][0] > '9':
		orders = []string{"mdy"}
	case len(parts[2]) == 4 && parts[1][0] > '9':
		orders = []string{"dmy"}
	case c.Order != "":
		orders = []string{c.Order}
	case len(parts[2]) == 4 && strings.Count(text, ".") == 2: // only written day first
		orders = []string{"dmy"}
	}
	for _, order := range orders {
		part := func(letter byte) string { return parts[strings.IndexByte(order, letter)] }
		reading, ok := makeDate(part('y'), part('m'), part('d'))
		if ok && !date.IsZero() && !date.Equal(reading) {
			return date, AmbiguousDate
		} else if ok {
			date = reading
		}
	}
	if date.IsZero() {
		return date, Unreadable
	}
	return date, Sure
}

func makeDate(year, month, day string) (time.Time, bool) {
	y, m, d := atoi(year), atoi(month), atoi(strings.TrimRight(day, "STNDRH"))
	if len(month) >= 3 {
		m = 1 + slices.Index(months, month[:3])
	}
	if len(year) == 2 && y > 0 {
		y += 2000
	}
	date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	return date, y >= 1000 && date.Year() == y && int(date.Month()) == m && date.Day() == d
}
