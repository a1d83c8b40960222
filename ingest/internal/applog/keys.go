package applog

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/causal/causal/attr"
)

// A meaning is the part of a record that a structured log's field fills.
type meaning uint8

const (
	meansNothing meaning = iota
	meansProcess
	meansService
	meansInstance
	meansPod
	meansContainer
	meansStream
	meansHost
	meansPID
	meansMessage
	meansClock
	meansTime
	meansNanos // the rest of a time in whole seconds
	meansDate  // the day of a time of day
	meansLevel
	meansTrace
	meansSpan
	meansTraceparent
	meanings
)

// keyStream names the stream in which a log store keeps one writer's lines.
const keyStream = "log.stream.name"

// fieldNames has each meaning's keys. Of several in one record the earliest
// wins, and the others stay attributes.
var fieldNames = [meanings][]string{
	meansProcess: {attr.Process, "process"},
	meansService: {
		"service.name", "service", "dd.service", "otelServiceName", "serviceContext.service", "resource.service.name",
		"resource.attributes.service.name", "resource.labels.service_name",
	},
	meansInstance:  {"service.instance.id", "resource.service.instance.id", "resource.attributes.service.instance.id", "labels.instanceId"},
	meansPod:       {"k8s.pod.name", "kubernetes.pod.name", "resource.labels.pod_name", "pod.name", "pod"},
	meansContainer: {"container.name"},
	meansStream:    {keyStream, "@logStream"},
	meansHost:      {"host.name", "host.hostname", "host"},
	meansPID:       {"process.pid", "pid"},
	meansMessage:   {"msg", "message", "@message", "@m", "@mt", "body", "textPayload", "log", "event", "line", "content", "_raw"},
	meansClock:     {attr.Clock, "clock"},
	meansTime: {
		"timeUnixNano", "time", "timestamp", "ts", "@timestamp", "@t", "timestamp.seconds", "instant.epochSecond",
		"timeMillis", "asctime", "datetime", "t",
	},
	meansNanos: {"timestamp.nanos", "instant.nanoOfSecond"},
	meansDate:  {"date"},
	meansLevel: {"level", "severity", "severityText", "log.level", "levelname", "lvl", "@level", "@l"},
	meansTrace: {"trace_id", "otelTraceID", "logging.googleapis.com/trace", "dd.trace_id", "mdc.trace_id", "@tr", "trace"},
	meansSpan: {
		"span_id", "otelSpanID", "logging.googleapis.com/spanId", "dd.span_id", "mdc.span_id", "@sp", "transaction.id",
	},
	meansTraceparent: {"traceparent"},
}

var (
	// mappedMeanings and mappedAttributes are what Options.Fields can fill.
	mappedMeanings = map[string]meaning{
		"process": meansProcess, "service": meansService, "instance": meansInstance, "pod": meansPod, "host": meansHost,
		"message": meansMessage, "clock": meansClock, "time": meansTime, "level": meansLevel, "trace": meansTrace, "span": meansSpan,
	}
	mappedAttributes = map[string]string{
		"op": attr.Op, "resource": attr.Resource, "version": attr.Version, "send": attr.Send, "receive": attr.Receive,
	}
)

// FieldMeanings lists the keys of Options.Fields.
func FieldMeanings() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(mappedMeanings)), maps.Keys(mappedAttributes))))
}

func ValidateFields(fields map[string]string) error {
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		key := foldKey(fields[name])
		if !slices.Contains(FieldMeanings(), name) {
			return fmt.Errorf("a field cannot be mapped to %q: use one of %s", name, strings.Join(FieldMeanings(), ", "))
		} else if other := taken[key]; other != "" && key != "" {
			return fmt.Errorf("the field %q cannot be both %s and %s", fields[name], other, name)
		}
		taken[key] = name
	}
	return nil
}

// foldKey makes "Trace ID", "traceId", "trace_id" and "trace.id" one key.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" \u00a0\t_-.", r) {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

var knownRoles = func() map[string]fieldRole {
	roles := map[string]fieldRole{}
	for m, names := range fieldNames {
		for rank, name := range names {
			roles[foldKey(name)] = fieldRole{meaning: meaning(m), rank: rank, usual: name}
		}
	}
	return roles
}()

type fieldRole struct {
	meaning meaning
	rank    int
	// usual is the key as fieldNames spells it.
	usual string
	// mapped is the key of Options.Fields that gave the role, if any.
	mapped string
	// name is the key as an attribute.
	name []byte
}

// envelopes are the keys under which log stores keep a program's own fields.
var envelopes = []string{"jsonPayload.", "_source."}

func roleOfField(key string, mapping map[string]string) fieldRole {
	whole := foldKey(key)
	for _, envelope := range envelopes {
		key = strings.TrimPrefix(key, envelope)
	}
	if strings.HasPrefix(key, "attributes.causal.") {
		key = strings.TrimPrefix(key, "attributes.")
	}
	lower, folded := strings.ToLower(key), foldKey(key)
	if strings.HasPrefix(lower, attr.StatePrefix) {
		key = attr.StatePrefix + key[min(len(attr.StatePrefix), len(key)):]
	} else if strings.HasPrefix(lower, "causal.") {
		key = lower
	}
	role := knownRoles[folded]
	for name, mapped := range mapping {
		switch mapped = foldKey(mapped); {
		case mapped == "":
			if mappedMeanings[name] == role.meaning && role.mapped == "" {
				role = fieldRole{}
			}
		case mapped == whole || mapped == folded && (role.mapped == "" || name < role.mapped):
			role = fieldRole{meaning: mappedMeanings[name], rank: mappedRank, mapped: name}
		}
	}
	if role.name = []byte(key); mappedAttributes[role.mapped] != "" {
		role.name = []byte(mappedAttributes[role.mapped])
	}
	return role
}

// A field within a wrapper's message outranks the wrapper's by innerRank, and
// one that the user named outranks all.
const (
	innerRank  = -100
	mappedRank = -10000
)

func (r *fieldRole) isOurs() bool { return bytes.HasPrefix(r.name, []byte("causal.")) }
