package causal_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	causal "github.com/causal/causal/sdk/go"
)

// buyer is a request whose accesses are spans, spans around a traced statement, or log records.
type buyer struct {
	ctx    context.Context
	tx     *causal.Tx
	access func(ctx context.Context, event causal.Event, statement string)
}

func (b buyer) read() { b.access(b.ctx, causal.Read("stock:1"), "SELECT n FROM stock WHERE id = $1") }
func (b buyer) write() {
	b.access(b.ctx, causal.Write("stock:1"), "UPDATE stock SET n = $1 WHERE id = $2")
}
func (b buyer) commit(err error) { _ = b.tx.Commit(func() error { return err }) }

// trade runs two buyers, each in a transaction, and returns what is more than latent.
func trade(t *testing.T, form string, steps func(a, b buyer)) []string {
	d, sampled := newDump(t), form != "logs"
	n := newNode("shop", causal.WithEventLog(d.log("shop")))
	var buyers [2]buyer
	var requests [2]trace.Span
	for i := range buyers {
		ctx := t.Context()
		if !sampled {
			ctx = trace.ContextWithRemoteSpanContext(ctx, trace.SpanContext{}.WithTraceID(trace.TraceID{byte(i + 1)}).WithSpanID(trace.SpanID{1}))
		}
		ctx, requests[i] = n.tracer.Start(ctx, "buy")
		buyers[i].ctx, buyers[i].tx = n.BeginTx(ctx)
		buyers[i].access = func(ctx context.Context, event causal.Event, statement string) {
			if !sampled {
				n.Record(ctx, event)
				return
			}
			ctx, end := n.Begin(ctx, event)
			if form == "statements" {
				_, query := n.tracer.Start(ctx, "query", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
					attribute.String("db.system.name", "postgresql"), attribute.String("server.address", "db"), attribute.String("db.query.text", statement)))
				query.End()
			}
			end(nil)
		}
	}
	steps(buyers[0], buyers[1])
	requests[0].End()
	requests[1].End()
	run := d.analyze(n)
	for _, w := range run.Warnings() {
		if w.Code == "bad-annotation" {
			t.Error(w.Message)
		}
	}
	return slices.DeleteFunc(conflictsOf(t, run), func(c string) bool { return c[:len("latent")] == "latent" })
}

func TestTransactions(t *testing.T) {
	const none, confirmed, possible = "", "confirmed lost-update stock:1", "possible lost-update stock:1"
	for name, test := range map[string]struct {
		end             func(b buyer)
		inSpans, inLogs string
	}{
		"commit":                     {func(b buyer) { b.commit(nil) }, confirmed, confirmed},
		"commit, deferred rollback":  {func(b buyer) { b.commit(nil); b.tx.Rollback() }, confirmed, confirmed},
		"rollback":                   {func(b buyer) { b.tx.Rollback() }, none, none},
		"a write after the rollback": {func(b buyer) { b.tx.Rollback(); b.write() }, confirmed, confirmed},
		"refused commit":             {func(b buyer) { b.commit(errors.New("could not serialize")) }, none, possible},
		"commit that timed out":      {func(b buyer) { b.commit(context.DeadlineExceeded) }, possible, possible},
		"no end":                     {func(buyer) {}, possible, possible},
	} {
		for form, want := range map[string]string{"spans": test.inSpans, "statements": test.inSpans, "logs": test.inLogs} {
			got := trade(t, form, func(a, b buyer) {
				a.read()
				b.read()
				a.write()
				a.commit(nil)
				b.write()
				test.end(b)
			})
			if !slices.Equal(got, slices.DeleteFunc([]string{want}, func(c string) bool { return c == none })) {
				t.Errorf("%s, in %s: got %q, want %q", name, form, got, want)
			}
		}
	}
}

// B reads after A's write but before A's commit. Only a span shows that the commit had not begun.
func TestAChangeTakesEffectAtItsCommit(t *testing.T) {
	for form, want := range map[string]bool{"spans": true, "logs": false} {
		got := trade(t, form, func(a, b buyer) {
			a.read()
			a.write()
			b.read()
			a.commit(nil)
			b.write()
			b.commit(nil)
		})
		if len(got) != 1 || (got[0] == "confirmed lost-update stock:1") != want {
			t.Errorf("in %s: got %q", form, got)
		}
	}
}
