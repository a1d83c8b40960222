// Package scan holds what all readers do with raw bytes: bounded reads, lines and
// the places to cut between records, and exact numbers.
package scan

import (
	"bytes"
	"fmt"
)

var Newline = []byte{'\n'}

func IsBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

const ByteOrderMark = "\uFEFF"

// TrimLine also drops the mark that joining two files leaves within the result.
func TrimLine(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(ByteOrderMark)))
}

// LastLineBreak is bytes.LastIndexByte, which is slow on long lines.
func LastLineBreak(text []byte) int {
	const block = 1024
	for len(text) > block && bytes.IndexByte(text[len(text)-block:], '\n') < 0 {
		text = text[:len(text)-block]
	}
	return bytes.LastIndexByte(text, '\n')
}

func NormalizeLines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), Newline)
}

// A Cut is a place between two records. If it is within a document, closing and
// opening make a whole document of either side.
type Cut struct {
	At               int
	Closing, Opening string
}

// A LineCounter gives the line of each of a rising series of offsets.
type LineCounter struct {
	Text         []byte
	offset, Line int
}

func (c *LineCounter) At(offset int) int {
	if offset > c.offset {
		c.Line += bytes.Count(c.Text[c.offset:offset], Newline)
		c.offset = offset
	}
	return c.Line
}

// Quote shows the start of a piece of input in a message.
func Quote(text []byte) string { return fmt.Sprintf("%.60q", text) }
