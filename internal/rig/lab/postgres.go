package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"
)

// An update holds its row until the commit, so the audit's numbers are in commit
// order for each row. An update that is rolled back takes its entry with it.
const postgresAudit = `
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	INSERT INTO audit (relation, tenant_id, id, field, value)
	SELECT TG_TABLE_NAME, NEW.tenant_id, NEW.id, field, value
	FROM (VALUES ('balance', OLD.balance, NEW.balance), ('points', OLD.points, NEW.points)) AS v (field, was, value)
	WHERE value <> was;
	RETURN NULL;
END $$`

const postgresTrigger = `CREATE TRIGGER audit AFTER UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION audit()`

type postgres struct {
	*server
	sqlStore
	url   string
	admin *pgxpool.Pool
}

func startPostgres(ctx context.Context, workloads []*workload) (store, error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil {
		return nil, errNotInstalled
	}
	s, err := newServer(product{ready: "ready to accept connections", quit: syscall.SIGINT, refusesRoot: true})
	if err != nil {
		return nil, err
	}
	p := &postgres{server: s, sqlStore: sqlStore{workloads: workloads}}
	if err := p.open(ctx, filepath.Dir(initdb)); err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

func (p *postgres) open(ctx context.Context, bin string) error {
	password := rand.Text()
	if err := os.WriteFile(filepath.Join(p.dir, "password"), []byte(password), 0o644); err != nil {
		return err
	}
	err := p.run(filepath.Join(bin, "initdb"), "--pgdata=data", "--username=lab", "--auth=password", "--pwfile=password", "--no-sync")
	if err != nil {
		return err
	}
	err = p.start(filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", p.port, "-k", "",
		"-c", "fsync=off", "-c", "deadlock_timeout=10ms", "-c", fmt.Sprint("max_connections=", maxConnections))
	if err != nil {
		return err
	}
	p.url = fmt.Sprintf("postgres://lab:%s@%s/postgres?sslmode=disable", password, p.address())
	if p.admin, err = pgxpool.New(ctx, p.url); err != nil {
		return err
	}
	p.untraced = pgxDatabase{p.admin}
	if _, err := p.admin.Exec(ctx, postgresAudit); err != nil {
		return err
	}
	return p.create(ctx, postgresTrigger)
}

func (p *postgres) connect(ctx context.Context, r *replica, provider trace.TracerProvider) error {
	config, err := pgxpool.ParseConfig(p.url)
	if err != nil {
		return err
	}
	config.MaxConns = poolSize
	config.ConnConfig.Tracer = otelpgx.NewTracer(otelpgx.WithTracerProvider(provider), otelpgx.WithIncludeQueryParameters())
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	r.pools[onPostgres], r.closers = pgxDatabase{pool}, append(r.closers, pool.Close)
	return nil
}

func (p *postgres) stop() error {
	if p.admin != nil {
		p.admin.Close()
	}
	return p.server.stop()
}

// A pgxDatabase is pgx's pool, connection or transaction.
type pgxDatabase struct {
	handle interface {
		Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
}

func (d pgxDatabase) exec(ctx context.Context, text string, args ...any) (int64, error) {
	tag, err := d.handle.Exec(ctx, text, args...)
	return tag.RowsAffected(), plannedByPostgres(err)
}

func (d pgxDatabase) query(ctx context.Context, text string, args, into []any, each func()) error {
	rows, err := d.handle.Query(ctx, text, args...)
	if err == nil {
		_, err = pgx.ForEachRow(rows, into, func() error { each(); return nil })
	}
	return plannedByPostgres(err)
}

func (d pgxDatabase) pin(ctx context.Context) (database, func() error, error) {
	conn, err := d.handle.(*pgxpool.Pool).Acquire(ctx)
	return pgxDatabase{conn}, func() error { conn.Release(); return nil }, err
}

func (d pgxDatabase) begin(ctx context.Context, level isolation) (transaction, error) {
	tx, err := d.handle.(interface {
		BeginTx(context.Context, pgx.TxOptions) (pgx.Tx, error)
	}).BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.TxIsoLevel(strings.ToLower(string(level)))})
	if err != nil {
		return transaction{}, err
	}
	commit := func() error { return plannedByPostgres(tx.Commit(ctx)) }
	return transaction{pgxDatabase{tx}, commit, func() error { return tx.Rollback(ctx) }}, nil
}

// plannedByPostgres tells the errors that workloads intend from the others.
func plannedByPostgres(err error) error {
	if said, ok := errors.AsType[*pgconn.PgError](err); ok {
		return cmp.Or(map[string]error{"40001": errRefused, "40P01": errDeadlocked, "23505": errDeclined}[said.Code], err)
	}
	return err
}
