package trino

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/summary"
)

const sceneRules = `
keys:
  - table: Carts
    path: /carts/{id}/*
    key: "{id}"
  - table: [pairs, docs]
    key: "{tenant.id}"
  - system: redis
    path: /sessions/{id}
    key: "session:{id}"
accesses:
  - {span: "it's.load*", op: read, resource: "ruled:{item}", version: "{v}"}
  - {span: "it's.save", service: "w*", op: write, resource: "ruled:{item}", version: "{v}"}
  - {span: guarded, op: hold, resource: "held:{item}"}
`

// step is a read or a write by a request, at a time.
type step func(a actor, at float64)

func redisStep(statement string) step { return func(a actor, at float64) { a.redis(at, statement) } }

func sqlStep(statement string, attrs ...string) step {
	return func(a actor, at float64) { a.sql(at, statement, attrs...) }
}

func spanStep(name string, attrs ...string) step {
	return func(a actor, at float64) { a.client(name, at, attrs...) }
}

// spellings are the ways to name a key. In each, # stands for an id.
func spellings(id string) map[string][2]step {
	fill := func(texts ...string) []string {
		for i := range texts {
			texts[i] = strings.ReplaceAll(texts[i], "#", id)
		}
		return texts
	}
	r := func(read, write string) [2]step { return [2]step{redisStep(fill(read)[0]), redisStep(fill(write)[0])} }
	q := func(read, write string, attrs ...string) [2]step {
		return [2]step{sqlStep(fill(read)[0], fill(attrs...)...), sqlStep(fill(write)[0], attrs...)}
	}
	two := func(key, read, write string, attrs ...string) [2]step {
		return [2]step{spanStep("x", append([]string{key, read}, fill(attrs...)...)...), spanStep("x", append([]string{key, write}, attrs...)...)}
	}
	point := func(op string) step {
		return func(a actor, at float64) { a.event(at, "causal.op", op, "causal.resource", "point:"+id) }
	}
	return map[string][2]step{
		"redis":            r("GET a:#", "set a:# two words EX 5"),
		"redis, many":      r("MGET other b:#", "MSET b:x# 1 b:# 1"),
		"redis, pipeline":  r("PING;GET c:#", "ping\nsetex c:# 5 v"),
		"redis, spaces":    r("GET f #", "GETDEL f #"),
		"redis, node":      r("HGET d:# f", "HSET d:# f [1 other arguments]"),
		"redis, copy":      r("get e:#", "COPY source:# e:# REPLACE"),
		"redis, by rule":   r("GET ?", "SET ? ?"),
		"sql":              q("SELECT n FROM t WHERE id = #", "/* c# */ UPDATE t SET n = 1 WHERE id = '#'"),
		"sql, two columns": q("SELECT n FROM public.u WHERE b = 'it''s#' AND a = -5", `UPDATE "U" SET n = 'x\' WHERE a = -5 AND b = 'it''s#'`),
		"sql, list":        q("SELECT n FROM s.v WHERE id IN (8, #)", "DELETE FROM s.v WHERE id = #"),
		"sql, parameters":  q("SELECT n FROM w WHERE id = $1", "UPDATE w SET n = $2 WHERE id = $1", "db.query.parameter.0", "#"),
		"sql, named":       q("SELECT n FROM x WHERE id = @Id", "UPDATE x SET n = 1 WHERE id = @Id", "db.query.parameter.@id", "#"),
		"sql, listed":      q("SELECT n FROM y WHERE id = $1", "UPDATE y SET n = $2 WHERE id = $1", "pgx.query.parameters", `["#","1"]`),
		"sql, by path":     q("SELECT n FROM carts WHERE id = $1 AND z = 3", "UPDATE carts SET n = $2 WHERE id = $1"),
		"sql, by rule":     q("SELECT n FROM pairs WHERE a = ? AND b = ?", "UPDATE pairs SET n = ? WHERE a = ? AND b = ?"),
		"sql, half ruled":  q("SELECT n FROM pairs WHERE a = ? AND b = 2", "UPDATE pairs SET n = ? WHERE b = 2 AND a = ?"),
		"sql, declared":    q("SELECT n FROM z WHERE id = ?", "UPDATE z SET n = 1 WHERE id = ?", "causal.resource", "z #"),
		"documents":        two("db.operation.name", "findOne", "updateOne", "db.system", "mongodb", "db.collection.name", "docs"),
		"s3":               two("rpc.method", "GetObject", "PutObject", "aws.s3.bucket", "b", "aws.s3.key", "k/#"),
		"http":             two("http.request.method", "GET", "PUT", "url.full", "http://h/things/#?x=1"),
		"declared":         two("causal.op", "read", " Write", "causal.resource", "declared:#"),
		"span events":      {point("read"), point("write")},
		"access rule":      {spanStep("it's.load.all"), spanStep("it's.save")},
	}
}

// playSpellings has two requests race on each spelling, and two more take turns on other keys at the same time.
func playSpellings(s *stage) {
	for _, name := range slices.Sorted(maps.Keys(spellings(""))) {
		s.next(name)
		for i, id := range []string{"41", "41", "42", "43"} {
			if i == 2 {
				s.scene = "quiet: " + name
			}
			path := "/carts/" + id + "/items"
			if name == "redis, by rule" {
				path = "/sessions/" + id
			}
			a := s.request("web1", 0, "url.path", path, "tenant.id", name+id, "item", id)
			steps := spellings(id)[name]
			if name == "span events" {
				steps[0](a, 10+float64(i))
				steps[1](a, 30+3*float64(i))
				continue
			}
			steps[0](a.inner("load", 5, 20), 10+float64(i))
			steps[1](a.inner("save", 25, 50), 30+3*float64(i))
		}
	}
}

// playDistant has the faults that show inside one trace, or at any distance in time.
func playDistant(s *stage) {
	const later = 60_000
	s.next("fan-out")
	a := s.request("web1", 0)
	a.inner("one", 1, 50).redis(5, "set fan:1 a")
	a.inner("two", 2, 60).redis(40, "set fan:1 b")

	s.next("timed-out write")
	s.request("web1", 0).redis(5, "set slow:1 a").fail("i/o timeout")
	s.request("web1", later).redis(later+5, "set slow:1 b")

	s.next("MULTI without EXEC")
	a = s.request("web1", 0)
	a.redis(1, "multi")
	a.redis(5, "set open:1 a")
	s.request("web1", later).redis(later+5, "set open:1 b")

	s.next("BEGIN without COMMIT")
	a = s.request("web1", 0)
	a.client("sql.conn.begin_tx", 1)
	a.sql(5, "UPDATE open SET n = 1 WHERE id = 1")
	s.request("web1", later).sql(later+5, "UPDATE open SET n = 2 WHERE id = 1")

	s.next("late COMMIT")
	a = s.root("web1", event.Server, 0, later+50)
	a.sql(1, "BEGIN")
	a.sql(5, "UPDATE late SET n = 1 WHERE id = 1")
	a.sql(later+5, "COMMIT")
	s.request("web1", later).sql(later+5, "UPDATE late SET n = 2 WHERE id = 1")

	s.next("stale read")
	s.request("web1", 0).op(5, "write", "stale:1", "causal.version", "7")
	s.request("web1", later).op(later+5, "read", "stale:1", "causal.version", "6.0")

	s.next("stale read by rule")
	s.request("web1", 0, "item", "s", "v", "7").client("it's.save", 5)
	s.request("web1", later, "item", "s", "v", "6").client("it's.load", later+5)

	s.next("one version twice")
	for _, at := range []float64{0, later} {
		a = s.request("web1", at)
		a.op(at+5, "read", "twice:1", "causal.version", "3")
		a.op(at+9, "write", "twice:1")
	}

	s.next("version between")
	s.request("web1", 0).op(5, "update", "between:1", "causal.version", "4")
	a = s.request("web2", later)
	a.op(later+5, "read", "between:1", "causal.version", "3")
	a.op(later+9, "write", "between:1", "causal.version", "5")

	s.next("retry")
	a = s.root("web1", event.Server, 0, 2*later)
	first := a.call("api1", 1, 20)
	s.spans[len(s.spans)-2].Status = event.StatusError
	first.redis(5, "incr retry:1")
	a.call("api1", later, later+20).redis(later+5, "incr retry:1")

	message := []string{"messaging.system", "kafka", "messaging.destination.name", "jobs"}
	s.next("message twice")
	for _, at := range []float64{0, later} {
		s.consume("worker1", at, nil, append(message, "messaging.message.id", "m1")...).redis(at+5, "incr again:1")
	}

	s.next("named message twice")
	for _, at := range []float64{0, later} {
		a = s.request("worker1", at)
		a.event(at+1, "causal.receive", "m2")
		a.redis(at+5, "incr again:2")
	}

	s.next("message twice, relayed")
	sent := s.request("web1", 0).produce(1)
	for _, at := range []float64{200, later} {
		relay := s.consume("relay1", at, []actor{sent}).produce(at + 1)
		s.consume("worker1", at+200, []actor{relay}).redis(at+205, "incr again:3")
	}

	s.next("overtaken write")
	a = s.request("web1", 0)
	for i, id := range []string{"m3", "m4"} {
		attrs, at := append(slices.Clip(message), "messaging.message.id", id), later/float64(i+1)
		a.produce(5*float64(i+1), attrs...)
		s.consume("worker1", at, nil, attrs...).redis(at+5, "set order:1 "+id)
	}

	for _, scene := range []string{"overtaken message", "quiet: messages in order"} {
		s.next(scene)
		for i, at := range []float64{later, later / 2} {
			if scene != "overtaken message" {
				at = later + 200*float64(i)
			}
			sent := s.request("web1", 5000*float64(i)).produce(5000*float64(i) + 1)
			s.consume("worker1", at, []actor{sent}, append(message, "messaging.kafka.message.key", scene)...)
		}
	}

	s.next("replicas")
	for i, process := range []string{"node1", "node2"} {
		at := later * float64(i)
		s.request(process, at).op(at+5, "apply", "machine", "causal.command", "c", "causal.output", process)
	}

	s.next("starved")
	s.request("web1", 0).op(5, "request", "wanted")

	s.next("held twice")
	s.request("web1", 0, "item", "h").inner("guarded", 5, 50)
	s.request("web1", 0, "item", "h").inner("guarded", 15, 60)

	s.next("script")
	a = s.request("web1", 0)
	a.redis(5, "get lua:1")
	a.redis(25, "set lua:1 1")
	s.request("web1", 0).redis(15, "eval if x then\n return 1 else return 0 end 2 lua:0 lua:1 arg")

	// The lock is not trusted here, as it was deleted after its lease long before.
	s.next("failed lock")
	a = s.request("web1", 0)
	a.redis(1, "set lock:f t px 5 nx")
	a.redis(50, "del lock:f")
	for _, process := range []string{"lone1", "lone2"} {
		a = s.request(process, later)
		a.redis(later+1, "set lock:f t px 5000 nx")
		a.redis(later+5, "set behind:1 x")
		a.redis(later+9, "del lock:f")
	}

	// Far from here the same code has a WATCH, so this one's may only be lost.
	s.next("missing WATCH")
	for i := range 2 {
		a = s.request("web1", 0)
		a.redis(5, "get watched:1")
		a.redis(15+5*float64(i), "multi\nset watched:1 x\nexec")
	}
	s.next("evidence")
	a = s.request("web1", 0)
	a.redis(1, "watch watched:2")
	a.redis(5, "get watched:2")
	a.redis(15, "multi\nset watched:2 x\nexec")
	s.request("web1", 0).Parent = event.ParseSpanID("1057")

	s.next("quiet: far apart")
	for i, version := range []string{"1", "2", "3"} {
		at := later * float64(i)
		a = s.request("web1", at)
		a.sql(at+1, "BEGIN")
		a.inner("orm", at+4, at+8, "causal.op", "read", "causal.resource", "far:1").sql(at+5, "SELECT n FROM far WHERE id = 1")
		a.sql(at+9, "UPDATE far SET n = 1 WHERE id = 1", "causal.version", version)
		a.sql(at+13, "COMMIT")
		s.consume("worker1", at+200, []actor{a.produce(at + 20)}).redis(at+205, "incr consumed:1")
	}
	s.next("quiet: only read")
	s.request("web1", 0).redis(5, "get read:1")
	s.request("web1", 0).redis(5, "get read:1")
}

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

// checkScenes holds that each scene has a conflict, and that no quiet one was fetched.
func checkScenes(t *testing.T, s *stage, o outcome) {
	t.Helper()
	fetched := map[event.TraceID]bool{}
	for _, span := range event.Merge(o.batches...).Spans {
		fetched[span.Trace] = true
	}
	conflicts := strings.Join(o.conflicts, "\n")
	for scene, traces := range s.traces {
		switch quiet := strings.HasPrefix(scene, "quiet"); {
		case quiet && slices.ContainsFunc(traces, func(id event.TraceID) bool { return fetched[id] }):
			t.Errorf("%s: fetched", scene)
		case !quiet && scene != "evidence" && !slices.ContainsFunc(traces, func(id event.TraceID) bool { return strings.Contains(conflicts, id.String()) }):
			t.Errorf("%s: no conflict", scene)
		}
	}
}

func TestTrinoKeepsEveryKindOfConflictAndNoQuietTrace(t *testing.T) {
	s := newStage()
	playSpellings(s)
	playDistant(s)
	playClocks(s)
	// The table does not drop the rows of a repeated export.
	options := withRules(t, stored(t, s.batch(), s.batch()), sceneRules)
	options.Analysis.HTTP = true
	o := compare(t, options, s.batch())
	checkScenes(t, s, o)
	if text := o.warning(summary.Inexact); text != "" {
		t.Error(text)
	}
}
