package pyrepr

import (
	"encoding/json"
	"strings"
	"testing"
)

var cases = []struct{ text, json, rest string }{
	{`(1, -2.5, 1e+20, None, True, False)`, `[1,-2.5,1e+20,null,true,false]`, ""},
	{` (7,) and more`, `[7]`, " and more"},
	{`[(), {}, {3}, nan]`, `[[],{},[3],null]`, ""},
	{`["it's", 'a\'b\n\xe9', b'raw', 'é']`, `["it's","a'b\né","raw","é"]`, ""},
	{`{'_id': ObjectId('65f0'), 2: {'$in': [Int64(4)]}} {}`, `{"2":{"$in":[4]},"_id":"65f0"}`, " {}"},
	{`SON([('q', {'a': 1}), ('multi', False)])`, `{"multi":false,"q":{"a":1}}`, ""},
	{`(Decimal('1.50'), UUID('a-b'), datetime.date(2026, 3, 4))`, `["1.50","a-b","2026-03-04"]`, ""},
	{`datetime.datetime(2026, 3, 4, 5, 6)`, `"2026-03-04T05:06:00Z"`, ""},
	{`datetime.datetime(2026, 3, 4, 5, 6, 7, 80, tzinfo=datetime.timezone.utc)`, `"2026-03-04T05:06:07.00008Z"`, ""},
	{`datetime.datetime(2026, 3, 4, 5, 6, tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=68400)))`, `"2026-03-04T05:06:00-05:00"`, ""},
	{`datetime.datetime(2026, 3, 4, 5, 6, tzinfo=zoneinfo.ZoneInfo(key='Asia/Tokyo'))`, `"2026-03-04T05:06:00"`, ""},
	{`(<Json object at 0x7f>, Point(x=1), datetime.timedelta(days=1), 9)`, `[null,null,null,9]`, ""},
}

func TestParse(t *testing.T) {
	for _, c := range cases {
		value, rest, ok := Parse(c.text)
		got, err := json.Marshal(value)
		if !ok || err != nil || string(got) != c.json || rest != c.rest {
			t.Errorf("Parse(%s) = %s, %q, %v; want %s, %q", c.text, got, rest, ok, c.json, c.rest)
		}
	}
}

func TestBrokenTextFails(t *testing.T) {
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	for _, text := range []string{"", "(1, 2", "(1 2)", "'ab", "{'a': ", "{'a': 1, 2}", "[1, ...]", "UUID('a'", "<a", "find", deep} {
		if value, rest, ok := Parse(text); ok || value != nil || rest != text {
			t.Errorf("Parse(%.20s) = %v, %.20q, %v", text, value, rest, ok)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, rest, _ := Parse(text)
		if _, err := json.Marshal(value); err != nil || !strings.HasSuffix(text, rest) {
			t.Errorf("got %v and the rest %q: %v", value, rest, err)
		}
	})
}
