package rules

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

const sample = `keys:
  - table: [orders, items]
    path: /orders/{id}/*
    key: "{id}"
accesses:
  - span: save *
    op: write
    resource: "cart:{cart.id}"
accept:
  - kind: lost-update
    reason: harmless
`

var kinds = []string{"lost-update"}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"keys:\n  - tabel: t":                           `r.yaml:2: unknown field "tabel"`,
		"keys:\n  - key: {id}":                          "r.yaml:2: expected text; put quotes",
		"keys:\n  - key: '5'":                           "r.yaml:2: the rule needs a key with a placeholder",
		"keys:\n  - key: '{a'":                          "r.yaml:2: the braces",
		"keys:\n  - key: '{a}'\n    path: /x{a}":        "r.yaml:3: in the path",
		"keys: []\nKeys: []":                            `r.yaml:2: the field "Keys" is given twice`,
		"accesses:\n  - span: s\n    op: wrote":         `r.yaml:3: "wrote" is not one of`,
		"accesses:\n  - span: s":                        "r.yaml:2: the rule needs a span or a statement, an op and a resource",
		"accept:\n  - resource: k":                      "r.yaml:2: the rule needs a reason",
		"accept:\n  - reason: all":                      "r.yaml:2: the rule needs a finding",
		"accept:\n  - kind: race\n    reason: harmless": `r.yaml:2: "race" is not one of`,
		"```yaml":                      "r.yaml:1: found character",
		"keys:\n\t- key: x":            "r.yaml:2:",
		strings.Repeat("#", MaxSize+1): "at most",
	} {
		if _, err := Parse("r.yaml", []byte(text), kinds); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestOtherSpellingsGiveTheSameRules(t *testing.T) {
	want, err := Parse("r", []byte(sample), kinds)
	if err != nil || len(want.Keys)+len(want.Accesses)+len(want.Accept) != 3 {
		t.Fatal(want, err)
	}
	for _, text := range []string{
		"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.NewReplacer("keys", "KEYS", "op: write", "Op: WRITE").Replace(sample),
	} {
		if got, err := Parse("r", []byte(text), kinds); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestGlobsAgreeWithRegexp(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		glob, text := rapid.StringMatching(`[ab*]{0,6}`).Draw(t, "glob"), rapid.StringMatching(`[ab]{0,6}`).Draw(t, "text")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(glob, "*", ".*") + "$").MatchString(text); (Globs{glob}).Match(text) != want {
			t.Fatalf("want %t", want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("keys: &a [*a]\n---\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("r", data, kinds)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "r:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, rule := range file.Keys {
			if rule.Key.Fill(func(string) string { return "x" }) == "" {
				t.Errorf("the key %q is empty", rule.Key)
			}
		}
	})
}
