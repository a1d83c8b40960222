package text

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

var certainties = []string{analysis.Confirmed, analysis.Likely, analysis.Possible, analysis.Latent}

// FindingTitle gives "CONFIRMED lost-update on stock:*".
func FindingTitle(f analysis.Finding) string {
	title := fmt.Sprintf("%s %s on %s", strings.ToUpper(f.Certainty), f.Kind, f.Pattern)
	if f.Benign != "" {
		title += " (benign)"
	}
	return title
}

// Reach says how many keys and requests a finding touched at its own certainty,
// then how many at any, and when.
func Reach(f analysis.Finding) string {
	party := "request"
	if f.Example.Accesses[0].TraceID == "" {
		party = "access"
	}
	text := fmt.Sprintf("%s of %s and %s of %s", words.Number(f.CertainKeys), words.Count(f.Keys.Total, "key"),
		words.Number(f.CertainRequests), words.Count(f.Requests.Total, party))
	if f.Partial {
		text += " in the fetched part"
	}
	if f.CertainKeys < f.Keys.Affected || f.CertainRequests < f.Requests.Affected {
		lesser := slices.DeleteFunc(slices.Clone(certainties), func(c string) bool { return c == f.Certainty || f.ByCertainty[c] == 0 })
		text += fmt.Sprintf(" (counting conflicts that are only %s, %s and %s)",
			strings.Join(lesser, " or "), words.Count(f.Keys.Affected, "key"), words.Count(f.Requests.Affected, party))
	}
	if f.First.Time == analysis.NoTime {
		return text
	}
	return fmt.Sprintf("%s, from %s to %s", text, Moment(f.First), Moment(f.Last))
}

// Sentence gives a fact a capital and a full stop.
func Sentence(fact string) string { return strings.ToUpper(fact[:1]) + fact[1:] + "." }

// Parties returns the last access of A and of B.
func Parties(c analysis.Conflict) (parties [2]analysis.Access) {
	for _, a := range c.Accesses {
		if a.Party == "A" {
			parties[0] = a
		} else {
			parties[1] = a
		}
	}
	return parties
}

// printExample prints a finding's clearest conflict and its reach. Alone, with no
// story to follow, it adds A's statements and what is not recorded.
func printExample(p *Printer, f analysis.Finding, indent string, alone bool) {
	p.Line("%s%s: %s", indent, f.Example.Resource, f.Example.Summary)
	if a := f.Example.Accesses; alone && a[0].Statement != "" && a[1].Party == "A" && a[1].Statement != "" {
		last := Parties(f.Example)[0]
		p.Line("%s  %s", indent, statementOn(a[0].Table, a[0].Statement))
		p.Line("%s  %s", indent, statementOn(last.Table, last.Statement))
	}
	if len(f.Facts) > 0 {
		p.Line("%s%s", indent, Sentence(strings.Join(f.Facts, "; ")))
	}
	var rows [][]string
	parties := Parties(f.Example)
	for _, a := range parties {
		where := "trace " + a.TraceID
		if a.TraceID == "" {
			where = a.Source
		} else if parties[0].TraceID == parties[1].TraceID && a.SpanID != "" {
			where += " span " + a.SpanID
		}
		rows = append(rows, []string{indent + a.Party, where, a.Process, Shorten(cmp.Or(a.Request, a.Name), cellWidth)})
	}
	if p.Err == nil {
		p.Err = Table(p.W, nil, slices.Values(rows))
	}
	if f.Benign != "" {
		p.Line("%sBenign: %s.", indent, f.Benign)
	}
	for i := 0; alone && i < len(f.Example.Caveats); i++ {
		p.Line("%s%s", indent, f.Example.Caveats[i])
	}
	p.Line("%sTouches %s.", indent, Reach(f))
}

// FindingsCSV prints a row for each finding, with its example.
func FindingsCSV(w io.Writer, findings []analysis.Finding) error {
	header := []string{
		"id", "kind", "certainty", "pattern", "count", "keys", "keys_total", "requests", "requests_total", "first", "last",
		"resource", "a_trace_id", "b_trace_id", "summary", "benign", "certain_keys", "certain_requests",
	}
	return CSV(w, header, Rows(slices.Values(findings), func(f analysis.Finding) []string {
		parties := Parties(f.Example)
		return []string{
			f.ID, f.Kind, f.Certainty, f.Pattern, strconv.Itoa(f.Count), strconv.Itoa(f.Keys.Affected), strconv.Itoa(f.Keys.Total),
			strconv.Itoa(f.Requests.Affected), strconv.Itoa(f.Requests.Total), f.First.Time.String(), f.Last.Time.String(),
			f.Example.Resource, parties[0].TraceID, parties[1].TraceID, f.Example.Summary, f.Benign, strconv.Itoa(f.CertainKeys), strconv.Itoa(f.CertainRequests),
		}
	}))
}

// Conflicts prints a line for each conflict. A party is its trace, or without one its event.
func Conflicts(w io.Writer, conflicts iter.Seq[analysis.Conflict]) error {
	party := func(a analysis.Access) string {
		if a.TraceID == "" {
			return a.Op + " " + a.Event
		}
		return fmt.Sprintf("%s %s %s", a.Op, shortTrace(a.TraceID), a.Process)
	}
	return Table(w, []string{"CERTAINTY", "FINDING", "RESOURCE", "TIME", "A", "B"}, Rows(conflicts, func(c analysis.Conflict) []string {
		parties := Parties(c)
		if c.Benign != "" {
			c.Certainty += ", benign"
		}
		return []string{c.Certainty, c.Finding, c.Resource, Moment(parties[0].At), party(parties[0]), party(parties[1])}
	}))
}

// ConflictsCSV prints each conflict's key, and both parties' last accesses.
func ConflictsCSV(w io.Writer, conflicts iter.Seq[analysis.Conflict]) error {
	header := slices.Concat([]string{"finding", "kind", "certainty", "resource"}, accessColumns("a_"), accessColumns("b_"), []string{"summary", "caveats", "benign"})
	return CSV(w, header, Rows(conflicts, func(c analysis.Conflict) []string {
		parties := Parties(c)
		return slices.Concat([]string{c.Finding, c.Kind, c.Certainty, c.Resource}, accessCells(parties[0]), accessCells(parties[1]),
			[]string{c.Summary, strings.Join(c.Caveats, " "), c.Benign})
	}))
}

func accessColumns(prefix string) []string {
	return prefixed(prefix, "trace_id", "span_id", "event", "process", "request", "op", "value", "version", "reference_time", "error_ns")
}

func accessCells(a analysis.Access) []string {
	return []string{a.TraceID, a.SpanID, a.Event, a.Process, a.Request, a.Op, a.Value, optional(a.Version), a.At.Time.String(), optional(a.At.Error)}
}
