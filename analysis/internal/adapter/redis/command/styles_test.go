package command

import "testing"

var styled = map[Style][][2]string{
	KeyOnly: {
		{"SET", "SET write options? [<>]"},
		{"SET my key nx", "SET write options? [my key nx]"},
		{"DEL my key", "DEL write delete [my key]"},
		{"HGET my key", "HGET read [my key.<>]"},
		{"LSET q", "LSET write [q.<>]"},
		{"JSON.GET k", "JSON.GET read [k.<>]"},
		{"GET a\nDEL b", "GET read [a\nDEL b]"},
		{"EVALSHA " + release, "EVALSHA script unlocks [<>]"},
	},
	PHP: {
		{"set k [1 other arguments]", "SET write [k]"},
		{"set k [2 other arguments]", "SET write options? [k]"},
		{"set k [4 other arguments]", "SET cas absent expires [k]"},
		{`mget ["a b","c\/d",5]`, "MGET read [a b] [c/d] [5]"},
		{`del {"0":"a","2":"b"}`, "DEL write delete [a] [b]"},
		{"del {user}:1 b", "DEL write delete [{user}:1] [b]"},
		{"mget [1 other arguments]", "MGET read [<>]"},
		{`blpop ["a","b"] 5`, "BLPOP update [a] [b]"},
		{`hmget h ["a","b"]`, "HMGET read [h.a.b]"},
		{`hmset h {"a":"x y","b":"z"}`, "HMSET write [h.a.b]"},
		{`hset h f [1 other arguments]`, "HSET write [h.f]"},
		{`mset {"a":"x y","b":2}`, "MSET write [a=x y] [b=2]"},
		{`zinterstore t ["a","b"] [1,2]`, "ZINTERSTORE write [t] [read a] [read b]"},
		{"eval " + release + ` ["my lock","a\"]["] 1`, "EVAL script unlocks [my lock]"},
		{"eval " + release + " 1 lock:1 t", "EVAL script unlocks [lock:1]"},
		{`evalsha 0b9f ["a","b","c"] 2`, "EVALSHA script [a] [b]"},
	},
}

func TestStyles(t *testing.T) {
	for style, table := range styled {
		for _, c := range table {
			if got := describe(Append(nil, c[0], style)); got != c[1] {
				t.Errorf("Append(nil, %q, %d)\n got %s\nwant %s", c[0], style, got, c[1])
			}
		}
	}
}
