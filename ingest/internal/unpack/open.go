// Package unpack removes an input's compression and text encoding, and walks
// the files of archives.
package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// Open returns the input unpacked and decoded, and the head of that for
// the recognisers. Damage to compressed data is reported to p.
func Open(p *pipeline.Pipeline, r io.Reader) (*bufio.Reader, []byte, error) {
	unpacked, err := unpack(p, r)
	if err != nil {
		return nil, nil, err
	}
	// Without a byte order mark, text and protobuf alike pass unchanged.
	in := bufio.NewReaderSize(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)), scan.HeadSize)
	head, err := in.Peek(scan.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if advice := packaging(head); advice != "" {
		return nil, nil, fmt.Errorf("%w: %s", pipeline.ErrUnrecognized, advice)
	}
	if hasBareReturns(head) {
		in = bufio.NewReaderSize(returnReader{in}, scan.HeadSize)
		head = scan.Peek(in)
	}
	return in, head, nil
}

// hasBareReturns reports whether lines end in a carriage return alone. OTLP's
// protobuf always has a line feed: that is the tag of its first field.
func hasBareReturns(head []byte) bool {
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head[:max(len(head)-1, 0)], '\r') >= 0
}

// A returnReader turns carriage returns into line feeds.
type returnReader struct{ io.Reader }

func (r returnReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	for i, b := range buffer[:n] {
		if b == '\r' {
			buffer[i] = '\n'
		}
	}
	return n, err
}

// packaging says what to do about a file that may hold traces out of reach. It
// is asked before any recogniser, which might find the text within a tar file.
func packaging(head []byte) string {
	has := func(offset int, magic string) bool {
		return bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic))
	}
	switch {
	case has(257, "ustar\x00"), has(257, "ustar  \x00"):
		return "it is a tar archive; unpack it first"
	case has(0, "PK\x03\x04"):
		return "it is a zip archive or a spreadsheet; unpack it, or save it as CSV"
	case has(0, "\xfd7zXZ\x00"), has(0, "BZh") && has(4, "1AY&SY"), has(0, "\x04\x22\x4d\x18"):
		return "only gzip and zstd are unpacked; unpack it first"
	case len(head) >= 16 && bytes.Count(head[:16], []byte{0}) == 8 && !bytes.Contains(head[:16], []byte{0, 0}):
		return "it seems to be UTF-16 without a byte order mark; save it as UTF-8"
	}
	return ""
}
