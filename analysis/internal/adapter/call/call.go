// Package call is what every adapter starts from: a span as a call to a store,
// with what is known of the library that wrote it.
package call

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// Adapter turns the calls to one kind of store into operations.
type Adapter interface {
	// Read takes one request's calls, in order of start.
	Read(calls []*Call)
	// Finish follows the last request. It settles what needs all of them.
	Finish()
}

// Call is one span's call to a store.
type Call struct {
	*graph.Span
	Index   graph.SpanIndex
	Store   *history.Store
	Library *Library
	// Text is its statement, and Collection the table that its attributes name.
	Text, Collection string
	Outcome          history.Outcome
	// Error is all that it says of its failure, in lower case.
	Error string
	// Missed says that its only error is that it found no row or key.
	Missed bool
	// From is when it may have begun to run: its start, or that of its batch.
	From graph.ID
	// Transaction, Outcomes and DigestKey are set by a driver's wrapper, as package attr says.
	Transaction, DigestKey string
	Outcomes               []string
	// Twin is another library's span for the same call, which may have values that this one lacks.
	Twin *Call

	resource, version, result string
}

// Wrapped reports whether a driver's wrapper recorded it.
func (c *Call) Wrapped() bool { return c.Transaction != "" || c.Outcomes != nil }

// List reads an attribute that is a list of texts, or a single one.
func List(text string) (list []string) {
	if text != "" && json.Unmarshal([]byte(text), &list) != nil {
		return []string{text}
	}
	return list
}

// Operation is the name of what it did, by its attributes.
func (c *Call) Operation() string {
	return c.Record.Attrs.Text("db.operation.name", "db.operation", "rpc.method")
}

// Reader is what the adapters share.
type Reader struct {
	*history.Builder
	Rules *rules.File
	// Digester is nil unless the user gave the key of the wrappers' digests.
	Digester  *attr.Digester
	usedRules map[int]bool // by line
	libraries map[string]*Library
	origins   map[origin]*history.Store
}

// NewReader returns a Reader that writes to a history.
func NewReader(b *history.Builder, file *rules.File) *Reader {
	return &Reader{Builder: b, Rules: file, usedRules: map[int]bool{}, libraries: map[string]*Library{}, origins: map[origin]*history.Store{}}
}

// Statement is the text of a span's statement, or "".
func Statement(attrs event.Attrs) string { return attrs.Text("db.query.text", "db.statement") }

// Call describes a span.
func (r *Reader) Call(span graph.SpanIndex) Call {
	s := &r.Spans[span]
	c := Call{Span: s, Index: span, From: s.Start, Library: r.libraries[s.Record.Scope]}
	if c.Library == nil {
		c.Library = LibraryOf(s.Record.Scope)
		r.libraries[s.Record.Scope] = c.Library
	}
	facts := readFacts(s.Record.Attrs)
	c.Text, c.Collection, c.Store = facts.text, facts.collection, r.storeOf(s, &facts)
	c.resource, c.version, c.result = facts.resource, facts.version, facts.result
	c.Transaction, c.Outcomes, c.DigestKey = facts.transaction, List(facts.outcomes), facts.digestKey
	c.Outcome, c.Error = outcomeOf(s, facts.errorType)
	c.Missed = c.Outcome == history.Done && c.Error != ""
	return c
}

// Operation makes an operation of a call. The span's causal.resource and
// causal.version override what its statement says.
func (r *Reader) Operation(c *Call, op history.Op, key string) *history.Operation {
	o := r.New(c.Start, op, c.Store, key)
	if o.Visible = c.From; op == history.Read {
		o.Answer = c.result
	}
	if c.resource != "" {
		o.Store, o.Key = r.Store(history.Store{}), c.resource
	}
	r.SetVersion(o, c.version)
	return o
}

// Unparsed adds an operation for a call that is not understood, so that it is counted.
func (r *Reader) Unparsed(c *Call, table string, mayChange bool) *history.Operation {
	op := history.Read
	if mayChange {
		op = history.Update
	}
	o := r.Operation(c, op, "")
	if o.Shape = (&history.Shape{Table: table, Others: op.Action(), Statement: c.Text}); o.Key == "" {
		o.Flags |= history.Unparsed
	}
	r.Add(o, c.Outcome)
	return o
}

// InTurn yields a request's calls in the order in which they were made. Where
// coarse times give several one start, a long one must be the last, and the
// others go by their rank, which is asked for only once those before are done.
func (r *Reader) InTurn(calls []*Call, rank func(c *Call, tied []*Call) int) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for len(calls) > 0 {
			const mostTied = 64
			n := 1
			for n < min(len(calls), mostTied) && calls[n].Record.Start == calls[0].Record.Start && calls[n].Record.Start != event.NoTime {
				n++
			}
			if tied := calls[:n]; n > 1 {
				ranks := make(map[*Call]int, n)
				for _, c := range tied {
					if ranks[c] = rank(c, tied); c.Record.End-c.Record.Start >= r.Resolution(c.Start) {
						ranks[c] += mostTied
					}
				}
				slices.SortStableFunc(tied, func(a, b *Call) int { return cmp.Compare(ranks[a], ranks[b]) })
			}
			for _, c := range calls[:n] {
				if !yield(c) {
					return
				}
			}
			calls = calls[n:]
		}
	}
}

// Begins reports whether text begins with any of the words.
func Begins(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(text, word) })
}

// Mentions reports whether text contains any of the words.
func Mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
