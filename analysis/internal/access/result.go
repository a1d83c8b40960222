package access

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/event"
)

// result is how an operation ended, as far as its span tells.
type result uint8

const (
	done result = iota
	rejected
	unknown // it may have taken effect, or may yet
)

var lostConnection = []string{
	"connection reset", "broken pipe", "eof", "connection closed", "closed network", "bad connection", "invalid connection",
	"econnreset", "lost connection",
}

func (x *extractor) resultOf(id graph.ID) result {
	e := &x.Events[id]
	if e.Type != graph.SpanStart {
		return done
	}
	s := &x.Spans[e.Span]
	if s.End == graph.None {
		return unknown
	}
	if s.Record.Status != event.StatusError && s.Record.Attrs.Text("error.type") == "" {
		return done
	}
	text := strings.ToLower(s.ErrorText() + " " + s.Record.Attrs.Text("error.type"))
	switch {
	case strings.Contains(text, "redis: nil"), strings.Contains(text, "no rows in result"):
		return done
	case s.Outcome() == graph.GaveUp, slices.ContainsFunc(lostConnection, func(w string) bool { return strings.Contains(text, w) }):
		return unknown
	}
	return rejected
}
