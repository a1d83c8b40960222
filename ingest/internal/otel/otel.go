// Package otel has the conventions of OpenTelemetry's data model that several
// formats share: the names of kinds, statuses and severities, and the unset time.
package otel

import (
	"bytes"
	"slices"
	"strings"

	"github.com/causal/causal/event"
)

const OtherSignalMessage = "metrics or profiles were left out: only traces and logs are read"

func Time(nanoseconds int64) int64 {
	if nanoseconds == 0 {
		return event.NoTime
	}
	return nanoseconds
}

// KnownEnum turns numbers that a later OTLP may define into the zero value.
func KnownEnum[T ~uint8](n int64, last T) T {
	if n < 0 || n > int64(last) {
		return 0
	}
	return T(n)
}

var SeverityBands = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

var (
	KindNames   = []string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}
	StatusNames = []string{"UNSET", "OK", "ERROR"}
)

// Named finds an enum's value by its name, in any letter case and after any
// prefix such as SPAN_KIND_ or SpanKind. It gives -1 for an unknown one.
func Named(names []string, text []byte) int {
	name := text[bytes.LastIndexAny(text, "_.")+1:]
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, string(name)) })
}
