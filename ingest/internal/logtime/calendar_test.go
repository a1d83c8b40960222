package logtime

import (
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/event"
)

func TestDates(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	utc := Calendar{Zone: time.UTC}
	for _, c := range []struct {
		Calendar
		text, want string
		doubt      Doubt
	}{
		{Calendar{}, "2026-03-04 10:00:02.5 +0100 CET m=+0.001", "03-04 09:00:02.5", Sure},
		{Calendar{}, "04/Mar/2026:10:00:02 -0330", "03-04 13:30:02", Sure},
		{Calendar{}, "Wed, 04 Mar 2026 10:00:02 GMT", "03-04 10:00:02", Sure},
		{Calendar{}, "Wed Mar  4 10:00:02 UTC 2026", "03-04 10:00:02", Sure},
		{Calendar{}, "Wed Mar 04 2026 10:00:02 GMT+0100 (Central European Time)", "03-04 09:00:02", Sure},
		{Calendar{}, "2026-03-04T10:00:02+01:00[Europe/Berlin]", "03-04 09:00:02", Sure},
		{utc, "2026-07-01 10:00:02.125 Europe/Berlin", "07-01 08:00:02.125", Sure},
		{Calendar{}, "2026-03-04T10:00:02[America/Argentina/Buenos_Aires]", "03-04 13:00:02", Sure},
		{Calendar{}, "2026-10-25 02:30:00 Europe/Berlin", "10-25 01:30:00", RepeatedHour},
		{Calendar{}, "2026-03-04 10:00:02 Europe/Nowhere", "", Unreadable},
		{Calendar{}, "2026-03-04 10:00:02 CST", "03-04 10:00:02", NoZone},
		{utc, "March 4th, 2026 @ 10:00:02.123", "03-04 10:00:02.123", Sure},
		{utc, "3/14/2026 12:00:02 AM", "03-14 00:00:02", Sure},
		{utc, "14/3/2026 12:00:02 pm", "03-14 12:00:02", Sure},
		{utc, "04.03.2026 10:00:02", "03-04 10:00:02", Sure},
		{utc, "03/03/2026 10:00:02", "03-03 10:00:02", Sure},
		{utc, "03/04/2026 10:00:02", "", AmbiguousDate},
		{utc, "14/03/26 10:00:02", "", AmbiguousDate},
		{Calendar{Zone: time.UTC, Order: "mdy"}, "03/04/26 1:00:02 PM", "03-04 13:00:02", Sure},
		{Calendar{Zone: time.UTC, Order: "dmy"}, "03/04/2026 10:00:02", "04-03 10:00:02", Sure},
		{Calendar{Zone: time.UTC, Order: "dmy"}, "2026-03-04 10:00:02", "03-04 10:00:02", Sure},
		{Calendar{Zone: time.UTC, Order: "dmy"}, "03/14/2026 10:00:02", "", Unreadable},
		{Calendar{Zone: berlin}, "2026-07-01 10:00:02", "07-01 08:00:02", Sure},
		{Calendar{Zone: berlin}, "2026-07-01 10:00:02Z", "07-01 10:00:02", Sure},
		{Calendar{Zone: berlin}, "2026-10-25 02:30:00", "10-25 01:30:00", RepeatedHour},
		{utc, "3/14/2026 10:00", "", Rounded},
		{utc, "2026-02-30 10:00:02", "", Unreadable},
		{utc, "Mar  4 10:00:02", "", Unreadable},
		{utc, "10:00:02", "", Unreadable},
	} {
		at, doubt := c.Parse(c.text)
		got := ""
		if at != event.NoTime {
			got = strings.TrimPrefix(time.Unix(0, at).UTC().Format("2006-01-02 15:04:05.999"), "2026-")
		}
		if got != c.want || doubt != c.doubt {
			t.Errorf("%q: got %q with doubt %d, want %q with %d", c.text, got, doubt, c.want, c.doubt)
		}
	}
}

// A time that is read without doubt must be the one that its own RFC 3339 gives,
// and no order of day and month may change it.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-01-02 03:04:05,6 +0100 CET", "Fri, 2 Jan 2026 3:04:05 PM GMT", "13/01/2026:03:04:05Z", "1.7e9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, doubt := Calendar{}.ParseTime([]byte(text), EpochUnit([]byte(text)))
		if doubt >= AmbiguousDate {
			if at != event.NoTime {
				t.Fatalf("got the time %d despite doubt %d", at, doubt)
			}
			return
		}
		if at != event.NoTime {
			again, _ := Calendar{}.Parse(time.Unix(0, at).UTC().Format("2006/01/02 15:04:05.999999999 MST"))
			if again != at {
				t.Fatalf("got %d, and %d after writing it out", at, again)
			}
		}
		if other, doubt := (Calendar{Order: "dmy"}).Parse(text); doubt < AmbiguousDate && other != at {
			t.Fatalf("got %d, and %d with the day first", at, other)
		}
	})
}
