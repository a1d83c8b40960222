package rules

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Statements are globs that match a statement as it is recorded or as it is
// shown, which is without quotes around names, on one line, and with … for what is left out.
type Statements []string

var ellipsis = regexp.MustCompile(` ?… ?`)

func (s *Statements) read(node *yaml.Node) error {
	return eachText(node, func(glob string) error {
		*s = append(*s, ellipsis.ReplaceAllString(plain(glob), "*"))
		return nil
	})
}

// MatchFold reports whether a statement matches, in any letter case. An empty list matches all.
func (s Statements) MatchFold(statement string) bool {
	statement = plain(statement)
	return len(s) == 0 || slices.ContainsFunc(s, func(glob string) bool { return matchGlob(glob, statement) })
}

var unquote = strings.NewReplacer(`"`, "", "`", "")

func plain(statement string) string {
	return strings.ToLower(strings.Join(strings.Fields(unquote.Replace(statement)), " "))
}
