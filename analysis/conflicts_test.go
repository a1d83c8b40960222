package analysis

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/event"
)

func TestCertaintyOfTwoWrites(t *testing.T) {
	for _, c := range []struct {
		apart              float64
		related, unrelated string
	}{
		{0.5, "confirmed write-write k", "possible write-write k"},
		{200, "possible write-write k", "latent write-write k"},
		{5000, "latent write-write k", ""},
	} {
		second := strconv.FormatFloat(10+c.apart, 'f', -1, 64) + " SET k 2"
		var one, two incident
		root := one.request(0, 9000)
		root.child("left", event.Internal, 1, 8000).do("10 SET k 1")
		root.child("right", event.Internal, 2, 8001).do(second)
		wantClaims(t, one.run(t, withAll), c.related)
		two.request(0, 9000).do("10 SET k 1")
		two.request(0, 9000).do(second)
		wantClaims(t, two.run(t, withAll), c.unrelated)
	}
}

func TestCallsTooCloseToOrderWereMadeInTurn(t *testing.T) {
	var in incident
	root := in.root("coarse", event.Server, 0, 5.3)
	for _, end := range []float64{1.2, 1.4} {
		root.child("set", event.Client, 1, end, "db.system", "redis", "db.statement", "SET k 1")
	}
	for i := range 20 {
		in.root("coarse", event.Server, float64(10+7*i), float64(11+7*i)+0.37)
	}
	wantClaims(t, in.run(t), "")

	// One precise span does not make the others precise.
	in.root("coarse", event.Server, 500.123456, 501.7)
	wantClaims(t, in.run(t), "")

	// Calls that provably overlap were not made in turn.
	for _, end := range []float64{4.2, 4.4} {
		root.child("set", event.Client, 2, end, "db.system", "redis", "db.statement", "SET j 1")
	}
	wantClaims(t, in.run(t), "confirmed write-write j")
}

func TestMissingSpanIsNamed(t *testing.T) {
	var in incident
	root := in.request(0, 100).do("10 SET k 1")
	missing := root.child("missing", event.Internal, 5, 50).do("10.5 SET k 2")
	wantClaims(t, in.run(t), "confirmed write-write k")
	in.lose(missing)
	r := in.run(t)
	wantClaims(t, r, "possible write-write k")
	wantMentions(t, allConflicts(t, r), missing.ID.String())
}

func TestRetryAfterATimeout(t *testing.T) {
	for statement, want := range map[string]string{"SET k 1": "confirmed overtaken k", "INCR k": "confirmed duplicate-effect k", "SADD k x": "possible duplicate-effect k"} {
		var in incident
		root := in.request(0, 100)
		root.child("POST", event.Client, 1, 50).fails("context deadline exceeded").remote("store", event.Server, 2, 90).do("80 " + statement)
		root.child("POST", event.Client, 60, 75).remote("store", event.Server, 61, 74).do("70 " + statement)
		r := in.run(t)
		wantClaims(t, r, want)
		findings, _ := r.Findings(Filter{})
		wantMentions(t, findings, "after its caller gave up")
	}
}

func TestRedeliveredMessage(t *testing.T) {
	for group, want := range map[string]string{"billing": "confirmed duplicate-effect k", "audit": ""} {
		var in incident
		message := func(group string) []string {
			return []string{"messaging.system", "kafka", "messaging.destination.name", "orders", "messaging.message.id", "m1", "messaging.consumer.group.name", group}
		}
		in.root("app", event.Consumer, 0, 10, message("billing")...).do("5 INCR k")
		in.root("app", event.Consumer, 60_000, 60_010, message(group)...).do("60005 INCR k")
		wantClaims(t, in.run(t), want)
	}
}

func TestMessagesOfOneKeyHandledOutOfOrder(t *testing.T) {
	for first, want := range map[float64]string{20: "", 60: "confirmed overtaken orders key 7"} {
		var in incident
		address := []string{"messaging.system", "kafka", "messaging.destination.name", "orders", "messaging.kafka.message.key", "7"}
		root := in.request(0, 10)
		root.child("send", event.Producer, 1, 2, address...).remote("worker", event.Consumer, first, first+5, address...)
		root.child("send", event.Producer, 3, 4, address...).remote("worker", event.Consumer, 40, 45, address...)
		wantClaims(t, in.run(t), want)
	}
}

func TestUncomparedClocksAreNamed(t *testing.T) {
	var in incident
	in.root("a", event.Server, 0, 900).do("10 GET k", "30 SET k 1")
	in.root("b", event.Server, 0, 900).do("20 INCR k")
	r := in.run(t)
	wantClaims(t, r, "likely lost-update k")
	wantMentions(t, allConflicts(t, r), "middles of the spans", "--max-skew")
	r = in.run(t, func(o *Options) { o.MaxSkew = 1e6 })
	wantClaims(t, r, "likely lost-update k")
	wantMentions(t, allConflicts(t, r), "assumes that the clocks differ by at most 1 ms")

	// A bound that the user gives is a fact, whether it proves the order or leaves it open.
	wantClaims(t, in.run(t, withSkew(time.Millisecond)), "confirmed lost-update k")
	wantClaims(t, in.run(t, withSkew(100*time.Millisecond)), "possible lost-update k")
}

func TestRivalOnAnUnknownClockIsNotCrowdedOut(t *testing.T) {
	var in incident
	for i := range 20 {
		at := func(offset int) string { return strconv.Itoa(4*i+offset) + " " }
		in.root("a", event.Server, float64(4*i), float64(4*i)+3.7).do(at(0)+"GET k", at(2)+"SET k 1")
	}
	in.root("b", event.Server, 89, 92).do("90 INCR k")
	if got := len(allConflicts(t, in.run(t))); got != 20 {
		t.Errorf("%d of the 20 writes may have lost the increment, want all", got)
	}
}

func TestTransactionWhoseWatchMayBeLost(t *testing.T) {
	var in incident
	in.two([]string{"10 GET k:1", "30 MULTI\nSET k:1 1\nEXEC"}, []string{"20 INCR k:1"})
	for _, key := range []string{"k:2", "k:3", "k:4"} {
		in.request(0, 100).do("5 WATCH "+key, "10 GET "+key, "30 MULTI\nSET "+key+" 1\nEXEC")
	}
	wantClaims(t, in.run(t), "likely lost-update k:1")

	in.request(200, 300).do("205 WATCH k:1", "210 GET k:1", "230 MULTI\nSET k:1 1\nEXEC")
	wantClaims(t, in.run(t), "possible lost-update k:1")
}

func TestHotKeyGivesLinearOutput(t *testing.T) {
	const requests = 2000
	var in incident
	for range requests {
		in.request(0, 100).do("10 GET k", "30 SET k 1")
	}
	if got := len(allConflicts(t, in.run(t))); got < requests-1 || got > 12*requests {
		t.Errorf("%d conflicts among %d requests", got, requests)
	}
}

func lostUpdateOn(key, value string) *incident {
	var in incident
	in.two([]string{"10 GET " + key, "30 SET " + key + " " + value}, []string{"12 GET " + key, "20 SET " + key + " " + value})
	return &in
}

func TestFindingKeepsItsIDInAnotherDump(t *testing.T) {
	id := func(key string) string {
		findings, _ := lostUpdateOn(key, "1").run(t).Findings(Filter{})
		return findings[0].ID
	}
	if id("stock:1") != id("stock:2") || id("stock:1") == id("cart:1") {
		t.Errorf("got %s, %s and for another pattern %s", id("stock:1"), id("stock:2"), id("cart:1"))
	}
}

func TestRedactHidesValuesEverywhere(t *testing.T) {
	for _, redact := range []bool{false, true} {
		r := lostUpdateOn("k", "s3cret").run(t, func(o *Options) { o.Redact = redact })
		report, _ := r.Report(Filter{})
		explanation, _ := r.Explain("1", Filter{})
		history, _ := r.History("k", Filter{})
		_, timeline, _ := r.Timeline(Filter{})
		for i, value := range []any{report, explanation, slices.Collect(history.Entries), slices.Collect(timeline), allConflicts(t, r)} {
			if text := jsonText(t, value); strings.Contains(text, "s3cret") == redact {
				t.Errorf("redact %t, answer %d: %s", redact, i, text)
			}
		}
	}
}

func TestRulesDeclareAndAccept(t *testing.T) {
	var in incident
	for _, times := range [][2]float64{{10, 30}, {12, 20}} {
		root := in.request(0, 100, "cart.id", "7")
		root.child("load cart", event.Internal, times[0], times[0]+1)
		root.child("save cart", event.Internal, times[1], times[1]+1)
	}
	const declared = `
accesses:
  - {span: "load *", op: read, resource: "cart:{cart.id}"}
  - {span: save cart, op: write, resource: "cart:{cart.id}"}
`
	wantClaims(t, in.run(t), "")
	wantClaims(t, in.run(t, withRules(t, declared)), "confirmed lost-update cart:7")
	wantClaims(t, in.run(t, withRules(t, declared+"  - {span: handle, op: hold, resource: carts}")), "confirmed lost-update cart:7; confirmed lock-overlap carts")

	r := in.run(t, withRules(t, declared+"  - {span: absent, op: read, resource: x}\naccept: [{resource: 'cart:*', reason: the last write should win}]"))
	wantClaims(t, r, "")
	report, _ := r.Report(Filter{})
	wantMentions(t, report.Accepted, "the last write should win")
	wantMentions(t, report.Warnings, "unused-rule", "line 5")
}

func TestAMessageRefutesThatAHostHasOneClock(t *testing.T) {
	var in incident
	in.play(t, settings{"process": "a", "host": "h"}, "10 redis GET k | 30 redis SET k 1")
	in.play(t, settings{"process": "b", "host": "h"}, "20 redis INCR k")
	wantClaims(t, in.run(t), "confirmed lost-update k")

	// By b's clock, a's message arrived 50 ms before it was sent. So that clock is
	// behind, and the increment came after the write.
	a, b := in.spans[0].Resource, in.spans[len(in.spans)-1].Resource
	send := in.root("a", event.Producer, 300, 301)
	send.Resource, send.remote("b", event.Consumer, 250, 251).Resource = a, b
	wantClaims(t, in.run(t, withAll), "latent lost-update k")
}
