// Package web is the adapter for HTTP, whose paths are resources on request.
package web

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/event"
)

// Paths makes operations of HTTP spans.
type Paths struct {
	*call.Reader
	reads   []*history.Operation
	changed map[string]bool
}

// New returns Paths that write to a reader's history.
func New(r *call.Reader) *Paths { return &Paths{Reader: r, changed: map[string]bool{}} }

var ops = map[string]history.Op{"GET": history.Read, "PUT": history.Write, "PATCH": history.Write, "DELETE": history.Write}

// Visit takes any span.
func (p *Paths) Visit(span graph.SpanIndex) {
	s := &p.Spans[span]
	attrs := s.Record.Attrs
	method := strings.ToUpper(attrs.Text("http.request.method", "http.method"))
	op, known := ops[method]
	path := history.URLPath(attrs)
	if !known || path == "" {
		return
	}
	// Each server has its own paths.
	scope := history.Scope{System: "http", Namespace: p.Processes[s.Process].Service}
	if s.Kind == event.Client {
		scope.Namespace = attrs.Text("server.address", "net.peer.name", "http.host")
	}
	o := p.New(s.Start, op, p.Store(history.Store{Scope: scope}), path)
	if s.Kind == event.Server && s.Parent != graph.None {
		o.Request = p.RequestOf(s.Parent)
	}
	if method == "DELETE" {
		o.Flags |= history.Deletes | history.Idempotent
	}
	outcome := p.Outcome(s.Start)
	if status := attrs.Text("http.response.status_code", "http.status_code"); outcome == history.Done && status >= "300" {
		outcome = history.Refused
	}
	if p.Add(Conditionally(o, attrs), outcome); op == history.Read {
		p.reads = append(p.reads, o)
	} else if o.Stands() {
		p.changed[path] = true
	}
}

// Finish drops the reads of paths that nothing changes.
func (p *Paths) Finish() {
	for _, read := range p.reads {
		if !p.changed[read.Key] {
			read.Drop()
		}
	}
}

// Conditionally makes a write with a recorded precondition a CAS.
func Conditionally(o *history.Operation, attrs event.Attrs) *history.Operation {
	if o.Op == history.Write && attrs.Text("http.request.header.if-match", "http.request.header.if_match",
		"http.request.header.if-none-match", "http.request.header.if_none_match") != "" {
		o.Op = history.CAS
	}
	return o
}
