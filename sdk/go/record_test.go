package causal_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/slogtest"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/vclock"
)

func conflictsOf(t *testing.T, run *analysis.Run) (found []string) {
	_, conflicts, err := run.Conflicts(analysis.Filter{})
	check(t, err)
	for c := range conflicts {
		found = append(found, c.Certainty+" "+c.Kind+" "+c.Resource)
	}
	return found
}

func TestAnnotatedCalls(t *testing.T) {
	for name, test := range map[string]struct {
		change func(string, ...attribute.KeyValue) causal.Event
		second error
		want   []string
	}{
		"both write":         {causal.Write, nil, []string{"confirmed lost-update stock:1"}},
		"one is turned down": {causal.Write, errors.New("denied"), nil},
		"compare and swap":   {causal.CAS, errors.New("stale"), nil},
	} {
		nodes := []*node{newNode("a"), newNode("b")}
		var finish []func()
		for i, n := range nodes {
			ctx, request := n.tracer.Start(t.Context(), "buy")
			_, end := n.Begin(ctx, causal.Read("stock:1"))
			end(nil, causal.Version(1), causal.Value(10))
			finish = append(finish, func() {
				_, end := n.Begin(ctx, test.change("stock:1", causal.Value(9)))
				end([]error{nil, test.second}[i], causal.Version(int64(2+i)))
				request.End()
			})
		}
		finish[0]()
		finish[1]()
		if got := conflictsOf(t, newDump(t).analyze(nodes...)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLogsAlone(t *testing.T) {
	for _, handOver := range []bool{true, false} {
		d, ctx := newDump(t), t.Context()
		a, b := causal.New("a", causal.WithEventLog(d.log("a"))).DeclareEventLoop(), causal.New("b", causal.WithEventLog(d.log("b"))).DeclareEventLoop()
		baton := propagation.MapCarrier{}
		for _, clock := range []*causal.Clock{a, b} {
			if handOver && clock == b {
				b.Receive(ctx, "baton", baton)
			}
			clock.Record(ctx, causal.Request("printer"))
			clock.Record(ctx, causal.Acquire("printer"))
			clock.Record(ctx, causal.State(attribute.Bool("printing", true)))
			clock.Token() // a tick that no log shows is no missing event
			clock.Record(ctx, causal.State(attribute.Bool("printing", false)))
			clock.Record(ctx, causal.Release("printer"))
			clock.Send(ctx, "baton", baton)
		}
		run := d.analyze()
		expectNoWarnings(t, run)
		both := must(run.Cuts().Possibly(`count(processes, .printing == true) == 2`, analysis.CutScope{})).Verdict
		got := strings.Join(append(conflictsOf(t, run), both), ", ")
		if want := map[bool]string{true: "false", false: "confirmed lock-overlap printer, true"}[handOver]; got != want {
			t.Errorf("handing over is %t: got %q, want %q", handOver, got, want)
		}
	}
}

func TestBatchIsEnforced(t *testing.T) {
	a, b, c := newNode("a"), newNode("b"), newNode("c")
	batch := []propagation.TextMapCarrier{propagation.MapCarrier{}, propagation.HeaderCarrier{}, propagation.MapCarrier{}, propagation.MapCarrier{}}
	var senders []string
	for n, messages := range map[*node][]propagation.TextMapCarrier{a: batch[:2], b: batch[2:3]} {
		ctx, s := n.tracer.Start(t.Context(), "publish")
		n.Send(ctx, "order", messages...)
		s.End()
		senders = append(senders, s.SpanContext().SpanID().String()+".start")
	}
	ctx, s := c.tracer.Start(t.Context(), "process")
	c.Receive(ctx, "order", batch...)
	s.End()

	var ids []string
	for _, e := range c.spans.Ended()[0].Events() {
		ids = append(ids, text(e.Attributes, attr.Receive))
	}
	if want := []string{"a:2", "a:3", "b:2", ""}; !slices.Equal(ids, want) {
		t.Errorf("received %q, want %q", ids, want)
	}
	run := newDump(t).analyze(a, b, c)
	expectNoWarnings(t, run)
	for _, sender := range senders {
		if order := must(run.Order(sender, s.SpanContext().SpanID().String()+".end")); order.Relation != "before" || !order.Enforced {
			t.Errorf("got %+v", order)
		}
	}
}

func TestEventAttributes(t *testing.T) {
	for want, event := range map[string]causal.Event{
		"acquire causal.lock.mode=shared,causal.op=acquire,causal.resource=l":          causal.Acquire("l", causal.Shared()),
		"apply causal.command=c1,causal.op=apply,causal.output=ok,causal.resource=sum": causal.Apply("sum", "c1", "ok"),
		"snapshot causal.snapshot=s1,causal.state.balance=5":                           causal.Snapshot("s1", attribute.Int("balance", 5)),
	} {
		set := attribute.NewSet(event.Attrs...)
		if got := event.Name + " " + set.Encoded(attribute.DefaultEncoder()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLogsAndSpansAreOneProcess(t *testing.T) {
	d := newDump(t)
	n := newNodeOn("cart", []sdktrace.TracerProviderOption{sdktrace.WithResource(resource.NewSchemaless(
		attribute.String("service.name", "Shopping Cart"), attribute.String("service.instance.id", "7")))})
	log := slog.New(n.LogHandler(d.log("cart"))).WithGroup("request").With("user", 7)
	log.Info("starting")
	ctx, s := n.tracer.Start(t.Context(), "work")
	log.InfoContext(ctx, "working")
	s.End()

	run := d.analyze(n)
	expectNoWarnings(t, run)
	order := must(run.Order("Shopping Cart/7#3", s.SpanContext().SpanID().String()+".end"))
	if run.Summary().Processes != 1 || order.A.Name != "working" || !order.Enforced {
		t.Errorf("got %+v and %+v", run.Summary(), order)
	}
}

func TestLogHandlerKeepsSlogsRules(t *testing.T) {
	var out bytes.Buffer
	slogtest.Run(t, func(*testing.T) slog.Handler {
		out.Reset()
		return causal.New("a").LogHandler(slog.NewJSONHandler(&out, nil))
	}, func(t *testing.T) (fields map[string]any) {
		if check(t, json.Unmarshal(out.Bytes(), &fields)); fields[attr.Clock] == nil {
			t.Errorf("no clock at the top of %s", &out)
		}
		return fields
	})
}

func TestLamportTimeFollowsAnyPath(t *testing.T) {
	a, b := newNode("a"), newNode("b")
	var cause vclock.Lamport
	for range 5 {
		cause = a.RecordLamport(t.Context(), causal.Event{Name: "work"})
	}
	check(t, b.Resume(a.Token()))
	effect := b.RecordLamport(t.Context(), causal.Event{Name: "work"})
	if cause != (vclock.Lamport{Time: 5, Process: "a"}) || effect != (vclock.Lamport{Time: 7, Process: "b"}) {
		t.Errorf("the cause is at %v and the effect at %v", cause, effect)
	}
}
