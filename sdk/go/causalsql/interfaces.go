package causalsql

import "database/sql/driver"

// The forms of ExecerContext and QueryerContext that older drivers have.
type (
	oldExecer interface {
		Exec(query string, args []driver.Value) (driver.Result, error)
	}
	oldQueryer interface {
		Query(query string, args []driver.Value) (driver.Rows, error)
	}
)

func has[Interface any](inner driver.Conn) bool {
	_, ok := inner.(Interface)
	return ok
}

// likeInner adds the interfaces whose mere presence changes what database/sql does.
// For the others, conn does what database/sql would do without them.
func (c *conn) likeInner() driver.Conn {
	d := directConn{c}
	r, resets := c.inner.(driver.SessionResetter)
	v, validates := c.inner.(driver.Validator)
	execs := has[driver.ExecerContext](c.inner) || has[oldExecer](c.inner)
	queries := has[driver.QueryerContext](c.inner) || has[oldQueryer](c.inner)
	switch [...]bool{execs, queries, resets, validates} {
	case [...]bool{true, true, true, true}:
		return struct {
			*conn
			driver.ExecerContext
			driver.QueryerContext
			driver.SessionResetter
			driver.Validator
		}{c, d, d, r, v}
	case [...]bool{true, true, true, false}:
		return struct {
			*conn
			driver.ExecerContext
			driver.QueryerContext
			driver.SessionResetter
		}{c, d, d, r}
	case [...]bool{true, true, false, true}:
		return struct {
			*conn
			driver.ExecerContext
			driver.QueryerContext
			driver.Validator
		}{c, d, d, v}
	case [...]bool{true, true, false, false}:
		return struct {
			*conn
			driver.ExecerContext
			driver.QueryerContext
		}{c, d, d}
	case [...]bool{true, false, true, true}:
		return struct {
			*conn
			driver.ExecerContext
			driver.SessionResetter
			driver.Validator
		}{c, d, r, v}
	case [...]bool{true, false, true, false}:
		return struct {
			*conn
			driver.ExecerContext
			driver.SessionResetter
		}{c, d, r}
	case [...]bool{true, false, false, true}:
		return struct {
			*conn
			driver.ExecerContext
			driver.Validator
		}{c, d, v}
	case [...]bool{true, false, false, false}:
		return struct {
			*conn
			driver.ExecerContext
		}{c, d}
	case [...]bool{false, true, true, true}:
		return struct {
			*conn
			driver.QueryerContext
			driver.SessionResetter
			driver.Validator
		}{c, d, r, v}
	case [...]bool{false, true, true, false}:
		return struct {
			*conn
			driver.QueryerContext
			driver.SessionResetter
		}{c, d, r}
	case [...]bool{false, true, false, true}:
		return struct {
			*conn
			driver.QueryerContext
			driver.Validator
		}{c, d, v}
	case [...]bool{false, true, false, false}:
		return struct {
			*conn
			driver.QueryerContext
		}{c, d}
	case [...]bool{false, false, true, true}:
		return struct {
			*conn
			driver.SessionResetter
			driver.Validator
		}{c, r, v}
	case [...]bool{false, false, true, false}:
		return struct {
			*conn
			driver.SessionResetter
		}{c, r}
	case [...]bool{false, false, false, true}:
		return struct {
			*conn
			driver.Validator
		}{c, v}
	}
	return c
}
