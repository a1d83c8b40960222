package unpack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/causal/causal/ingest/internal/pipeline"
)

// The limits on compression, which docs/inputs.md states.
const (
	maxLayers     = 3    // of compression within compression
	maxExpansion  = 1000 // unpacked bytes for each packed one, beyond freeExpansion
	freeExpansion = 256 << 20
	// maxZstdMemory bounds a window, and a batch of the Collector's. It is the
	// largest window that the zstd program takes unasked. Each further layer of
	// zstd gets a quarter of the one around it.
	maxZstdMemory = 128 << 20
)

var (
	errExpansion  = fmt.Errorf("it unpacks to more than %d times its size; unpack it first if that is right", maxExpansion)
	errZstdMemory = errors.New("its zstd window or batch is larger than the limit")
	errLayers     = fmt.Errorf("it is compressed more than %d times over", maxLayers)
)

// A source is the input as it was given. Its error, unlike one from a
// decompressor, is not damage to the data.
type source struct {
	io.Reader
	size int64
	err  error
}

func (s *source) Read(buffer []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.Reader.Read(buffer)
	s.size += int64(n)
	s.err = err
	return n, err
}

func (s *source) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// unpack removes every layer of compression.
func unpack(p *pipeline.Pipeline, r io.Reader) (io.Reader, error) {
	src := &source{Reader: r}
	in := bufio.NewReaderSize(src, 64<<10)
	for layers, memory := 0, maxZstdMemory; ; layers++ {
		head, err := in.Peek(8)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		layer := &unpacker{p: p, source: src, memory: memory}
		switch {
		case bytes.HasPrefix(head, []byte{0x1F, 0x8B}):
			layer.name = "gzip"
			layer.Reader, err = gzip.NewReader(in)
		case isZstd(head):
			if firstWindow(in) > uint64(memory) {
				return nil, layer.tooLarge()
			}
			layer.name = "zstd"
			layer.Reader, err = newZstd(in, memory)
			memory /= 4
		case len(head) == 8 && isZstd(head[4:]):
			layer.name = "zstd"
			layer.Reader, err = newFramedZstd(layer, in)
			memory /= 4
		default:
			if member, ok := r.(*counted); ok && layers > 0 {
				return member.within(in), nil
			}
			return in, nil
		}
		if err != nil {
			return nil, fmt.Errorf("unreadable %s data: %w", layer.name, err)
		}
		if layers == maxLayers {
			return nil, errLayers
		}
		in = bufio.NewReaderSize(layer, 64<<10)
	}
}

// isZstd also knows the skippable frame with which pzstd begins its files.
func isZstd(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	magic := binary.LittleEndian.Uint32(head)
	return magic == 0xFD2FB528 || magic&^0xF == 0x184D2A50
}

// newZstd makes a decoder that starts no goroutine, and so needs no closing.
func newZstd(in io.Reader, window int) (*zstd.Decoder, error) {
	return zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(uint64(window)))
}

// An unpacker holds a decompressor to the limit, and turns its damage into a
// problem and an early end.
type unpacker struct {
	io.Reader
	name   string
	p      *pipeline.Pipeline
	source *source
	memory int // its share of maxZstdMemory
	size   int64
	err    error
}

func (u *unpacker) Read(buffer []byte) (n int, err error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err = u.Reader.Read(buffer)
	u.size += int64(n)
	switch {
	case u.room() < 0:
		err = errExpansion
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, errExpansion), errors.Is(err, errZstdMemory):
	case u.source.failure() != nil:
		err = u.source.failure()
	default:
		u.p.Report(pipeline.CodeDamaged, 0, fmt.Sprintf("the %s data is cut off or damaged after %d unpacked bytes: %v", u.name, u.size, err))
		err = io.EOF
	}
	u.err = err
	return n, err
}

// firstWindow is what the first frame asks for. The decoder's own error does not
// tell a large window from damage.
func firstWindow(in *bufio.Reader) uint64 {
	var header zstd.Header
	if head, _ := in.Peek(zstd.HeaderMaxSize); header.Decode(head) != nil {
		return 0
	} else if header.SingleSegment {
		return header.FrameContentSize
	}
	return header.WindowSize
}

func (u *unpacker) tooLarge() error {
	return fmt.Errorf("%w of %d MiB", errZstdMemory, u.memory>>20)
}

// room is how many more bytes the limit on expansion allows.
func (u *unpacker) room() int64 { return freeExpansion + maxExpansion*u.source.size - u.size }
