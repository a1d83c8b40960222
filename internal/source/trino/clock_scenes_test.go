package trino

import (
	"time"

	"github.com/causal/causal/event"
)

// playClocks has races that the recorded times put far apart.
func playClocks(s *stage) {
	s.skews["ahead1"], s.skews["behind1"], s.skews["island2"] = 20*time.Second, -30*time.Second, 40*time.Second
	s.next("clock ahead")
	s.request("ahead1", 0).call("web1", 1, 3)
	s.request("web1", 0).call("ahead1", 1, 3)
	s.traces[s.scene] = nil
	s.request("ahead1", 0).redis(5, "set skewed:1 a")
	s.request("web1", 0).redis(5, "set skewed:1 b")

	s.next("clock bounded on one side")
	s.consume("behind1", 5, []actor{s.request("web1", 0).produce(1)})
	s.traces[s.scene] = nil
	s.request("behind1", 0).redis(5, "set skewed:2 a")
	s.request("web1", 100_000).redis(100_005, "set skewed:2 b")

	s.next("clocks apart from the rest")
	s.request("island1", 0).call("island2", 1, 3)
	s.traces[s.scene] = nil
	s.request("island1", 0).redis(5, "set skewed:3 a")
	s.request("island2", 0).redis(5, "set skewed:3 b")

	s.next("clock step")
	for _, at := range []float64{0, 1000, 2000, 3000} {
		if at == 2000 {
			s.skews["stepped1"] = 50 * time.Second
		}
		s.request("gate1", at).call("stepped1", at+1, at+3)
	}
	s.traces[s.scene] = nil
	s.request("stepped1", 0).redis(5, "set skewed:4 a")
	s.request("stepped1", 3000).redis(3005, "set skewed:4 b")
}

// playResolutions has processes whose contended spans record times otherwise than most of their spans do.
func playResolutions(s *stage) {
	round := func(spans []*event.Span) {
		for _, span := range spans {
			span.Start -= span.Start % millisecond
		}
	}
	for _, process := range []string{"coarse1", "fine1"} {
		s.next("mostly " + process)
		first := len(s.spans)
		a, b := s.request(process, 0), s.request(process, 0)
		a.redis(5, "get "+process)
		b.redis(7.5, "set "+process+" b")
		a.redis(10, "set "+process+" a")
		if s.next("quiet: " + process); process == "fine1" {
			round(s.spans[first:])
		}
		first = len(s.spans)
		for range 8 {
			s.request(process, 0)
		}
		if process == "coarse1" {
			round(s.spans[first:])
		}
	}
}

// playHosts has the same race on two hosts. On one, a call that is not fetched shows that there are two clocks.
func playHosts(s *stage) {
	s.skews["split2"] = -time.Millisecond
	for _, service := range []string{"joint", "split"} {
		s.hosts[service+"1"], s.hosts[service+"2"] = service, service
		s.next("host " + service)
		a := s.request(service+"1", 0)
		a.redis(5, "get "+service)
		s.request(service+"2", 0).redis(15, "set "+service+" b")
		a.redis(25, "set "+service+" a")
		s.next("quiet: host " + service)
		s.request(service+"1", 0).call(service+"2", 1, 80)
	}
}
