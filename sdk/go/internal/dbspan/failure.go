package dbspan

import (
	"errors"
	"regexp"
	"strings"
)

var (
	mysqlState = regexp.MustCompile(`^Error \d+ \((\w{5})\)`)
	// quotedName is a quoted part of the schema, which unlike a value may be shown.
	quotedName = regexp.MustCompile(`^(?i:constraint|relation|column|table|index|object) ["'` + "`" + `][\w.]+["'` + "`]")
	// closingWords follow the last value in the messages of MySQL and PostgreSQL.
	closingWords = regexp.MustCompile(`( for key '[\w.]+'| \(SQLSTATE \w{5}\))$`)
	// beforeBareValue are the words after which a driver or a store shows a value without quotes.
	beforeBareValue = regexp.MustCompile(`(?i)(unable|failed) to encode|can(not|'t) (convert|encode|scan|parse)|key value is|out of range:|invalid argument|encoding "UTF8":`)
)

// raisedByApplication are the SQLSTATEs of RAISE and SIGNAL, whose messages may hold anything.
var raisedByApplication = map[string]bool{"P0001": true, "45000": true}

// describe returns an error's SQLSTATE, if it has one, and its message without values.
func describe(err error) (code, message string) {
	defer func() { _ = recover() }() // the methods are the driver's, and the error may be a nil pointer
	text := err.Error()
	var stated interface{ SQLState() string }
	if errors.As(err, &stated) {
		code = stated.SQLState()
	} else if match := mysqlState.FindStringSubmatch(text); match != nil {
		code = match[1]
	}
	if raisedByApplication[code] {
		return code, "raised by the application (SQLSTATE " + code + ")"
	}
	closing := closingWords.FindString(text)
	text = strings.TrimSuffix(text, closing)
	if at := beforeBareValue.FindStringIndex(text); at != nil {
		text = text[:at[1]] + " ?"
	}
	return code, strings.ToValidUTF8(maskQuoted(text)+closing, "?")
}

// maskQuoted drops all from the first quoted value on. Stores do not escape the
// quotes in a value, and cut long messages short, so its end cannot be told.
func maskQuoted(text string) string {
	for i := 0; i < len(text); i++ {
		if i > 0 && isWordByte(text[i-1]) {
			continue // an apostrophe, or the middle of a word
		}
		if name := quotedName.FindString(text[i:]); name != "" {
			i += len(name) - 1
		} else if strings.IndexByte("'\"`", text[i]) >= 0 {
			return text[:i] + "'?'"
		}
	}
	return text
}
