package ingest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// A visit is one request of an incident, which each function below writes in one vendor's layout.
type visit struct {
	id, start, end int // times are in milliseconds
	host           string
	queries        []query
}

type query struct {
	id, start, end int
	text, failure  string
}

// lostUpdate has two replicas read one row and write it back. The later write fails if given a failure.
func lostUpdate(failure string) []visit {
	const load, save = "SELECT stock FROM items WHERE id = 7", "UPDATE items SET stock = 4 WHERE id = 7"
	return []visit{
		{100, 1, 9001, "web-1", []query{{101, 11, 22, load, ""}, {102, 8003, 8014, save, failure}}},
		{200, 3001, 5002, "web-2", []query{{201, 3011, 3022, load, ""}, {202, 4003, 4014, save, ""}}},
	}
}

type members = map[string]any

func instant(ms int) time.Time  { return time.UnixMilli(1_700_000_000_000 + int64(ms)).UTC() }
func seconds(ms int) float64    { return float64(instant(ms).UnixMilli()) / 1000 }
func hexID(id int) string       { return fmt.Sprintf("%016x", id) }
func (v visit) trace() string   { return "6553f10000000000" + hexID(v.id) }
func jsonLine(value any) string { return string(must(json.Marshal(value))) + "\n" }

func either[T any](failure string, failed, fine T) T {
	if failure != "" {
		return failed
	}
	return fine
}

func writeDatadogAgent(visits []visit) string {
	var traces [][]members
	for _, v := range visits {
		var spans []members
		for _, q := range v.queries {
			spans = append(spans, members{
				"trace_id": v.id, "span_id": q.id, "parent_id": v.id, "name": "pg.query", "resource": q.text, "service": "shop-postgres", "type": "sql",
				"start": instant(q.start).UnixNano(), "duration": (q.end - q.start) * 1e6, "error": either(q.failure, 1, 0),
				"meta":    members{"db.type": "postgres", "db.name": "store", "out.host": "db", "error.message": q.failure},
				"metrics": members{"network.destination.port": json.Number("6432.0")},
			})
		}
		traces = append(traces, append(spans, members{
			"trace_id": v.id, "span_id": v.id, "parent_id": 0, "name": "express.request", "resource": "POST /buy", "service": "shop", "type": "web",
			"start": instant(v.start).UnixNano(), "duration": (v.end - v.start) * 1e6,
			"meta": members{"_dd.p.tid": v.trace()[:16], "runtime-id": v.host, "env": "prod", "http.method": "POST", "http.route": "/buy"},
		}))
	}
	return jsonLine(traces)
}

func writeDatadogAPI(visits []visit) string {
	var data []members
	for _, v := range visits {
		add := func(id, parent, start, end int, service, spanType, resource, failure string, custom members) {
			custom["duration"] = (end - start) * 1e6
			data = append(data, members{"type": "spans", "attributes": members{
				"trace_id": v.trace(), "span_id": fmt.Sprint(id), "parent_id": fmt.Sprint(parent), "service": service, "type": spanType,
				"resource_name": resource, "start_timestamp": instant(start), "end_timestamp": instant(end), "host": v.host, "env": "prod",
				"status": either(failure, "error", "ok"), "custom": custom, "tags": []string{"env:prod"},
			}})
		}
		add(v.id, 0, v.start, v.end, "shop", "web", "POST /buy", "", members{"http": members{"method": "POST", "route": "/buy"}})
		for _, q := range v.queries {
			add(q.id, v.id, q.start, q.end, "postgresql", "sql", q.text, q.failure, members{
				"db": members{"type": "postgresql", "instance": "store"}, "peer": members{"hostname": "db", "port": 6432}, "error": members{"message": q.failure},
			})
		}
	}
	return jsonLine(members{"data": data, "meta": members{"status": "done"}})
}

func writeSentryTransactions(visits []visit) (text string) {
	for _, v := range visits {
		var spans []members
		for _, q := range v.queries {
			spans = append(spans, members{
				"trace_id": v.trace(), "span_id": hexID(q.id), "parent_span_id": hexID(v.id), "op": "db", "description": q.text,
				"start_timestamp": seconds(q.start), "timestamp": seconds(q.end), "status": either(q.failure, "internal_error", "ok"),
				"data": members{"db.system": "postgresql", "db.name": "store", "server.address": "db", "server.port": 6432},
			})
		}
		payload := jsonLine(members{
			"type": "transaction", "transaction": "/buy", "transaction_info": members{"source": "route"}, "spans": spans,
			"start_timestamp": instant(v.start), "timestamp": instant(v.end), "server_name": v.host, "release": "shop@1.2", "environment": "prod",
			"contexts": members{"trace": members{"trace_id": v.trace(), "span_id": hexID(v.id), "op": "http.server"}},
			"request":  members{"method": "POST", "headers": members{"Cookie": "sid=hunter2"}},
		})
		text += jsonLine(members{"event_id": v.trace()}) + jsonLine(members{"type": "transaction", "length": len(payload) - 1}) + payload
	}
	return text
}

func writeSentryItems(visits []visit) (text string) {
	for _, v := range visits {
		add := func(id, parent, start, end int, name, failure string, attrs members) {
			for key, value := range attrs {
				attrs[key] = members{"type": "string", "value": value}
			}
			text += "{}\n" + jsonLine(members{"type": "span", "item_count": 1}) + jsonLine(members{"items": []members{{
				"trace_id": v.trace(), "span_id": hexID(id), "parent_span_id": hexID(parent), "name": name, "is_segment": parent == 0,
				"start_timestamp": seconds(start), "end_timestamp": seconds(end), "status": either(failure, "error", "ok"), "attributes": attrs,
			}}})
		}
		for _, q := range v.queries {
			add(q.id, v.id, q.start, q.end, q.text, q.failure, members{
				"sentry.op": "db", "db.system.name": "postgresql", "db.namespace": "store", "server.address": "db", "server.port": "6432",
			})
		}
		add(v.id, 0, v.start, v.end, "POST /buy", "", members{
			"sentry.op": "http.server", "sentry.release": "shop@1.2", "sentry.environment": "prod", "service.instance.id": v.host,
			"http.request.method": "POST", "sentry.span.source": "route",
		})
	}
	return text
}

func xraySegment(v visit) (segment members, subsegments []members) {
	for _, q := range v.queries {
		subsegments = append(subsegments, members{
			"id": hexID(q.id), "name": "store@db", "namespace": "remote", "start_time": seconds(q.start), "end_time": seconds(q.end),
			"fault": q.failure != "", "cause": members{"exceptions": []members{{"message": q.failure}}},
			"sql": members{"url": "jdbc:postgresql://app@db:6432/store?ssl=true", "database_type": "PostgreSQL", "sanitized_query": q.text},
		})
	}
	return members{
		"trace_id": "1-" + v.trace()[:8] + "-" + v.trace()[8:], "id": hexID(v.id), "name": "shop", "start_time": seconds(v.start), "end_time": seconds(v.end),
		"http": members{"request": members{"method": "POST"}}, "aws": members{"ec2": members{"instance_id": v.host}},
		"metadata": members{"default": members{"http.route": "/buy", "otel.resource.deployment.environment.name": "prod"}},
	}, subsegments
}

func writeXRayBatch(visits []visit) string {
	var traces []members
	for _, v := range visits {
		segment, subsegments := xraySegment(v)
		segment["subsegments"] = subsegments
		traces = append(traces, members{"Id": segment["trace_id"], "Segments": []members{{"Id": segment["id"], "Document": jsonLine(segment)}}})
	}
	return jsonLine(members{"Traces": traces, "UnprocessedTraceIds": []string{}})
}

func writeXRayStream(visits []visit) (text string) {
	const header = `{"format":"json","version":1}` + "\n"
	for _, v := range visits {
		segment, subsegments := xraySegment(v)
		for _, s := range subsegments {
			s["type"], s["trace_id"], s["parent_id"] = "subsegment", segment["trace_id"], segment["id"]
			text += header + jsonLine(s)
		}
		text += header + jsonLine(segment)
	}
	return text
}

func writeNode(visits []visit) string {
	var text strings.Builder
	for _, v := range visits {
		add := func(id int, parent string, kind, start, end int, name, attrs, failure string) {
			fmt.Fprintf(&text, `{
  resource: {
    attributes: { 'service.name': 'shop', 'service.instance.id': '%s', 'deployment.environment.name': 'prod' }
  },
  traceId: '%s',
  parentSpanContext: %s,
  name: '%s',
  id: '%s',
  kind: %d,
  timestamp: %d,
  duration: %d,
  attributes: { %s },
  status: { code: %d, message: '%s' },
  events: [],
  links: []
}
`, v.host, v.trace(), parent, name, hexID(id), kind, instant(start).UnixMicro(), (end-start)*1000, attrs, either(failure, 2, 0), failure)
		}
		for _, q := range v.queries {
			add(q.id, "{ spanId: '"+hexID(v.id)+"' }", 2, q.start, q.end, "pg.query",
				"'db.system': 'postgresql', 'db.name': 'store', 'net.peer.name': 'db', 'net.peer.port': 6432, 'db.statement': '"+q.text+"'", q.failure)
		}
		add(v.id, "undefined", 1, v.start, v.end, "POST /buy", "'http.method': 'POST', 'http.route': '/buy'", "")
	}
	return text.String()
}

var vendorLayouts = map[string]func([]visit) string{
	"datadog/agent": writeDatadogAgent, "datadog/api": writeDatadogAPI,
	"sentry/transactions": writeSentryTransactions, "sentry/items": writeSentryItems,
	"xray/batch": writeXRayBatch, "xray/stream": writeXRayStream, "node-console/plain": writeNode,
	"xray/list": func(visits []visit) string {
		return "[" + strings.ReplaceAll(strings.TrimSpace(writeXRayStream(visits)), "\n", ",\n") + "]"
	},
}
