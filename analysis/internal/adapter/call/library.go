package call

import (
	"strings"

	"github.com/causal/causal/attr"
)

// Tracing says how a library traces transactions: SQL's, or Redis's MULTI and EXEC.
type Tracing uint8

// The ways. Of an unknown library, nothing is assumed that a span does not show.
const (
	Unknown  Tracing = iota
	Traced           // every begin and end has a span
	Untraced         // a begin has none
)

// Arguments says how much of a Redis command a library shows.
type Arguments uint8

// The ways.
const (
	Wire    Arguments = iota // those that were sent, perhaps masked
	KeyOnly                  // the key and nothing else
	Method                   // those of the client's method
)

// Library is what one instrumentation records.
type Library struct {
	// scope is a part of its instrumentation scope's name, in lower case.
	scope        string
	Name         string
	Transactions Tracing
	// Wraps says that a driver's own span may lie beside its span for the same call.
	Wraps bool
	// ReportsAborts says that an EXEC that WATCH stopped is an error.
	ReportsAborts bool
	Arguments     Arguments
	// Switch says how to make it record the values that name a row or key.
	Switch string
}

const (
	byAttribute = "it has no switch for values; set causal.resource on its spans, or give the key in --rules"
	javaValues  = "set otel.instrumentation.jdbc.experimental.capture-query-parameters=true, " +
		"and otel.instrumentation.jdbc.experimental.transaction.enabled=true for commits"
	javaMasks    = "set otel.instrumentation.common.db.query-sanitization.enabled=false"
	nodeValues   = "set enhancedDatabaseReporting: true"
	nodeRedis    = "give it a dbStatementSerializer that keeps the keys"
	pythonValues = "instrument with capture_parameters=True"
	rubyLiterals = "set db_statement: :include"
)

// libraries are searched in order, so a name comes before any that it contains.
var libraries = []Library{
	{scope: "@opentelemetry/instrumentation-pg", Name: "@opentelemetry/instrumentation-pg", Transactions: Traced, Switch: nodeValues},
	{scope: "@opentelemetry/instrumentation-mysql2", Name: "@opentelemetry/instrumentation-mysql2", Transactions: Traced, Switch: "leave maskStatement off"},
	{scope: "@opentelemetry/instrumentation-mysql", Name: "@opentelemetry/instrumentation-mysql", Transactions: Traced, Switch: byAttribute},
	{scope: "@opentelemetry/instrumentation-knex", Name: "@opentelemetry/instrumentation-knex", Wraps: true, Switch: "instrument the driver too, and there " + nodeValues},
	{scope: "@opentelemetry/instrumentation-mongoose", Name: "@opentelemetry/instrumentation-mongoose", Wraps: true, Switch: "add @opentelemetry/instrumentation-mongodb, and there " + nodeValues},
	{scope: "@opentelemetry/instrumentation-mongodb", Name: "@opentelemetry/instrumentation-mongodb", Switch: nodeValues},
	{scope: "@opentelemetry/instrumentation-ioredis", Name: "@opentelemetry/instrumentation-ioredis", Transactions: Traced, Switch: nodeRedis},
	{scope: "@opentelemetry/instrumentation-redis", Name: "@opentelemetry/instrumentation-redis", Switch: nodeRedis},

	{scope: "opentelemetry.instrumentation.psycopg", Name: "Python's psycopg instrumentation", Transactions: Untraced, Switch: pythonValues},
	{scope: "opentelemetry.instrumentation.asyncpg", Name: "Python's asyncpg instrumentation", Switch: pythonValues},
	{scope: "opentelemetry.instrumentation.dbapi", Name: "Python's DB-API instrumentation", Transactions: Untraced, Switch: pythonValues},
	{scope: "opentelemetry.instrumentation.sqlalchemy", Name: "Python's SQLAlchemy instrumentation", Transactions: Untraced, Wraps: true, Switch: "instrument the driver too, with capture_parameters=True"},
	{scope: "opentelemetry.instrumentation.pymongo", Name: "Python's pymongo instrumentation", Switch: "instrument with capture_statement=True"},
	{scope: "opentelemetry.instrumentation.redis", Name: "Python's redis instrumentation", Transactions: Untraced, Switch: "it has no switch for keys; set causal.resource in a request_hook, or give the key in --rules"},

	{scope: "io.opentelemetry.jdbc", Name: "the Java agent's JDBC instrumentation", Transactions: Untraced, Switch: javaValues},
	{scope: "io.opentelemetry.jedis", Name: "the Java agent's Jedis instrumentation", Transactions: Untraced, Switch: javaMasks},
	{scope: "io.opentelemetry.lettuce", Name: "the Java agent's Lettuce instrumentation", Transactions: Traced, Switch: javaMasks},
	{scope: "io.opentelemetry.redisson", Name: "the Java agent's Redisson instrumentation", Switch: javaMasks},
	{scope: "io.opentelemetry.mongo", Name: "the Java agent's MongoDB instrumentation", Switch: javaMasks},

	{scope: "opentelemetry.instrumentation.entityframeworkcore", Name: ".NET's EF Core instrumentation", Transactions: Untraced, Wraps: true, Switch: "set OTEL_DOTNET_EXPERIMENTAL_EFCORE_ENABLE_TRACE_DB_QUERY_PARAMETERS=true"},
	{scope: "opentelemetry.instrumentation.sqlclient", Name: ".NET's SqlClient instrumentation", Transactions: Untraced, Switch: "set OTEL_DOTNET_EXPERIMENTAL_SQLCLIENT_ENABLE_TRACE_DB_QUERY_PARAMETERS=true"},
	{scope: "opentelemetry.instrumentation.stackexchangeredis", Name: ".NET's StackExchange.Redis instrumentation", Arguments: KeyOnly, Switch: "set SetVerboseDatabaseStatements = true"},
	{scope: "npgsql", Name: "Npgsql", Transactions: Untraced, Switch: "add db.query.parameter.NAME in an enrichment callback, or give the key in --rules"},

	{scope: "opentelemetry::instrumentation::pg", Name: "Ruby's pg instrumentation", Transactions: Traced, Switch: rubyLiterals + ", and turn prepared statements off: bound values are never recorded"},
	{scope: "opentelemetry::instrumentation::mysql2", Name: "Ruby's mysql2 instrumentation", Transactions: Traced, Switch: rubyLiterals},
	{scope: "opentelemetry::instrumentation::redis", Name: "Ruby's redis instrumentation", Transactions: Traced, Switch: rubyLiterals},

	{scope: "io.opentelemetry.contrib.php.pdo", Name: "PHP's PDO instrumentation", Transactions: Traced, Switch: byAttribute},
	{scope: "io.opentelemetry.contrib.php.laravel", Name: "PHP's Laravel instrumentation", Transactions: Untraced, Wraps: true, Arguments: Method, Switch: byAttribute},

	{scope: "causal/sdk/go/causal", Name: "causal's SDK", Transactions: Traced, ReportsAborts: true, Switch: "set " + attr.KeyVariable + " to one secret in all services"},
	{scope: "exaring/otelpgx", Name: "otelpgx", Transactions: Traced, Switch: "add the option WithIncludeQueryParameters(), or the SDK's causalpgx"},
	{scope: "xsam/otelsql", Name: "otelsql", Transactions: Traced, Switch: "open the database with the SDK's causalsql, or add db.query.parameter.N with WithAttributesGetter"},
	{scope: "gorm.io/plugin/opentelemetry", Name: "GORM's tracing plugin", Transactions: Untraced, Wraps: true, Switch: "drop the option WithoutQueryVariables()"},
	{scope: "redisotel", Name: "redisotel", Transactions: Traced, ReportsAborts: true, Switch: "drop the option WithDBStatement(false)"},
	{scope: "otelmongo", Name: "otelmongo", Switch: "add the option WithCommandAttributeDisabled(false)"},
}

var unknownLibrary = Library{Switch: "record db.query.parameter.* or causal.resource on its spans, or give the key in --rules"}

// LibraryOf finds what is known of an instrumentation scope. An unknown one has no Name.
func LibraryOf(scope string) *Library {
	scope = strings.ToLower(scope)
	for i := range libraries {
		if strings.Contains(scope, libraries[i].scope) {
			return &libraries[i]
		}
	}
	return &unknownLibrary
}
