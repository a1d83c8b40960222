package clocklog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// goVectorPatterns are the headers that GoVector writes when it merges logs.
var goVectorPatterns = []string{
	`(?<host>\S*) (?<clock>{.*})\n(?<event>.*)`,
	`(?<timestamp>\d+) (?<host>\S*) (?<clock>{.*})\n(?<event>.*)`,
}

var shiVizHeader = regexp.MustCompile(`\A\s*[^\n]*\(\?P?<(?:host|clock|event)>`)

// IsShiViz leaves a log to the other readers if the pattern matches nothing in
// it, so that one folder may hold both kinds.
func IsShiViz(head []byte, options pipeline.Options) bool {
	return hasHeader(head) || options.Pattern != "" && firstMatch(options.Pattern, head) >= 0
}

// hasHeader reports whether the first line is a pattern, and no JSON log line
// that quotes one.
func hasHeader(head []byte) bool {
	return shiVizHeader.Match(head) && !bytes.HasPrefix(bytes.TrimSpace(head), []byte(`{"`))
}

func ReadShiViz(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	line := 1
	if head := scan.Peek(in); hasHeader(head) {
		pattern, rest, _ := bytes.Cut(bytes.TrimLeft(head, " \t\r\n"), scan.Newline)
		// Line 2 is the delimiter, unless it was left out and the log begins there.
		delimiter, log, _ := bytes.Cut(rest, scan.Newline)
		if options.Pattern = cmp.Or(options.Pattern, string(bytes.TrimSpace(pattern))); beginsLog(options.Pattern, rest, len(delimiter)) {
			delimiter, log = nil, rest
		}
		if delimiter = bytes.TrimSpace(delimiter); len(delimiter) > 0 {
			options.Delimiter = cmp.Or(options.Delimiter, "^(?:"+string(delimiter)+")$")
		}
		if err := ValidateExpressions(options.Pattern, options.Delimiter); err != nil {
			return fmt.Errorf("header: %w", err)
		}
		header := head[:len(head)-len(log)]
		line += bytes.Count(header, scan.Newline)
		if _, err := in.Discard(len(header)); err != nil {
			return err
		}
	}
	if options.Pattern = cmp.Or(options.Pattern, eventFirstPattern); slices.Contains(goVectorPatterns, options.Pattern) {
		return scanGoVector(p, in, options, line)
	}
	return scanPattern(p, in, options, line)
}

// beginsLog reports whether an event starts within the first bytes of text.
func beginsLog(source string, text []byte, within int) bool {
	if scan.IsBlank(text[:within]) {
		return false
	}
	start := firstMatch(source, text)
	return start >= 0 && start < within
}

// firstMatch gives the offset of the first event, or -1.
func firstMatch(source string, text []byte) int {
	pattern, err := compilePattern(source)
	if err != nil {
		return -1
	}
	if match := pattern.find(append([]byte{'\n'}, scan.NormalizeLines(text)...), 1); match != nil {
		return match[0] - 1
	}
	return -1
}

// scanPattern holds the whole log in memory, since a match may be of any length.
func scanPattern(p *pipeline.Pipeline, in io.Reader, options pipeline.Options, firstLine int) error {
	pattern, err := compilePattern(options.Pattern)
	if err != nil {
		return err
	}
	// find needs a character before the first.
	text, err := scan.AppendFrom([]byte{'\n'}, in, scan.MaxRecordSize+1)
	if err == nil {
		return fmt.Errorf("a log read with a pattern is larger than the limit of %d MiB", scan.MaxRecordSize>>20)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	text = scan.NormalizeLines(text)
	s := patternScanner{clockLog{p: p, options: options, extras: pattern.extras}, pattern, scan.LineCounter{Text: text, Line: firstLine - 1}}
	start := 1
	if options.Delimiter != "" {
		delimiter, err := CompileRegexp("delimiter", options.Delimiter)
		if err != nil {
			return err
		}
		for _, match := range delimiter.FindAllIndex(text[1:], -1) {
			if err := s.scan(text[:1+match[0]], start); err != nil {
				return err
			}
			s.delimiter()
			start = 1 + match[1]
		}
	}
	if err := s.scan(text, start); err != nil {
		return err
	}
	if s.executions == 0 {
		return fmt.Errorf("%w: the pattern matches nothing", pipeline.ErrNoRecords)
	}
	return s.finish()
}

type patternScanner struct {
	clockLog
	pattern *pattern
	lines   scan.LineCounter
}

// scan reads one execution, which is text from start on.
func (s *patternScanner) scan(text []byte, start int) error {
	parts := make([][]byte, fixedParts+len(s.extras))
	for start < len(text) {
		match := s.pattern.find(text, start)
		if match == nil {
			break
		}
		s.between(text[:match[0]], start)
		s.pattern.fill(parts, text, match)
		if err := s.add(s.lines.At(match[0]), parts); err != nil {
			return err
		}
		if s.begun && !s.chosen() {
			return nil
		}
		start = max(match[1], match[0]+1)
	}
	s.between(text, min(start, len(text)))
	return nil
}

func (s *patternScanner) between(text []byte, start int) {
	for line := range bytes.Lines(text[start:]) {
		s.unmatched(s.lines.At(start), line)
		start += len(line)
	}
}
