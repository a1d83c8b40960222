package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Order prints the verdict, the two operands, each order in words, and the path.
func Order(w io.Writer, o analysis.Ordering) error {
	p := &Printer{W: w}
	p.Line("%s", orderHeadline(o))
	p.Line("")
	if err := Table(w, nil, slices.Values([][]string{operandRow("A", o.A), operandRow("B", o.B)})); err != nil {
		return err
	}
	if o.Relation == "same" {
		return p.Err
	}
	p.Line("")
	p.Line("Enforced:   %s", enforcedText(o))
	p.Line("Real time:  %s", realTimeText(o))
	if o.CommonCause != nil {
		p.Line("Last common cause:  %s  %s", o.CommonCause.ID, shortWhat(*o.CommonCause))
	} else if o.Relation == "concurrent" {
		p.Line("No recorded event precedes both.")
	}
	for _, span := range o.MissingSpans {
		p.Line("Missing:    span %s of their trace is not in the input, and could hide an order", span)
	}
	if len(o.Path) == 0 {
		return p.Err
	}
	p.Line("")
	p.Line("Path:")
	if p.Err != nil {
		return p.Err
	}
	return Table(w, nil, slices.Values(pathRows(o.Path)))
}

func orderHeadline(o analysis.Ordering) string {
	a, b := operandName(o.A), operandName(o.B)
	switch {
	case o.Relation == "same":
		return fmt.Sprintf("Both name %s.", a)
	case o.Relation != "concurrent":
		return fmt.Sprintf("%s happened %s %s.", a, o.Relation, b)
	case o.Overlap:
		return fmt.Sprintf("%s and %s are concurrent: they overlap.", a, b)
	case o.A.WholeSpan || o.B.WholeSpan:
		return fmt.Sprintf("%s and %s are concurrent: no path leads from the end of either to the start of the other.", a, b)
	}
	return fmt.Sprintf("%s and %s are concurrent: no path leads from either to the other.", a, b)
}

func operandName(o analysis.Operand) string {
	if o.WholeSpan {
		return "span " + o.SpanID
	}
	return o.ID
}

func operandRow(label string, o analysis.Operand) []string {
	id, what, where := o.ID, shortWhat(o.Event), o.Source
	switch {
	case o.End != nil:
		id, what = id+" to "+strings.TrimPrefix(o.End.ID, o.Process), Shorten(o.Name, longestWhat)
	case o.WholeSpan:
		what += " (no end recorded)"
	}
	if o.At.Time != analysis.NoTime {
		where = DatedMoment(o.At) + "  " + where
	}
	return []string{"  " + label, id, what, where}
}

// longestWhat is how much of an event's text fits beside other columns.
const longestWhat = 60

func shortWhat(e analysis.Event) string { return Shorten(What(e), longestWhat) }

func enforcedText(o analysis.Ordering) string {
	switch {
	case o.Enforced:
		return "yes, by the program's structure"
	case o.Relation == "concurrent":
		return "no"
	}
	return "no, the order held in this run but nothing recorded guarantees it"
}

func realTimeText(o analysis.Ordering) string {
	verdict := "A was " + o.RealTime + " B"
	switch o.RealTimeBasis {
	case "clocks":
		return fmt.Sprintf("%s by at least %s, allowing for clock error", verdict, words.LowerBound(o.MinGap))
	case "max-skew":
		return fmt.Sprintf("%s by at least %s, if their clocks agree within --max-skew", verdict, words.LowerBound(o.MinGap))
	case "happens-before":
		return verdict + ", since a cause precedes its effect"
	}
	switch {
	case o.Overlap:
		return "neither ended before the other began"
	case o.A.Time == analysis.NoTime || o.B.Time == analysis.NoTime:
		return "unknown, since a time was not recorded"
	case len(o.Path) > 0:
		return "unknown, since the path rests on an assumption and the timestamps do not confirm it"
	}
	return "unknown, since the timestamps do not part them by more than the clock error"
}

// pathRows gives each event of a path, with the reason why it follows the one above.
func pathRows(path []analysis.Hop) [][]string {
	rows := [][]string{{"  " + path[0].From.ID, shortWhat(path[0].From), ""}}
	for _, hop := range path {
		why := hop.Why
		if hop.Assumed {
			why += " (assumed)"
		}
		rows = append(rows, []string{"→ " + hop.To.ID, shortWhat(hop.To), why})
	}
	return rows
}
