// Package ingest turns trace dumps and logs into batches of records. It
// recognises formats and compression by content.
package ingest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
	"github.com/causal/causal/ingest/internal/unpack"
)

var (
	// ErrUnrecognized means that the input is in none of the Formats.
	ErrUnrecognized = pipeline.ErrUnrecognized
	// ErrNoRecords means that the input held no usable span or log record.
	ErrNoRecords = pipeline.ErrNoRecords
	// ErrOtherSignals is the ErrNoRecords of a sound input of metrics or profiles.
	ErrOtherSignals = pipeline.ErrOtherSignals
)

// Read decodes r and returns the name of its format. It calls emit on the
// caller's goroutine, in file order, and never touches an emitted batch again.
//
// The name goes into each Source and begins each error about the input. Errors
// from emit and ctx are returned as they are. A damaged record is no error: it
// becomes a Problem in a batch.
func Read(ctx context.Context, name string, r io.Reader, options Options, emit func(*event.Batch) error) (format string, err error) {
	if err := options.Validate(); err != nil {
		return "", err
	}
	resolved := options.resolve()
	p := pipeline.New(ctx, name, resolved, emit)
	format, err = readInto(p, r, resolved)
	return format, p.Finish(err)
}

func readInto(p *pipeline.Pipeline, r io.Reader, options pipeline.Options) (string, error) {
	in, head, err := unpack.Open(p, r)
	if err != nil {
		return "", err
	}
	for _, f := range formats {
		if strings.EqualFold(f.name, options.Format) || options.Format == "" && f.recognize(head, options) {
			return f.name, f.readAll(p, in, options)
		}
	}
	advice := "a text log needs --pattern"
	switch start := bytes.TrimLeft(head, "[ \t\r\n"); {
	case options.Pattern != "":
		return "shiviz", clocklog.ReadShiViz(p, in, options)
	case scan.IsBlank(head) && len(head) < scan.HeadSize:
		return "", nil
	case bytes.IndexByte(head[:min(len(head), 1024)], 0) >= 0:
		return "", fmt.Errorf("%w: it begins %.16q, and is neither text nor OTLP", ErrUnrecognized, head)
	case options.Line != nil:
		advice = "the pattern matches nothing near its start"
	case bytes.HasPrefix(start, []byte{'{'}), len(start) > 0 && bytes.ContainsAny(start[:min(len(start), 40)], "=,;\t"):
		advice = "spans with their own field names need --field for trace, span, parent, name, start and duration; a log needs --field message=KEY, and a text log --pattern"
	}
	return "", fmt.Errorf("%w: it begins %.40q; %s", ErrUnrecognized, head, advice)
}
