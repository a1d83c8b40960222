// Package causalsql wraps any database/sql driver, so that its spans hold what a
// proof of a race needs: the transaction, the counts of rows, and digests of the
// bound values and of the rows' ids. Change one line:
//
//	db, err := causalsql.Open("pgx", dsn)
//
// A call gets a span only if its context, or that of its transaction, has one.
// Values are recorded only with a key, which is $CAUSAL_DIGEST_KEY by default.
package causalsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"

	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/sdk/go/internal/dbspan"
)

// ScopeName is the instrumentation scope of the spans.
const ScopeName = "github.com/causal/causal/sdk/go/causalsql"

// Option changes what is recorded.
type Option func(*dbspan.Config)

// WithTracerProvider replaces the global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(c *dbspan.Config) { c.Provider = provider }
}

// WithKey replaces $CAUSAL_DIGEST_KEY. With an empty key no digests are recorded.
func WithKey(key string) Option { return func(c *dbspan.Config) { c.Key = key } }

// WithPlainValues records bound values and ids as they are, in place of digests.
func WithPlainValues() Option { return func(c *dbspan.Config) { c.Plain = true } }

// WithSystem sets db.system.name, for a driver that is not recognised.
func WithSystem(name string) Option { return func(c *dbspan.Config) { c.Store.System = name } }

// WithAddress sets server.address, and server.port unless it is 0.
func WithAddress(host string, port int) Option {
	return func(c *dbspan.Config) { c.Store.Address, c.Store.Port = host, port }
}

// WithNamespace sets db.namespace, the name of the database.
func WithNamespace(name string) Option { return func(c *dbspan.Config) { c.Store.Namespace = name } }

// Open is sql.Open with spans.
func Open(driverName, dsn string, options ...Option) (*sql.DB, error) {
	// Only a DB leads to a registered driver. This one never connects.
	probe, err := sql.Open(driverName, dsn)
	if err != nil {
		return nil, err
	}
	registered := probe.Driver()
	if err := probe.Close(); err != nil {
		return nil, err
	}
	var inner driver.Connector = dsnConnector{registered, dsn}
	if opener, ok := registered.(driver.DriverContext); ok {
		if inner, err = opener.OpenConnector(dsn); err != nil {
			return nil, err
		}
	}
	return sql.OpenDB(wrap(inner, driverName, dsn, options)), nil
}

// WrapConnector is for sql.OpenDB. A connector does not tell where it leads,
// so add WithAddress and WithNamespace.
func WrapConnector(inner driver.Connector, options ...Option) driver.Connector {
	return wrap(inner, "", "", options)
}

// Unwrap returns the driver's own connection, given the argument of sql.Conn.Raw's function.
// Calls on it get no spans.
func Unwrap(driverConn any) any {
	if c, ok := driverConn.(interface{ unwrap() driver.Conn }); ok {
		return c.unwrap()
	}
	return driverConn
}

func wrap(inner driver.Connector, driverName, dsn string, options []Option) driver.Connector {
	config := dbspan.Configure(options)
	if config.Store.System == "" {
		config.Store.System = systemOf(driverName, inner.Driver())
	}
	return &connector{inner, dbspan.NewRecorder(ScopeName, config, locate(config.Store.System, dsn)), autocommitOff.MatchString(dsn)}
}

// connector's Driver is the inner one, since libraries choose a dialect by its type.
type connector struct {
	driver.Connector
	recorder *dbspan.Recorder
	manual   bool
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return (&conn{inner: inner, session: dbspan.Session{Recorder: c.recorder, Manual: c.manual}}).likeInner(), nil
}

func (c *connector) Close() error {
	if closer, ok := c.Connector.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

type dsnConnector struct {
	driver driver.Driver
	dsn    string
}

func (c dsnConnector) Connect(context.Context) (driver.Conn, error) { return c.driver.Open(c.dsn) }
func (c dsnConnector) Driver() driver.Driver                        { return c.driver }
