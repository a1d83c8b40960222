package call

import (
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

var (
	// badData are refusals that quote the user's values and names, which may spell any other error.
	badData = []string{
		"violates unique", "violates foreign key", "violates not-null", "violates check", "violates exclusion", "invalid input", "too long for",
		"duplicate entry '", "' for column '", "constraint failed", "constraint fails", "cannot insert duplicate key", "e11000",
	}
	// foundNothing are errors that only say that a call had no result.
	foundNothing = []string{"redis: nil", "no rows in result", "record not found", "no documents in result", "nosuchkey", "cache miss"}
	// lostConnection are errors after which the store may still have done the work.
	lostConnection = []string{
		"connection reset", "broken pipe", " eof", ".eof", "unexpectedeof", "connection closed", "closed network", "bad connection", "invalid connection",
		"econnreset", "epipe", "lost connection", "closed the connection", "connection terminated", "connection is closed", "connection was closed",
		"conn closed", "connection lost", "server has gone away", "communications link failure", "i/o error", "socket", "transport-level error",
		"forcibly closed", "exception while reading from stream", "connection aborted", "networkerror", "08006", "08003", "08s01",
	}
	// gaveUpInStore are limits that the store itself enforced, so the statement did not run on.
	gaveUpInStore = []string{"due to statement timeout", "due to lock timeout", "lock wait timeout", "lock request time out"}
	// deadlockErrors are how PostgreSQL, MySQL, SQL Server, Oracle, their drivers and ORMs tell a victim.
	deadlockErrors = []string{
		"deadlock detected", "deadlockdetected", "40p01", "deadlock found", "lock_deadlock", "deadlock victim", "was deadlocked", "ora-00060",
		"::deadlocked", "deadlockloser", "deadlockexception",
	}
	// deadlockCodes are by system, since one's number for a deadlock is another's for a timeout.
	deadlockCodes = map[string]string{"mysql": "1213", "mssql": "1205"}
)

// Deadlocked reports whether the store refused a call to end a deadlock.
func (c *Call) Deadlocked() bool {
	if c.Outcome != history.Refused || Mentions(c.Error, badData...) {
		return false
	}
	code := deadlockCodes[c.Store.System]
	return Mentions(c.Error, deadlockErrors...) || code != "" && c.Record.Attrs.Text("db.response.status_code", "error.type") == code
}

// Outcome is how the operation that begins at an event ended.
func (r *Reader) Outcome(id graph.ID) history.Outcome {
	e := &r.Events[id]
	if e.Type != graph.SpanStart {
		return history.Done
	}
	s := &r.Spans[e.Span]
	outcome, _ := outcomeOf(s, s.Record.Attrs.Text("error.type"))
	return outcome
}

func outcomeOf(s *graph.Span, errorType string) (history.Outcome, string) {
	if s.End == graph.None {
		return history.Unknown, ""
	}
	if s.Record.Status != event.StatusError && errorType == "" {
		return history.Done, ""
	}
	text := strings.ToLower(" " + s.ErrorText() + " " + errorType + " " + s.Record.Attrs.Text("db.response.status_code"))
	switch {
	case Mentions(text, badData...):
	case Mentions(text, foundNothing...):
		return history.Done, text
	case Mentions(text, gaveUpInStore...), Mentions(text, deadlockErrors...):
	case s.Outcome() == graph.GaveUp, Mentions(text, lostConnection...):
		return history.Unknown, text
	}
	return history.Refused, text
}
