package applog

import (
	"bufio"
	"bytes"
	"regexp"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// vagueKeys name the writer's own host or pod when a shipper adds them to every
// record. On a few records they name whatever the program was dealing with.
var vagueKeys = map[string]meaning{"host": meansHost, "pod": meansPod}

var vagueKey = regexp.MustCompile(`(?:[hH]ost|HOST|[pP]od|POD)\\*"* ?[=:]`)

// SporadicKeys reads the head on trial, and gives the vagueKeys that more than
// a tenth of its records lack.
func SporadicKeys(p *pipeline.Pipeline, read func(*pipeline.Pipeline, *bufio.Reader, pipeline.Options) error, head []byte, options pipeline.Options) (keys []string) {
	// The expression has no literal prefix, and takes longer than reading a small file does.
	if lower := bytes.ToLower(head); !bytes.Contains(lower, []byte("host")) && !bytes.Contains(lower, []byte("pod")) || !vagueKey.Match(head) {
		return nil
	}
	records, having := 0, map[string]int{}
	trial := pipeline.New(p.Ctx, p.File, options, func(batch *event.Batch) error {
		records += len(batch.Logs)
		for _, log := range batch.Logs {
			for key, m := range vagueKeys {
				if _, ok := log.Resource.Attrs().Get(fieldNames[m][0]); ok {
					having[key]++
				}
			}
		}
		return nil
	})
	// The real reading will meet any error again.
	_ = trial.Finish(read(trial, bufio.NewReaderSize(bytes.NewReader(head), scan.HeadSize), options))
	for key := range vagueKeys {
		if 10*having[key] < 9*records {
			keys = append(keys, key)
		}
	}
	return keys
}
