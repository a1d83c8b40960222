package call

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// place is what a span's attributes say of its store.
type place struct{ system, server, port, connection, namespace string }

// facts are the attributes that every adapter needs, read in one pass.
type facts struct {
	place
	text, collection, errorType              string
	resource, version                        string
	transaction, outcomes, result, digestKey string
}

func readFacts(attrs event.Attrs) (f facts) {
	var peer, service string
	for key, value := range attrs.All() {
		switch key {
		case "db.system.name", "db.system":
			f.system = value.Text
		case "server.address", "net.peer.name":
			f.server = value.Text
		case "net.peer.ip", "network.peer.address", "net.sock.peer.addr":
			peer = value.Text
		case "server.port", "net.peer.port":
			f.port = value.Text
		case "db.connection_string":
			f.connection = value.Text
		case "db.namespace", "db.name", "db.redis.database_index":
			f.namespace = value.Text
		case "db.query.text":
			f.text = cmp.Or(value.Text, f.text)
		case "db.statement":
			f.text = cmp.Or(f.text, value.Text)
		case "db.collection.name", "db.sql.table", "db.mongodb.collection", "aws.dynamodb.table_names":
			f.collection = value.Text
		case "error.type":
			f.errorType = value.Text
		case attr.Resource:
			f.resource = value.Text
		case attr.Version:
			f.version = value.Text
		case attr.Transaction:
			f.transaction = value.Text
		case attr.Outcome:
			f.outcomes = value.Text
		case attr.Result:
			f.result = value.Text
		case attr.DigestKey:
			f.digestKey = value.Text
		case "rpc.service":
			service = value.Text
		case "aws.s3.bucket", "aws.s3.key":
			service = "s3"
		}
	}
	f.server, f.system = cmp.Or(f.server, peer), cmp.Or(f.system, service)
	return f
}

// systems gives the one name of those that go by several.
var systems = map[string]string{
	"postgres": "postgresql", "microsoft.sql_server": "mssql", "sqlite3": "sqlite", "valkey": "redis",
	"aws.dynamodb": "dynamodb", "amazon s3": "s3", "mariadb": "mysql",
}

// Instrumentations differ in whether they record a default port.
var defaultPorts = map[string]string{
	"redis": "6379", "postgresql": "5432", "mysql": "3306", "mssql": "1433", "mongodb": "27017", "memcached": "11211", "cockroachdb": "26257",
}

// origin is all that decides a call's store.
type origin struct {
	place
	resource *event.Resource
	host     graph.ProcessIndex
	process  graph.ProcessIndex
}

func (r *Reader) storeOf(s *graph.Span, f *facts) *history.Store {
	from := origin{f.place, s.Record.Resource, s.Process, s.Process}
	store := r.origins[from]
	if store == nil {
		store = r.newStore(from)
		r.origins[from] = store
	}
	if store.Unplaced {
		if from.host = r.neighbour(s); r.origins[from] == nil {
			r.origins[from] = r.newStore(from)
		}
		return r.origins[from]
	}
	return store
}

func (r *Reader) newStore(from origin) *history.Store {
	s := history.Store{Scope: history.Scope{System: strings.ToLower(from.system), Namespace: from.namespace}}
	s.System = cmp.Or(systems[s.System], s.System, "database")
	s.Environment = from.resource.Attrs().Text("deployment.environment.name", "deployment.environment")
	if database, schema, has := strings.Cut(s.Namespace, "|"); has && s.System == "postgresql" {
		s.Namespace, s.Schema = database, Schema(schema)
	} else if s.System == "redis" {
		s.Namespace = cmp.Or(s.Namespace, "0")
	}
	host, port := serverOf(from.place)
	local := isLocal(host) || s.System == "sqlite"
	if isLocal(host) {
		host = "localhost"
	}
	if s.Address = host; host != "" && port != "" && port != defaultPorts[s.System] {
		s.Address = net.JoinHostPort(host, port)
	}
	switch p := &r.Processes[from.host]; {
	case s.System == "s3" || s.System == "dynamodb":
		s.Address = "" // an endpoint is one of many ways to one store
	case local && p.Anonymous:
		s.Host, s.Unplaced = history.Replicas, true
	case local:
		s.Host, s.Unplaced = cmp.Or(p.Host, p.Name), p.Host == ""
	case host == "":
		s.Service = r.Processes[from.process].Service
	}
	for i := range r.Rules.Stores {
		rule := &r.Rules.Stores[i]
		full := net.JoinHostPort(host, cmp.Or(port, defaultPorts[s.System]))
		if host != "" && rule.System.MatchFold(s.System) && (rule.Addresses.MatchFold(host) || rule.Addresses.MatchFold(full) || rule.Addresses.MatchFold(from.server)) {
			s.Name, r.usedRules[rule.Line] = "rule "+strconv.Itoa(i+1), true
			break
		}
	}
	return r.Store(s)
}

// Schema spells a schema, as "" where it is the default.
func Schema(name string) string {
	if name = strings.ToLower(name); name == "public" || name == "main" || name == "dbo" || name == "$user" {
		return ""
	}
	return name
}

var (
	hostField = regexp.MustCompile(`(?i)(?:^|[; ])\s*(?:host|server|data source)\s*=\s*(?:tcp:)?([\w.-]+)(?:[,:](\d+))?\s*(?:[; \\]|$)`)
	hostInURL = regexp.MustCompile(`^(?:[a-zA-Z][\w+.:-]*://)?(?:tcp\()?([\w.-]+|\[[\da-fA-F:]+\])(?::(\d+))?(?:[/?;,)]|$)`)
	// quotedValue and options may hold a password that looks like a host, or has an @.
	quotedValue = regexp.MustCompile(`=\s*(?:"(?:[^"]|"")*"|'(?:[^'\\]|''|\\.)*'|\{(?:[^}]|\}\})*\})`)
	options     = regexp.MustCompile(`(?s)(?:^|[?&;, ])[\w .-]+=.*`)
)

// serverOf takes only a host and a port, since a connection string may hold a password.
func serverOf(p place) (host, port string) {
	text := quotedValue.ReplaceAllString(cmp.Or(p.server, p.connection), "=")
	switch {
	case strings.HasPrefix(text, "/"), net.ParseIP(text) != nil:
		return text, p.port
	case hostField.MatchString(text) && !strings.Contains(text, "://"):
		match := hostField.FindStringSubmatch(text)
		return strings.ToLower(match[1]), cmp.Or(p.port, match[2])
	}
	text = options.ReplaceAllString(text, "")
	if match := hostInURL.FindStringSubmatch(text[strings.LastIndex(text, "@")+1:]); match != nil {
		return strings.Trim(strings.ToLower(match[1]), "[]"), cmp.Or(p.port, match[2])
	}
	return "", ""
}

func isLocal(host string) bool {
	return host == "localhost" || strings.HasPrefix(host, "/") || net.ParseIP(host).IsLoopback()
}

// neighbour returns the furthest caller above a span that is on the same host,
// as each call on the way went to a loopback address.
func (r *Reader) neighbour(s *graph.Span) graph.ProcessIndex {
	const farthest = 16
	for range farthest {
		entry := &r.Spans[s.Entry]
		if !entry.Remote || entry.Kind != event.Server || r.Spans[entry.Parent].Kind != event.Client {
			break
		}
		caller := &r.Spans[entry.Parent]
		if !isLocal(caller.Record.Attrs.Text("server.address", "net.peer.name")) {
			break
		}
		s = caller
	}
	return s.Process
}
