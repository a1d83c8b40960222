package ingest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// framedZstd reads what the Collector's file exporter writes with compression:
// batches packed one by one, each behind its length. It gives the bytes that
// the exporter would have written without compression.
type framedZstd struct {
	layer   *unpacker
	in      io.Reader
	decoder *zstd.Decoder
	frames  int
	packed  []byte
	batch   []byte
	unread  []byte
}

func newFramedZstd(layer *unpacker, in io.Reader) (*framedZstd, error) {
	decoder, err := newZstd(nil)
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
	size, err := readFrameSize(f.in)
	if err != nil {
		return err
	}
	if size > maxRecordSize {
		return fmt.Errorf("a batch claims %d bytes", size)
	}
	if f.packed, err = appendFrom(f.packed[:0], f.in, int(size)); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	f.frames++
	limit := min(f.layer.room(), maxRecordSize)
	if err = f.decoder.Reset(bytes.NewReader(f.packed)); err == nil {
		f.batch, err = appendFrom(append(f.batch[:0], 0, 0, 0, 0), f.decoder, int(limit)+1)
	}
	switch {
	case err == nil && limit == maxRecordSize:
		return errTooLarge
	case err == nil:
		return errExpansion
	case !errors.Is(err, io.EOF):
		f.layer.p.report(codeDamaged, 0, fmt.Sprintf("the zstd data of batch %d is damaged: %v", f.frames, err))
	case len(f.batch) == frameHeader:
	case f.batch[frameHeader] == '{':
		f.batch = append(bytes.TrimRight(f.batch, "\n"), '\n')
		f.unread = f.batch[frameHeader:]
	default:
		binary.BigEndian.PutUint32(f.batch, uint32(len(f.batch)-frameHeader))
		f.unread = f.batch
	}
	return nil
}

// frameHeader is the size of the big-endian length before each of the
// Collector's batches.
const frameHeader = 4

func readFrameSize(in io.Reader) (int64, error) {
	var header [frameHeader]byte
	_, err := io.ReadFull(in, header[:])
	return int64(binary.BigEndian.Uint32(header[:])), err
}
