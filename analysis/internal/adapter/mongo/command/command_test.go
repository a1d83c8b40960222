package command

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

func describe(c Command) string {
	var parts []string
	if c.Kind != Data {
		parts = append(parts, [...]string{"none", "", "commit", "abort", "unknown"}[c.Kind])
	}
	if c.MayChange {
		parts = append(parts, "may change")
	}
	if c.InTransaction {
		parts = append(parts, "in transaction")
	}
	if c.Session != "" {
		parts = append(parts, "session "+c.Session)
	}
	for _, a := range c.Accesses {
		parts = append(parts, describeAccess(a))
	}
	return strings.Join(parts, "; ")
}

// describeAccess prints an access with ? for what is not shown.
func describeAccess(a table.Access) string {
	text := [...]string{"select", "insert", "upsert", "update", "delete"}[a.Verb] + " "
	add := func(holds bool, format string, args ...any) {
		if holds {
			text += fmt.Sprintf(format, args...)
		}
	}
	add(a.Schema != "", "%s.", a.Schema)
	text += shown(table.Value{Text: a.Table, Known: a.Table != ""})
	add(a.Single, " one")
	add(a.Some, " some")
	add(a.Joined, " joined")
	add(a.Aggregate, " aggregate")
	for _, term := range a.Equal {
		var values []string
		for _, v := range term.Values {
			values = append(values, shown(v))
		}
		text += " " + term.Column + "=" + strings.Join(values, "|")
	}
	add(a.Flags != nil, " flags%v", a.Flags)
	add(a.Tested != nil, " tested%v", a.Tested)
	add(a.Columns != nil, " columns%v", a.Columns)
	add(a.Set != nil, " set%v", describeSet(a.Set))
	add(a.SetHidden, " set?")
	add(a.Key != nil, " key%v", a.Key)
	for _, row := range a.Inserted {
		add(true, " row%v", describeSet(row))
	}
	return text
}

func describeSet(set []table.Assignment) (texts []string) {
	for _, a := range set {
		texts = append(texts, a.Column+[...]string{"=", "@", "+", "-", "~"}[a.How]+shown(a.Value))
	}
	return texts
}

func shown(v table.Value) string {
	if !v.Known {
		return "?"
	}
	return v.Text
}

type example struct{ operation, collection, text, want string }

func find(filter, want string) example {
	return example{"find", "c", `{"find":"c","filter":` + filter + `}`, strings.TrimSpace("select c " + want)}
}

func update(change, want string) example {
	return example{"update", "c", `{"update":"c","updates":[{"q":{},"u":` + change + `}]}`, strings.TrimSpace("update c one " + want)}
}

func aggregate(stages, want string) example {
	return example{"aggregate", "c", `{"aggregate":"c","pipeline":[` + stages + `]}`, want}
}

var examples = map[string][]example{
	"names alone": {
		{"", "", "", "unknown; may change"},
		{"find", "c", "", "select c"},
		{"findOne", "c", "", "select c one"},
		{"find_one", "", "", "select ? one"},
		{"findById", "c", "?", "select c one"},
		{"countDocuments", "c", "", "select c aggregate"},
		{"aggregate", "c", "", "select c"},
		{"save", "c", "", "update c one set?"},
		{"create", "c", "", "insert c"},
		{"update", "c", "", "update c set?"},
		{"updateMany", "c", "", "update c set?"},
		{"replaceOne", "c", "", "update c one"},
		{"findOneAndUpdate", "c", "", "update c one set?"},
		{"findandmodify", "$cmd", "", "update ? one set?"},
		{"deleteOne", "c", "", "delete c one"},
		{"bulkWrite", "c", "", "update c set?"},
		{"getMore", "c", "", "none"},
		{"commitTransaction", "", "", "commit"},
		{"mapReduce", "c", "", "unknown; may change; update c set?"},
		{"", "", "db.app.users.updateOne({_id:1},{$set:{a:1}})", "update app.users one set?"},
	},
	"filters": {
		find(`{}`, ""),
		find(`"?"`, ""),
		find(`{"userId":7,"_id":{"$oid":"65ab"}}`, "id=65ab userId=7"),
		find(`{"_id":{"$oid":"?"},"paid":"?"}`, "id=? paid=?"),
		find(`{"n":9007199254740993,"m":{"$numberLong":"12"}}`, "m=12 n=9007199254740993"),
		find(`{"at":{"$date":{"$numberLong":"1000"}}}`, "at=1970-01-01T00:00:01Z"),
		find(`{"_id":{"b":{"$numberInt":"2"},"a":"x"}}`, `id={"a":"x","b":2}`),
		find(`{"_id":{"b":"?","a":"x"}}`, "id=?"),
		find(`{"_id.shop":1,"address.city":"Oslo"}`, "address.city=Oslo id.shop=1"),
		find(`{"items.0.sku":"a"}`, "tested[items]"),
		find(`{"a":{"$eq":1},"b":{"$in":[2,"?"]},"c":{"$in":"?"}}`, "a=1 b=2|? c=?"),
		find(`{"a":{"$in":[]},"b":{"$in":[1,null]},"c":{"$in":[{"$regex":"x"}]}}`, "tested[a b c]"),
		find(`{"a":true,"b":null,"c":{"$exists":"?"},"d":{"$ne":true},"e":{"$in":[null,false]}}`, "flags[a b c d e]"),
		find(`{"a":{"$gt":0,"$lt":5},"b":{"$ne":3},"c":{"$regularExpression":{"pattern":"x"}}}`, "tested[a b c]"),
		find(`{"$and":[{"b":1},{"a":2},{"b":1},{"$or":[{"c":1},{"$and":[{"d":true}]}]}]}`, "a=2 b=1 tested[c d]"),
		find(`{"$expr":{"$lt":["$used","$quota"]},"$comment":"x"}`, "tested[quota used]"),
		find(`{"$expr":{"$lt":["?","?"]},"$where":"?"}`, "tested[$expr $where]"),
	},
	"reads": {
		{"find", "c", `{"find":"?","filter":{"code":"?"},"limit":"?","singleBatch":"?"}`, "select c one code=?"},
		{"find", "c", `{"find":"?","limit":"?","skip":"?"}`, "select c some"},
		{"", "?", `{"find":"c","limit":{"$numberLong":"1"},"skip":0}`, "select c one"},
		{"find", "c", `{"find":"c","limit":20,"singleBatch":true}`, "select c"},
		{"find", "c", `{"find":"c","projection":{"b":1,"a.$":true}}`, "select c columns[a b id]"},
		{"find", "c", `{"find":"c","projection":{"a":1,"_id":0}}`, "select c columns[a]"},
		{"find", "c", `{"find":"c","projection":{"_id":0}}`, "select c"},
		{"find", "c", `{"find":"c","projection":{"a":0}}`, "select c"},
		{"find", "c", `{"find":"c","projection":{"a":"?"}}`, "select c"},
		{"find", "c", `{"count":3}`, "select c count=3"},
		{"count", "", `{"count":"c","query":{"a":1}}`, "select c aggregate a=1 columns[]"},
		{"distinct", "", `{"distinct":"c","key":"k"}`, "select c columns[k]"},
	},
	"pipelines": {
		aggregate(`{"$match":{"a":1}},{"$sort":{"b":1}},{"$match":{"b":2}},{"$limit":1},{"$match":{"c":3}}`, "select c one a=1 b=2 tested[c]"),
		aggregate(`{"$match":{"a":1}},{"$group":{"_id":1,"n":{"$sum":"$qty"}}},{"$match":{"n":3}},{"$limit":1}`, "select c aggregate a=1 columns[qty]"),
		aggregate(`{"$group":{"_id":"?","n":{"$sum":"?"}}}`, "select c aggregate"),
		aggregate(`{"$count":"?"}`, "select c aggregate columns[]"),
		aggregate(`{"$lookup":{"from":"d","foreignField":"_id","pipeline":[{"$match":{"on":true}}]}}`, "select c; select d joined flags[on] tested[id]"),
		aggregate(`{"$facet":{"x":[{"$lookup":{"from":"?"}}]}},{"$unionWith":"e"}`, "select c; select ? joined; select e"),
		aggregate(`{"$out":{"db":"x","coll":"d"}}`, "select c; upsert x.d"),
		aggregate(`{"$merge":{"into":"d"}}`, "select c; upsert d set?"),
		aggregate(`"?"`, "unknown; may change; select c"),
	},
	"assignments": {
		update(`{"$set":{"b":true,"a.x":"?"},"$unset":{"c":""},"$rename":{"d":"e"}}`, "set[a.x=? b=true c=? d=? e=?]"),
		update(`{"$inc":{"a":2,"b":-1.5,"c":"?","d":{"$numberInt":"-1"}}}`, "set[a+2 b-1.5 c+? d-1]"),
		update(`{"$push":{"a":1},"$addToSet":{"b":1},"$pull":{"c":1},"$pop":{"d":-1}}`, "set[a+? b+? c-? d-?]"),
		update(`{"$max":{"a":1},"$bit":{"b":{"or":1}},"$currentDate":{"c":true}}`, "set[a~? b~? c@?]"),
		update(`{"$set":{"items.$[i].n":1},"$inc":{"items.0.m":1,"l.$.n":1,"l.$.m":-1}}`, "set[items=? l~?]"),
		update(`{"$setOnInsert":{"a":1}}`, "set[]"),
		update(`{"_id":{"$oid":"ab"},"a":1}`, ""),
		update(`"?"`, "set?"),
		update(`{"$set":"?"}`, "set?"),
		update(`[{"$set":{"a":{"$add":["$a",1]},"b":"$$NOW","c":3,"d":{"$literal":"$x"}}},{"$unset":"e"}]`, "set[a~? b@? c=3 d=$x e=?]"),
		update(`[{"$set":{"a":{"$add":["?","?"]},"b":"?"}}]`, "set[a~? b=?]"),
		update(`[{"$replaceWith":"$a"}]`, "set?"),
	},
	"changes": {
		{"update", "c", `{"update":"?","updates":[{"q":{"a":1},"u":{},"multi":true},{"q":{"a":2},"u":{},"multi":"?"},{"q":{"a":3},"u":{},"multi":false}]}`,
			"update c a=1; update c a=2; update c one a=3"},
		{"update", "c", `{"update":"c","updates":[{"q":{"k":1},"u":{"$set":{"a":2},"$setOnInsert":{"b":3}},"upsert":true}]}`,
			"upsert c one k=1 set[a=2] key[k] row[a=2 b=3 k=1]"},
		{"update", "c", `{"update":"c"}`, "update c set?"},
		{"delete", "c", `{"delete":"c","deletes":[{"q":{"a":1},"limit":1},{"q":{},"limit":0},{"q":{"a":"?"},"limit":"?"}]}`,
			"delete c one a=1; delete c; delete c a=?"},
		{"remove", "c", `{"delete":"?","deletes":[{"q":{"a":1},"limit":1}]}`, "delete c one a=1"},
		{"findAndModify", "$cmd", `{"findAndModify":"?","query":{"_id":"?"},"remove":"?","upsert":"?","update":{"$set":{"a":"?"}}}`, "update ? one id=? set[a=?]"},
		{"findAndModify", "$cmd", `{"findAndModify":"c","query":{"_id":1},"remove":"?"}`, "delete c one id=1"},
		{"insert", "c", `{"email":"?","_id":"?"}`, "insert c row[email=? id=?]"},
		{"insert", "c", `{"update":"x","autocommit":false}`, "insert c row[autocommit=false update=x]"},
		{"insert", "c", `{"insert":"x","_id":1}`, "insert c row[id=1 insert=x]"},
		{"insert", "", `{"insert":"c","documents":[{"a":1},{"a":2}]}`, "insert c row[a=1] row[a=2]"},
		{"insert", "c", `{"insert":"c","ordered":"?"}`, "insert c"},
		{"create", "c", `{"create":"c"}`, "none"},
		{"bulkWrite", "", `{"bulkWrite":1,"ops":[{"insert":1,"document":{"a":1}},{"update":0,"filter":{"a":1},"updateMods":{"$inc":{"n":1}}},{"delete":0,"filter":{},"multi":true}],"nsInfo":[{"ns":"x.c"},{"ns":"x.d"}]}`,
			"insert d row[a=1]; update c one a=1 set[n+1]; delete c"},
		{"updateOne", "c", `{"condition":{"_id":1},"updates":{"a":2},"options":{}}`, "update c one id=1 set[a=2]"},
		{"findOne", "c", `{"condition":{"_id":1},"options":{}}`, "select c one id=1"},
	},
	"Python": {
		{"", "c", "find", "select c"},
		{"", "c", "create", "none"},
		{"", "", "find c", "select c"},
		{"", "c", "find {'_id': ObjectId('65ab'), 'gone': None}", "select c id=65ab flags[gone]"},
		{"", "c", "update [{'q': {'_id': 5}, 'u': {'$inc': {'n': -1}}, 'multi': False, 'upsert': False}]", "update c one id=5 set[n-1]"},
		{"", "c", "delete [SON([('q', {'_id': 5}), ('limit', 1)])]", "delete c one id=5"},
		{"", "c", "insert [{'a': 'x'}]", "insert c row[a=x]"},
		{"", "c", "getMore c", "none"},
	},
	"sessions": {
		{"", "", `{"find":"c","lsid":{"id":{"$binary":{"base64":"AAECAwQFBgcICQoLDA0ODw==","subType":"04"}}},"txnNumber":{"$numberLong":"3"},"autocommit":false}`,
			"in transaction; session 00010203-0405-0607-0809-0a0b0c0d0e0f/3; select c"},
		{"", "", `{"drop":"c","lsid":{"id":"u"},"txnNumber":{"low":3,"high":0,"unsigned":false}}`, "session u/3; delete c"},
		{"", "", `{"find":"c","lsid":{"id":"?"},"txnNumber":"?","startTransaction":"?"}`, "in transaction; select c"},
		{"", "", `{"abortTransaction":1,"lsid":{"id":"u"},"txnNumber":4,"autocommit":"?"}`, "abort; in transaction; session u/4"},
		{"unknown", "$cmd", `{"ping":1,"lsid":{"id":"u"}}`, "none; session u"},
	},
	"not understood": {
		{"", "", `{"find":"c","filter":{"a":`, "unknown; select c"},
		{"update", "c", `{"update":"?","updates":[{"q":{"a":1},"u":{"$se`, "unknown; may change; update c set?"},
		{"aggregate", "c", `{"aggregate":"c","pipeline":[`, "unknown; may change; select c"},
		{"insert", "c", `{"name":"lo`, "unknown; may change; insert c"},
		{"", "c", "find {'a': 'lo", "unknown; select c"},
		{"", "", `{"createIndexes":"c","ind`, "none"},
		{"", "", `{"dropDatabase":1}`, "unknown; may change"},
		{"", "c", `{"update":"c","updates":[{"q":{},"u":{"$new":{"a":1}}}]}`, "unknown; may change; update c set?"},
		{"find", "c", "something else", "unknown; select c"},
	},
}

func TestParse(t *testing.T) {
	for group, list := range examples {
		t.Run(group, func(t *testing.T) {
			for _, e := range list {
				if got := describe(Parse(e.operation, e.collection, e.text)); got != e.want {
					t.Errorf("Parse(%q, %q, %s)\n got %s\nwant %s", e.operation, e.collection, e.text, got, e.want)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range examples {
		for _, e := range list {
			f.Add(e.operation, e.collection, e.text)
		}
	}
	f.Fuzz(func(t *testing.T, operation, collection, text string) {
		c := Parse(operation, collection, text)
		if again := Parse(operation, collection, text); !reflect.DeepEqual(c, again) {
			t.Errorf("read as %s, and then as %s", describe(c), describe(again))
		}
		if c.Kind != Unknown && (c.MayChange || (c.Kind == Data) != (len(c.Accesses) > 0)) {
			t.Errorf("impossible command %s", describe(c))
		}
		for _, a := range c.Accesses {
			sorted := slices.IsSortedFunc(a.Equal, func(x, y table.Term) int { return strings.Compare(x.Column, y.Column) })
			changes := a.Verb == table.Update || a.Verb == table.Upsert
			if !sorted || a.Table == mask || a.SetHidden && a.Set != nil || !changes && (a.SetHidden || a.Set != nil) {
				t.Errorf("impossible access %s", describeAccess(a))
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const text = `{"update":"?","updates":[{"q":{"_id":"?","__v":"?"},"u":{"$set":{"edits":"?"},"$inc":{"__v":"?"}}}],"ordered":"?"}`
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			Parse("update", "documents", text)
		}
	})
	b.Run("baseline json.Unmarshal", func(b *testing.B) {
		for b.Loop() {
			var v any
			_ = json.Unmarshal([]byte(text), &v)
		}
	})
}
