package sqltext

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"
)

// TestTermsHoldInSQLite runs random joins: each table's row in each result
// must meet the terms that were carried to that table.
func TestTermsHoldInSQLite(t *testing.T) {
	db, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	for _, create := range []string{
		"create table a (x, y); insert into a values (0, 0), (0, 1), (1, 2), (2, 1), (2, 2)",
		"create table b (x, y); insert into b values (0, 2), (1, 0), (1, 1), (2, 2)",
		"create table c (x, y); insert into c values (0, 1), (1, 1), (2, 0), (1, 2)",
	} {
		if _, err := db.Exec(create); err != nil {
			t.Fatal(err)
		}
	}
	random, checked := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		text := randomJoin(random)
		accesses := Parse("sqlite", text)[0].Accesses
		if len(accesses) != 3 {
			t.Fatalf("%s has %d accesses", text, len(accesses))
		}
		for _, row := range rowsOf(t, db, text) {
			for i, a := range accesses {
				for _, term := range a.Equal {
					cell := row[2*i+strings.Index("xy", term.Column)]
					if checked++; cell.Valid && !slices.Contains(term.Values, known(cell.String)) {
						t.Fatalf("%s gives %s.%s = %s, but was read as %s", text, a.Table, term.Column, cell.String, describeAccess(a))
					}
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d terms were checked", checked)
	}
}

func randomJoin(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	condition := func(tables ...string) string {
		column := func() string { return pick(tables...) + pick(".x", ".y") }
		var parts []string
		for range 1 + random.IntN(2) {
			parts = append(parts, column()+pick(" = "+column(), " = "+column(), " = "+pick("0", "1", "2"), " in (0, 2)", " is null", " > 0"))
		}
		return strings.Join(parts, pick(" and ", " and ", " and ", " or "))
	}
	join := func() string { return pick("inner", "left", "left", "right", "full") }
	return fmt.Sprintf("select * from a %s join b on %s %s join c on %s where %s",
		join(), condition("a", "b"), join(), condition("a", "b", "c"), condition("a", "b", "c"))
}

func rowsOf(t *testing.T, db *sql.DB, text string) (all [][6]sql.NullString) {
	t.Helper()
	rows, err := db.Query(text)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var r [6]sql.NullString
		if err := rows.Scan(&r[0], &r[1], &r[2], &r[3], &r[4], &r[5]); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}
