package ingest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/causal/causal/event"
)

const otherSignalMessage = "metrics or profiles were left out: only traces and logs are read"

func otlpTime(nanoseconds int64) int64 {
	if nanoseconds == 0 {
		return event.NoTime
	}
	return nanoseconds
}

// knownEnum turns numbers that a later OTLP may define into the zero value.
func knownEnum[T ~uint8](n int64, last T) T {
	if n < 0 || n > int64(last) {
		return 0
	}
	return T(n)
}

var severityBands = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

var (
	kindNames   = []string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}
	statusNames = []string{"UNSET", "OK", "ERROR"}
)

// named finds an enum's value by its name, in any letter case and after any
// prefix such as SPAN_KIND_ or SpanKind. It gives -1 for an unknown one.
func named(names []string, text []byte) int {
	name := text[bytes.LastIndexAny(text, "_.")+1:]
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, string(name)) })
}
