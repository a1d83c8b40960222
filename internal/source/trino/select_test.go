package trino

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/summary"
)

// step is a read or a write by a request, at a time.
type step func(a actor, at float64)

func redisStep(statement string) step { return func(a actor, at float64) { a.redis(at, statement) } }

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
	two := func(key, read, write string, attrs ...string) [2]step {
		return [2]step{spanStep("x", append([]string{key, read}, fill(attrs...)...)...), spanStep("x", append([]string{key, write}, attrs...)...)}
	}
	point := func(op string) step {
		return func(a actor, at float64) { a.event(at, "causal.op", op, "causal.resource", "point:"+id) }
	}
	return map[string][2]step{
		"redis":           r("GET a:#", "set a:# two words EX 5"),
		"redis, many":     r("MGET other b:#", "MSET b:x# # b:# #"),
		"redis, pipeline": r("PING;GET c:#", "ping\nsetex c:# 5 v"),
		"redis, spaces":   r("GET f# x", "SET f# x 1"),
		"redis, hash tag": r("GET {g#}:n", "SET {g#}:n [1 other arguments]"),
		"redis, hash":     r("HGET d:# f", "HSET d:# f [1 other arguments]"),
		"redis, copy":     r("get e:#", "COPY source:# e:# REPLACE"),
		"redis, declared": {redisStep("GET h:" + id), spanStep("x", "causal.op", "write", "causal.resource", "h:"+id)},
		"valkey":          {redisStep("GET i:" + id), spanStep("x", "db.system", "valkey", "db.statement", "SET i:"+id+" 1")},
		"memcached":       two("db.statement", "get_many other m:"+id, "set m:"+id, "db.system", "memcached"),
		"s3":              two("rpc.method", "GetObject", "PutObject", "aws.s3.bucket", "b", "aws.s3.key", "k/#"),
		"http":            two("http.request.method", "GET", "PUT", "url.full", "http://h/things/#?x=1"),
		"declared":        two("causal.op", "read", " Write", "causal.resource", "declared:#"),
		"span events":     {point("read"), point("write")},
	}
}

// playSpellings has two requests race on each spelling, and two more change other keys at the same time.
func playSpellings(s *stage) {
	for _, name := range slices.Sorted(maps.Keys(spellings(""))) {
		s.next(name)
		for i, id := range []string{"41", "41", "42", "43"} {
			if i == 2 {
				s.scene = "quiet: " + name
			}
			a, steps := s.request("web1", 0), spellings(id)[name]
			a.client("redis.dial", 1, "db.system", "redis")
			steps[0](a, 10+float64(i))
			steps[1](a, 30+3*float64(i))
		}
	}
}

// race has two requests run the same statements side by side, a statement every 10 ms.
func race(s *stage, scene string, attrs []string, statements ...string) (requests []actor) {
	s.next(scene)
	for i := range 2 {
		a := s.request("web1", 0, attrs...)
		for n, statement := range statements {
			a.sql(float64(5+10*n+3*i), strings.ReplaceAll(statement, "#", strconv.Itoa(i+1)))
		}
		requests = append(requests, a)
	}
	return requests
}

// playTables has conflicts that show only with what other statements say of their tables.
func playTables(s *stage) {
	const later = 60_000
	race(s, "row of the request", nil, "SELECT n FROM wallets WHERE id = 7", "UPDATE wallets SET n = $1 WHERE id = $2")
	race(s, "row of the route", []string{"http.route", "/carts/{id}", "url.path", "/carts/7"},
		"SELECT n FROM carts WHERE id = $1", "UPDATE carts SET n = $2 WHERE id = $1")
	race(s, "evidence: duplicate insert", nil, "SELECT id FROM users WHERE name = 'ann'", "INSERT INTO users (name) VALUES ('ann')")
	race(s, "evidence: write skew", nil, "BEGIN", "SELECT count(*) FROM doctors WHERE shift_id = 3 AND on_call",
		"UPDATE doctors SET on_call = false WHERE shift_id = 3 AND id = #", "COMMIT")
	race(s, "numbered table", nil, `SELECT n FROM "2024" WHERE id = 7`, `UPDATE "2024" SET n = 5 WHERE id = 7`)
	s.scene = "quiet: another numbered table"
	s.request("web1", 0).sql(5, `SELECT n FROM "2025" WHERE id = 7`)

	// A time that is written again only keeps books, unless something tests it.
	race(s, "time that is tested", nil, "SELECT * FROM bills WHERE id = 7", "UPDATE bills SET paid_at = now() WHERE id = 7")
	s.scene = "evidence"
	s.request("web1", later).sql(later+5, "UPDATE bills SET paid_at = now() WHERE id = 7")
	s.request("web1", 2*later).sql(2*later+5, "SELECT id FROM bills WHERE paid_at IS NULL")

	s.next("evidence: deadlock over locks alone")
	for i, rows := range [][2]string{{"1", "2"}, {"2", "1"}} {
		a := s.request("web1", 0)
		a.sql(1, "BEGIN")
		a.sql(5, "SELECT id FROM seats WHERE id = "+rows[0]+" FOR UPDATE")
		if second := a.sql(15+float64(i), "SELECT id FROM seats WHERE id = "+rows[1]+" FOR UPDATE"); i == 1 {
			second.fail("deadlock detected")
			a.fail("deadlock detected")
		}
		a.sql(25, []string{"COMMIT", "ROLLBACK"}[i])
	}

	s.next("stale cache")
	a, b := s.request("web1", 0), s.request("web1", 0)
	a.redis(1, "get product:1")
	a.sql(5, "SELECT price FROM products WHERE id = 1")
	b.sql(15, "UPDATE products SET price = 2 WHERE id = 1")
	b.redis(25, "del product:1")
	a.redis(35, "set product:1 1 ex 60")

	s.next("job before commit")
	a = s.request("web1", 0)
	a.sql(1, "BEGIN")
	a.sql(5, "INSERT INTO orders (id, n) VALUES (9, 1)")
	job := s.consume("web1", 12, []actor{a.produce(10)})
	job.sql(15, "SELECT n FROM orders WHERE id = 9")
	job.fail("not found")
	a.sql(60, "COMMIT")

	// A call that names no database is of the system's only one, but here it has two.
	s.next("database that is not named")
	for i, database := range []string{"", "", "shop"} {
		a = s.request("web1", 0)
		a.client("query", float64(5+3*i), "db.system", "mysql", "db.name", database, "db.statement", "SELECT n FROM bins WHERE id = 1")
		a.client("query", float64(25+3*i), "db.system", "mysql", "db.name", database, "db.statement", "UPDATE bins SET n = 2 WHERE id = 1")
	}
	s.scene = "evidence"
	s.request("web1", 0).client("query", 5, "db.system", "mysql", "db.name", "other", "db.statement", "SELECT 1")

	s.next("documents")
	for i := range 2 {
		a = s.request("web1", 0)
		for n, command := range []string{
			`{"find":"docs","filter":{"_id":"a"},"limit":1}`, `{"update":"docs","updates":[{"q":{"_id":"a"},"u":{"$set":{"n":5}}}]}`,
		} {
			a.client("mongo", float64(5+10*n+3*i), "db.system", "mongodb", "db.query.text", command)
		}
	}

	s.next("quiet: tables that nothing changes")
	for _, code := range []string{"de", "fr"} {
		a = s.request("web1", 0)
		a.client("pg.connect", 1, "db.system.name", "postgresql")
		a.sql(5, "BEGIN")
		a.sql(10, "SELECT * FROM countries c JOIN zones z ON z.id = c.zone_id WHERE code = '"+code+"'")
		a.sql(15, "COMMIT")
		a.client("mongo", 20, "db.system", "mongodb", "db.query.text", `{"find":"texts","filter":{"_id":"`+code+`"}}`)
		a.client("DynamoDB.GetItem", 25, "rpc.service", "DynamoDB", "rpc.method", "GetItem", "aws.dynamodb.table_names", `["flags"]`)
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

	s.next("stale read")
	s.request("web1", 0).op(5, "write", "stale:1", "causal.version", "7")
	s.request("web1", later).op(later+5, "read", "stale:1", "causal.version", "6.0")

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

	for _, scene := range []string{"overtaken message", "evidence"} {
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

	s.next("script")
	a = s.request("web1", 0)
	a.redis(5, "get lua:1")
	a.redis(25, "set lua:1 1")
	s.request("web1", 0).redis(15, "evalsha 0123 2 lua:0 lua:1 arg")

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
	s.request("web2", 0, "causal.clock", `{"web/2":1}`)

	s.next("quiet: far apart")
	for i := range 3 {
		at := later * float64(i)
		a = s.request("web1", at)
		a.redis(at+5, "get far:1")
		a.redis(at+9, "set far:1 x")
		s.consume("worker1", at+200, []actor{a.produce(at + 20)}).redis(at+205, "incr consumed:"+strconv.Itoa(i))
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

// checkScenes holds that the conflicts are those of a local run, that evidence was
// fetched and nothing quiet, and that each other scene has a conflict.
func checkScenes(t *testing.T, s *stage, options Options) {
	t.Helper()
	o := compare(t, options, s.batch())
	fetched := map[event.TraceID]bool{}
	for _, span := range event.Merge(o.batches...).Spans {
		fetched[span.Trace] = true
	}
	conflicts := strings.Join(o.conflicts, "\n")
	for scene, traces := range s.traces {
		switch quiet, evidence := strings.HasPrefix(scene, "quiet"), strings.HasPrefix(scene, "evidence"); {
		case quiet && slices.ContainsFunc(traces, func(id event.TraceID) bool { return fetched[id] }):
			t.Errorf("%s: fetched", scene)
		case evidence && slices.ContainsFunc(traces, func(id event.TraceID) bool { return !fetched[id] }):
			t.Errorf("%s: left behind", scene)
		case !quiet && !evidence && !slices.ContainsFunc(traces, func(id event.TraceID) bool { return strings.Contains(conflicts, id.String()) }):
			t.Errorf("%s: no conflict", scene)
		}
	}
	if text := o.warning(summary.Inexact); text != "" {
		t.Error(text)
	}
}

func TestTrinoKeepsEveryKindOfConflictAndNoQuietTrace(t *testing.T) {
	s := newStage()
	for _, play := range []func(*stage){playSpellings, playTables, playDistant, playClocks, playResolutions, playHosts} {
		play(s)
	}
	// The table does not drop the rows of a repeated export.
	options := stored(t, s.batch(), s.batch())
	options.Analysis.HTTP = true
	checkScenes(t, s, options)
}

func TestTrinoTakesWhatIsHiddenToTouchAnything(t *testing.T) {
	// In each case a request meets the change of a rival that does not show the key in the same way.
	for name, c := range map[string]struct {
		rules              string
		first, rival, last step
	}{
		"hidden key": {"", redisStep("GET session:7"), func(a actor, at float64) {
			a.redis(at-2, "GET session:7")
			a.redis(at+2, "SET ? ?")
		}, redisStep("GET session:7")},
		"key rule": {
			`keys: [{system: redis, key: "session:{item}"}]`,
			redisStep("GET session:7"), redisStep("HINCRBY two words n 1"), redisStep("SET session:7 a"),
		},
		"access rule": {
			`accesses: [{span: "it's.save*", op: write, resource: "session:{item}"}]`,
			redisStep("GET session:7"), spanStep("it's.save.all"), redisStep("SET session:7 a"),
		},
		"declared row": {
			"", spanStep("query", "db.system", "mysql", "db.statement", "SELECT n FROM Stock WHERE id = 7"),
			spanStep("x", "causal.op", "write", "causal.resource", "stock:7"), spanStep("x", "causal.op", "write", "causal.resource", "stock:7"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage()
			s.next(name)
			a := s.request("web1", 0)
			c.first(a, 5)
			c.rival(s.request("web1", 0, "item", "7"), 15)
			c.last(a, 25)
			s.next("evidence")
			c.first(s.request("web1", 0), 5)
			if s.next("quiet"); name != "access rule" {
				s.request("web1", 0).client("PutObject", 5, "aws.s3.bucket", "b", "aws.s3.key", "k")
			}
			s.request("web1", 0)
			checkScenes(t, s, withRules(t, stored(t, s.batch()), c.rules))
		})
	}
}
