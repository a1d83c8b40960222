package sheet

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
)

// Whatever package csv writes must be cut into the same cells.
func FuzzRow(f *testing.F) {
	f.Add("a,b", "\"c\"\nd")
	f.Fuzz(func(t *testing.T, a, b string) {
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll([][]string{{a, b}, {"next"}}); err != nil {
			t.Fatal(err)
		}
		cells, rest, err := cutRow(nil, text.Bytes(), ',')
		clean := func(cell string) string { return strings.TrimSpace(strings.ReplaceAll(cell, "\r\n", "\n")) }
		got, want := fmt.Sprintf("%q", cells), fmt.Sprintf("%q", []string{clean(a), clean(b)})
		if got != want || string(rest) != "next\n" || err != nil {
			t.Fatalf("got %s before %q with error %v, want %s", got, rest, err, want)
		}
	})
}
