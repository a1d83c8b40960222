package text

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Resources prints the verdict on each pattern.
func Resources(w io.Writer, resources iter.Seq[analysis.Resource]) error {
	return Table(w, []string{"PATTERN", "VERDICT", "CONTENDED", "READS", "CHANGES", "WHY"}, Rows(resources, func(r analysis.Resource) []string {
		verdict, contended := r.Verdict, "not proved, of "+words.Count(r.Keys, "key")
		if len(r.GuardedBy) > 0 {
			verdict += " by " + words.Few(r.GuardedBy, 3)
		}
		if r.Keys == 0 {
			contended = "unknown"
		} else if r.Contended {
			contended = fmt.Sprintf("%s of %s", words.Number(r.ContendedKeys), words.Count(r.Keys, "key"))
		}
		changes := words.Number(r.Changes)
		if r.SetupWrites > 0 {
			changes += fmt.Sprintf(" (%s to set up)", words.Number(r.SetupWrites))
		}
		return []string{r.Pattern, verdict, contended, words.Number(r.Reads), changes, r.Why}
	}))
}

// ResourcesCSV prints every field of each verdict.
func ResourcesCSV(w io.Writer, resources iter.Seq[analysis.Resource]) error {
	header := []string{"pattern", "verdict", "guarded_by", "contended", "keys", "contended_keys", "reads", "changes", "setup_writes", "why"}
	return CSV(w, header, Rows(resources, func(r analysis.Resource) []string {
		row := []string{r.Pattern, r.Verdict, strings.Join(r.GuardedBy, "; "), strconv.FormatBool(r.Contended)}
		for _, n := range []int{r.Keys, r.ContendedKeys, r.Reads, r.Changes, r.SetupWrites} {
			row = append(row, strconv.Itoa(n))
		}
		return append(row, r.Why)
	}))
}

// History prints the accesses to one resource.
func History(w io.Writer, h analysis.History, reference string) error {
	p := Printer{W: w}
	name := h.Resource
	if h.Store != "" && !strings.HasSuffix(name, h.Store) {
		name += " in " + h.Store
	}
	p.Line("%s to %s. Times are UTC on the clock of %s.", words.Count(h.Count, "access"), name, reference)
	p.Line("A ~ marks one that is not provably after the line above.")
	if p.Line(""); p.Err != nil {
		return p.Err
	}
	return Table(w, []string{"#", "TIME", "EVENT", "TRACE", "ACCESS", "OUTCOME"}, Rows(h.Entries, func(e analysis.HistoryEntry) []string {
		number, what := strconv.Itoa(e.Number), strings.TrimSpace(e.Op+" "+Shorten(e.Command, cellWidth))
		if !e.Ordered {
			number += "~"
		}
		if len(e.Fields) > 0 {
			what += " (" + Shorten(strings.Join(e.Fields, ", "), cellWidth) + ")"
		}
		if e.Value != "" {
			what += " " + Shorten(e.Value, cellWidth)
		}
		if e.Version != nil {
			what += ", version " + optional(e.Version)
		}
		return []string{number, Moment(e.At), e.Event, shortTrace(e.TraceID), what, fate(e)}
	}))
}

func fate(e analysis.HistoryEntry) string {
	var notes []string
	if e.Unseen > 0 {
		notes = append(notes, fmt.Sprintf("raced %d, and one of the two was LOST", e.Unseen))
	}
	switch {
	case e.LostTo > 0:
		notes = append(notes, fmt.Sprintf("LOST: %d overwrote it unread", e.LostTo))
	case e.OverwrittenBy > 0:
		notes = append(notes, fmt.Sprintf("overwritten by %d", e.OverwrittenBy))
	}
	return strings.Join(notes, "; ")
}

// HistoryCSV prints every field of each access. Numbers refer to the first column, and 0 to none.
func HistoryCSV(w io.Writer, h analysis.History) error {
	header := slices.Concat([]string{"number", "resource"}, accessColumns(""), []string{"ordered", "overwritten_by", "lost_to", "unseen", "source"})
	return CSV(w, header, Rows(h.Entries, func(e analysis.HistoryEntry) []string {
		return slices.Concat([]string{strconv.Itoa(e.Number), h.Resource}, accessCells(e.Access), []string{
			strconv.FormatBool(e.Ordered), strconv.Itoa(e.OverwrittenBy), strconv.Itoa(e.LostTo), strconv.Itoa(e.Unseen), e.Source,
		})
	}))
}
