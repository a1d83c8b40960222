package graph

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

const (
	ms    = int64(time.Millisecond)
	epoch = 1_700_000_000_000 * ms
	never = -1e9 // a time that was not recorded
)

// at turns milliseconds into a recorded time.
func at(millis float64) int64 {
	if millis == never {
		return event.NoTime
	}
	return epoch + int64(millis*1000+0.5)*1000
}

// fixture collects literal records. A span's name is also its id.
type fixture struct {
	spans     []*event.Span
	logs      []*event.Log
	resources map[string]*event.Resource
	trace     string
}

func (s *fixture) resource(process string) *event.Resource {
	if s.resources == nil {
		s.resources = map[string]*event.Resource{}
	}
	if s.resources[process] == nil {
		s.resources[process] = event.NewResource(event.StringAttrs(attr.Process, process))
	}
	return s.resources[process]
}

// spanID spells a name of up to eight bytes as an id.
func spanID(name string) event.SpanID {
	var raw [8]byte
	copy(raw[:], name)
	return event.SpanIDFromBytes(raw[:])
}

func traceID(name string) event.TraceID {
	raw := [16]byte{1}
	copy(raw[1:], name)
	return event.TraceIDFromBytes(raw[:])
}

// span adds a span called "name" or "parent/name" to the current trace.
func (s *fixture) span(process, path string, kind event.Kind, start, end float64, attrs ...string) *event.Span {
	parent, name, nested := strings.Cut(path, "/")
	if !nested {
		parent, name = "", path
	}
	span := &event.Span{
		Trace: traceID(s.trace), ID: spanID(name), Parent: spanID(parent), Name: name, Kind: kind,
		Start: at(start), End: at(end), Resource: s.resource(process), Attrs: event.StringAttrs(attrs...),
	}
	s.spans = append(s.spans, span)
	return span
}

// log adds a line called "body", or "span/body" within the current trace.
func (s *fixture) log(process, path string, millis float64, attrs ...string) *event.Log {
	log := &event.Log{Body: path, Time: at(millis), Resource: s.resource(process), Attrs: event.StringAttrs(attrs...)}
	if span, body, nested := strings.Cut(path, "/"); nested {
		log.Trace, log.Span, log.Body = traceID(s.trace), spanID(span), body
	}
	s.logs = append(s.logs, log)
	return log
}

func linkTo(trace, span string) event.Link {
	return event.Link{Trace: traceID(trace), Span: spanID(span)}
}

func (s *fixture) batch() *event.Batch {
	var batch event.Batch
	var identifier event.LogIdentifier
	for _, span := range s.spans {
		batch.Spans = append(batch.Spans, *span)
	}
	for i, log := range s.logs {
		log.Source = event.Source{File: "fixture.log", Line: uint32(i + 1)}
		identifier.Identify(log)
		batch.Logs = append(batch.Logs, *log)
	}
	return &batch
}

func (s *fixture) graph() *Graph { return Build(event.Merge(s.batch()), Options{}) }

// built is a graph whose events are looked up by label: "x" for a point or a
// span's start, and "x." for a span's end.
type built struct {
	*Graph
	t *testing.T
}

func (s *fixture) build(t *testing.T) built {
	t.Helper()
	g := s.graph()
	checkAgainstBruteForce(t, g)
	return built{g, t}
}

func (g *Graph) label(id ID) string {
	if g.Events[id].Type == SpanEnd {
		return g.Label(id) + "."
	}
	return g.Label(id)
}

func (b built) id(label string) ID {
	b.t.Helper()
	for id := range ID(len(b.Events)) {
		if b.label(id) == label {
			return id
		}
	}
	b.t.Fatalf("no event is called %q", label)
	return None
}

// want checks chains such as "a. => b -> c || d": => is enforced, -> only
// happens before, || is concurrent, and !> is anything but enforced.
func (b built) want(chains ...string) {
	b.t.Helper()
	s := b.NewSearcher()
	for _, chain := range chains {
		for words := strings.Fields(chain); len(words) > 1; words = words[2:] {
			x, y, got := b.id(words[0]), b.id(words[2]), "||"
			switch {
			case s.Enforced(x, y):
				got = "=>"
			case s.HappensBefore(x, y):
				got = "->"
			case s.HappensBefore(y, x):
				got = "<-"
			}
			if got != words[1] && (words[1] != "!>" || got == "=>") {
				b.t.Errorf("%s %s %s, want %s", words[0], got, words[2], words[1])
			}
		}
	}
}

// wantPath checks the explanation "a reason b reason c" of its two ends.
func (b built) wantPath(want string) {
	b.t.Helper()
	words := strings.Fields(want)
	path, _ := b.NewSearcher().Path(b.id(words[0]), b.id(words[len(words)-1]))
	got := words[0]
	for _, edge := range path {
		got += fmt.Sprintf(" %s %s", edge.Reason, b.label(edge.To))
	}
	if got != want {
		b.t.Errorf("the path is %q, want %q", got, want)
	}
}

type counts = map[string]int

func (b built) wantWarnings(want counts) {
	b.t.Helper()
	got := counts{}
	for _, w := range b.Warnings {
		got[w.Code] = w.Count
	}
	if !maps.Equal(got, want) {
		b.t.Errorf("the warnings are %v, want %v", b.Warnings, want)
	}
}

func (b built) wantMention(text string) {
	b.t.Helper()
	if !strings.Contains(fmt.Sprint(b.Warnings), text) {
		b.t.Errorf("no warning mentions %q: %v", text, b.Warnings)
	}
}
