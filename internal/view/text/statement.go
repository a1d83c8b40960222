package text

import (
	"regexp"
	"strings"
)

var (
	// selectList matches a list of more than three columns.
	selectList = regexp.MustCompile(`(?i)\b(SELECT(?: DISTINCT)?) [^,()]+(?:,[^,()]+){3,}? FROM `)
	quotedName = regexp.MustCompile("[\"`](\\w+)[\"`]")
	isSQL      = regexp.MustCompile(`(?i)^(select|update|insert|delete|with|merge)\b`)
)

// Statement fits a statement on a line. Its start and its condition matter most.
func Statement(statement string) string {
	const head, tail = 60, 50
	statement = strings.Join(strings.Fields(statement), " ")
	if isSQL.MatchString(statement) {
		statement = selectList.ReplaceAllString(quotedName.ReplaceAllString(statement, "$1"), "$1 … FROM ")
	}
	runes := []rune(statement)
	if len(runes) <= head+tail+3 {
		return statement
	}
	rest := string(runes[head:])
	if at := strings.LastIndex(rest, " WHERE "); at >= 0 {
		return string(runes[:head]) + " …" + Shorten(rest[at:], tail)
	}
	return string(runes[:head]) + " … " + string(runes[len(runes)-tail:])
}

// statementOn is Statement, after the collection if it is a document that does not show that.
func statementOn(table, statement string) string {
	shown := Statement(statement)
	isDocument := strings.HasPrefix(shown, "{") || strings.HasPrefix(shown, "[")
	if table == "" || !isDocument || strings.Contains(strings.ReplaceAll(shown, " ", ""), `:"`+table+`"`) {
		return shown
	}
	return "in " + table + ": " + shown
}
