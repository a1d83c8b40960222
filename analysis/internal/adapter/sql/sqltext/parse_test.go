package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

type example struct{ system, text, want string }

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		if got := describe(Parse(e.system, e.text)); got != e.want {
			t.Errorf("Parse(%q, %q)\n got %s\nwant %s", e.system, e.text, got, e.want)
		}
	}
}

func TestVisiblyCutTextIsUnknown(t *testing.T) {
	for _, text := range []string{
		"select a from t where id = 'ab",
		"select a from t where k = 1 and",
		"select a from t where k = 1 an",
		"select a from t where k = 1 and j =",
		"select a from t where k = 1 and t.",
		`select a from t where k = 1 and "j`,
		"select a from t where k = 1 /* a",
		"select a from t where k = 1 for",
		"select a from t where k = 1 for upd",
		"select a from t where k = 1 for update skip",
		"select a from t where k = 1 limit",
		"select a from t where k = 1 order by",
		"select a from t where k = 12…",
		"select a from t where",
		"select a from t left",
		"select a from t join u on",
		"select a from t union",
		"select t.a, u.b from t",
		"select a,",
		"select a from",
		"update t",
		"update t set a = 1,",
		"update t set a = 1 whe",
		"update t set a = case when b then 1",
		"delete from t where",
		"insert into t (id)",
		"insert into t (id, a) values (1)",
		"insert into t (id) values (1),",
		"insert into t (id) values (1) on",
		"insert into t (id) values (1) on conflict (id) do upd",
		"rollback to",
		"set search_path to",
	} {
		for _, system := range []string{"", "postgresql", "mysql", "mssql"} {
			if got := Parse(system, text); len(got) != 1 || got[0].Kind != Unknown {
				t.Errorf("Parse(%q, %q) = %s", system, text, describe(got))
			}
		}
	}
}

// shapes make statements that grow with n in each direction that the grammar allows.
var shapes = map[string]func(n int) string{
	"brackets":    nest("select a from t where ", "(", "id = 1", ")"),
	"conditions":  nest("select a from t where ", "(a > 1 and ", "id = 1", ")"),
	"choices":     nest("select a from t where ", "(id = 2 or ", "id = 1", ")"),
	"sub-selects": nest("", "select a from t where id in (", "select 1", ")"),
	"sources":     nest("select a from ", "(", "t", ")"),
	"casts":       nest("update t set a = ", "cast(", "1", " as int)"),
	"calls":       nest("select ", "pg_advisory_lock(hashtext(", "1", "))"),
	"joins":       nest("select * from t", " join t on t.a = t.b", "", ""),
	"values":      nest("insert into t (a) values ", "(1), ", "(1)", ""),
	"stars":       nest("select x.a from (select ", "*, ", "* from t) x where a = 1", " and b = 1"),
	"batch":       nest("", "select a from t ", "", ""),
	"expansions": func(n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, ", c%d as (select * from c%d x, c%d y)", i+1, i, i)
		}
		return fmt.Sprintf("with c0 as (select 1)%s select * from c%d", &b, n)
	},
}

func nest(start, open, core, end string) func(int) string {
	return func(n int) string { return start + strings.Repeat(open, n) + core + strings.Repeat(end, n) }
}

func TestNestingIsBounded(t *testing.T) {
	for _, name := range []string{"conditions", "sub-selects", "sources", "joins", "expansions"} {
		if got := Parse("", shapes[name](3)); got[0].Kind == Unknown {
			t.Errorf("a few %s are unknown", name)
		}
		if got := Parse("", shapes[name](1000)); got[0].Kind != Unknown {
			t.Errorf("1000 %s were followed", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, e := range slices.Concat(queries, changes, controls) {
		f.Add(e.system, e.text)
	}
	f.Fuzz(func(t *testing.T, system, text string) {
		for _, s := range Parse(system, text) {
			checkShape(t, s)
		}
		cut := Parse(system, text+"...")
		if len(cut) == 0 || cut[len(cut)-1].Kind != Unknown {
			t.Errorf("text that was cut short gave %s", describe(cut))
		}
	})
}

// TestEveryPrefix cuts each example at every byte.
func TestEveryPrefix(t *testing.T) {
	for _, e := range slices.Concat(queries, changes, controls) {
		for end := range len(e.text) {
			for _, s := range Parse(e.system, e.text[:end]) {
				checkShape(t, s)
			}
		}
	}
}

func checkShape(t *testing.T, s Statement) {
	t.Helper()
	ok := s.Kind == Unknown || (s.Kind == Data) == (len(s.Accesses)+len(s.Locks) > 0)
	for _, a := range s.Accesses {
		ok = ok && a.Table != "" && (s.Kind == Data || a.Equal == nil && a.Set == nil && a.Inserted == nil) &&
			slices.IsSortedFunc(a.Equal, func(a, b table.Term) int { return strings.Compare(a.Column, b.Column) }) &&
			!slices.ContainsFunc(a.Equal, func(term table.Term) bool { return len(term.Values) == 0 }) &&
			(s.Kind != Data || a.Verb != table.Update || a.Set != nil)
	}
	if !ok {
		t.Errorf("malformed: %+v", s)
	}
}

func BenchmarkParse(b *testing.B) {
	const text = `UPDATE "stock" SET "qty" = $1, "updated_at" = $2 WHERE "stock"."id" = $3`
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			Parse("postgresql", text)
		}
	})
	b.Run("baseline tokens only", func(b *testing.B) {
		for b.Loop() {
			lex(postgres, text)
		}
	})
}

// BenchmarkGrowth should show the same speed in bytes at both sizes.
func BenchmarkGrowth(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{2000, 20000} {
			text := shape(n)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					Parse("mssql", text)
				}
			})
		}
	}
}
