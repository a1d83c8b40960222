package ingest

import (
	"errors"
	"strings"
	"testing"
	"time"
)

const (
	textPattern = `^(?<time>\S+ \S+) +(?<level>\w+) (?:\[(?<service>\w+),(?<trace_id>\w*),(?<span_id>\w*)\] )?` +
		`(?<message>(?:(?<op>read|write) (?<resource>\S+))?.*)`
	textSample = "2026-03-14 10:00:02,125  INFO [cart,00000000000000f1,00000000000000a2] write stock:1 \r\n" +
		"java.io.IOException\n\tat Cart.save\n\n" +
		"2026-03-14 10:00:03,000 ERROR gave up trace_id=00000000000000f1 span_id=00000000000000a3\n"
)

func TestTextLogGivesWhatItsJSONWould(t *testing.T) {
	options := Options{Pattern: textPattern, Zone: time.UTC}
	r := read(t, textSample, options)
	want := readClean(t, `{"time":"2026-03-14T10:00:02.125Z","level":"INFO","service":"cart","trace_id":"f1","span_id":"a2",`+
		`"msg":"write stock:1","causal.op":"write","causal.resource":"stock:1"}`+"\n"+
		`{"time":"2026-03-14T10:00:03Z","level":"ERROR","trace_id":"f1","span_id":"a3",`+
		`"msg":"gave up trace_id=00000000000000f1 span_id=00000000000000a3"}`, options)
	equal(t, []string{r.format, want.format, r.problems()}, []string{"text", "jsonl", "unmatched-text@2*2"})
	equal(t, r.digests(), want.digests())
}

func TestLinePatternLeavesOtherFormatsAlone(t *testing.T) {
	for format, sample := range samples() {
		r := readClean(t, sample, Options{Pattern: `(?<message>.*)`})
		equal(t, r.format, readClean(t, sample, Options{}).format)
		if r.format == "text" {
			t.Errorf("%s was read as text", format)
		}
	}
	equal(t, readClean(t, samples()["logfmt"], Options{Pattern: `(?<message>.*)`, Format: "text"}).format, "text")
}

func TestTextLogErrors(t *testing.T) {
	_, err := tryRead("hello\n", Options{Pattern: textPattern})
	contains(t, err, "the pattern matches nothing")
	equal(t, errors.Is(err, ErrUnrecognized), true)
	contains(t, Options{Format: "text"}.Validate(), "needs a pattern with the group message")
	contains(t, Options{Format: "shiviz", Pattern: textPattern}.Validate(), "is for the input format text, not shiviz")
	contains(t, Options{Pattern: `(?<host>\w+) (?<event>.*)`}.Validate(), "no group (?<clock>...)", "or else message")
}

func TestBinaryFileGetsNoAdviceForText(t *testing.T) {
	_, err := tryRead("\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR,", Options{})
	equal(t, strings.HasSuffix(err.Error(), "is neither text nor OTLP"), true)
}

// FuzzPattern varies the expression as well as the text.
func FuzzPattern(f *testing.F) {
	f.Add(textPattern, "", textSample)
	f.Add(shiVizDefault, "^==.*", "x\na {\"a\":1}\n==\ny\na {\"a\":1}\n")
	f.Add(`(?<timestamp>\d*)(?<host>a)\u00e9?(?<clock>{.*?})(?<event>[^]*?);`, "", "1a{\"a\":1}x\ny;")
	f.Fuzz(func(t *testing.T, pattern, delimiter, input string) {
		checkAnyInput(t, []byte(input), Options{Pattern: pattern, Delimiter: delimiter})
	})
}
