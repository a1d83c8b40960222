package causal_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	causal "github.com/causal/causal/sdk/go"
	"github.com/causal/causal/vclock"
)

// naiveClock follows the steps in the header's manual with plain values.
type naiveClock struct {
	limit   int
	own     vclock.Entry
	others  []vclock.Entry
	highest map[string]uint64
}

func (c *naiveClock) hear(entries []vclock.Entry) {
	var news []vclock.Entry
	for _, e := range entries {
		if e.Process != c.own.Process && e.Counter > c.highest[e.Process] {
			c.highest[e.Process], news = e.Counter, append(news, e)
		}
	}
	c.others = append(news, slices.DeleteFunc(c.others, func(e vclock.Entry) bool { return e.Counter < c.highest[e.Process] })...)
	c.trim()
}

func (c *naiveClock) say() string {
	c.own.Counter++
	return c.trim()
}

func (c *naiveClock) trim() string {
	stamp := vclock.Stamp{Entries: append([]vclock.Entry{c.own}, c.others...)}
	text := string(stamp.Append(nil, c.limit))
	c.others = c.others[:strings.Count(text, "~")-1]
	return text
}

func TestHeadersEqualANaiveClocks(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 3))
		naive := &naiveClock{limit: 160 + random.IntN(100), own: vclock.Entry{Process: "me"}, highest: map[string]uint64{}}
		n, fleet := newNode("me", causal.WithHeaderLimit(naive.limit)), 1+random.IntN(200)
		for step := range 150 {
			if got, want := n.say(), naive.say(); got != want {
				t.Fatalf("seed %d, step %d:\ngot  %s\nwant %s", seed, step, got, want)
			}
			stamp := vclock.Stamp{Time: random.Int64N(2), Colour: random.Int64N(2)}
			for _, p := range random.Perm(fleet)[:1+random.IntN(min(fleet, 40))] {
				stamp.Entries = append(stamp.Entries, vclock.Entry{Process: fmt.Sprintf("%0*d", 1+p%9, p), Counter: 1 + random.Uint64N(uint64(10+10*step))})
			}
			stamp.Entries = slices.Insert(stamp.Entries, 1+random.IntN(len(stamp.Entries)), naive.own)
			n.hear(string(stamp.Append(nil, vclock.MaxStampLen)))
			naive.hear(stamp.Entries)
		}
	}
}

func TestLongerCounterPushesOutAPeer(t *testing.T) {
	n, long := newNode("me", causal.WithHeaderLimit(160)), strings.Repeat("n", 47)
	others := fmt.Sprintf("~%[1]sa:1~%[1]sb:1~%[1]sc:10", long)
	n.hear("1" + others)
	for range 8 {
		n.say()
	}
	if got := n.say(); got != "1~me:9"+others || len(got) != 160 {
		t.Errorf("%d bytes: %s", len(got), got)
	}
	if got, want := n.say(), fmt.Sprintf("1~me:10~%[1]sa:1~%[1]sb:1", long); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSpanStartIsTheSendThatFollowsIt(t *testing.T) {
	for want, between := range map[string]func(*node){
		"1~a:1":     func(*node) {},
		"1~a:2":     func(n *node) { n.say() },
		"1~a:3":     func(n *node) { n.Record(t.Context(), causal.Read("k")) },
		"1~a:2~b:1": func(n *node) { n.hear("1~b:1") },
		"1~a:2~c=5": func(n *node) { n.SetColour(5) },
	} {
		n := newNode("a")
		_, span := n.tracer.Start(t.Context(), "call")
		between(n)
		if got := n.say(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		span.End()
	}
}

func TestRepeatedNameCountsOnceInLamportTime(t *testing.T) {
	n := newNode("me")
	n.hear("1~a:3~a:7")
	if got := n.RecordLamport(t.Context(), causal.Read("k")).Time; got != 8 {
		t.Errorf("got %d, want 8", got)
	}
}
