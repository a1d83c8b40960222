package text

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

func TestWording(t *testing.T) {
	noon := analysis.Time(time.Date(2025, 3, 14, 12, 0, 1, 500, time.UTC).UnixNano())
	for _, c := range [][2]string{
		{Text("a\x1b[2Jb\n\u009b\u202e\xff é\\\""), `a\x1b[2Jb\n\u009b\u202e\xff é\"`},
		{Shorten("ééééé", 4), "ééé…"},
		{Shorten("éééé", 4), "éééé"},
		{words.Number(-123456), "-123,456"},
		{words.Number(uint64(math.MaxUint64)), "18,446,744,073,709,551,615"},
		{words.Count(1, "span") + ", " + words.Count(1000, "process"), "1 span, 1,000 processes"},
		{More(5, 5) + More(5, 0) + More(1005, 5), "1,000 more; --limit 0 prints all"},
		{words.Duration(0), "0 ns"},
		{words.Duration(-1254 * time.Microsecond), "-1.25 ms"},
		{words.Duration(999_999), "1 ms"},
		{words.Duration(3723 * time.Second), "1h2m3s"},
		{words.Bound(1251 * time.Microsecond), "1.26 ms"},
		{words.Bound(-1259 * time.Microsecond), "-1.25 ms"},
		{words.LowerBound(1259 * time.Microsecond), "1.25 ms"},
		{words.LowerBound(-1251 * time.Microsecond), "-1.26 ms"},
		{Moment(analysis.Moment{Time: noon, Error: new(time.Duration)}), "12:00:01.000000"},
		{Moment(analysis.Moment{Time: noon}), "12:00:01.000000 ±∞"},
		{DatedMoment(analysis.Moment{Time: noon, Error: new(time.Second), Assumed: true}), "2025-03-14 12:00:01.000000 ±1 s?"},
		{Moment(analysis.Moment{Time: analysis.NoTime}), "no time"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTableAlignsAndEscapes(t *testing.T) {
	var out strings.Builder
	rows := [][]string{{"日本", "a\tb", "end"}, {"  x", "", ""}, {"", "y", "two\nlines"}}
	if err := Table(&out, []string{"first_id", "B", "C"}, slices.Values(rows)); err != nil {
		t.Fatal(err)
	}
	want := "first_id  B     C\n日本      a\\tb  end\n  x\n          y     two\\nlines\n"
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", out.String(), want)
	}
}

func TestCSVCellsStayText(t *testing.T) {
	var out strings.Builder
	row := []string{"=1+1", " @SUM(A1)", "\t+x", "\r=1", "-2+3", "-250", "a,\"b\"\nc", "\x1b[2J"}
	if err := CSV(&out, make([]string, len(row)), slices.Values([][]string{row})); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	want := []string{"'=1+1", "' @SUM(A1)", "'\t+x", `\r=1`, "'-2+3", "-250", "a,\"b\"\nc", `\x1b[2J`}
	if err != nil || !slices.Equal(records[1], want) {
		t.Errorf("got %q, %v; want %q", records, err, want)
	}
}

func TestJSONListReadsBack(t *testing.T) {
	for _, items := range [][]string{{}, {"<a>"}, {"\x1b\x7f\u009b", "é\u202e"}} {
		var out strings.Builder
		if err := JSONList(&out, map[string]int{"count": 7}, "items", slices.Values(items)); err != nil {
			t.Fatal(err)
		}
		var got struct {
			Count int
			Items []string
		}
		err := json.Unmarshal([]byte(out.String()), &got)
		if err != nil || got.Count != 7 || got.Items == nil || !slices.Equal(got.Items, items) {
			t.Errorf("%s reads back as %+v, %v", out.String(), got, err)
		}
		if strings.ContainsAny(out.String(), "\x1b\x7f\u009b\u202e") {
			t.Errorf("a control character in %q", out.String())
		}
	}
}

// fullDisk takes a number of bytes and then fails.
type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// A list that did not stream would never return from an endless sequence.
func TestListsStream(t *testing.T) {
	endless := func(yield func([]string) bool) {
		for i := 0; yield([]string{strconv.Itoa(i)}); i++ {
		}
	}
	for name, err := range map[string]error{
		"table": Table(&fullDisk{5000}, []string{"N"}, Limit(endless, 0)),
		"csv":   CSV(&fullDisk{5000}, []string{"N"}, endless),
		"json":  JSONList(&fullDisk{5000}, map[string]int{"count": 0}, "rows", endless),
	} {
		if !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if got := len(slices.Collect(Limit(endless, 3))); got != 3 {
		t.Errorf("a limit of 3 gave %d", got)
	}
}

func BenchmarkLists(b *testing.B) {
	row := []string{"1234", "16:57:48.058072 ±145 µs", "inventory/inv-1#1", "7be63d15", "start POST /reserve/{n}  ← gateway/gw-0#2"}
	rows := slices.Values(slices.Repeat([][]string{row}, 1000))
	for name, list := range map[string]func() error{
		"table": func() error { return Table(io.Discard, row, rows) },
		"csv":   func() error { return CSV(io.Discard, row, rows) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := list(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
