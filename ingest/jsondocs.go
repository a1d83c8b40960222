package ingest

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/go-faster/jx"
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

func betweenDocuments(text []byte) cut {
	for limit := len(text); ; {
		i := lastLineBreak(text[:limit])
		if i < 0 {
			return cut{}
		}
		start, end := spaceAround(text, i)
		if start > 0 && end < len(text) && separatesDocuments(text[start-1], text[end]) {
			return cut{at: end}
		}
		limit = start
	}
}

// documents yields each document with its offset. Documents that share a line
// come as one.
func documents(text []byte) iter.Seq2[int, []byte] {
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

// anyDocument reports whether test holds for the first object of any document
// in head. The object may be cut short.
func anyDocument(head []byte, test func(c *cursor) bool) bool {
	var c cursor
	for _, document := range documents(head) {
		// Text that ends in a colon or a comma is joined to the document below it.
		for _, start := range []int{0, nextOpening(document, 0)} {
			if c.reset(bytes.TrimLeft(document[start:], "[ \t\r\n"), 1); c.next() == jx.Object {
				if test(&c) {
					return true
				}
				break
			}
		}
	}
	return false
}

// nextOpening finds the first line after text[from] that begins with a brace or
// a bracket, or else the end.
func nextOpening(text []byte, from int) int {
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

// largeDocument is the size from which a document is read in parts.
const largeDocument = 16 << 20

// cutList cuts between documents, and also within a large one, so that it need
// not fit in memory. That must be an array, or begin with one under any of keys.
func cutList(keys ...string) func(text []byte) cut {
	return func(text []byte) cut {
		if end := betweenDocuments(text); end.at > 0 || len(text) < largeDocument {
			return end
		}
		// A null makes the comma at the cut valid; it stands for no record.
		c, end := cursor{data: text}, cut{closing: "null]"}
		for wrappers := 0; !c.take('['); wrappers++ {
			if wrappers == 2 || !c.take('{') || !c.readKey() {
				return cut{}
			}
			if !isWrapper(c.key, c.next()) && !slices.Contains(keys, string(c.key)) {
				return cut{}
			}
			end.closing, end.opening = end.closing+"}", fmt.Sprintf("%s{%q:", end.opening, c.key)
		}
		end.opening += "["
		for c.skip(); c.more(']'); c.skip() {
			end.at = c.pos
		}
		return end
	}
}

// hasKeys stops as soon as it has seen them all.
func hasKeys(c *cursor, keys ...string) bool {
	missing := 1<<len(keys) - 1
	for key := range c.fields() {
		for i := range keys {
			if string(key) == keys[i] {
				missing &^= 1 << i
			}
		}
		if missing == 0 {
			return true
		}
		c.skip()
	}
	return false
}

// isWrapper knows the objects that query APIs put around a document.
func isWrapper(key []byte, value jx.Type) bool {
	return value == jx.Object && (string(key) == "trace" || string(key) == "result")
}
