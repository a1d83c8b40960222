package history

import (
	"regexp"
	"strings"
	"unicode"
)

var namedValue = regexp.MustCompile(`(?:^|,)([\pL_][\pL\pN_.$]*)=`)

// rowPattern keeps only the columns of "5" or "tenant=a,id=5".
func rowPattern(row string) string {
	var columns []string
	for _, match := range namedValue.FindAllStringSubmatch(row, -1) {
		columns = append(columns, match[1]+"=*")
	}
	if columns == nil {
		return "*"
	}
	return strings.Join(columns, ",")
}

const separators = ":/|=, #"

// Pattern puts * for the parts of a key that look like ids or, if none does,
// for the last of several parts. It depends on the key alone, so that a bug has
// the same pattern in every dump.
func Pattern(key string) string {
	pattern := Generalize(key)
	if cut := strings.LastIndexAny(key, separators); pattern == key && cut > 0 && cut < len(key)-1 {
		return key[:cut+1] + "*"
	}
	return pattern
}

// Generalize puts * for the parts of a name that look like ids.
func Generalize(name string) string {
	var pattern strings.Builder
	for rest := name; rest != ""; {
		end := strings.IndexAny(rest, separators)
		if end < 0 {
			end = len(rest)
		}
		pattern.WriteString(generalizePart(rest[:end]))
		next := min(end+1, len(rest))
		pattern.WriteString(rest[end:next])
		rest = rest[next:]
	}
	return pattern.String()
}

func generalizePart(part string) string {
	digit := strings.IndexFunc(part, unicode.IsDigit)
	switch {
	case strings.Contains(part, "@"), len(part) >= 8 && strings.Trim(part, "0123456789abcdefABCDEF-") == "":
		return "*"
	case digit < 0, digit == 1 && part[0] == 'v' && len(part) == 2:
		return part
	case strings.Trim(part[digit:], "0123456789") == "" && digit > 2 && part[:digit] == strings.ToLower(part[:digit]):
		return part[:digit] + "*" // thread12, order_7
	}
	return part[:strings.LastIndexAny(part[:digit], "_-.")+1] + "*"
}
