package sqltext

import (
	"strings"
	"testing"

	"github.com/causal/causal/analysis/internal/adapter/table"
	"github.com/causal/causal/event"
)

func TestParameters(t *testing.T) {
	const node, pgx, python = "db.postgresql.values", "pgx.query.parameters", "db.statement.parameters"
	const uuid = "[1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]"
	for _, c := range []struct{ key, recorded, names, want string }{
		{"db.query.parameter.0", "5", "0 1", "5|"},
		{"db.query.parameter.@Id", "5", "Id", "5"},
		{"db.query.parameter.@1", "5", "0 1", "|5"},
		{"db.query.parameter.$1", "True", "0 1", "true|"},
		{"db.query.parameter.id", "****", "id", ""},
		{"db.query.parameter.id", "a long val...", "id", ""},
		{node, `["5","null","[1,2]","{a,b}","{\"a\":1}","\"2026-01-02\""]`, "0 1 2 3 4 5 6", `5||1,2|a,b|{"a":1}|2026-01-02|`},
		{node, `["5","6`, "0", ""},
		{pgx, `["map[16:1 17:1]","5","<nil>","[1 2]","[a]"]`, "0 1 2 3", "5||1,2|a"},
		{pgx, `["simple protocol","{Int64:5 Valid:true}","{Int64:0 Valid:false}","0xc000123456"]`, "0 1 2", "5||"},
		{pgx, `["` + uuid + `"]`, "0", uuid},
		{python, `(5, None, True, Decimal('1.5'), [1, 2], datetime.datetime(2026, 1, 2, 3, 4))`, "0 1 2 3 4 5", "5||true|1.5|1,2|2026-01-02T03:04:00Z"},
		{python, `{'id_1': UUID('a-b')}`, "id_1", "a-b"},
		{python, `([1, 2],)`, "0", "1,2"},
		{python, `[(1, 2), (3, 4)]`, "0 1", "|"},
		{python, `(5, 'cut sho`, "0", ""},
	} {
		p := ParametersOf(event.StringAttrs(c.key, c.recorded))
		var got []string
		for name := range strings.FieldsSeq(c.names) {
			got = append(got, strings.Join(p.Resolve(table.Value{Parameter: name}), ","))
		}
		if got := strings.Join(got, "|"); got != c.want {
			t.Errorf("%s = %s gives %s, want %s", c.key, c.recorded, got, c.want)
		}
	}
}

func TestResolveWithoutParameters(t *testing.T) {
	var p Parameters
	if got := p.Resolve(known("5")); len(got) != 1 || got[0] != "5" {
		t.Errorf("a literal gives %q", got)
	}
	if p.Resolve(table.Value{}) != nil || p.Resolve(table.Value{Parameter: "0"}) != nil {
		t.Error("a hidden value was resolved")
	}
}
