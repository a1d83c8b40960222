package text

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
)

// Overview is the screen of causal analyze.
type Overview struct {
	analysis.Report
	// Limit is the most findings to print, or 0 for all.
	Limit int
	// Known holds the ids of a baseline's findings, and is nil without one.
	Known map[string]bool
	// Arguments make the commands that it suggests see the same run.
	Arguments string
}

// Print writes the screen.
func (o Overview) Print(w io.Writer) error {
	p := &Printer{W: w}
	p.Line("%s", Loaded(o.Report))
	printCoverage(p, o.Coverage)
	o.findings(p)
	o.hiddenKeys(p)
	o.clocks(p)
	o.cuts(p)
	if len(o.Warnings) > 0 {
		if p.Line(""); p.Err == nil {
			p.Err = Warnings(w, o.Warnings)
		}
	}
	if len(o.Findings) > 0 {
		p.Line("")
		p.Line("Next: causal explain %s %s", o.Findings[0].ID, o.Arguments)
	}
	return p.Err
}

// Loaded says in a sentence how much was loaded, and of what period.
func Loaded(r analysis.Report) string {
	var records []string
	if r.Summary.Spans > 0 || r.Summary.Partial {
		records = append(records, words.Count(r.Summary.Spans, "span"))
	}
	if r.Summary.Logs > 0 || len(records) == 0 {
		records = append(records, words.Count(r.Summary.Logs, "log record"))
	}
	text := "Loaded " + strings.Join(records, " and ")
	if r.Summary.Partial {
		text = "Loaded the contended part of a table, " + strings.Join(records, " and ")
	}
	if r.Summary.Traces > 0 {
		text += " in " + words.Count(r.Summary.Traces, "trace")
	}
	text += " from " + words.Count(r.Summary.Processes, "process")
	if r.First != analysis.NoTime {
		text += fmt.Sprintf(": %s from %s UTC", words.Duration(time.Duration(r.Last-r.First)), formatTime(r.First, time.DateTime))
	}
	return text + "."
}

// Nothing says that a list is empty, and how much was looked at.
func Nothing(w io.Writer, statement string, coverage analysis.Coverage) error {
	p := &Printer{W: w}
	p.Line("%s", statement)
	printCoverage(p, coverage)
	return p.Err
}

func printCoverage(p *Printer, c analysis.Coverage) {
	if checkedInAll(c)+c.Unchecked+c.Undone == 0 && !c.Partial {
		p.Line("Saw no access to shared data, so no race could be looked for. To record accesses, trace your")
		p.Line("Redis, SQL or S3 client, set causal.op and causal.resource on spans or logs, or use --rules.")
		return
	}
	p.Line("%s", Checked(c))
}

func checkedInAll(c analysis.Coverage) int { return c.Checked + c.Holds + c.Requests + c.Applied }

// Checked says in a sentence how much was checked for conflicts.
func Checked(c analysis.Coverage) string {
	var parts []string
	if c.Checked > 0 || checkedInAll(c) == 0 {
		parts = append(parts, words.Count(c.Checked, "access")+" to "+words.Count(c.Keys, "key"))
	}
	for i, count := range []int{c.Holds, c.Requests, c.Applied} {
		if count > 0 {
			parts = append(parts, words.Count(count, []string{"lock hold", "lock request", "applied command"}[i]))
		}
	}
	if last := len(parts) - 1; last > 1 {
		parts = []string{strings.Join(parts[:last], ", "), parts[last]}
	}
	text := "Checked " + strings.Join(parts, " and ")
	if c.Partial {
		text += " in the fetched part"
	}
	if c.Undone > 0 {
		text += "; left out " + words.Count(c.Undone, "rejected or rolled-back change")
	}
	return text + "."
}

func (o Overview) findings(p *Printer) {
	if len(o.Findings) > 0 || checkedInAll(o.Coverage) > 0 || o.Coverage.Partial {
		p.Line("")
		p.Line("%s", Tally(o.Report))
	}
	for i, f := range o.Findings[:min(len(o.Findings), cmp.Or(o.Limit, len(o.Findings)))] {
		mark := ""
		if o.Known != nil && !o.Known[f.ID] {
			mark = "  new"
		}
		p.Line("")
		p.Line("%d. %s  [%s]%s", i+1, FindingTitle(f), f.ID, mark)
		printExample(p, f, "   ")
	}
	if more := More(len(o.Findings), o.Limit); more != "" {
		p.Line("")
		p.Line("… %s", more)
	}
	if len(o.Accepted) > 0 {
		p.Line("")
		p.Line("Accepted by the rules:")
		printFew(p, len(o.Accepted), o.Limit, func(i int) string {
			f := o.Accepted[i]
			return fmt.Sprintf("%s  [%s]: %s", FindingTitle(f), f.ID, f.Accepted)
		})
	}
}

// Tally counts the findings by certainty.
func Tally(o analysis.Report) string {
	var parts []string
	for _, certainty := range []string{analysis.Confirmed, analysis.Possible, analysis.Latent} {
		count := 0
		for _, f := range o.Findings {
			if f.Certainty == certainty {
				count++
			}
		}
		if count > 0 {
			parts = append(parts, words.Number(count)+" "+certainty)
		}
	}
	text := "No confirmed or possible race."
	if len(parts) > 0 {
		text = fmt.Sprintf("%s: %s.", words.Count(len(o.Findings), "finding"), strings.Join(parts, ", "))
	}
	if o.NearMisses > 0 {
		text += fmt.Sprintf(" Only timing prevented %s; see --all.", words.Count(o.NearMisses, "other"))
	}
	return text
}

// printFew prints at most limit of total indented lines, or all for 0.
func printFew(p *Printer, total, limit int, line func(i int) string) {
	for i := range min(total, cmp.Or(limit, total)) {
		p.Line("  %s", line(i))
	}
	if more := More(total, limit); more != "" {
		p.Line("  … %s", more)
	}
}

func (o Overview) hiddenKeys(p *Printer) {
	c := o.Coverage
	if c.Unchecked == 0 {
		return
	}
	var places []string
	for _, hidden := range c.Hidden {
		places = append(places, fmt.Sprintf("%s in %s", words.Number(hidden.Count), cmp.Or(strings.TrimSpace(hidden.System+" "+hidden.Table), "an unnamed store")))
	}
	p.Line("")
	p.Line("Could not check %s whose key is hidden: %s.", words.Count(c.Unchecked, "access"), words.Few(places, 3))
	if c.SuggestedRules == "" {
		p.Line("Record the key as causal.resource or db.query.parameter.*, or say where it is with --rules.")
		return
	}
	p.Line("If this names the key, save it as rules.yaml and add --rules rules.yaml:")
	p.Line("")
	for line := range strings.Lines(c.SuggestedRules) {
		p.Line("  %s", strings.TrimSuffix(line, "\n"))
	}
}

// clocks names the clocks that are provably off, the furthest first.
func (o Overview) clocks(p *Printer) {
	const mostShown = 3
	least := func(c analysis.ClockOffset) time.Duration {
		switch {
		case c.Min != nil && *c.Min > 0:
			return *c.Min
		case c.Max != nil && *c.Max < 0:
			return -*c.Max
		}
		return 0
	}
	off := slices.DeleteFunc(slices.Clone(o.Clocks.Offsets), func(c analysis.ClockOffset) bool { return least(c) == 0 })
	if len(off) == 0 {
		return
	}
	slices.SortStableFunc(off, func(a, b analysis.ClockOffset) int { return cmp.Compare(least(b), least(a)) })
	p.Line("")
	p.Line("Clocks against %s, on which times are shown (see causal clocks):", o.Clocks.Reference)
	printFew(p, len(off), min(o.Limit, mostShown), func(i int) string {
		side, far := "ahead", off[i].Max
		if off[i].Min == nil || *off[i].Min <= 0 {
			side, far = "behind", off[i].Min
		}
		if far == nil {
			return fmt.Sprintf("%s is at least %s %s", off[i].Process, words.LowerBound(least(off[i])), side)
		}
		return fmt.Sprintf("%s is %s to %s %s", off[i].Process, words.LowerBound(least(off[i])), words.Bound(far.Abs()), side)
	})
}

func (o Overview) cuts(p *Printer) {
	const mostShown = 4
	if len(o.Cuts) == 0 {
		return
	}
	p.Line("")
	p.Line("Consistent cuts worth a look (see causal cuts):")
	printFew(p, len(o.Cuts), min(o.Limit, mostShown), func(i int) string {
		c := o.Cuts[i]
		text := fmt.Sprintf("%s; %s in flight", c.Why, words.Count(len(c.InFlight), "message"))
		if c.At.Time == analysis.NoTime {
			return text
		}
		return Moment(c.At) + "  " + text
	})
}
