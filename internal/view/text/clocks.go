package text

import (
	"io"
	"slices"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Clocks prints each clock's offset, and its periods where a clock stepped.
func Clocks(w io.Writer, clocks analysis.Clocks) error {
	p := Printer{W: w}
	if len(clocks.Offsets) == 0 {
		p.Line("no processes")
		return p.Err
	}
	p.Line("Each clock's reading minus that of %s", clocks.Reference)
	if p.Line(""); p.Err != nil {
		return p.Err
	}
	rows := ClockRows(clocks)
	return Table(w, rows[0], slices.Values(rows[1:]))
}

// ClockRows gives the table of offsets, its header first.
func ClockRows(clocks analysis.Clocks) [][]string {
	rows := [][]string{{"PROCESS", "AT LEAST", "AT MOST", "WIDTH", "CLOCK"}}
	for _, offset := range clocks.Offsets {
		switch {
		case offset.Process == clocks.Reference:
			rows = append(rows, []string{offset.Process, "", "", "", "the reference"})
		case len(offset.Periods) == 0:
			rows = append(rows, offsetRow(offset.Process, offset.Min, offset.Max))
		default:
			rows = append(rows, []string{offset.Process, "", "", "", "a clock stepped"})
			rows = append(rows, periodRows(offset.Periods)...)
		}
	}
	return rows
}

func periodRows(periods []analysis.ClockPeriod) (rows [][]string) {
	const mostPeriods = 9
	for _, period := range periods[:min(len(periods), mostPeriods)] {
		row := offsetRow("  "+TimeOfDay(period.From)+" to "+TimeOfDay(period.To), period.Min, period.Max)
		if period.Step {
			row[len(row)-1] = "around the step"
		}
		rows = append(rows, row)
	}
	if rest := len(periods) - mostPeriods; rest > 0 {
		rows = append(rows, []string{"  … " + words.Number(rest) + " more", "", "", "", "--format json lists all"})
	}
	return rows
}

func offsetRow(name string, least, most *time.Duration) []string {
	side := func(d *time.Duration, format func(time.Duration) string) string {
		switch {
		case d == nil:
			return "unknown"
		case *d > 0:
			return "+" + format(*d)
		}
		return format(*d)
	}
	verdict := "no offset shown"
	switch {
	case least != nil && *least > 0:
		verdict = "ahead"
	case most != nil && *most < 0:
		verdict = "behind"
	case least == nil && most == nil:
		verdict = "no messages compare it"
	}
	width := ""
	if least != nil && most != nil && *most-*least >= 0 {
		width = words.Bound(*most - *least)
	}
	return []string{name, side(least, words.LowerBound), side(most, words.Bound), width, verdict}
}

// ClocksCSV prints a row for each clock. An unbounded side is empty.
func ClocksCSV(w io.Writer, clocks analysis.Clocks) error {
	return CSV(w, []string{"process", "min_ns", "max_ns", "reference"}, Rows(slices.Values(clocks.Offsets), func(o analysis.ClockOffset) []string {
		return []string{o.Process, optional(o.Min), optional(o.Max), clocks.Reference}
	}))
}
