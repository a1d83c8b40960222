package analysis

import (
	"strings"
	"testing"
	"time"
)

func TestFilterShowsEvents(t *testing.T) {
	run := runWithNames(t)
	second := orderEpoch.Add(time.Second + 1)
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{Services: []string{"cart"}}, "cart/a#1 cart/a#2 cart/b#1 cart/b#2"},
		{Filter{Services: []string{"cart/b", "checkout"}, Traces: []string{"4BF9"}}, "cart/b#1 cart/b#2"},
		{Filter{Traces: []string{"77be"}}, "checkout/x#1 checkout/x#2 checkout/x#3"},
		{Filter{Since: second, Until: second.Add(10 * time.Microsecond)}, "checkout/x#1 checkout/x#2"},
		{Filter{Since: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}, "no event lies in that period; the input runs from 2025-03-14T09:00:00.000000001Z to 2025-03-14T09:00:05.000010001Z"},
		{Filter{Resources: []string{"stock:*"}}, `no resource matches "stock:*"`},
		{Filter{Since: second, Until: orderEpoch}, "the period ends before it begins"},
		{Filter{Services: []string{"Cart"}}, `there is no service "Cart"; did you mean cart?`},
		{Filter{Traces: []string{"abc"}}, `there is no trace whose id begins "abc"`},
		{Filter{Traces: []string{""}}, `there is no trace whose id begins ""`},
	} {
		var got []string
		ids, err := run.shownEvents(c.filter)
		if err != nil {
			got = append(got, err.Error())
		}
		for _, id := range ids {
			got = append(got, run.graph.Name(id))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, want %q", c.filter, got, c.want)
		}
	}
}

func TestFilterShowsResources(t *testing.T) {
	var in incident
	in.request(0, 100).do("10 GET stock:1", "20 GET a.b[0]", `30 GET x\1`)
	v, err := in.run(t).compile(Filter{Resources: []string{"stock:*", "a.?[0]", `x\*`}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"stock:": true, "stock:eu/42\n": true, "restock:1": false, "a.é[0]": true, "abc[0]": false, "a.b0": false, `x\y`: true,
	} {
		if v.showsResource(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
