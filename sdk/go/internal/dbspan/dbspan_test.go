package dbspan

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/causal/causal/attr"
)

// The digests in the document were made with another implementation of HMAC.
func TestDocumentedVectors(t *testing.T) {
	document, err := os.ReadFile("../../../../docs/attributes.md")
	if err != nil {
		t.Fatal(err)
	}
	var result []byte
	for _, value := range []any{1, "ale", 2, nil} {
		result, _ = AppendField(result, value)
	}
	values := Values{digester: attr.NewDigester("example key")}
	vectors := map[string]any{
		"the empty text": "", "the integer 42": uint8(42), "the integer -7": -7, "the float 42.0": 42.0, "the float 1.5e-7": 1.5e-7,
		"true": true, "the text Zoë": "Zoë", "the bytes 34 32": []byte{0x34, 0x32}, "a UUID": [16]byte{0: 1, 15: 255},
		"13:04:05.25 on 2 January 2026 at UTC+1": time.Date(2026, 1, 2, 13, 4, 5, 25e7, time.FixedZone("", 3600)),
		"the result (1, ale), (2, NULL)":         result,
	}
	for name, value := range vectors {
		text, _ := AppendText(nil, value)
		digest, _ := values.parameter(nil, value)
		row := strings.ReplaceAll("| "+name+" | `"+string(text)+"` | `"+digest+"` |\n", "``", "")
		if !strings.Contains(string(document), row) {
			t.Errorf("the document lacks %q", row)
		}
	}
	if rows := strings.Count(string(document), " | `#"); rows != len(vectors) {
		t.Errorf("the document has %d vectors, and the test %d", rows, len(vectors))
	}
}

type valuer func() (driver.Value, error)

func (v valuer) Value() (driver.Value, error) { return v() }

func TestPlainParameters(t *testing.T) {
	const absent = "absent"
	var cycle any
	cycle = &cycle
	for i, c := range []struct {
		value any
		want  string
	}{
		{new(new(time.Second)), "1000000000"},
		{float32(0.1), "0.1"},
		{new(time.Unix(0, 0)), "1970-01-01T00:00:00Z"},
		{sql.Null[string]{V: "a", Valid: true}, "a"},
		{netip.MustParseAddr("::1"), "::1"},
		{[]byte{0xff}, `\xff`},
		{[]*string{new(`a,"b`), nil, new("null"), new("c")}, `{"a,\"b",NULL,"null",c}`},
		{[]int{}, "{}"},
		{nil, absent}, {[]byte(nil), absent}, {(*sql.NullInt64)(nil), absent}, {sql.NullInt64{}, absent},
		{make([]int, mostElements+1), absent}, {[][]int{{1}}, absent}, {map[int]int{}, absent},
		{strings.Repeat("a", mostPlainBytes+1), absent},
		{cycle, absent}, {valuer(nil), absent},
		{valuer(func() (driver.Value, error) { return 1, errors.New("no") }), absent},
	} {
		got, ok := Values{plain: true}.parameter(nil, c.value)
		if !ok {
			got = absent
		}
		if got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestMessagesShowNoValues(t *testing.T) {
	for message, want := range map[string]string{
		"Error 1062 (23000): Duplicate entry 'a' for key 'users.email'":                    "duplicate entry",
		"ERROR: no account for ann@example.com (SQLSTATE 23514)":                           "failed with *errors.errorString",
		"Cannot insert duplicate key in object 'dbo.t'. The duplicate key value is (ann).": "duplicate key",
		"no funds for ann":                      "failed with *errors.errorString",
		"UNIQUE constraint failed: users.email": "unique constraint",
	} {
		if _, got := describe(errors.New(message)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBoundaries(t *testing.T) {
	for text, want := range map[string]string{
		"START TRANSACTION READ ONLY;": Begin, "-- x\nbegin tran": Begin, "abort": Rollback, "COMMIT AND NO CHAIN": Commit,
		"COMMIT AND CHAIN": "", "BEGIN TRY": "", "BEGIN p(); END;": "", "START REPLICA": "", "ROLLBACK WORK TO s": "", "'": "", ";": "",
	} {
		if s := Parse(text); s.Boundary() != want {
			t.Errorf("%q is %q, want %q", text, s.Boundary(), want)
		}
	}
}
