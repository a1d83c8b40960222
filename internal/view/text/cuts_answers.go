package text

import (
	"fmt"
	"iter"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Check prints the result of the rubber-band test.
func (p *CutPrinter) Check(c analysis.CutCheck) {
	if c.Consistent {
		p.Line("Consistent: every message received inside the cut was sent inside it.")
		p.state(*c.Cut)
		return
	}
	p.Line("Not consistent.")
	p.abbreviate(c.Frontier)
	p.atMost(5, func() { p.messages("Received inside the cut but sent outside", c.Crossing) })
	p.Line("The nearest consistent cuts:")
	moved := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Frontier)), func(name string) bool { return c.Below[name] == c.Above[name] })
	p.table([]string{"PROCESS", "BELOW", "GIVEN", "ABOVE"}, len(moved), func(i int) []string {
		name := moved[i]
		return []string{p.process(name), strconv.Itoa(c.Below[name]), strconv.Itoa(c.Frontier[name]), strconv.Itoa(c.Above[name])}
	})
	if same := len(c.Frontier) - len(moved); same > 0 {
		p.Line("  (%s as given)", words.Count(same, "other process"))
	}
	if c.Completable {
		p.Line("A process that is not named has no events. Those named do fit together: the cut above keeps them as given.")
	}
}

// Diff prints what changes between two cuts.
func (p *CutPrinter) Diff(d analysis.CutDiff) {
	p.abbreviate(d.From)
	gained, lost := 0, 0
	for name, n := range d.Meet {
		gained, lost = gained+d.To[name]-n, lost+d.From[name]-n
	}
	switch d.Relation {
	case "same":
		p.Line("The two cuts are the same.")
	case "before":
		p.Line("The second cut holds all of the first and %s.", words.Count(gained, "more event"))
	case "after":
		p.Line("The first cut holds all of the second and %s.", words.Count(lost, "more event"))
	default:
		p.Line("Neither cut holds the other: %s only in the first, %s only in the second.", words.Count(lost, "event"), words.Number(gained))
	}
	signed := func(added, removed string) string {
		var parts []string
		if added != "" {
			parts = append(parts, "+ "+added)
		}
		if removed != "" {
			parts = append(parts, "− "+removed)
		}
		return strings.Join(parts, "; ")
	}
	p.table([]string{"PROCESS", "EVENTS", "OPEN SPANS", "LOCKS", "STATE"}, len(d.Processes), func(i int) []string {
		c := d.Processes[i]
		var variables []string
		for _, name := range slices.Sorted(maps.Keys(c.State)) {
			variables = append(variables, fmt.Sprintf("%s %s → %s", name, p.value(c.State[name][0]), p.value(c.State[name][1])))
		}
		return []string{
			p.process(c.Process), fmt.Sprintf("%d → %d", d.From[c.Process], d.To[c.Process]), signed(p.spanNames(c.Opened, 1), p.spanNames(c.Closed, 1)),
			signed(p.locks(c.Acquired), p.locks(c.Released)), p.few(variables, 6),
		}
	})
	p.messages("In flight only at the first", d.Arrived)
	p.messages("In flight only at the second", d.Departed)
}

// bigNumber gives every digit unless there are very many. Then it rounds down, or up.
func bigNumber(n *big.Int, up bool) string {
	const mostDigits = 30
	digits := n.String()
	if len(digits) > mostDigits {
		lead, _ := strconv.Atoi(digits[:3])
		if up {
			lead++
		}
		return fmt.Sprintf("%.2f × 10^%d", float64(lead)/100, len(digits)-1)
	}
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// CutCount prints how many cuts of a kind, such as "consistent", there are.
func (p *CutPrinter) CutCount(c analysis.CutCount, kind string) {
	switch {
	case !c.Exact:
		p.Line("At least %s and at most %s %s cuts.", bigNumber(c.Count, false), bigNumber(c.AtMost, true), kind)
		p.Line("The budget ran out. Narrow the window with --since and --until or --from and --to, or raise --budget.")
	case c.Count.IsInt64():
		p.Line("%s", words.Count(c.Count.Int64(), kind+" cut"))
	case strings.Contains(bigNumber(c.Count, false), "^"):
		p.Line("%s %s cuts; --format json has every digit", bigNumber(c.Count, false), kind)
	default:
		p.Line("%s %s cuts", bigNumber(c.Count, false), kind)
	}
}

// MoreCuts says how many cuts a list of limit left out, or is "".
func MoreCuts(c analysis.CutCount, limit int) string {
	rest := new(big.Int).Sub(c.Count, big.NewInt(int64(limit)))
	switch {
	case limit == 0 || c.AtMost.Cmp(big.NewInt(int64(limit))) <= 0:
		return ""
	case rest.Sign() <= 0:
		return "there may be more; --limit 0 prints all"
	case !c.Exact:
		return fmt.Sprintf("at least %s more; --limit 0 prints all", bigNumber(rest, false))
	}
	return fmt.Sprintf("%s more; --limit 0 prints all", bigNumber(rest, false))
}

// List prints a cut a line, in the form that --check reads.
func (p *CutPrinter) List(cuts iter.Seq[analysis.CutOutline]) {
	for c := range cuts {
		if len(c.InFlight) == 0 {
			p.Line("%s", c.Frontier)
		} else {
			p.Line("%s  (%s in flight)", c.Frontier, words.Number(len(c.InFlight)))
		}
		if p.Err != nil {
			return
		}
	}
}

// ListCSV prints a cut a row and a process a column.
func (p *CutPrinter) ListCSV(cuts iter.Seq[analysis.CutOutline]) {
	var processes []string
	for c := range Limit(cuts, 1) {
		processes = slices.Sorted(maps.Keys(c.Frontier))
	}
	header := []string{"in_flight"}
	for _, name := range processes {
		header = append(header, csvCell(name))
	}
	p.Err = CSV(p.W, header, Rows(cuts, func(c analysis.CutOutline) []string {
		row := []string{strconv.Itoa(len(c.InFlight))}
		for _, name := range processes {
			row = append(row, strconv.Itoa(c.Frontier[name]))
		}
		return row
	}))
}

// RestorePoints prints quiet cuts, one a row.
func (p *CutPrinter) RestorePoints(points analysis.CutRestorePoints) {
	const widest = 100
	if points.Count == 0 {
		p.Line("No restore point: every cut in the window has a message in flight.")
	} else {
		p.Line("%s with nothing in flight, the latest first:", words.Count(points.Count, "restore point"))
	}
	next, stop := iter.Pull(points.Cuts)
	defer stop()
	cutShort := false
	p.table([]string{"TIME", "EVENTS", "OPEN SPANS", "LOCKS HELD", "FRONTIER"}, points.Count, func(int) []string {
		c, _ := next()
		var events, spans, locks int
		for _, s := range c.Processes {
			events, spans, locks = events+c.Frontier[s.Process], spans+len(s.OpenSpans), locks+len(s.Locks)
		}
		row := []string{"", words.Number(events), words.Number(spans), words.Number(locks), c.Frontier.String()}
		if c.At.Time != analysis.NoTime {
			row[0] = Moment(c.At)
		}
		if cutShort = cutShort || len(row[4]) > widest && p.Limit != 0; cutShort {
			row[4] = ""
		}
		return row
	})
	if cutShort {
		p.Line("--format json has the frontier and the state of each.")
	}
	p.messages("No cut is quiet after these sends", points.Unreceived)
}

// Termination prints when a run came to rest, or what kept it from that.
func (p *CutPrinter) Termination(t analysis.CutTermination) {
	if t.Cut != nil {
		p.Line("Terminated: %s sent, %s received.", words.Count(t.Sent, "message"), words.Number(t.Received))
		p.Line("")
		p.Cut(*t.Cut)
		return
	}
	p.Line("Not terminated within the recording: %s sent, %s received.", words.Count(t.Sent, "message"), words.Number(t.Received))
	if len(t.Busy) > 0 {
		p.Line("Still busy: %s", words.Count(len(t.Busy), "process"))
		p.processes(t.Busy)
	}
	p.messages("Still in flight", t.InFlight)
}

// Possibly prints whether a condition could have held.
func (p *CutPrinter) Possibly(d analysis.CutDetection) {
	p.detection(d, "It could have held: some order of events that fits the evidence passes through it", "It cannot have held: no consistent cut has it")
}

// Definitely prints whether a condition must have held.
func (p *CutPrinter) Definitely(d analysis.CutDetection) {
	p.detection(d, "It must have held: every order of events that fits the evidence passes through it", "It need not have held: an order of events avoids it")
	if d.OrderLength > 0 {
		p.Line("")
		p.Line("One such order, of the events that can change the condition:")
		order := slices.Collect(Limit(d.Order, p.Limit))
		p.table(nil, d.OrderLength, func(i int) []string { return []string{order[i].ID, p.short(What(order[i]))} })
	}
}

func (p *CutPrinter) detection(d analysis.CutDetection, yes, no string) {
	reasons := map[string]string{
		"true": "Verdict: true. " + yes, "false": "Verdict: false. " + no,
		"unknown": "Verdict: unknown. The budget ran out. Narrow the window with --since and --until or --from and --to, or raise --budget",
	}
	p.Line("%s.", reasons[d.Verdict])
	if d.Cut != nil {
		p.Line("")
		p.Cut(*d.Cut)
	}
	if c := d.Clocks; c != nil {
		p.Line("")
		p.Line("The clocks put %s (%s) %s before %s (%s).",
			c.Ends.ID, p.short(What(c.Ends)), words.Duration(time.Duration(c.Begins.At.Time-c.Ends.At.Time)), c.Begins.ID, p.short(What(c.Begins)))
		switch {
		case !c.Proved:
			p.Line("No message orders the two and that is within the clock error, so the clocks do not rule this state out.")
		case c.Assumed:
			p.Line("No message orders the two. If the clocks are within --max-skew, only timing prevented this state; another may still fit.")
		default:
			p.Line("No message orders the two, but that exceeds the clock error: only timing prevented this state; another may still fit.")
		}
	}
	for _, note := range d.Notes {
		if d.Verdict != "true" {
			p.Line("Note: %s", note)
		}
	}
}
