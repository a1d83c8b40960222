package picture

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/view/text"
)

// Markdown writes a section for a post-mortem, with a Mermaid diagram for each story.
func (in *Incident) Markdown(w io.Writer) error {
	p := &text.Printer{W: w}
	p.Line("## Races")
	p.Line("")
	p.Line("%s", prose(strings.Join(in.Preface(), " ")))
	for i, story := range in.Stories {
		story.markdown(p, i+1, in.Clocks.Reference)
	}
	if len(in.Warnings) > 0 {
		p.Line("")
		p.Line("### Flaws in the data")
		p.Line("")
	}
	for _, warning := range in.Warnings {
		p.Line("- %s", prose(text.WarningText(warning)))
	}
	return p.Err
}

func (s Story) markdown(p *text.Printer, number int, reference string) {
	paragraph := func(format string, args ...any) {
		p.Line("")
		p.Line(format, args...)
	}
	f := s.Finding
	paragraph("### %d. %s", number, prose(text.FindingTitle(f)))
	paragraph("On %s", prose(strings.Join(append([]string{s.Headline()}, s.Caveats()...), " ")))
	paragraph("Finding `%s` touches %s.", f.ID, prose(text.Reach(f)))
	p.Line("")
	for _, party := range s.Parties() {
		p.Line("- **%s** is %s in %s, %s", party.Name, prose(party.Request), prose(party.Process), prose(party.Where))
	}
	paragraph("```mermaid")
	s.mermaid(p)
	p.Line("```")
	if unproved := s.unprovedOrder(); unproved != "" {
		paragraph("%s", unproved)
	}
	timed := "Time"
	if s.Steps[0].Event.At.Time != analysis.NoTime {
		timed = "UTC on the clock of " + prose(reference)
	}
	paragraph("| Step | %s | What happened | Where | Evidence |", timed)
	p.Line("|---|---|---|---|---|")
	for _, step := range s.Steps {
		where := step.Event.ID + ", " + step.Event.Source
		if step.Code != "" {
			where += ", in " + step.Code
		}
		p.Line("| %d | %s | %s | %s | %s |", step.Number, text.Moment(step.Event.At), prose(Deed(step)), prose(where), prose(step.Evidence))
	}
	paragraph("Usual fixes:")
	p.Line("")
	for _, fix := range s.Fixes {
		p.Line("- %s", prose(fix))
	}
}

var (
	// markup matches what Markdown, or a site's tables, maths and references, would act on inside a line.
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$#]")
	// linked matches the words that a site turns into a link, a mention or an emoji even when escaped.
	linked = regexp.MustCompile(`(?i)@|://|www\.|:[a-z_+-][\w+-]*:|^\W*#\d`)
)

// prose makes text from the input read as it is, anywhere in a line but its start.
func prose(s string) string {
	words := strings.Split(text.Text(s), " ")
	for i, word := range words {
		if !linked.MatchString(word) {
			words[i] = markup.ReplaceAllString(word, `\$0`)
			continue
		}
		// Code cannot escape these, and they would end it or a table's cell.
		words[i] = "`" + strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(word) + "`"
	}
	return strings.Join(words, " ")
}

// mermaid writes a sequence diagram. Mermaid's arrows take no time, so each stands where it arrived.
func (s Story) mermaid(p *text.Printer) {
	l := &layout{Story: s, rows: s.rows()}
	p.Line("sequenceDiagram")
	for i, t := range s.scene.tracks {
		if i == 0 || s.scene.tracks[i-1].process != t.process {
			p.Line("    participant p%d as %s", t.process, label(s.scene.graph.Processes[t.process].Name))
		}
	}
	for i, row := range l.rows {
		p.Line("    participant %s as %s", rowID(i), label(row))
	}
	for _, id := range s.scene.points {
		for _, a := range s.scene.arrows {
			switch {
			case a.To != id:
			case a.Kind.Name == "reply":
				p.Line("    p%d-->>p%d: %s", a.sender.process, a.receiver.process, label("reply to "+a.party))
			default:
				p.Line("    p%d->>p%d: %s", a.sender.process, a.receiver.process, label(a.party+" · "+s.scene.graph.Describe(a.To).Name))
			}
		}
		if id == s.scene.shading.from {
			p.Line("    rect rgba(200, 30, 70, 0.12)")
			p.Line("    Note over p%d,%s: %s", s.scene.tracks[0].process, rowID(len(l.rows)-1), label(strings.Replace(s.scene.shading.label, ":", " ·", 1)))
		}
		for _, m := range s.scene.marks {
			caption := label(strings.TrimSpace(fmt.Sprintf("%d. %s %s", m.Number, l.caption(m), l.verdict(m))))
			switch {
			case m.start != id:
			case !l.onResource(m):
				p.Line("    Note over p%d: %s", m.track.process, caption)
			case m.Action == "read":
				p.Line("    %s->>p%d: %s", rowID(slices.Index(l.rows, m.Resource)), m.track.process, caption)
			default:
				p.Line("    p%d->>%s: %s", m.track.process, rowID(slices.Index(l.rows, m.Resource)), caption)
			}
		}
		if id == s.scene.shading.to {
			p.Line("    end")
		}
	}
}

func rowID(place int) string {
	if place == 0 {
		return "shared"
	}
	return fmt.Sprintf("shared%d", place+1)
}

// label writes as Mermaid's entity codes all that its grammar, directives or markup could act on.
func label(s string) string {
	var safe strings.Builder
	for _, r := range clip(s, 72) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./,-'=+·…✕", r) {
			safe.WriteRune(r)
		} else {
			fmt.Fprintf(&safe, "#%d;", r)
		}
	}
	if strings.TrimSpace(safe.String()) == "" {
		return "unnamed"
	}
	return safe.String()
}
