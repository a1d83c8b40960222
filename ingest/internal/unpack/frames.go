package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// framedZstd reads what the Collector's file exporter writes with compression:
// batches packed one by one, each behind its length. It gives the bytes that
// the exporter would have written without compression.
type framedZstd struct {
	layer   *unpacker
	in      io.Reader
	decoder *zstd.Decoder
	frames  int
	batch   []byte
	unread  []byte
}

func newFramedZstd(layer *unpacker, in io.Reader) (*framedZstd, error) {
	decoder, err := newZstd(nil, layer.memory)
	return &framedZstd{layer: layer, in: in, decoder: decoder}, err
}

func (f *framedZstd) Read(buffer []byte) (int, error) {
	for len(f.unread) == 0 {
		if err := f.nextFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *framedZstd) nextFrame() error {
	size, err := ReadFrameSize(f.in)
	if err != nil {
		return err
	}
	if size > scan.MaxRecordSize {
		return fmt.Errorf("a batch claims %d bytes", size)
	}
	f.frames++
	packed := &io.LimitedReader{R: f.in, N: size}
	limit := min(f.layer.room(), int64(f.layer.memory))
	if err = f.decoder.Reset(packed); err == nil {
		f.batch, err = scan.AppendFrom(append(f.batch[:0], 0, 0, 0, 0), f.decoder, int(limit)+1)
	}
	// The input's own error comes again here.
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return err
	}
	switch {
	case packed.N > 0:
		return io.ErrUnexpectedEOF
	case err == nil && limit == int64(f.layer.memory):
		return f.layer.tooLarge()
	case err == nil:
		return errExpansion
	case !errors.Is(err, io.EOF):
		f.layer.p.Report(pipeline.CodeDamaged, 0, fmt.Sprintf("the zstd data of batch %d is damaged: %v", f.frames, err))
	case len(f.batch) == FrameHeader:
	case f.batch[FrameHeader] == '{':
		f.batch = append(bytes.TrimRight(f.batch, "\n"), '\n')
		f.unread = f.batch[FrameHeader:]
	default:
		binary.BigEndian.PutUint32(f.batch, uint32(len(f.batch)-FrameHeader))
		f.unread = f.batch
	}
	return nil
}

// FrameHeader is the size of the big-endian length before each of the
// Collector's batches.
const FrameHeader = 4

func ReadFrameSize(in io.Reader) (int64, error) {
	var header [FrameHeader]byte
	_, err := io.ReadFull(in, header[:])
	return int64(binary.BigEndian.Uint32(header[:])), err
}
