package graph

import (
	"slices"
	"testing"

	"github.com/causal/causal/event"
)

// fileLog adds a log that says of its origin only the file, and what is in origin.
func (s *fixture) fileLog(file, path string, millis float64, origin ...string) *event.Log {
	log := s.log("", path, millis)
	log.Resource = event.NewResource(event.StringAttrs(append(origin, keyFilePath, file)...))
	return log
}

func TestFilesNameProcesses(t *testing.T) {
	var s fixture
	for i, file := range []string{"/d/a/logs/app.log", "/d/b/logs/app.log", "/d/b/logs/app.log.gz", "/d/db.log"} {
		s.fileLog(file, "line", float64(i))
	}
	s.fileLog("/d/all.csv", "line", 0, "host.name", "h1")
	s.fileLog("/d/all.csv", "line", 0, "host.name", "h2")
	var got []string
	for _, p := range s.graph().Processes {
		got = append(got, p.Name)
	}
	if want := []string{"a/logs/app.log", "all.csv/h1", "all.csv/h2", "b/logs/app.log", "db.log"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFileBelongsToTheProcessWhoseSpansItNames(t *testing.T) {
	var s fixture
	s.span("A", "p", server, 0, 100)
	s.span("A", "p/call", client, 10, 90)
	s.span("B", "call/serve", server, 1020, 1080)
	s.fileLog("x.log", "boot", 50)
	s.fileLog("x.log", "serve/named", 1030)
	s.fileLog("x.log", "vague", 1040).Trace = traceID(s.trace)
	g := s.build(t)
	g.want("boot -> serve => named => vague => call.")
	if len(g.Processes) != 2 {
		t.Errorf("processes: %+v", g.Processes)
	}
}

// Its clock may be another's, so its time must not place it among the spans.
func TestLogOfAnUntracedProcessOnlyFollowsItsCause(t *testing.T) {
	var s fixture
	s.span("A", "p", server, 0, 100)
	s.span("A", "p/call", client, 10, 20)
	s.span("A", "p/next", client, 60, 70)
	s.fileLog("callee.log", "call/served", 5)
	s.fileLog("other.log", "vague", 30).Trace = traceID(s.trace)
	s.build(t).want("call => served || next", "p => vague || next")
}

func TestLogsThatNothingTiesAreWarnedOf(t *testing.T) {
	var s fixture
	s.log("A", "x/one", 1)
	s.log("A", "x/two", 2)
	s.build(t).wantWarnings(nil)
	s.log("B", "y/three", 3)
	s.build(t).wantWarnings(counts{"untied-logs": 1})
}
