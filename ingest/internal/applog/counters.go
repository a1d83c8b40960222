package applog

import (
	"bufio"
	"bytes"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// CountsFromStart reads the first lines on trial, and reports whether a quarter
// of their times are numbers that are no date. The others then only look like
// dates: 1,500,000,000 ns into a test is also a second of 2017.
func CountsFromStart(p *pipeline.Pipeline, read func(*pipeline.Pipeline, *bufio.Reader, pipeline.Options) error, head []byte, options pipeline.Options) bool {
	const sample = 8 << 10
	if len(head) > sample {
		head = head[:scan.LastLineBreak(head[:sample])+1]
	}
	dates, counts := 0, 0
	trial := pipeline.New(p.Ctx, p.File, options, func(batch *event.Batch) error {
		for _, log := range batch.Logs {
			if log.Time != event.NoTime {
				dates++
			}
		}
		for _, problem := range batch.Problems {
			if problem.Code == pipeline.CodeRelative {
				counts += problem.Count
			}
		}
		return nil
	})
	// The real reading will meet any error again.
	_ = trial.Finish(read(trial, bufio.NewReaderSize(bytes.NewReader(head), scan.HeadSize), options))
	return counts > 0 && 3*counts >= dates
}
