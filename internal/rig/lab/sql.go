package lab

import (
	"context"
	"fmt"
	"strings"
)

const (
	// poolSize lets every client and its job have a connection of one replica.
	poolSize       = 2 * mostAtOnce * maxClients
	maxConnections = (replicaCount + 1) * poolSize
)

// An isolation is a level, as SQL spells it.
type isolation string

const (
	byDefault      isolation = "" // READ COMMITTED in PostgreSQL, REPEATABLE READ in MySQL
	readCommitted  isolation = "READ COMMITTED"
	repeatableRead isolation = "REPEATABLE READ"
	serializable   isolation = "SERIALIZABLE"
)

// A database is a pool, a connection or a transaction. Placeholders are $1, $2…, each once and in order.
type database interface {
	// exec returns the count of rows changed.
	exec(ctx context.Context, text string, args ...any) (int64, error)
	// query scans each row into the same places.
	query(ctx context.Context, text string, args, into []any, each func()) error
	// pin takes one connection from a pool.
	pin(ctx context.Context) (conn database, release func() error, err error)
	begin(ctx context.Context, level isolation) (transaction, error)
}

type transaction struct {
	database
	commit, rollback func() error
}

const entriesTable = "CREATE TABLE {table} (id serial PRIMARY KEY, code varchar(20), owner_id int, amount bigint)"

var sharedTables = []string{
	"CREATE TABLE owners (id int PRIMARY KEY)",
	"CREATE TABLE audit (number serial, relation text, tenant_id int, id int, field text, value bigint)",
	strings.ReplaceAll(entriesTable, "{table}", "reports"),
}

// An sqlStore is what PostgreSQL and MySQL have in common.
type sqlStore struct {
	untraced  database
	workloads []*workload
}

// create makes the tables. The trigger copies each change of {table} to the audit.
func (s *sqlStore) create(ctx context.Context, trigger string) error {
	statements := sharedTables[:len(sharedTables):len(sharedTables)]
	for _, w := range s.workloads {
		key := "id"
		if w.tenants > 0 {
			key = "id, tenant_id"
		}
		for _, text := range map[shape][]string{
			cells: {`CREATE TABLE {table} (id int, tenant_id int, code varchar(20), balance bigint, points bigint, version int DEFAULT 0,
				PRIMARY KEY (` + key + `), UNIQUE (code, tenant_id))`, trigger},
			entries:       {entriesTable, "CREATE INDEX {table}_group ON {table} (owner_id)", "CREATE INDEX {table}_code ON {table} (code)"},
			uniqueEntries: {entriesTable, "CREATE UNIQUE INDEX {table}_code ON {table} (code)"},
		}[w.shape] {
			statements = append(statements, strings.ReplaceAll(text, "{table}", w.table))
		}
	}
	for _, text := range statements {
		if _, err := s.untraced.exec(ctx, text); err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
	}
	return nil
}

func (s *sqlStore) insert(ctx context.Context, w *workload, ids []int) error {
	var owners, rows []string
	for _, id := range ids {
		if owners = append(owners, fmt.Sprintf("(%d)", id)); id%2 == 0 {
			owners = append(owners, fmt.Sprintf("(%d)", ownerOf(id)))
		}
		for _, r := range w.rowsOf(id) {
			rows = append(rows, fmt.Sprintf("(%d, %d, '%s', %d, %[4]d, 0)", r.id, r.tenant, codeOf(r.id), initial))
		}
	}
	_, err := s.untraced.exec(ctx, "INSERT INTO owners VALUES "+strings.Join(owners, ", "))
	if err == nil && len(rows) > 0 {
		_, err = s.untraced.exec(ctx, "INSERT INTO "+w.table+" VALUES "+strings.Join(rows, ", "))
	}
	return err
}

func (s *sqlStore) testify(ctx context.Context, h *history) error {
	var c cell
	var value int64
	err := s.untraced.query(ctx, "SELECT relation, tenant_id, id, field, value FROM audit ORDER BY number", nil,
		[]any{&c.table, &c.tenant, &c.id, &c.column, &value}, func() { h.versions[c] = append(h.versions[c], value) })
	for _, w := range s.workloads {
		if err == nil && w.shape != cells {
			group := row{table: w.table}
			err = s.untraced.query(ctx, "SELECT owner_id, amount FROM "+w.table, nil, []any{&group.id, &value}, func() { h.entries[group] |= value })
		}
	}
	return err
}
