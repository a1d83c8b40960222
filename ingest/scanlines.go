package ingest

import (
	"bytes"
	"fmt"
)

var newline = []byte{'\n'}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

const byteOrderMark = "\uFEFF"

// trimLine also drops the mark that joining two files leaves within the result.
func trimLine(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
}

// lastLineBreak is bytes.LastIndexByte, which is slow on long lines.
func lastLineBreak(text []byte) int {
	const block = 1024
	for len(text) > block && bytes.IndexByte(text[len(text)-block:], '\n') < 0 {
		text = text[:len(text)-block]
	}
	return bytes.LastIndexByte(text, '\n')
}

func normalizeLines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), newline)
}

// A cut is a place between two records. If it is within a document, closing and
// opening make a whole document of either side.
type cut struct {
	at               int
	closing, opening string
}

// A lineCounter gives the line of each of a rising series of offsets.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	if offset > c.offset {
		c.line += bytes.Count(c.text[c.offset:offset], newline)
		c.offset = offset
	}
	return c.line
}

// quote shows the start of a piece of input in a message.
func quote(text []byte) string { return fmt.Sprintf("%.60q", text) }
