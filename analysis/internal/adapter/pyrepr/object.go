package pyrepr

import (
	"encoding/json"
	"strings"
	"time"
)

// offset is a timedelta or a fixed time zone, in seconds. It serves only as an
// argument of a datetime.
type offset int

func plain(value any) any {
	if _, ok := value.(offset); ok {
		return nil
	}
	return value
}

// call consumes the arguments of a constructor, and gives the object's value.
func (p *parser) call(name string, depth int) any {
	var args []any
	named := map[string]any{}
	p.until(")", func() {
		p.rest = strings.TrimLeft(p.rest, space)
		start := p.rest
		if key := p.word(); key != "" && p.take("=") {
			named[key] = p.value(depth + 1)
			return
		}
		p.rest = start
		args = append(args, p.value(depth+1))
	})
	var first any
	if len(args) > 0 {
		first = args[0]
	}
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "ObjectId", "UUID", "Decimal", "Decimal128", "Int2", "Int4", "Int8", "Int64", "IPv4Address", "IPv6Address":
		return plain(first)
	case "SON", "OrderedDict":
		return dictOf(first)
	case "datetime":
		return datetime(args, named)
	case "date":
		return dateOf(args, time.UTC).Format(time.DateOnly)
	case "timedelta":
		return offset(integer(named["days"])*24*60*60 + integer(named["seconds"]))
	case "timezone", "FixedOffset":
		if zone, ok := first.(offset); ok {
			return zone
		}
	case "ZoneInfo":
		if named["key"] == "UTC" {
			return offset(0)
		}
	}
	return nil
}

// dictOf reads a dict, or a list of pairs.
func dictOf(value any) any {
	pairs, ok := value.([]any)
	if !ok {
		return plain(value)
	}
	dict := map[string]any{}
	for _, item := range pairs {
		if pair, _ := item.([]any); len(pair) == 2 {
			dict[keyText(pair[0])] = pair[1]
		}
	}
	return dict
}

// datetime takes a time without a zone for UTC, and leaves the offset out
// where the zone does not show it.
func datetime(args []any, named map[string]any) string {
	zone, zoned := named["tzinfo"]
	seconds, fixed := zone.(offset)
	layout := time.RFC3339Nano
	if zoned && !fixed {
		layout = strings.TrimSuffix(layout, "Z07:00")
	}
	return dateOf(args, time.FixedZone("", int(seconds))).Format(layout)
}

func dateOf(args []any, zone *time.Location) time.Time {
	var n [7]int
	for i := range min(len(args), len(n)) {
		n[i] = integer(args[i])
	}
	return time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], n[6]*1000, zone)
}

func integer(value any) int {
	number, _ := value.(json.Number)
	n, _ := number.Int64()
	return int(n)
}
