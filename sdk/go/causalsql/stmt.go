package causalsql

import (
	"context"
	"database/sql/driver"
	"strconv"

	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/internal/dbspan"
)

type stmt struct {
	driver.Stmt
	conn      *conn
	statement dbspan.Statement
}

type columnConverter interface {
	ColumnConverter(index int) driver.ValueConverter
}

func (s *stmt) likeInner() driver.Stmt {
	if converter, ok := s.Stmt.(columnConverter); ok {
		return struct {
			*stmt
			columnConverter
		}{s, converter}
	}
	return s
}

func (s *stmt) CheckNamedValue(value *driver.NamedValue) error {
	if checker, ok := s.Stmt.(driver.NamedValueChecker); ok {
		return checker.CheckNamedValue(value)
	}
	return s.conn.CheckNamedValue(value)
}

func (s *stmt) Close() error {
	s.conn.skips.abandon(errNotSent)
	return s.Stmt.Close()
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (result driver.Result, err error) {
	ctx, e := s.conn.start(ctx, s.statement, args)
	if inner, ok := s.Stmt.(driver.StmtExecContext); ok {
		result, err = inner.ExecContext(ctx, args)
	} else {
		result, err = callOld(ctx, args, s.Exec)
	}
	return s.conn.executed(&e, result, err)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (result driver.Rows, err error) {
	ctx, e := s.conn.start(ctx, s.statement, args)
	if inner, ok := s.Stmt.(driver.StmtQueryContext); ok {
		result, err = inner.QueryContext(ctx, args)
	} else {
		result, err = callOld(ctx, args, s.Query)
	}
	return s.conn.queried(&e, result, err)
}

// executed ends the span of an exec.
func (c *conn) executed(e *dbspan.Execution, result driver.Result, err error) (driver.Result, error) {
	c.session.Ran(e, err)
	if e.Call != nil && err == nil && result != nil && e.CountsChanges() {
		c.recordChanges(e, result)
	}
	e.End(err)
	return result, err
}

func (c *conn) recordChanges(e *dbspan.Execution, result driver.Result) {
	changed, err := result.RowsAffected()
	if err != nil || changed < 0 {
		return
	}
	e.Set(attribute.Int64(attr.RowsChanged, changed))
	if changed != 1 || !c.session.RecordsValues() || !c.reportsInsertedID(&e.Statement) {
		return
	}
	if id, err := result.LastInsertId(); err == nil && id > 0 {
		shown, _ := c.session.Show(strconv.AppendInt(nil, id, 10))
		e.Set(attribute.StringSlice(attr.RowIDs, []string{shown}))
	}
}

// reportsInsertedID says whether LastInsertId is the id of the row. SQLite gives its rowid,
// which is stale after an upsert that updated, and need not be an id that was given.
func (c *conn) reportsInsertedID(s *dbspan.Statement) bool {
	if s.Verb != "INSERT" && s.Verb != "REPLACE" {
		return false
	}
	return c.session.IsMySQL() || c.session.System() == dbspan.SQLite && !s.Has("update", "id")
}
