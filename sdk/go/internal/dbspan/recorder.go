// Package dbspan makes the spans of calls to a store, for the wrappers of drivers.
// docs/attributes.md says what they hold.
package dbspan

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/causal/causal/attr"
)

// OpenTelemetry's keys.
const (
	QueryText    attribute.Key = "db.query.text"
	ReturnedRows attribute.Key = "db.response.returned_rows"
	statusCode   attribute.Key = "db.response.status_code"
)

// Values of db.system.name that matter here.
const (
	PostgreSQL = "postgresql"
	MySQL      = "mysql"
	MariaDB    = "mariadb"
	SQLite     = "sqlite"
	SQLServer  = "microsoft.sql_server"
)

// Store says where calls go. What is unknown is zero.
type Store struct {
	System, Address, Namespace string
	Port                       int
}

// Config is what a wrapper's options set.
type Config struct {
	Provider trace.TracerProvider
	Key      string
	Plain    bool
	Store    Store
}

// Configure applies options to the defaults.
func Configure[Option ~func(*Config)](options []Option) Config {
	config := Config{Key: os.Getenv(attr.KeyVariable)}
	for _, option := range options {
		if option != nil {
			option(&config)
		}
	}
	return config
}

// Recorder starts the calls to one store. It is safe for concurrent use.
type Recorder struct {
	Values
	store  Store
	tracer trace.Tracer
	common []attribute.KeyValue
}

// NewRecorder takes from found what the configuration does not say of the store.
func NewRecorder(scope string, config Config, found Store) *Recorder {
	if config.Provider == nil {
		config.Provider = otel.GetTracerProvider()
	}
	r := &Recorder{
		Values: Values{attr.NewDigester(config.Key), config.Plain},
		store:  config.Store, tracer: config.Provider.Tracer(scope),
	}
	return r.At(found)
}

// At returns a recorder that takes from found what r does not know of the store.
func (r *Recorder) At(found Store) *Recorder {
	store := r.store
	store.System, store.Namespace = cmp.Or(store.System, found.System), cmp.Or(store.Namespace, found.Namespace)
	if store.Address == "" {
		store.Address, store.Port = found.Address, found.Port
	}
	common := slices.DeleteFunc([]attribute.KeyValue{
		attribute.String("db.system.name", store.System),
		attribute.String("server.address", store.Address),
		attribute.String("db.namespace", store.Namespace),
		attribute.String(attr.DigestKey, r.Digest(nil)),
	}, func(a attribute.KeyValue) bool { return a.Value.AsString() == "" })
	if store.Port != 0 {
		common = append(common, attribute.Int("server.port", store.Port))
	}
	return &Recorder{r.Values, store, r.tracer, common}
}

// Traced reports whether a context has a span, without which a call gets none.
func Traced(ctx context.Context) bool {
	span := trace.SpanFromContext(ctx)
	return span.IsRecording() || span.SpanContext().IsValid()
}

// Call is a span that records. A nil one does nothing.
type Call struct {
	span  trace.Span
	began time.Time
	*room // nil once it has ended
}

// room is what a call would otherwise allocate most of.
type room struct {
	attrs []attribute.KeyValue
	// Text is for the canonical text of one value, and Result for that of all rows, until the call ends.
	Text   [128]byte
	Result [512]byte
}

var rooms = sync.Pool{New: func() any { return new(room) }}

var asClient = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindClient)}

// Start returns a nil call if nothing is to be recorded.
func (r *Recorder) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, *Call) {
	if !Traced(ctx) {
		return ctx, nil
	}
	began := time.Now()
	ctx, span := r.tracer.Start(ctx, name, append(slices.Clip(asClient), options...)...)
	if !span.IsRecording() {
		span.End()
		return ctx, nil
	}
	c := &Call{span: span, began: began, room: rooms.Get().(*room)}
	c.attrs = append(c.attrs[:0], r.common...)
	return ctx, c
}

// Set adds attributes. Of two with one key, the later counts.
func (c *Call) Set(attrs ...attribute.KeyValue) {
	if c != nil && c.room != nil {
		c.attrs = append(c.attrs, attrs...)
	}
}

// Rename replaces the name and the text, of a commit that turned out to be a rollback.
func (c *Call) Rename(text string) {
	if c != nil {
		c.span.SetName(text)
		c.Set(QueryText.String(text))
	}
}

// End ends the call now.
func (c *Call) End(err error) { c.EndAt(time.Time{}, err) }

// worthBackdating is the least gain for which an end gives up its vector clock.
const worthBackdating = time.Millisecond

// EndAt ends a call that was over at the given time, if that is not zero.
// A provider may keep a clock of its own, so the end is measured from the span's
// start. A span that does not tell its start ends now, which is late but true.
func (c *Call) EndAt(over time.Time, err error) {
	if c == nil || c.room == nil {
		return
	}
	if err != nil {
		code, message := describe(err)
		if code != "" {
			c.Set(statusCode.String(code))
		}
		c.span.SetStatus(codes.Error, message)
	}
	c.span.SetAttributes(c.attrs...)
	rooms.Put(c.room)
	c.room = nil
	if timed, ok := c.span.(interface{ StartTime() time.Time }); ok && !over.IsZero() && time.Since(over) > worthBackdating {
		c.span.End(trace.WithTimestamp(timed.StartTime().Add(over.Sub(c.began))))
		return
	}
	c.span.End()
}
