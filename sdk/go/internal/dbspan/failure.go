package dbspan

import (
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
)

var mysqlState = regexp.MustCompile(`^Error \d+ \((\w{5})\)`)

// knownFailures are all of a message that is ever recorded: any other words of a
// store, a script or a driver may quote a value. They say whether the call can have had an effect.
var knownFailures = []string{
	"deadlock detected", "deadlock found", "deadlock victim", "could not serialize access", "update conflict", "record has changed since last read",
	"duplicate key", "duplicate entry", "unique constraint", "foreign key constraint", "check constraint", "not-null constraint", "current transaction is aborted",
	"due to statement timeout", "due to lock timeout", "lock wait timeout", "lock request time out", "database is locked", "due to user request",
	"context deadline exceeded", "context canceled", "i/o timeout", "connection refused", "connection reset", "broken pipe",
	"bad connection", "invalid connection", "conn closed", "client is closed", "the statement was not sent",
	"noscript", "wrongtype", "execabort", "syntax error",
}

// describe returns an error's SQLSTATE, if it has one, and a message without values.
func describe(err error) (code, message string) {
	message = fmt.Sprintf("failed with %T", err)
	defer func() { _ = recover() }() // the methods are the driver's, and the error may be a nil pointer
	text := err.Error()
	var stated interface{ SQLState() string }
	if errors.As(err, &stated) {
		code = stated.SQLState()
	} else if match := mysqlState.FindStringSubmatch(text); match != nil {
		code = match[1]
	}
	text = strings.ToLower(text)
	for _, known := range knownFailures {
		if strings.Contains(text, known) {
			return code, known
		}
	}
	if _, onTheWay := errors.AsType[net.Error](err); onTheWay || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.HasPrefix(code, "08") {
		return code, "connection lost"
	}
	return code, message
}
