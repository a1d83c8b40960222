package applog

import (
	"bufio"
	"bytes"
	"regexp"
	"strings"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest/internal/clocklog"
	"github.com/causal/causal/ingest/internal/pipeline"
	"github.com/causal/causal/ingest/internal/scan"
)

// LinePattern returns the expression if it describes a line of a plain text
// log, and not a ShiViz entry: it has the group message, and no clock.
func LinePattern(source string) *regexp.Regexp {
	re, err := clocklog.CompileRegexp("pattern", source)
	if err != nil {
		return nil
	}
	hasMessage := false
	for _, name := range re.SubexpNames() {
		if strings.EqualFold(name, "clock") {
			return nil
		}
		hasMessage = hasMessage || strings.EqualFold(name, "message")
	}
	if !hasMessage {
		return nil
	}
	return re
}

func IsText(head []byte, options pipeline.Options) bool {
	return options.Line != nil && options.Line.Match(scan.NormalizeLines(head))
}

// ReadText takes a line's named groups for the fields of a structured log.
func ReadText(p *pipeline.Pipeline, in *bufio.Reader, options pipeline.Options) error {
	var keys [][]byte
	for _, name := range options.Line.SubexpNames() {
		if lower := strings.ToLower(name); lower == "message" {
			name = "log" // as in a container's wrapping, it may hold fields or ids
		} else if attribute := mappedAttributes[lower]; attribute != "" {
			name = attribute
		}
		keys = append(keys, []byte(name))
	}
	return readLines(p, in, afterLastLine, func(b *logBuilder) func([]byte, int) {
		return func(line []byte, number int) {
			if line == nil {
				return
			}
			groups := options.Line.FindSubmatch(line)
			if groups == nil {
				b.PassOver(number, line)
				return
			}
			b.reset()
			for i, text := range groups {
				if text = bytes.TrimSpace(text); len(keys[i]) > 0 && len(text) > 0 {
					b.add(b.role(keys[i]), event.String, text)
				}
			}
			b.build(b.NextSource(number))
		}
	})
}
