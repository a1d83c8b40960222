package analysis

import (
	"strings"
	"testing"

	"github.com/causal/causal/event"
)

// TestStatementsOfTwoRequests runs two requests in one process. Steps are separated by " | ".
func TestStatementsOfTwoRequests(t *testing.T) {
	const (
		selectRow = "sql SELECT n FROM t WHERE id = 5"
		updateRow = "sql UPDATE t SET n = 1 WHERE id = 5"
	)
	for _, c := range []struct{ name, a, b, want string }{
		{"get then set", "10 GET k | 30 SET k 1", "12 GET k | 20 SET k 1", "confirmed lost-update k"},
		{"both read first", "10 GET k | 20 SET k 1", "12 GET k | 20.5 SET k 1", "confirmed lost-update k"},
		{"one after the other", "10 GET k | 20 SET k 1", "30 GET k | 40 SET k 2", ""},
		{"change during the read", "10 GET k | 30 SET k 1", "10.5 INCR k", "likely lost-update k"},
		{"change just before the read", "10 GET k | 30 SET k 1", "9.5 INCR k", "possible lost-update k"},
		{"increment overwritten", "10 GET k | 30 SET k 1", "20 INCR k", "confirmed lost-update k"},
		{"increments", "10 INCR k", "10.5 INCR k", ""},
		{"reads", "10 GET k", "10.5 GET k", ""},
		{"unrelated read", "10 GET k", "10.5 SET k 1", ""},
		{"blind writes", "10 SET k 1", "10.5 SET k 2", ""},
		{"declared blind writes", "10 @write k", "10.5 @write k", "possible write-write k"},
		{"deletes", "10 DEL k", "10.5 DEL k", ""},
		{"check then act", "10 GET k | 20 DECR k", "12 GET k | 22 DECR k", "possible check-then-act k"},
		{"other fields", "10 HGET k a | 30 HSET k a 1", "20 HSET k b 1", ""},
		{"one field", "10 HGET k a | 30 HSET k a 1", "20 HINCRBY k a 1", "confirmed lost-update k"},
		{"many keys", "10 MGET j k | 30 MSET j 1 k 1", "20 SET k 2", "confirmed lost-update k"},
		{"list", "10 LRANGE k 0 -1 | 30 DEL k", "20 RPUSH k x", "confirmed lost-update k"},
		{"sets", "10 SADD k a", "10.5 SADD k b", ""},
		{"script", "10 EVALSHA abc 1 k", "10.5 EVALSHA abc 1 k", ""},
		{"watch first", "5 WATCH k | 10 GET k | 30 MULTI\nSET k 1\nEXEC", "20 INCR k", ""},
		{"watch too late", "10 GET k | 25 WATCH k | 30 MULTI\nSET k 1\nEXEC", "20 INCR k", "confirmed lost-update k"},
		{"multi alone", "10 GET k | 28 MULTI | 30 SET k 1 | 32 EXEC", "20 INCR k", "confirmed lost-update k"},
		{"discarded", "10 GET k | 28 MULTI | 30 SET k 1 | 32 DISCARD", "20 INCR k", ""},
		{"rejected write", "10 GET k | 30 SET k 1 !OOM", "20 INCR k", ""},
		{"MySQL's lost connection", "10 GET k | 30 SET k 1 !invalid connection", "20 INCR k", "possible lost-update k"},
		{"timed-out write", "10 GET k | 30 SET k 1 !i/o timeout", "20 INCR k", "possible lost-update k"},
		{
			"refused, then granted", "5 SET l a NX PX 900 | 10 GET k | 20 SET k 1 | 25 DEL l",
			"8 SET l b NX PX 900 | 28 SET l b NX PX 900 | 30 GET k | 40 SET k 2 | 45 DEL l", "",
		},
		{
			"granted attempt unrecorded", "5 SET l a NX PX 900 | 10 GET k | 20 SET k 1 | 25 DEL l",
			"8 SET l b NX PX 900 | 30 GET k | 40 SET k 2 | 45 DEL l", "",
		},
		{"refused for good", "5 SET l a NX PX 900 | 10 GET k | 20 SET k 1 | 25 DEL l", "8 SET l b NX PX 900", ""},
		{
			"lease ran out", "5 SET l a NX PX 10 | 10 GET k | 60 SET k 1 | 65 DEL l",
			"20 SET l b NX PX 10 | 22 GET k | 24 SET k 1 | 26 DEL l", "confirmed lost-update k; confirmed lock-overlap l",
		},
		{
			"other locks", "5 @acquire l | 10 GET k | 60 SET k 1 | 65 @release l",
			"20 @acquire m | 22 INCR k | 26 @release m", "confirmed lost-update k",
		},
		{"one version", "10 @read k 1 | 20 @write k 2", "40 @read k 1 | 50 @write k 2", "confirmed lost-update k"},
		{"old version", "10 @write k 2", "40 @read k 1", "confirmed stale-read k"},
		{"row", "10 " + selectRow + " | 30 " + updateRow, "20 " + updateRow, "confirmed lost-update t:5"},
		{"other row", "10 " + selectRow + " | 30 " + updateRow, "20 sql UPDATE t SET n = 1 WHERE id = 6", ""},
		{"other column", "10 " + selectRow + " | 30 " + updateRow, "20 sql UPDATE t SET m = 1 WHERE id = 5", ""},
		{"hidden row", "10 sql SELECT n FROM t WHERE id = ? | 30 sql UPDATE t SET n = ? WHERE id = ?", "20 sql UPDATE t SET n = ? WHERE id = ?", ""},
		{"atomic rows", "10 sql UPDATE t SET n = n - 1 WHERE id = 5", "10.5 sql UPDATE t SET n = n - 1 WHERE id = 5", ""},
		{"version guard", "10 " + selectRow + " | 30 sql UPDATE t SET n = 1, version = 4 WHERE id = 5 AND version = 3", "20 sql UPDATE t SET n = n - 1, version = version + 1 WHERE id = 5", ""},
		{"version left alone", "10 " + selectRow + " | 30 sql UPDATE t SET n = 1, version = 4 WHERE id = 5 AND version = 3", "20 sql UPDATE t SET n = n - 1 WHERE id = 5", "likely lost-update t:5"},
		{"rolled back", "10 " + selectRow + " | 30 " + updateRow, "15 sql BEGIN | 20 " + updateRow + " | 22 sql ROLLBACK", ""},
		{"committed later", "10 " + selectRow + " | 30 " + updateRow, "2 sql BEGIN | 4 " + updateRow + " | 20 sql COMMIT", "confirmed lost-update t:5"},
		{
			"for update", "5 sql BEGIN | 10 " + selectRow + " FOR UPDATE | 20 " + updateRow + " | 25 sql COMMIT",
			"6 sql BEGIN | 25.5 " + selectRow + " FOR UPDATE | 30 " + updateRow + " | 35 sql COMMIT", "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			var in incident
			in.two(strings.Split(c.a, " | "), strings.Split(c.b, " | "))
			wantClaims(t, in.run(t), c.want)
		})
	}
}

func TestKeysFromAttributes(t *testing.T) {
	sql := func(text, id string) []string {
		return []string{"db.system", "mysql", "db.statement", text, "db.query.parameter.0", id}
	}
	s3 := func(method string) []string {
		return []string{"rpc.method", method, "aws.s3.bucket", "docs", "aws.s3.key", "a.txt"}
	}
	web := func(method, status string) []string {
		return []string{"http.request.method", method, "url.full", "https://api/carts/7?x=1", "server.address", "api", "http.response.status_code", status}
	}
	redis := func(text, server string) []string {
		return []string{"db.system", "redis", "db.statement", text, "server.address", server}
	}
	for _, c := range []struct {
		name               string
		read, rival, write []string
		want               string
	}{
		{
			"parameters", sql("SELECT n FROM t WHERE id = ?", "5"), sql("UPDATE t SET n = 2 WHERE id = ?", "5"),
			sql("UPDATE t SET n = 1 WHERE id = ?", "5"), "confirmed lost-update t:5",
		},
		{"S3", s3("GetObject"), s3("PutObject"), s3("PutObject"), "confirmed lost-update docs/a.txt"},
		{"HTTP", web("GET", "200"), web("PATCH", "200"), web("PUT", "204"), "confirmed lost-update /carts/7"},
		{"HTTP refused", web("GET", "200"), web("PATCH", "200"), web("PUT", "412"), ""},
		{"other server", redis("GET k", "x"), redis("SET k 2", "y"), redis("SET k 1", "x"), "possible lost-update k"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var in incident
			a := in.request(0, 100)
			a.child("read", event.Client, 10, 11, c.read...)
			a.child("write", event.Client, 30, 31, c.write...)
			in.request(0, 100).child("rival", event.Client, 20, 21, c.rival...)
			wantClaims(t, in.run(t, func(o *Options) { o.HTTP = true }), c.want)
			if strings.HasPrefix(c.name, "HTTP") {
				wantClaims(t, in.run(t), "")
			}
		})
	}
}

func TestCoverageCountsWhatWasNotChecked(t *testing.T) {
	var in incident
	a := in.request(0, 100, "url.path", "/orders/17").do("10 GET k", "20 SET k 1 !OOM", "30 sql SELECT n FROM t WHERE id = $1")
	a.child("redis.dial", event.Client, 1, 2, "db.system", "redis")
	r := in.run(t)
	c := r.Coverage()
	if c.Checked != 1 || c.Undone != 1 || c.Unchecked != 1 {
		t.Errorf("got %+v", c)
	}
	if c := in.run(t, withRules(t, "keys: {path: '/orders/{id}', key: '{id}'}")).Coverage(); c.Checked != 2 || c.Unchecked != 0 {
		t.Errorf("with a rule, got %+v", c)
	}
}
