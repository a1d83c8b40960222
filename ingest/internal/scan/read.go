package scan

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

// Two of the limits that docs/inputs.md states. With those of package unpack,
// they keep the cost of refusing an input within 1 GB.
const (
	HeadSize      = 256 << 10 // how much the recognisers see
	MaxRecordSize = 256 << 20 // of anything that has to be held in memory at once
)

var ErrTooLarge = fmt.Errorf("a record is larger than the limit of %d MiB", MaxRecordSize>>20)

// Peek returns what the recognisers saw. An error will come again on reading.
func Peek(in *bufio.Reader) []byte {
	head, _ := in.Peek(HeadSize)
	return head
}

// AppendFrom appends n bytes of in, or all that is left together with io.EOF.
// Memory grows with what arrives, so a false n costs nothing.
func AppendFrom(buffer []byte, in io.Reader, n int) ([]byte, error) {
	for goal := len(buffer) + n; len(buffer) < goal; {
		if len(buffer) == cap(buffer) {
			buffer = grow(buffer, 1)
		}
		read, err := in.Read(buffer[len(buffer):min(cap(buffer), goal)])
		buffer = buffer[:len(buffer)+read]
		if err != nil && (len(buffer) < goal || !errors.Is(err, io.EOF)) {
			return buffer, err
		}
	}
	return buffer, nil
}

// AppendLine appends the next line with its end, or the last one together with io.EOF.
func AppendLine(buffer []byte, in *bufio.Reader) ([]byte, error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(buffer)+len(part) > MaxRecordSize {
			return buffer, ErrTooLarge
		}
		if buffer = append(grow(buffer, len(part)), part...); !errors.Is(err, bufio.ErrBufferFull) {
			return buffer, err
		}
	}
}

// grow makes room for n more bytes. A large buffer goes straight to the limit:
// pages that are never filled cost nothing, but each outgrown copy does.
func grow(buffer []byte, n int) []byte {
	need := len(buffer) + n
	if need <= cap(buffer) {
		return buffer
	}
	size := max(4096, 1<<bits.Len(uint(need-1)))
	if largest := MaxRecordSize + 1<<20; size > MaxRecordSize/4 && need <= largest {
		size = largest // with room for the small records before a large one
	}
	return append(make([]byte, 0, size), buffer...)
}
