package dbspan

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
)

var transactions atomic.Uint64

// Session follows the transaction of one SQL connection, also through calls that get no span.
// Like a connection, it is for one goroutine at a time.
type Session struct {
	*Recorder
	// Manual is whether autocommit is off, so that any statement begins a transaction.
	Manual bool

	open transaction
}

type transaction struct {
	id     string     // empty outside any
	caller trace.Span // of the begin, if that had one
	failed bool       // the store will not commit it
}

// System is the store's db.system.name.
func (s *Session) System() string { return s.store.System }

// IsMySQL is true of MariaDB too.
func (s *Session) IsMySQL() bool { return s.System() == MySQL || s.System() == MariaDB }

// InTransaction reports whether one is open.
func (s *Session) InTransaction() bool { return s.open.id != "" }

// Observe corrects the session by what the server says.
func (s *Session) Observe(inTransaction, failed bool) {
	if !inTransaction {
		s.open = transaction{}
		return
	}
	if !s.InTransaction() {
		s.open.id = newID()
	}
	s.open.failed = failed
}

func newID() string { return strconv.FormatUint(transactions.Add(1), 10) }

// Execution is one run of a statement. Its Call is nil if it is not recorded.
type Execution struct {
	*Call
	Statement
	within transaction
}

// Start begins a statement's span. In a transaction, a context without a span
// stands for that of the begin, as in tx.Exec and tx.Commit.
func (s *Session) Start(ctx context.Context, statement Statement, options ...trace.SpanStartOption) (context.Context, Execution) {
	e := Execution{Statement: statement, within: s.open}
	begin := slices.Contains(e.steps, begins)
	// In MySQL a second begin commits the first. Elsewhere it fails, is ignored or nests.
	again := begin && e.steps[0] == begins && s.IsMySQL()
	// After a deadlock MySQL has rolled back already, and goes on outside the transaction.
	outside := !s.InTransaction() || s.open.failed && s.IsMySQL() && len(e.steps) == 0
	if again || outside && (begin || s.Manual) {
		e.within = transaction{id: newID()}
		if Traced(ctx) {
			e.within.caller = trace.SpanFromContext(ctx)
		}
		outside = false
	}
	if e.within.caller != nil && !Traced(ctx) {
		ctx = trace.ContextWithSpan(ctx, e.within.caller)
	}
	text, name, id := e.Text, cmp.Or(e.Verb, "SQL"), e.within.id
	if outside {
		id = attr.NoTransaction
	}
	if e.within.failed && e.only(commits) {
		text, name = Rollback, Rollback
	}
	ctx, e.Call = s.Recorder.Start(ctx, name, options...)
	e.Set(QueryText.String(text), attribute.String(attr.Transaction, id))
	if e.Isolation != "" {
		e.Set(attribute.String(attr.Isolation, e.Isolation))
	}
	return ctx, e
}

// Ran moves the session past a statement that the store has answered. The span stays open.
func (s *Session) Ran(e *Execution, err error) {
	if err != nil {
		s.refused(e)
		s.Failed(err)
		return
	}
	s.open = e.within
	for _, step := range e.steps {
		switch step {
		case begins:
			if !s.InTransaction() {
				s.open = transaction{id: newID(), caller: e.within.caller}
			}
		case commits, rollsBack:
			s.open = transaction{}
		case recovers:
			s.open.failed = false
		case stopsAutocommit:
			s.Manual = true
		case startsAutocommit:
			if s.Manual {
				s.Manual, s.open = false, transaction{}
			}
		}
	}
}

func (s *Session) refused(e *Execution) {
	switch {
	case e.only(commits) && s.System() == SQLite: // a busy commit may be tried again
	case e.only(commits), e.only(rollsBack):
		s.open = transaction{}
	case !e.only(begins):
		s.open = e.within
	}
}

// Failed notes an error that dooms the transaction: any of PostgreSQL's own, or a deadlock in MySQL.
func (s *Session) Failed(err error) {
	if err == nil || !s.InTransaction() {
		return
	}
	if code, _ := describe(err); code != "" && s.System() == PostgreSQL || code == "40001" && s.IsMySQL() {
		s.open.failed = true
	}
}
