package xray

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/foreign"
)

var processNames = foreign.Names{
	{"host.id", "aws.ec2.instance_id"},
	{"container.id", "aws.ecs.container_id", "aws.eks.container_id"},
	{"container.name", "aws.ecs.container"},
	{"k8s.pod.name", "aws.eks.pod"},
}

// describe also finds the resource that OpenTelemetry's exporter keeps as metadata.
func describe(segment foreign.Fields) foreign.Fields {
	process := segment.Under("metadata.default.otel.resource.")
	segment.Move(processNames, process)
	process.Default("service.name", segment.Text("name"))
	return process
}

var spanNames = foreign.Names{
	{"http.request.method"},
	{"url.full", "http.request.url"},
	{"http.response.status_code", "http.response.status"},
	{"db.query.text", "sql.sanitized_query"},
	{"rpc.method", "aws.operation"},
	{"aws.dynamodb.table_names", "aws.table_name"},
	{"aws.dynamodb.consistent_read", "aws.consistent_read"},
	{"aws.s3.bucket", "aws.bucket_name"},
	{"aws.s3.key", "aws.key"},
}

// translate returns the span's attributes.
func translate(span *event.Span, segment foreign.Fields) foreign.Fields {
	attrs := segment.Under("annotations.", "metadata.default.")
	attrs.Under("otel.resource.")
	segment.Move(spanNames, attrs)
	span.Name = segment.Text("name")
	namespace, sql := segment.Text("namespace"), segment.Under("sql.")
	switch {
	case span.Kind == event.Server:
		// A segment is named after its service, and has a route only if one was added.
		span.Name = cmp.Or(strings.TrimSpace(attrs.Text("http.request.method")+" "+attrs.Text("http.route")), span.Name)
	case len(sql) > 0 || attrs.Text("db.query.text") != "":
		span.Kind = event.Client
		locate(attrs, sql)
	case namespace == "aws":
		span.Kind = event.Client
		attrs.Default("rpc.service", span.Name)
	case namespace == "remote":
		span.Kind = event.Client
		attrs.Default("server.address", span.Name)
	default:
		span.Kind = event.Internal
	}
	// "error" stands for a 4xx, which is no error of a server.
	refused := segment.Text("error") == "true" || segment.Text("throttle") == "true"
	if segment.Text("fault") == "true" || refused && (span.Kind != event.Server || attrs.Text("http.response.status_code") == "") {
		span.Status = event.StatusError
	}
	return attrs
}

// storeURL finds the scheme, host, port and database. Node's SDK writes no scheme.
var storeURL = regexp.MustCompile(`^(?:jdbc:)?(?:(\w+)[\w+:]*://)?(?:[^?;]*@)?([\w.-]*|\[[[:xdigit:]:]+\])(?::(\w+))?(?:/([^?;]*))?(?:[?;]|$)`)

var systems = map[string]string{"microsoft sql server": "mssql", "sqlserver": "mssql"}

func locate(attrs, sql foreign.Fields) {
	scheme := ""
	if parts := storeURL.FindStringSubmatch(sql.Text("url")); parts != nil {
		scheme = parts[1]
		for i, key := range []string{"server.address", "server.port", "db.namespace"} {
			if part := parts[i+2]; part != "unknown" { // Python's word for a default
				attrs.Default(key, strings.Trim(part, "[]"))
			}
		}
	}
	attrs.Default("db.connection_string", sql.Text("connection_string"))
	system := strings.ToLower(cmp.Or(sql.Text("database_type"), scheme, attrs.Text("db.system"), "other_sql"))
	attrs.Default("db.system.name", cmp.Or(systems[system], system))
}
