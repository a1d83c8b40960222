package ingest

import (
	"bufio"
	"slices"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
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
	{"otlp-proto", isOTLPProto, readOTLPProto, false},
	{"otlp-json", isOTLPJSON, readOTLPJSON, false},
	{"jaeger", isJaeger, readJaeger, false},
	{"zipkin", isZipkin, readZipkin, false},
	{"go-stdouttrace", isGoConsole, readConsole, false},
	{"python-console", isPythonConsole, readConsole, false},
	{"shiviz", isShiViz, readShiViz, false},
	{"container", isContainerLog, readContainerLog, true},
	{"logfmt", isLogfmt, readLogfmt, true},
	{"csv", isTable, readTable, true},
	{"jsonl", isJSONLog, readJSONLog, true},
	{"govector", isGoVector, readGoVector, false},
	{"text", isTextLog, readTextLog, true},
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
	p.Sporadic = sporadicKeys(p, f.read, scan.Peek(in), options)
	if err := f.read(p, in, options); err != nil {
		return err
	}
	return p.ReportUnmet()
}
