// Package declared is the adapter for what users say themselves, by causal.*
// attributes or by rules.
package declared

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

// Declarations makes operations of annotated records, one process after another.
type Declarations struct {
	*call.Reader
	store     *history.Store
	openWaits map[string][]*history.Wait
	// open has the process's transactions that have not ended, by id.
	open map[string]*history.Transaction
	// begun lists all its transactions, and firstOperation is where its operations begin.
	begun          []*history.Transaction
	firstOperation int
}

// New returns Declarations that write to a reader's history.
func New(r *call.Reader) *Declarations {
	return &Declarations{Reader: r, store: r.Store(history.Store{}), openWaits: map[string][]*history.Wait{}, open: map[string]*history.Transaction{}}
}

// EndProcess forgets the requests for locks that are still open, and settles the transactions.
func (d *Declarations) EndProcess() {
	clear(d.openWaits)
	d.settleTransactions()
}

// Annotated takes an event with causal.op. It reports false when the resource
// is left to the statement on the same span.
func (d *Declarations) Annotated(id graph.ID) bool {
	attrs := d.Attrs(id)
	name, resource := strings.ToLower(strings.TrimSpace(attrs.Text(attr.Op))), attrs.Text(attr.Resource)
	op, known := history.ParseOp(name)
	switch tx := transactionOf(attrs); {
	case (name == attr.OpCommit || name == attr.OpRollback) && tx != "":
		d.endTransaction(tx, id, name == attr.OpCommit)
		return d.Events[id].Marks&graph.HasStore == 0
	case resource == "" && d.Events[id].Marks&graph.HasStore != 0:
		return false
	case name == "" && resource == "":
	case !known || resource == "" || op == history.Apply && attrs.Text(attr.Command) == "":
		d.Warnings.Add("bad-annotation", 1, func() string {
			return fmt.Sprintf("records have an unknown causal.op, or lack causal.resource, causal.command or causal.tx, and were not checked (first: op %q, resource %q, %s)",
				name, resource, d.Source(id))
		})
	default:
		o := d.add(id, op, resource, attrs.Text(attr.Version), strings.EqualFold(attrs.Text(attr.LockMode), attr.LockShared))
		if tx != "" && op.OnData() {
			d.join(tx, o)
		}
	}
	return true
}

// ByRule reports whether a rule declares a span to be an operation.
func (d *Declarations) ByRule(span graph.SpanIndex) bool {
	s, selected := &d.Spans[span], false
	for i := range d.Rules.Accesses {
		rule := &d.Rules.Accesses[i]
		lookup := d.Select(&rule.Selector, span, call.Statement(s.Record.Attrs))
		if lookup == nil {
			continue
		}
		resource := rule.Resource.Fill(lookup)
		if selected = true; resource == "" {
			continue
		}
		if d.Used(rule.Line); rule.Op != rules.OpHold {
			op, _ := history.ParseOp(rule.Op)
			d.add(s.Start, op, resource, rule.Version.Fill(lookup), rule.Shared)
			return true
		}
		acquire := d.New(s.Start, history.Acquire, d.store, resource)
		acquire.Done, acquire.End = s.Start, s.Start
		hold := d.Hold(acquire, history.Declared)
		if hold.Shared = rule.Shared; s.End != graph.None {
			hold.Release, hold.To, hold.Until = d.New(s.End, history.Release, d.store, resource), s.End, s.End
		}
		return true
	}
	if selected {
		d.Warnings.Add("rule-incomplete", 1, func() string {
			return fmt.Sprintf("spans match a rule but lack an attribute that its resource needs (first: %q, %s)", s.Record.Name, s.Record.Source)
		})
	}
	return false
}

func (d *Declarations) add(id graph.ID, op history.Op, resource, version string, shared bool) *history.Operation {
	o, attrs := d.New(id, op, d.store, resource), d.Attrs(id)
	switch outcome := d.Outcome(id); {
	case op == history.Acquire && outcome == history.Done:
		hold := d.Acquire(o, history.Declared)
		if lease, err := time.ParseDuration(attrs.Text(attr.LockLease) + "ms"); err == nil {
			hold.Lease = max(0, lease)
		}
		if wait := d.endWait(o); wait != nil {
			wait.Granted, hold.Asked = hold, wait.Ask.Start
		}
		hold.Shared = shared
	case op == history.Release && d.Release(o) != nil:
	case op == history.Release || op == history.Acquire:
		if wait := d.endWait(o); wait != nil {
			wait.Ask.Drop()
		}
	case op == history.Ask:
		if outcome == history.Done {
			wait := &history.Wait{Ask: o, Shared: shared}
			d.AddWait(wait)
			d.openWaits[resource] = append(d.openWaits[resource], wait)
		}
	case op == history.Apply:
		o.Shape, o.Value = &history.Shape{Command: attrs.Text(attr.Command)}, attrs.Text(attr.Output)
		d.Add(o, history.Done)
	default:
		o.Value = attrs.Text(attr.Value)
		d.SetVersion(o, version)
		d.Add(o, outcome)
	}
	return o
}

// endWait takes the request that an acquire or a withdrawal answers: the oldest
// of its trace, else the only one of its process.
func (d *Declarations) endWait(o *history.Operation) *history.Wait {
	const searched = 1024
	open := d.openWaits[o.Key]
	from := max(0, len(open)-searched)
	at := slices.IndexFunc(open[from:], func(w *history.Wait) bool { return d.Events[w.Ask.Start].Trace == d.Events[o.Start].Trace })
	if at < 0 && len(open) != 1 {
		return nil
	}
	at = from + max(at, 0)
	wait := open[at]
	d.openWaits[o.Key] = slices.Delete(open, at, at+1)
	return wait
}
