package jsoncursor

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/ingest/internal/scan"
)

// JSON files are cut into documents without parsing them. A line break never
// lies within a string, so the characters on either side of one can show that
// no valid document continues across it.
func separatesDocuments(before, after byte) bool {
	if before == '}' || before == ']' {
		return after != ',' && after != '}' && after != ']'
	}
	return (after == '{' || after == '[') && before != ',' && before != '[' && before != ':'
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// spaceAround returns the extent of the white space around text[i].
func spaceAround(text []byte, i int) (start, end int) {
	for start = i; start > 0 && isSpace(text[start-1]); {
		start--
	}
	for end = i; end < len(text) && isSpace(text[end]); {
		end++
	}
	return start, end
}

func betweenDocuments(text []byte) scan.Cut {
	for limit := len(text); ; {
		i := scan.LastLineBreak(text[:limit])
		if i < 0 {
			return scan.Cut{}
		}
		start, end := spaceAround(text, i)
		if start > 0 && end < len(text) && separatesDocuments(text[start-1], text[end]) {
			return scan.Cut{At: end}
		}
		limit = start
	}
}

// Documents yields each document with its offset. Documents that share a line
// come as one.
func Documents(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		_, first := spaceAround(text, 0)
		for next := first; next < len(text); {
			i := bytes.IndexByte(text[next:], '\n')
			if i < 0 {
				yield(first, text[first:])
				return
			}
			start, end := spaceAround(text, next+i)
			if end == len(text) || separatesDocuments(text[start-1], text[end]) {
				if !yield(first, text[first:start]) {
					return
				}
				first = end
			}
			next = end
		}
	}
}

// AnyDocument reports whether test holds for the first object of any document
// in head. The object may be cut short.
func AnyDocument(head []byte, test func(c *Cursor) bool) bool {
	var c Cursor
	for _, document := range Documents(head) {
		// Text that ends in a colon or a comma is joined to the document below it.
		for _, start := range []int{0, NextOpening(document, 0)} {
			if c.Reset(bytes.TrimLeft(document[start:], "[ \t\r\n"), 1); c.Next() == jx.Object {
				if test(&c) {
					return true
				}
				break
			}
		}
	}
	return false
}

// NextOpening finds the first line after text[from] that begins with a brace or
// a bracket, or else the end.
func NextOpening(text []byte, from int) int {
	for {
		i := bytes.IndexByte(text[from:], '\n')
		if from += i + 1; i < 0 || from == len(text) {
			return len(text)
		}
		if text[from] == '{' || text[from] == '[' {
			return from
		}
	}
}

// LargeDocument is the size from which a document is read in parts.
const LargeDocument = 16 << 20

// CutList cuts between documents, and also within a large one, so that it need
// not fit in memory. That must be an array, or begin with one under any of keys.
func CutList(keys ...string) func(text []byte) scan.Cut {
	return func(text []byte) scan.Cut {
		if end := betweenDocuments(text); end.At > 0 || len(text) < LargeDocument {
			return end
		}
		// A null makes the comma at the cut valid; it stands for no record.
		c, end := Cursor{Data: text}, scan.Cut{Closing: "null]"}
		for wrappers := 0; !c.Take('['); wrappers++ {
			if wrappers == 2 || !c.Take('{') || !c.readKey() {
				return scan.Cut{}
			}
			if !IsWrapper(c.Key, c.Next()) && !slices.Contains(keys, string(c.Key)) {
				return scan.Cut{}
			}
			end.Closing, end.Opening = end.Closing+"}", fmt.Sprintf("%s{%q:", end.Opening, c.Key)
		}
		end.Opening += "["
		for c.Skip(); c.more(']'); c.Skip() {
			end.At = c.Pos
		}
		return end
	}
}

// HasKeys stops as soon as it has seen them all.
func HasKeys(c *Cursor, keys ...string) bool {
	missing := 1<<len(keys) - 1
	for key := range c.Fields() {
		for i := range keys {
			if string(key) == keys[i] {
				missing &^= 1 << i
			}
		}
		if missing == 0 {
			return true
		}
		c.Skip()
	}
	return false
}

// IsWrapper knows the objects that query APIs put around a document.
func IsWrapper(key []byte, value jx.Type) bool {
	return value == jx.Object && (string(key) == "trace" || string(key) == "result")
}
