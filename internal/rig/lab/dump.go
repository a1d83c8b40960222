package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest"
	causal "github.com/causal/causal/sdk/go"
)

// writeSpans makes a file of OTLP JSON lines, replacing any that is there.
func writeSpans(ctx context.Context, path string, spans tracetest.SpanStubs) error {
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		return err
	}
	exporter, err := causal.NewFileExporter(path)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(spans, 512) {
		err = errors.Join(err, exporter.ExportSpans(ctx, batch.Snapshots()))
	}
	return errors.Join(err, exporter.Shutdown(ctx))
}

// conflictsIn lists what the causal command lists for a file of so many spans, without flags.
func conflictsIn(ctx context.Context, path string, spans int) (iter.Seq[analysis.Conflict], error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var batches []*event.Batch
	_, err = ingest.Read(ctx, path, file, ingest.Options{}, func(batch *event.Batch) error {
		batches = append(batches, batch)
		return nil
	})
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	set := event.Merge(batches...)
	if len(set.Spans) != spans {
		return nil, fmt.Errorf("%s: read %d spans of %d", path, len(set.Spans), spans)
	}
	run, err := analysis.New(set, analysis.DefaultOptions())
	if err != nil {
		return nil, err
	}
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	return conflicts, err
}

// writeTruth makes a file with an anomaly on each line.
func writeTruth(path string, t *truth) error {
	var lines []byte
	for _, a := range t.anomalies {
		line, err := json.Marshal(a)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	return os.WriteFile(path, lines, 0o644)
}
