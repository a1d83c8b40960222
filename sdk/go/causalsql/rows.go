package causalsql

import (
	"bytes"
	"database/sql/driver"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// queried hands the span of a query to its rows.
func (c *conn) queried(e *dbspan.Execution, inner driver.Rows, err error) (driver.Rows, error) {
	c.session.Ran(e, err)
	if err != nil || inner == nil || e.Call == nil {
		e.End(err)
		return inner, err
	}
	return &rows{
		Rows: inner, session: &c.session, call: e.Call, onlyReads: e.OnlyReads(),
		idColumn: -1, digesting: c.session.HasKey(), result: e.Result[:0],
	}, nil
}

// rows sees what the application reads. It never reads ahead, which could block or hide an error.
type rows struct {
	driver.Rows
	session   *dbspan.Session
	call      *dbspan.Call // nil once it has ended
	onlyReads bool
	answered  time.Time // when a statement that only reads gave its first row, or its end

	count, values int
	severalSets   bool
	idColumn      int // negative unless ids has the id of every row so far
	ids           []string
	digesting     bool // whether result has every row so far
	result        []byte
}

func (r *rows) Next(dest []driver.Value) error {
	err := r.Rows.Next(dest)
	if r.call == nil {
		return err
	}
	if r.onlyReads && r.answered.IsZero() {
		r.answered = time.Now()
	}
	switch {
	case err == nil:
		r.see(dest)
	case err != io.EOF: //nolint:errorlint // database/sql does not unwrap it
		r.end(false, err)
	case r.HasNextResultSet():
		r.severalSets = true
	default:
		r.end(true, nil)
	}
	return err
}

func (r *rows) Close() error {
	err := r.Rows.Close()
	if r.call != nil {
		r.end(false, err)
	}
	return err
}

func (r *rows) see(row []driver.Value) {
	r.count++
	if r.count == 1 && r.session.RecordsValues() {
		r.idColumn = idColumn(r.Columns())
	}
	if r.count > attr.MostRowIDs {
		r.idColumn, r.digesting = -1, false
	}
	if r.idColumn >= 0 && r.idColumn < len(row) {
		text, known := dbspan.AppendText(r.call.Text[:0], row[r.idColumn])
		id, shown := r.session.Show(text)
		if r.ids = append(r.ids, id); !known || !shown {
			r.idColumn = -1
		}
	}
	r.values += len(row)
	for i := 0; i < len(row) && r.digesting; i++ {
		if r.digesting = size(row[i]) <= dbspan.MostResultBytes; r.digesting {
			r.result, r.digesting = dbspan.AppendField(r.result, row[i])
			r.digesting = r.digesting && len(r.result) <= dbspan.MostResultBytes
		}
	}
}

// size lets a long value be refused before it is copied.
func size(value driver.Value) int {
	switch value := value.(type) {
	case string:
		return len(value)
	case []byte:
		return len(value)
	}
	return 0
}

// idColumn is negative unless exactly one column is named id: a join may have several.
func idColumn(columns []string) int {
	isID := func(name string) bool { return strings.EqualFold(name, "id") }
	first := slices.IndexFunc(columns, isID)
	if slices.ContainsFunc(columns[first+1:], isID) {
		return -1
	}
	return first
}

// end records the rows if they are all there, or if one alone was wanted, as by QueryRow.
// That one has no count, since more may have matched.
func (r *rows) end(complete bool, err error) {
	if err != nil || r.severalSets {
		r.session.Failed(err)
		r.answered = time.Time{}
	} else if complete || r.count == 1 {
		if complete {
			r.call.Set(dbspan.ReturnedRows.Int(r.count))
		}
		if r.idColumn >= 0 {
			r.call.Set(attribute.StringSlice(attr.RowIDs, r.ids))
		}
		if r.digesting {
			if _, text, hasText := bytes.Cut(r.result, []byte(":")); r.values == 1 && hasText {
				r.result = text // so that it equals the digest that was bound to write it
			}
			r.call.Set(attribute.String(attr.Result, r.session.Digest(r.result)))
		}
	}
	r.call.EndAt(r.answered, err)
	r.call = nil
}

// The optional interfaces of rows give what database/sql assumes in their absence.

func (r *rows) HasNextResultSet() bool {
	inner, ok := r.Rows.(driver.RowsNextResultSet)
	return ok && inner.HasNextResultSet()
}

func (r *rows) NextResultSet() error {
	inner, ok := r.Rows.(driver.RowsNextResultSet)
	if !ok {
		return io.EOF
	}
	r.severalSets = true
	err := inner.NextResultSet()
	if r.call != nil && err != nil && err != io.EOF { //nolint:errorlint // database/sql does not unwrap it
		r.end(false, err)
	}
	return err
}

func (r *rows) ColumnTypeScanType(index int) reflect.Type {
	if inner, ok := r.Rows.(driver.RowsColumnTypeScanType); ok {
		return inner.ColumnTypeScanType(index)
	}
	return reflect.TypeFor[any]()
}

func (r *rows) ColumnTypeDatabaseTypeName(index int) string {
	if inner, ok := r.Rows.(driver.RowsColumnTypeDatabaseTypeName); ok {
		return inner.ColumnTypeDatabaseTypeName(index)
	}
	return ""
}

func (r *rows) ColumnTypeLength(index int) (length int64, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypeLength); ok {
		return inner.ColumnTypeLength(index)
	}
	return 0, false
}

func (r *rows) ColumnTypeNullable(index int) (nullable, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypeNullable); ok {
		return inner.ColumnTypeNullable(index)
	}
	return false, false
}

func (r *rows) ColumnTypePrecisionScale(index int) (precision, scale int64, known bool) {
	if inner, ok := r.Rows.(driver.RowsColumnTypePrecisionScale); ok {
		return inner.ColumnTypePrecisionScale(index)
	}
	return 0, 0, false
}
