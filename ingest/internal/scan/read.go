package scan

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Two of the limits that docs/inputs.md states.
const (
	HeadSize      = 256 << 10 // how much the recognisers see
	MaxRecordSize = 1 << 30   // of anything that has to be held in memory at once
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
			buffer = slices.Grow(buffer, max(len(buffer), 4096))
		}
		read, err := in.Read(buffer[len(buffer):min(cap(buffer), goal)])
		buffer = buffer[:len(buffer)+read]
		if err != nil && (len(buffer) < goal || !errors.Is(err, io.EOF)) {
			return buffer, err
		}
	}
	return buffer, nil
}
