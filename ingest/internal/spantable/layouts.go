package spantable

import (
	"time"

	"github.com/causal/causal/attr"
)

// A meaning is the part of a span that a column fills.
type meaning uint8

const (
	attribute meaning = iota
	resource          // an attribute of the process
	ignored
	traceID
	spanID
	parentID
	spanName
	statusMessage
	scope
	kind
	status
	failure // a Boolean, or an error's message
	success
	start
	end
	duration
	message // only a log would have it, though a span may keep it as an attribute
	level   // likewise, but some libraries give every span one
	// The rest hold a list or a map.
	attributes
	tags // attributes, some of which stand for the span's fields
	resources
	events
	links
	references
	eventTimes // ClickHouse keeps each part of events and links in a list of its own
	eventNames
	eventAttributes
	linkTraces
	linkSpans
	linkAttributes
	meanings
)

// A rule gives columns a meaning. Of several columns for one purpose, the one
// that is listed first wins, and a layout's own come before the common ones.
type rule struct {
	columns string
	meaning meaning
	// as is the attribute's name in OpenTelemetry.
	as string
	// unit is that of a number of time, where the column's name does not say it.
	unit time.Duration
}

// common are the names that mean the same in any table. A time's or duration's
// may be followed by one of unitSuffixes.
var common = []rule{
	{columns: "trace_id trace.trace_id context.trace_id", meaning: traceID},
	{columns: "span_id trace.span_id context.span_id id", meaning: spanID},
	{columns: "parent_span_id parent_id trace.parent_id parent_span parent", meaning: parentID},
	{columns: "span_name operation_name name operation transaction.name", meaning: spanName},
	{columns: "span_kind kind", meaning: kind},
	{columns: "status_code otel.status_code status", meaning: status},
	{columns: "error has_error is_error errored failed db.error", meaning: failure},
	{columns: "success is_success succeeded ok", meaning: success},
	{columns: "status_message otel.status_description", meaning: statusMessage},
	{columns: "scope_name otel.scope.name library.name instrumentation_library_name", meaning: scope},
	{columns: "start_time start start_timestamp timestamp @timestamp time", meaning: start},
	{columns: "end_time end end_timestamp", meaning: end},
	{columns: "duration span.duration transaction.duration", meaning: duration},
	{columns: "msg message @message @m @mt body textPayload log line content event", meaning: message},
	{columns: "level severity severityText log.level levelname lvl", meaning: level},
	{columns: "service_name process.serviceName service", meaning: resource, as: "service.name"},
	{columns: "service.instance.id service.node.name instance cmdb_id", meaning: resource, as: "service.instance.id"},
	{columns: "k8s.pod.name kubernetes.pod.name pod_name pod", meaning: resource, as: "k8s.pod.name"},
	{columns: "kubernetes.pod.uid", meaning: resource, as: "k8s.pod.uid"},
	{columns: "host.name host.hostname meta.local_hostname", meaning: resource, as: "host.name"},
	{columns: "host.ip", meaning: resource, as: "host.ip"},
	{columns: attr.Process, meaning: resource, as: attr.Process},
	{columns: "span_attributes attributes", meaning: attributes},
	{columns: "tags tag", meaning: tags},
	{columns: "resource_attributes service_tags process.tags process.tag", meaning: resources},
	{columns: "events logs", meaning: events},
	{columns: "links span.links", meaning: links},
	{columns: "references", meaning: references},
	{columns: "events.timestamp", meaning: eventTimes},
	{columns: "events.name", meaning: eventNames},
	{columns: "events.attributes", meaning: eventAttributes},
	{columns: "links.trace_id span.links.trace.id", meaning: linkTraces},
	{columns: "links.span_id span.links.span.id", meaning: linkSpans},
	{columns: "links.attributes", meaning: linkAttributes},
	{columns: "trace_state links.trace_state flags scope_version library.version instrumentation_library_version _index _score _type _ignored", meaning: ignored},
}

// unitSuffixes are tried in order, on a folded name.
var unitSuffixes = []struct {
	words string
	unit  time.Duration
}{
	{"unixnano nanoseconds nanos nano ns", time.Nanosecond},
	{"microseconds micros us µs", time.Microsecond},
	{"milliseconds millis ms", time.Millisecond},
	{"seconds secs sec s", time.Second},
}

// nests are the prefixes under which a table nests attributes, or spreads them
// over columns.
var nests = []struct {
	prefix  string
	meaning meaning
	// name restores what the store did to an attribute's name.
	name func(string) string
}{
	{"SpanAttributes.", attribute, nil},
	{"span_attributes.", attribute, nil},
	{"attributes.", attribute, nil},
	{"ResourceAttributes.", resource, nil},
	{"resource_attributes.", resource, nil},
	{"resource.attributes.", resource, nil},
	{"resource.", resource, nil},
	{"tags.", attribute, nil},
	{"tag.", attribute, jaegerName},
	{"process.tag.", resource, jaegerName},
	{"labels.", attribute, elasticName},
	{"numeric_labels.", attribute, elasticName},
}

// resourcePrefixes tell a process's attributes from a span's, where a table mixes them.
var resourcePrefixes = []string{"service.", "host.", "k8s.", "container.", "process.", "telemetry.", "deployment.", "cloud.", "os.", "faas.instance"}

// bookkeeping are the namespaces of the columns that a store adds to any span.
var bookkeeping = []string{"agent", "data_stream", "ecs", "event", "meta", "observer", "processor", "span", "trace", "transaction"}

// A layout is what one product's rows have of their own.
type layout struct {
	// A row is in the layout if it has these columns, and a value in filled. A folded
	// name stands for any spelling, and any other only for itself.
	columns, filled string
	rules           []rule
	// step is the finest that its times can be trusted.
	step time.Duration
	// listed says that each value may come as a list of one, and again under NAME.text.
	listed bool
	// complete adds what no single column says.
	complete func(*decoder)
}

var (
	jaeger = []rule{
		{columns: "startTime", meaning: start, unit: time.Microsecond},
		{columns: "duration", meaning: duration, unit: time.Microsecond},
		{columns: "statusCode", as: "statusCode"}, // in RCAEval's tables it is the protocol's
	}
	honeycomb = []rule{
		{columns: "type", meaning: kind},
		{columns: "span.num_links span.num_events meta.signal_type parent_name samplerate dataset", meaning: ignored},
		{columns: "db.statement db.query", as: "db.statement"}, // the second names are the Beelines'
		{columns: "http.request.method request.method", as: "http.request.method"},
		{columns: "http.route request.route", as: "http.route"},
		{columns: "url.path request.path", as: "url.path"},
		{columns: "http.response.status_code response.status_code", as: "http.response.status_code"},
	}
	elastic = []rule{
		{columns: "timestamp.us", meaning: start, unit: time.Microsecond},
		{columns: "service.language.name", meaning: resource, as: "telemetry.sdk.language"},
		{columns: "service.environment", meaning: resource, as: "deployment.environment"},
		{columns: "span.db.statement", as: "db.statement"},
		{columns: "span.db.instance", as: "db.name"},
		{columns: "span.db.rows_affected", as: "db.rows_affected"},
		{columns: "destination.address", as: "server.address"},
		{columns: "destination.port", as: "server.port"},
		{columns: "url.full url.original", as: "url.full"},
		{columns: "span.message.queue.name transaction.message.queue.name", as: "messaging.destination.name"},
		{columns: "service.target.name service.target.type service.framework.name service.framework.version span.stacktrace sort", meaning: ignored},
	}
	elasticTransaction = append([]rule{{columns: "transaction.id", meaning: spanID}}, elastic...)
	nanoseconds        = []rule{{columns: "duration", meaning: duration, unit: time.Nanosecond}}
)

// layouts are tried in order. The last takes any row.
var layouts = []layout{
	// ClickHouse's otel_traces, and the Collector's own documents in Elasticsearch.
	{columns: "Timestamp TraceId SpanName Duration", rules: nanoseconds},
	{columns: "timestamp traceid spanattributes resourceattributes duration", rules: nanoseconds},
	{columns: "@timestamp trace_id span_id name kind duration data_stream.type", rules: nanoseconds, listed: true},
	{filled: "span.duration.us", rules: elastic, listed: true, complete: (*decoder).elasticSpan},
	{filled: "transaction.duration.us", rules: elasticTransaction, listed: true, complete: (*decoder).elasticTransaction},
	{columns: "trace.trace_id trace.parent_id", filled: "meta.annotation_type", rules: honeycomb, complete: (*decoder).honeycombAnnotation},
	{columns: "trace.trace_id trace.span_id name", filled: "duration_ms", rules: honeycomb},
	// Grafana's trace frame. Its times are float64 milliseconds, good for about 250 ns.
	{columns: "spanid servicetags starttime duration", step: time.Microsecond, rules: []rule{
		{columns: "startTime", meaning: start}, {columns: "duration", meaning: duration, unit: time.Millisecond},
	}},
	{columns: "spanID operationName startTimeMillis duration", rules: jaeger},
	{columns: "spanID operationName process.serviceName duration", rules: jaeger},
	{},
}

// mappable are the meanings that --field can give a column.
var mappable = map[string]rule{
	"trace": {meaning: traceID}, "span": {meaning: spanID}, "parent": {meaning: parentID}, "name": {meaning: spanName},
	"kind": {meaning: kind}, "status": {meaning: status}, "time": {meaning: start}, "start": {meaning: start},
	"end": {meaning: end}, "duration": {meaning: duration}, "attributes": {meaning: attributes},
	"statement": {as: "db.query.text"}, "store": {as: "db.system.name"}, "route": {as: "http.route"},
	"message": {meaning: message}, "level": {meaning: level},
	"process": {meaning: resource, as: attr.Process}, "service": {meaning: resource, as: "service.name"},
	"instance": {meaning: resource, as: "service.instance.id"}, "pod": {meaning: resource, as: "k8s.pod.name"},
	"host": {meaning: resource, as: "host.name"}, "clock": {as: attr.Clock},
	"op": {as: attr.Op}, "resource": {as: attr.Resource}, "version": {as: attr.Version}, "send": {as: attr.Send}, "receive": {as: attr.Receive},
}
