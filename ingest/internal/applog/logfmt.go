package applog

import (
	"bufio"
	"bytes"
	"strconv"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/jsoncursor"
	"github.com/causal/causal/ingest/internal/pipeline"
)

func IsLogfmt(head []byte, options pipeline.Options) bool {
	b, votes := newProbe(options), 0
	for line := range firstLines(head) {
		if b.reset(); line[0] == '{' {
			votes--
		} else if b.addPairs(line) == nil && b.hasLogPairs(0) {
			votes++
		}
	}
	return votes > 0 && !clocklog.HasStamp(head)
}

// hasLogPairs is stricter than looksLikeLog, since a settings file has one pair
// on each line.
func (b *logBuilder) hasLogPairs(first int) bool {
	return len(b.fields) > first+1 && looksLikeLog(b.fields[first:])
}

type logfmtError string

func (e logfmtError) Error() string { return string(e) }

const (
	errNotPairs  = logfmtError("not logfmt")
	errOpenQuote = logfmtError("a quoted value is cut off")
)

// addPairs adds the fields of a logfmt line, which must begin with a pair. It
// takes what loggers write rather than one grammar: Go's and JSON's escapes,
// and any character but a space in a bare value.
func (b *logBuilder) addPairs(line []byte) error {
	first := len(b.fields)
	for started := false; len(line) > 0; line, started = bytes.TrimLeft(line, " \t"), true {
		end := 0
		for end < len(line) && line[end] != '=' && line[end] != ' ' && line[end] != '\t' {
			end++
		}
		key := line[:end]
		var value []byte
		switch line = line[end:]; {
		case len(line) > 1 && line[0] == '=' && line[1] == '"':
			var ok bool
			if value, line, ok = cutQuoted(line[1:]); !ok {
				return errOpenQuote
			}
		case len(line) > 0 && line[0] == '=':
			if end = bytes.IndexAny(line, " \t"); end < 0 {
				end = len(line)
			}
			value, line = line[1:end], line[end:]
		case !started:
			return errNotPairs
		default:
			b.addWord(key, first)
			continue
		}
		if !started && (len(key) == 0 || bytes.ContainsAny(key, `"{[,;:`)) {
			return errNotPairs
		}
		if len(value) > 0 {
			b.add(b.role(key), event.String, value)
		}
	}
	return nil
}

// addWord takes a word without a value for more of a message or a time that
// lacks its quotes, and otherwise for a flag.
func (b *logBuilder) addWord(word []byte, first int) {
	if last := len(b.fields) - 1; last >= first && (b.fields[last].meaning == meansMessage || b.fields[last].meaning == meansTime) {
		f := &b.fields[last]
		if !f.copied {
			f.text, f.copied = bytes.Clone(f.text), true
		}
		f.text = append(append(f.text, ' '), word...)
		return
	}
	b.add(b.role(word), event.JSON, []byte("true"))
}

// cutQuoted leaves the escapes of a value as they are if any is invalid.
func cutQuoted(text []byte) (value, rest []byte, ok bool) {
	escaped := false
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			if value = text[1:i]; escaped {
				value = unescape(text[:i+1])
			}
			return value, text[i+1:], true
		}
	}
	return nil, nil, false
}

func unescape(quoted []byte) []byte {
	if plain, err := strconv.Unquote(string(quoted)); err == nil {
		return []byte(plain)
	}
	c := jsoncursor.Cursor{Data: quoted}
	if plain := c.Text(); c.Err == nil {
		return plain
	}
	return quoted[1 : len(quoted)-1]
}

func ReadLogfmt(p *pipeline.Pipeline, in *bufio.Reader, _ pipeline.Options) error {
	return readLines(p, in, afterLastLine, func(b *logBuilder) func([]byte, int) { return b.bareLine })
}
