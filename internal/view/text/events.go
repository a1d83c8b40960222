package text

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/analysis"
)

// Timeline prints a merged log. The message comes last, so it is never cut.
// When no entry has a time, or none a trace, that column is left out.
func Timeline(w io.Writer, entries iter.Seq[analysis.Entry], reference string) error {
	first, timed, traced := analysis.NoTime, false, false
	for e := range entries {
		if !timed {
			first, timed = e.At.Time, e.At.Time != analysis.NoTime
		}
		if traced = traced || e.TraceID != ""; timed && traced {
			break
		}
	}
	day := formatTime(first, time.DateOnly)
	if timed {
		p := Printer{W: w}
		p.Line("Times are UTC on the clock of %s, from %s.", reference, day)
		if p.Line(""); p.Err != nil {
			return p.Err
		}
	}
	columns := func(lamport, moment, id, trace, what string) []string {
		row := []string{lamport}
		if timed {
			row = append(row, moment)
		}
		if row = append(row, id); traced {
			row = append(row, trace)
		}
		return append(row, what)
	}
	header := columns("LAMPORT", "TIME", "EVENT", "TRACE", "WHAT")
	return Table(w, header, Rows(entries, func(e analysis.Entry) []string {
		what := What(e.Event)
		if len(e.From) > 0 {
			what += "  ← " + strings.Join(e.From, ", ")
		}
		moment := Moment(e.At)
		if e.At.Time != analysis.NoTime && formatTime(e.At.Time, time.DateOnly) != day {
			moment = DatedMoment(e.At)
		}
		return columns(strconv.Itoa(e.Lamport), moment, e.ID, shortTrace(e.TraceID), what)
	}))
}

// shortTrace gives the first digits of a trace id, after any padding of a 64-bit one.
func shortTrace(id string) string {
	return fmt.Sprintf("%.8s", strings.TrimPrefix(id, "0000000000000000"))
}

// TimelineCSV prints every field of each entry.
func TimelineCSV(w io.Writer, entries iter.Seq[analysis.Entry]) error {
	return CSV(w, append(eventColumns(""), "from"), Rows(entries, func(e analysis.Entry) []string {
		return append(eventCells(e.Event), strings.Join(e.From, " "))
	}))
}

// Pairs prints concurrent pairs side by side.
func Pairs(w io.Writer, pairs iter.Seq[analysis.Pair]) error {
	const longest = 40
	return Table(w, []string{"A", "", "B", ""}, Rows(pairs, func(p analysis.Pair) []string {
		return []string{p.A.ID, Shorten(What(p.A), longest), p.B.ID, Shorten(What(p.B), longest)}
	}))
}

// PairsCSV prints every field of both events of each pair.
func PairsCSV(w io.Writer, pairs iter.Seq[analysis.Pair]) error {
	return CSV(w, slices.Concat(eventColumns("a_"), eventColumns("b_")), Rows(pairs, func(p analysis.Pair) []string {
		return slices.Concat(eventCells(p.A), eventCells(p.B))
	}))
}

func eventColumns(prefix string) []string {
	return prefixed(prefix, "id", "process", "lamport", "time", "reference_time", "error_ns",
		"type", "name", "severity", "trace_id", "span_id", "source")
}

func eventCells(e analysis.Event) []string {
	return []string{
		e.ID, e.Process, strconv.Itoa(e.Lamport), e.Time.String(), e.At.Time.String(), optional(e.At.Error),
		e.Type, e.Name, e.Severity, e.TraceID, e.SpanID, e.Source,
	}
}
