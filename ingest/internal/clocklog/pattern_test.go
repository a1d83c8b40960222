package clocklog

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

// Searching a few lines at a time must find what one search of the whole does.
func TestFindMatchesPackageRegexp(t *testing.T) {
	piece := rapid.SampledFrom([]string{"", "a", "b*", ".*", ".+?", `\n`, `\n?`, `\s`, `\s*`, "[^a]", "^", "$", `\b`, `(?:a\n){2}`, `a|\n\nb`, "é"})
	proptest.Check(t, func(t *rapid.T) {
		source := fmt.Sprintf("(?<host>%s)(?<clock>%s)[ab](?<event>%s)", piece.Draw(t, "host"), piece.Draw(t, "clock"), piece.Draw(t, "event"))
		text := []byte("\n" + rapid.StringOfN(rapid.RuneFrom([]rune("ab é\n\n")), 20, 80, -1).Draw(t, "text"))
		var got [][]int
		pattern, err := compilePattern(source)
		if err != nil {
			t.Fatal(err)
		}
		for match := pattern.find(text, 1); match != nil; match = pattern.find(text, match[1]) {
			got = append(got, slices.Clone(match))
			for i := range match {
				got[len(got)-1][i]--
			}
		}
		if want := regexp.MustCompile("(?m)"+source).FindAllSubmatchIndex(text[1:], -1); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
