package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// chunkSize is about how much input one worker takes at a time.
const chunkSize = 512 << 10

// splitText passes on the input in chunks of whole records, each with the
// number of its first line. findCut returns the last cut in text, or the zero one.
func splitText(p *pipeline, in io.Reader, findCut func(text []byte) cut, use func(chunk []byte, line int) error) error {
	for chunk, line := p.buffer(), 1; ; {
		var err error
		// Growing by a share of the length keeps the searches linear in all.
		chunk, err = appendFrom(chunk, in, min(max(chunkSize, len(chunk)/2), maxRecordSize+1-len(chunk)))
		if errors.Is(err, io.EOF) {
			return use(chunk, line)
		} else if err != nil {
			return err
		}
		end := findCut(chunk)
		if end.at == 0 {
			if len(chunk) > maxRecordSize {
				return fmt.Errorf("line %d: %w", line, errTooLarge)
			}
			continue
		}
		rest := append(append(p.buffer(), end.opening...), chunk[end.at:]...)
		lines := bytes.Count(chunk[:end.at], newline)
		if err := use(append(chunk[:end.at], end.closing...), line); err != nil {
			return err
		}
		chunk, line = rest, line+lines
	}
}
