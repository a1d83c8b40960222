package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Globs match a text that any one of them matches; an empty list matches all.
// In a glob, * stands for any run of characters.
type Globs []string

func (g *Globs) read(node *yaml.Node) error {
	return eachText(node, func(glob string) error {
		*g = append(*g, glob)
		return nil
	})
}

// Match reports whether text matches.
func (g Globs) Match(text string) bool {
	return len(g) == 0 || slices.ContainsFunc(g, func(glob string) bool { return matchGlob(glob, text) })
}

// MatchFold is Match without regard to letter case.
func (g Globs) MatchFold(text string) bool {
	return len(g) == 0 || slices.ContainsFunc(g, func(glob string) bool {
		return matchGlob(strings.ToLower(glob), strings.ToLower(text))
	})
}

func matchGlob(glob, text string) bool {
	piece, glob, more := strings.Cut(glob, "*")
	text, matched := strings.CutPrefix(text, piece)
	if !matched || !more {
		return matched && text == ""
	}
	for {
		if piece, glob, more = strings.Cut(glob, "*"); !more {
			return strings.HasSuffix(text, piece)
		}
		if _, text, matched = strings.Cut(text, piece); !matched {
			return false
		}
	}
}

// Path matches URL paths segment by segment. A segment {name} takes any one
// segment and gives it that name; the others are globs.
type Path struct{ segments []string }

func splitPath(path string) []string { return strings.Split(strings.Trim(path, "/"), "/") }

func parsePath(pattern string) (*Path, error) {
	path := &Path{splitPath(pattern)}
	for _, segment := range path.segments {
		if _, named := segmentName(segment); !named && strings.ContainsAny(segment, "{}") {
			return nil, fmt.Errorf("in the path %q, a {name} must be a whole segment", pattern)
		}
	}
	return path, nil
}

func segmentName(segment string) (string, bool) {
	name := strings.Trim(segment, "{}")
	return name, name != "" && segment == "{"+name+"}" && !strings.ContainsAny(name, "{}")
}

// Match returns the named segments of a path that matches, else nil.
func (p *Path) Match(path string) map[string]string {
	segments := splitPath(path)
	if len(segments) != len(p.segments) {
		return nil
	}
	values := map[string]string{}
	for i, own := range p.segments {
		if name, named := segmentName(own); named {
			values[name] = segments[i]
		} else if !matchGlob(own, segments[i]) {
			return nil
		}
	}
	return values
}

// Pattern returns a regular expression for the paths that match, and the name of each of its groups.
func (p *Path) Pattern() (pattern string, names []string) {
	parts := make([]string, len(p.segments))
	for i, own := range p.segments {
		if name, named := segmentName(own); named {
			parts[i], names = "([^/]+)", append(names, name)
		} else {
			parts[i] = strings.ReplaceAll(regexp.QuoteMeta(own), `\*`, "[^/]*")
		}
	}
	return `\A/*` + strings.Join(parts, "/") + `/*\z`, names
}

// Template is text with {name} placeholders: literal text at its even places,
// names at the odd ones.
type Template []string

func (t *Template) parse(template string) error {
	for rest := template; ; {
		literal, after, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		if strings.Contains(literal, "}") || opened && (!closed || name == "" || strings.Contains(name, "{")) {
			return fmt.Errorf("the braces in %q do not pair up around names", template)
		}
		if *t = append(*t, literal); !opened {
			return nil
		}
		*t, rest = append(*t, strings.TrimSpace(name)), after
	}
}

func (t Template) varies() bool { return len(t) > 1 }

// Fill returns the text, or "" if lookup has nothing for some placeholder.
func (t Template) Fill(lookup func(name string) string) string {
	var filled strings.Builder
	for i, part := range t {
		if i%2 == 1 {
			if part = lookup(part); part == "" {
				return ""
			}
		}
		filled.WriteString(part)
	}
	return filled.String()
}
