package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/causal/causal/ingest/internal/scan"
)

// ChunkSize is about how much input one worker takes at a time.
const ChunkSize = 512 << 10

// SplitText passes on the input in chunks of whole records, each with the
// number of its first line. findCut returns the last cut in text, or the zero one.
func SplitText(p *Pipeline, in io.Reader, findCut func(text []byte) scan.Cut, use func(chunk []byte, line int) error) error {
	for chunk, line := p.Buffer(), 1; ; {
		var err error
		// Growing by a share of the length keeps the searches linear in all.
		chunk, err = scan.AppendFrom(chunk, in, min(max(ChunkSize, len(chunk)/2), scan.MaxRecordSize+1-len(chunk)))
		if errors.Is(err, io.EOF) {
			return use(chunk, line)
		} else if err != nil {
			return err
		}
		end := findCut(chunk)
		if end.At == 0 {
			if len(chunk) > scan.MaxRecordSize {
				return fmt.Errorf("line %d: %w", line, scan.ErrTooLarge)
			}
			continue
		}
		rest := append(append(p.Buffer(), end.Opening...), chunk[end.At:]...)
		lines := bytes.Count(chunk[:end.At], scan.Newline)
		if err := use(append(chunk[:end.At], end.Closing...), line); err != nil {
			return err
		}
		chunk, line = rest, line+lines
	}
}
