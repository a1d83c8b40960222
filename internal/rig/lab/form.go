package lab

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/instrumentation/go.mongodb.org/mongo-driver/v2/mongo/otelmongo"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

// A degradation changes a span, or returns false to drop it. It must not write
// through the span's slices and pointers, which every form shares.
type degradation func(span *tracetest.SpanStub) (keep bool)

// A form is a recording as poorer instrumentation would have made it.
type form struct {
	name         string
	degradations []degradation
	// hidesRows says that rows are only as visible as their workload's hidden says.
	hidesRows, hidesTransactions bool
}

var forms = []form{
	{"as-recorded", nil, false, false},
	{"parameters-hidden", []degradation{hideParameters}, true, false},
	{"transactions-untraced", []degradation{untraceTransactions}, false, true},
	{"whole-milliseconds", []degradation{coarsenStart}, false, false},
	{"no-instance", []degradation{hideInstance}, false, false},
	{"all-at-once", []degradation{hideParameters, untraceTransactions, coarsenStart, hideInstance}, true, true},
}

func (f form) apply(spans tracetest.SpanStubs) (degraded tracetest.SpanStubs) {
	for _, span := range spans {
		if !slices.ContainsFunc(f.degradations, func(degrade degradation) bool { return !degrade(&span) }) {
			degraded = append(degraded, span)
		}
	}
	return degraded
}

// hides says whether the form lacks what would show a workload's harm.
func (f form) hides(w *workload) bool {
	return f.hidesRows && w.hidden == unknown || f.hidesTransactions && w.byTransaction
}

const (
	pgxScope       = "github.com/exaring/otelpgx"
	queryText      = "db.query.text"
	pgxParameters  = "pgx.query.parameters"
	pgxRowCount    = "pgx.rows_affected"
	pgxPrepared    = "pgx.prepare_stmt.name"
	redisScope     = "github.com/redis/go-redis/extra/redisotel"
	redisStatement = "db.statement"
	otelsqlScope   = "github.com/XSAM/otelsql"
	mongoScope     = otelmongo.ScopeName
)

func without(attrs []attribute.KeyValue, keys ...attribute.Key) []attribute.KeyValue {
	return slices.DeleteFunc(slices.Clone(attrs), func(a attribute.KeyValue) bool { return slices.Contains(keys, a.Key) })
}

func textOf(span *tracetest.SpanStub, key attribute.Key) (text string, ok bool) {
	for _, a := range span.Attributes {
		if a.Key == key {
			return a.Value.AsString(), true
		}
	}
	return "", false
}

// jsonValue matches a member's value, unless that is an object, an array or the path of a field.
var jsonValue = regexp.MustCompile(`":("[^"$][^"]*"|[-\d.]+|true|false)`)

func hideParameters(span *tracetest.SpanStub) bool {
	span.Attributes = slices.DeleteFunc(without(span.Attributes, pgxParameters, pgxRowCount), func(a attribute.KeyValue) bool {
		return strings.HasPrefix(string(a.Key), parameterPrefix)
	})
	if text, ok := textOf(span, queryText); ok && span.InstrumentationScope.Name == mongoScope {
		span.Attributes = append(without(span.Attributes, queryText), attribute.String(queryText, jsonValue.ReplaceAllString(text, `":"?"`)))
	}
	if text, ok := textOf(span, redisStatement); ok && span.InstrumentationScope.Name == redisScope {
		commands := strings.Split(text, "\n")
		for i, command := range commands {
			commands[i] = hideArguments(command)
		}
		span.Attributes = append(without(span.Attributes, redisStatement), attribute.String(redisStatement, strings.Join(commands, "\n")))
	}
	return true
}

const allArguments = -1

// shownArguments is how many arguments ioredis's instrumentation shows of the
// commands that the lab sends. Of the others, such as HGET and WATCH, it shows none.
var shownArguments = map[string]int{
	"set": 1, "hset": 2,
	"get": allArguments, "del": allArguments, "incrby": allArguments, "eval": allArguments, "evalsha": allArguments, "client": allArguments,
}

func hideArguments(command string) string {
	words := strings.Split(command, " ")
	shown := shownArguments[words[0]]
	if hidden := len(words) - 1 - shown; shown != allArguments && hidden > 0 {
		return fmt.Sprintf("%s [%d other arguments]", strings.Join(words[:1+shown], " "), hidden)
	}
	return command
}

// pythonScopes are the instrumentations that stand in for the lab's own.
var pythonScopes = map[string]string{pgxScope: "opentelemetry.instrumentation.psycopg2", otelsqlScope: "opentelemetry.instrumentation.pymysql"}

// untraceTransactions leaves what Python's instrumentations record: the
// program's own statements, savepoints included. The spans of the pool and of
// preparing go too, as the pool's would show where a transaction begins.
func untraceTransactions(span *tracetest.SpanStub) bool {
	scope, isSQL := pythonScopes[span.InstrumentationScope.Name]
	if !isSQL {
		return true
	}
	text, isStatement := textOf(span, queryText)
	_, prepares := textOf(span, pgxPrepared)
	prepares = prepares || span.Name == "sql.conn.prepare" || slices.ContainsFunc(span.Events, skipped)
	span.Attributes = without(span.Attributes, pgxRowCount)
	span.InstrumentationScope = instrumentation.Scope{Name: scope}
	text = strings.ToLower(text)
	return isStatement && !prepares && !strings.HasPrefix(text, "begin") && text != "commit" && text != "rollback"
}

// skipped tells the error with which a driver asks database/sql to prepare a statement first.
func skipped(e sdktrace.Event) bool {
	return slices.Contains(e.Attributes, attribute.String("exception.message", driver.ErrSkip.Error()))
}

// coarsenStart is Node's clock: a start in whole milliseconds, and an exact duration.
func coarsenStart(span *tracetest.SpanStub) bool {
	early := -time.Duration(span.StartTime.UnixNano()) % time.Millisecond
	span.StartTime, span.EndTime = span.StartTime.Add(early), span.EndTime.Add(early)
	span.Events = slices.Clone(span.Events)
	for i := range span.Events {
		span.Events[i].Time = span.Events[i].Time.Add(early)
	}
	return true
}

// hideInstance is Python's default resource, in which replicas look alike.
func hideInstance(span *tracetest.SpanStub) bool {
	span.Resource = resource.NewSchemaless(without(span.Resource.Attributes(), "service.instance.id", "host.name")...)
	return true
}
