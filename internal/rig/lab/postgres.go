package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/exaring/otelpgx"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/trace"
)

// An update holds its row until the commit, so the audit's numbers are in commit
// order for each row. An update that is rolled back takes its entry with it.
const sharedSchema = `
CREATE TABLE owners (id int PRIMARY KEY);
CREATE TABLE audit (number bigserial, relation text, tenant_id int, id int, field text, value bigint);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
	INSERT INTO audit (relation, tenant_id, id, field, value)
	SELECT TG_TABLE_NAME, NEW.tenant_id, NEW.id, field, value
	FROM (VALUES ('balance', OLD.balance, NEW.balance), ('points', OLD.points, NEW.points)) AS v (field, was, value)
	WHERE value <> was;
	RETURN NULL;
END $$`

const tableSchema = `
CREATE TABLE %[1]s (
	id int, tenant_id int, code text, balance bigint, points bigint, version int DEFAULT 0,
	PRIMARY KEY (id, tenant_id), UNIQUE (code, tenant_id));
CREATE TRIGGER audit AFTER UPDATE ON %[1]s FOR EACH ROW EXECUTE FUNCTION audit()`

type postgres struct {
	*server
	url      string
	untraced *pgxpool.Pool
}

func startPostgres(ctx context.Context) (store, error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil {
		return nil, errNotInstalled
	}
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	p := &postgres{server: s}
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
	initdb, err := p.command(filepath.Join(bin, "initdb"), "--pgdata=data", "--username=lab", "--auth=password", "--pwfile=password", "--no-sync")
	if err != nil {
		return err
	}
	if said, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, said)
	}
	if err := p.start(filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", "fsync=off"); err != nil {
		return err
	}
	p.url = fmt.Sprintf("postgres://lab:%s@%s/postgres?sslmode=disable", password, p.address())
	if p.untraced, err = pgxpool.New(ctx, p.url); err != nil {
		return err
	}
	schema := sharedSchema
	for _, w := range workloads {
		if w.store == "postgresql" {
			schema += ";" + fmt.Sprintf(tableSchema, w.table)
		}
	}
	_, err = p.untraced.Exec(ctx, schema)
	return err
}

func (p *postgres) connect(ctx context.Context, r *replica, provider trace.TracerProvider) error {
	config, err := pgxpool.ParseConfig(p.url)
	if err != nil {
		return err
	}
	config.MaxConns = mostAtOnce * maxClients
	config.ConnConfig.Tracer = otelpgx.NewTracer(otelpgx.WithTracerProvider(provider), otelpgx.WithIncludeQueryParameters())
	if r.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	r.closers = append(r.closers, r.pool.Close)
	return nil
}

func (p *postgres) insert(ctx context.Context, w *workload, ids []int) error {
	var batch pgx.Batch
	for _, id := range ids {
		batch.Queue("INSERT INTO owners VALUES ($1) ON CONFLICT DO NOTHING", ownerOf(id))
		for tenant := range max(w.tenants, 1) {
			batch.Queue("INSERT INTO "+w.table+" VALUES ($1, $2, $3, $4, $4)", id, tenant, codeOf(id), initial)
		}
	}
	return p.untraced.SendBatch(ctx, &batch).Close()
}

func (p *postgres) testify(ctx context.Context, h *history) error {
	rows, err := p.untraced.Query(ctx, "SELECT relation, tenant_id, id, field, value FROM audit ORDER BY number")
	if err != nil {
		return err
	}
	var c cell
	var value int64
	_, err = pgx.ForEachRow(rows, []any{&c.table, &c.tenant, &c.id, &c.column, &value}, func() error {
		h.versions[c] = append(h.versions[c], value)
		return nil
	})
	return err
}

func (p *postgres) stop() error {
	if p.untraced != nil {
		p.untraced.Close()
	}
	return p.server.stop()
}
