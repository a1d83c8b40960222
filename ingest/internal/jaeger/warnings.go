package jaeger

import (
	"bytes"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
)

// WarningsKey is the attribute in which Jaeger's query service says what it did to a trace.
const WarningsKey = "@jaeger@warnings"

// consequences are the warnings that mean lost or changed data, by a part of their text.
var consequences = []struct{ phrase, code, message string }{
	{"timestamps were adjusted by", pipeline.CodeAdjusted, "Jaeger shifted this span's times to hide clock skew; fetch the trace with raw=true"},
	{"trace has more than", pipeline.CodePartial, "Jaeger cut this trace short; raise its max_trace_size"},
}

// ReportWarnings takes the text of all of a span's warnings.
func ReportWarnings(w *pipeline.Worker, source event.Source, warnings []byte) {
	for _, c := range consequences {
		if bytes.Contains(warnings, []byte(c.phrase)) {
			w.Report(c.code, source, c.message)
		}
	}
}
