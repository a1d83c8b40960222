package ingest

import (
	"bufio"
	"slices"

	"github.com/causal/causal/ingest/internal/applog"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/console"
	"github.com/causal/causal/ingest/internal/datadog"
	"github.com/causal/causal/ingest/internal/jaeger"
	"github.com/causal/causal/ingest/internal/nodeconsole"
	"github.com/causal/causal/ingest/internal/otlp"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
	"github.com/causal/causal/ingest/internal/sentry"
	"github.com/causal/causal/ingest/internal/spantable"
	"github.com/causal/causal/ingest/internal/xray"
	"github.com/causal/causal/ingest/internal/zipkin"
)

// A format is one row of the table that Read consults.
type format struct {
	name string
	// recognize sees the first scan.HeadSize bytes, which may end within a record.
	recognize func(head []byte, options pipeline.Options) bool
	// read cuts the input into chunks and submits them to the pipeline.
	read func(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error
	// hasFields says that Options.Fields applies.
	hasFields bool
}

// formats are tried in order, so the stricter recognisers come first.
var formats = []format{
	{"otlp-proto", otlp.IsProto, otlp.ReadProto, false},
	{"otlp-json", otlp.IsJSON, otlp.ReadJSON, false},
	{"jaeger", jaeger.Is, jaeger.Read, false},
	{"zipkin", zipkin.Is, zipkin.Read, false},
	{"datadog", datadog.Is, datadog.Read, false},
	{"sentry", sentry.Is, sentry.Read, false},
	{"xray", xray.Is, xray.Read, false},
	{"node-console", nodeconsole.Is, nodeconsole.Read, false},
	{"go-stdouttrace", console.IsGo, applog.ReadConsole, false},
	{"python-console", console.IsPython, applog.ReadConsole, false},
	{"loki", applog.IsLoki, applog.ReadLoki, true},
	{"journald", applog.IsJournal, applog.ReadJournal, true},
	{"cloudwatch", applog.IsCloudWatch, applog.ReadCloudWatch, true},
	{"shiviz", clocklog.IsShiViz, clocklog.ReadShiViz, false},
	{"span-table", spantable.Is, spantable.Read, false},
	{"container", applog.IsContainer, applog.ReadContainer, true},
	{"logfmt", applog.IsLogfmt, applog.ReadLogfmt, true},
	{"csv", applog.IsTable, applog.ReadTable, true},
	{"jsonl", applog.IsJSON, applog.ReadJSON, true},
	{"govector", clocklog.IsGoVector, clocklog.ReadGoVector, false},
	{"text", applog.IsText, applog.ReadText, true},
}

// Formats lists the values of Options.Format.
func Formats() []string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

func (f format) readAll(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	if !f.hasFields {
		return f.read(p, in, options)
	}
	p.Calendar.Counters = applog.CountsFromStart(p, f.read, scan.Peek(in), options)
	p.Sporadic = applog.SporadicKeys(p, f.read, scan.Peek(in), options)
	if err := f.read(p, in, options); err != nil {
		return err
	}
	return p.ReportUnmet()
}
