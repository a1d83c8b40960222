package event

import (
	"cmp"
	"encoding/base64"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/internal/rig/proptest"
)

func TestParseTraceID(t *testing.T) {
	const id = "5b8efff798038103d269b633813fc60c"
	for text, want := range map[string]string{
		id:                         id,
		strings.ToUpper(id):        id,
		"0X" + id:                  id,
		"W47/95gDgQPSabYzgT/GDA==": id,
		"W47_95gDgQPSabYzgT_GDA==": id,
		"abc":                      strings.Repeat("0", 29) + "abc",
		"":                         "",
		strings.Repeat("0", 32):    "",
	} {
		if got := ParseTraceID(text); got.String() != want || got.IsOpaque() || got.IsZero() != (want == "") {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestOtherTextIsOpaque(t *testing.T) {
	for _, text := range []string{"request-7", "0x", strings.Repeat("a", 33), "not base64 at all, sorry", "\xff"} {
		trace, span := ParseTraceID(text), ParseSpanID([]byte(text))
		if !trace.IsOpaque() || !span.IsOpaque() || trace.IsZero() || span.IsZero() || trace.String() != text || span.String() != text {
			t.Errorf("%q became %q and %q", text, trace, span)
		}
	}
}

func TestIDsSurviveEveryForm(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{0, 3, 8, 12, 16, 17}).Draw(t, "size")
		raw := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "raw")
		trace, span, encoded := TraceIDFromBytes(raw), SpanIDFromBytes(raw), base64.StdEncoding.EncodeToString(raw)
		if ParseTraceID(trace.String()) != trace || ParseSpanID(span.String()) != span {
			t.Fatalf("%v or %v does not parse back", trace, span)
		}
		if size == 16 && (ParseTraceID(encoded) != trace || trace.Bytes() != [16]byte(raw)) {
			t.Fatalf("%s is not %v", encoded, trace)
		}
		if size == 8 && (ParseSpanID(encoded) != span || span.Bytes() != [8]byte(raw)) {
			t.Fatalf("%s is not %v", encoded, span)
		}
	})
}

func TestIDsAreTotallyOrdered(t *testing.T) {
	ascending := []string{"", "opaque-a", "opaque-b", "1", "ff00000000000000"}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := ParseSpanID(a).Compare(ParseSpanID(b)); got != cmp.Compare(i, j) {
				t.Errorf("span %q against %q is %d", a, b, got)
			}
		}
	}
	ascending = append(ascending, "10000000000000000")
	for i, a := range ascending {
		for j, b := range ascending {
			if got := ParseTraceID(a).Compare(ParseTraceID(b)); got != cmp.Compare(i, j) {
				t.Errorf("trace %q against %q is %d", a, b, got)
			}
		}
	}
}
