package command

import (
	"slices"
	"strconv"
	"strings"
)

const (
	mask = "?"
	// maxOmitted bounds how many omitted arguments stand in as masks.
	maxOmitted = 32
)

// words are the space-separated parts of a command's arguments.
type words []string

// split appends the words of text to buffer, with a mask for each argument
// that Node's "[N other arguments]" stands for.
func split(buffer words, text string) words {
	omitted := 0
	if head, ok := strings.CutSuffix(text, " other arguments]"); ok {
		open := strings.LastIndexByte(head, '[')
		if n, ok := count(head[open+1:]); ok && open >= 0 {
			text, omitted = strings.TrimSuffix(head[:open], " "), min(n, maxOmitted)
		}
	}
	for more := text != ""; more; {
		var word string
		word, text, more = strings.Cut(text, " ")
		buffer = append(buffer, word)
	}
	for range omitted {
		buffer = append(buffer, mask)
	}
	return buffer
}

// from returns the words from index i on.
func (w words) from(i int) words { return w[min(i, len(w)):] }

// index returns the position of a keyword in any letter case, or the number of words.
func (w words) index(keyword string) int {
	if at := slices.IndexFunc(w, func(word string) bool { return strings.EqualFold(word, keyword) }); at >= 0 {
		return at
	}
	return len(w)
}

func (w words) has(keyword string) bool { return w.index(keyword) < len(w) }

// name returns word i as a key or field, or "" if it is missing or masked.
func (w words) name(i int) string {
	if i >= len(w) || masked(w[i]) {
		return ""
	}
	return w[i]
}

// value returns the words as one value, or "" if it is masked.
func (w words) value() string {
	if len(w) == 0 || w[0] == mask {
		return ""
	}
	return strings.Join(w, " ")
}

// masked reports whether a name, or a segment of it as in "user:?:cart", is
// hidden. The question mark of a URL is no mask.
func masked(name string) bool {
	for i := range len(name) {
		if name[i] == '?' && (i == 0 || !alphanumeric(name[i-1])) && (i+1 == len(name) || !alphanumeric(name[i+1])) {
			return true
		}
	}
	return name == "..."
}

func alphanumeric(b byte) bool { return digit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' }

func digit(b byte) bool { return '0' <= b && b <= '9' }

// count parses a whole number that is not negative.
func count(word string) (int, bool) {
	if word == "" || !digit(word[0]) {
		return 0, false
	}
	n, err := strconv.Atoi(word)
	return n, err == nil
}

const space = " \t\r\n"

func firstWord(text string) string {
	if end := strings.IndexAny(text, space+";"); end >= 0 {
		return text[:end]
	}
	return text
}
