package ingest

import (
	"strings"

	"github.com/causal/causal/event"
)

// This file reads the fields of a span that several JSON formats spell alike.

// enum reads a number, or a name with or without its type's prefix.
func (d jsonWorker) enum(names []string) int64 {
	text := d.c.scalar()
	if n, ok := parseInteger(text); ok || len(text) == 0 {
		return n
	}
	n := named(names, text)
	if n < 0 {
		d.c.faultf("%.40q has the unknown value %.40q", d.c.key, text)
	}
	return int64(n)
}

func (d jsonWorker) scopeName() (name string) {
	for key := range d.c.fields() {
		if string(key) == "name" || string(key) == "Name" {
			name = d.name(d.c.text())
		} else {
			d.c.skip()
		}
	}
	return name
}

// status also knows the keys of the console exporters.
func (d jsonWorker) status(span *event.Span) {
	for key := range d.c.fields() {
		switch string(key) {
		case "code", "Code", "status_code":
			span.Status = knownEnum(d.enum(statusNames), event.StatusError)
		case "message", "Description", "description":
			span.StatusMessage = d.name(d.c.text())
		default:
			d.c.skip()
		}
	}
}

// takeTag sets the field that a tag of Jaeger or Zipkin stands for, and reports
// whether there is one.
func (d jsonWorker) takeTag(span *event.Span, key, text []byte) bool {
	switch string(key) {
	case "span.kind":
		kind := named(kindNames, text)
		if span.Kind == event.Unspecified {
			span.Kind = knownEnum(int64(kind), event.Consumer)
		}
		return kind >= 0
	case "otel.status_code":
		status := named(statusNames, text)
		span.Status = max(span.Status, knownEnum(int64(status), event.StatusError))
		return status >= 0
	case "otel.status_description":
		span.StatusMessage = d.name(text)
	case "error": // Zipkin puts the message here
		if !strings.EqualFold(string(text), "false") {
			span.Status = event.StatusError
			if span.StatusMessage == "" && !strings.EqualFold(string(text), "true") {
				span.StatusMessage = d.name(text)
			}
		}
	case "otel.scope.name", "otel.library.name":
		span.Scope = d.name(text)
	case "otel.scope.version", "otel.library.version", "w3c.tracestate":
	default:
		return false
	}
	return true
}
