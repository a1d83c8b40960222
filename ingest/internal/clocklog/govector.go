package clocklog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-faster/jx"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// A stamp is the first of a GoVector entry's two lines: an optional time, the
// host and its clock. The second line is the message.
type stamp struct{ before, timestamp, host, clock []byte }

// cutStamp takes any line with a word and then a brace, even one cut short.
func cutStamp(line []byte) (s stamp, ok bool) {
	i := bytes.Index(line, []byte(" {"))
	if i < 0 {
		return s, false
	}
	s.host, s.clock = bytes.TrimSpace(line[:i]), bytes.TrimSpace(line[i:])
	if j := bytes.LastIndexAny(s.host, " \t"); j >= 0 {
		s.before, s.host = bytes.TrimSpace(s.host[:j]), s.host[j+1:]
	}
	if _, ok := scan.ParseDigits(s.before); ok {
		s.before, s.timestamp = nil, s.before
	}
	return s, true
}

// namesHost is a quick sign of a real stamp; the workers check it fully.
func (s stamp) namesHost() bool {
	return len(s.host) > 0 && bytes.Contains(s.clock, s.host) && bytes.HasSuffix(s.clock, []byte{'}'})
}

// isStamp is strict, so that other logs with JSON in them do not pass.
func isStamp(line []byte) bool {
	s, ok := cutStamp(line)
	if !ok || len(s.before) > 0 || len(s.host) == 0 || len(s.clock) <= len("{}") || !jx.Valid(s.clock) {
		return false
	}
	return new(pipeline.Worker).CheckClock(s.clock, nil) == nil
}

// goVectorPreamble is how many lines may come before the first stamp.
const goVectorPreamble = 50

func firstStamp(head []byte) (lines [][]byte, index int) {
	lines = bytes.SplitN(head, scan.Newline, goVectorPreamble+2)
	return lines, slices.IndexFunc(lines[:min(len(lines), goVectorPreamble)], isStamp)
}

// HasStamp tells a GoVector log from the kind of log that its messages look like.
func HasStamp(head []byte) bool {
	lines, first := firstStamp(head)
	if first < 0 {
		return false
	}
	stamp, _ := cutStamp(lines[first])
	return stamp.namesHost()
}

func IsGoVector(head []byte, _ pipeline.Options) bool {
	_, index := firstStamp(head)
	return index >= 0
}

const eventFirstPattern = `(?<event>.*)\n(?<host>\S*) (?<clock>{.*})`

var errLayout = errors.New("cannot tell whether each message follows its clock or precedes it: " +
	"use --input-format govector if it follows, or --pattern '" + eventFirstPattern + "'")

// eventComesFirst tells ShiViz's default layout, in which each message is above
// its clock, from GoVector's with a title.
func eventComesFirst(head []byte) (bool, error) {
	lines, first := firstStamp(head)
	switch {
	case first <= 0, scan.IsBlank(lines[first-1]), isExecutionMark(lines[first-1]),
		first+1 < len(lines) && bytes.HasPrefix(lines[first+1], []byte("Initialization Complete")):
		return false, nil
	case len(head) < scan.HeadSize:
		text := bytes.TrimSpace(head)
		return isStamp(text[bytes.LastIndexByte(text, '\n')+1:]), nil
	case scan.IsBlank(lines[0]): // ShiViz's header, asking for its default
		return true, nil
	}
	return false, errLayout
}

func ReadGoVector(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	if options.Format == "" {
		eventFirst, err := eventComesFirst(scan.Peek(in))
		if err != nil {
			return err
		}
		if eventFirst {
			options.Pattern, options.Delimiter = eventFirstPattern, cmp.Or(options.Delimiter, executionMark)
			return scanPattern(p, in, options, 1)
		}
	}
	return scanGoVector(p, in, options, 1)
}

// executionMark matches the lines of isExecutionMark.
const executionMark = `^[ \t]*=== .* ===[ \t]*$`

// isExecutionMark knows the line with which GoVector begins each run when it
// appends to a file.
func isExecutionMark(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.HasPrefix(line, []byte("=== ")) && bytes.HasSuffix(line, []byte(" ==="))
}

// scanGoVector reads GoVector's layout as a stream, with no regular expression.
func scanGoVector(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options, firstLine int) error {
	s := goVectorScanner{clockLog: clockLog{p: p, options: options}, isDelimiter: isExecutionMark}
	if options.Delimiter != "" {
		delimiter, err := CompileRegexp("delimiter", options.Delimiter)
		if err != nil {
			return err
		}
		s.isDelimiter = func(line []byte) bool { return delimiter.Match(line) }
	}
	var line []byte
	for number := firstLine; ; number++ {
		var err error
		if line, err = scan.AppendLine(line[:0], in); errors.Is(err, scan.ErrTooLarge) {
			return fmt.Errorf("line %d: %w", number, err)
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(line) == 0 {
			break
		}
		if err := s.scan(number, bytes.TrimSuffix(bytes.TrimSuffix(line, scan.Newline), []byte{'\r'})); err != nil {
			return err
		}
	}
	if err := s.complete(nil); err != nil {
		return err
	}
	return s.finish()
}

type goVectorScanner struct {
	clockLog
	isDelimiter func(line []byte) bool
	// waiting is the stamp on line stampLine, which lacks its message. It
	// points into text.
	waiting   stamp
	stampLine int
	text      []byte
}

func (s *goVectorScanner) scan(number int, line []byte) error {
	if s.stampLine > 0 {
		// A doubtful stamp may be the rest of a long message, and must not take
		// a real one for its own message. Nor must one whose message is missing.
		next, ok := cutStamp(line)
		if !ok || !next.namesHost() || !isStamp(line) {
			return s.complete(line)
		}
		if err := s.complete(nil); err != nil {
			return err
		}
	}
	if s.isDelimiter(line) {
		s.delimiter()
		return nil
	}
	s.text = append(s.text[:0], line...)
	if stamp, ok := cutStamp(s.text); ok && (stamp.namesHost() || len(stamp.before) == 0) {
		s.waiting, s.stampLine = stamp, number
	} else if _, onlyTime := scan.ParseDigits(bytes.TrimSpace(line)); !onlyTime || !bytes.HasSuffix(line, []byte("  ")) {
		s.unmatched(number, line) // the exception is the empty stamp above an execution mark
	}
	return nil
}

func (s *goVectorScanner) complete(message []byte) error {
	line := s.stampLine
	if s.stampLine = 0; line == 0 {
		return nil
	}
	s.unmatched(line, s.waiting.before)
	parts := [fixedParts][]byte{partHost: s.waiting.host, partClock: s.waiting.clock, partEvent: message, partTimestamp: s.waiting.timestamp}
	return s.add(line, parts[:])
}
