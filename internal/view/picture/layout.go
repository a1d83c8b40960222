package picture

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/internal/view/text"
)

// Sizes in pixels.
const (
	margin      = 16
	bandHead    = 26
	trackHeight = 32
	storeHeight = 112
	storeLine   = 30
	leastWidth  = 860
	lineHeight  = 19
	pointGap    = 12
	arrowRun    = 22
	markRadius  = 11
	// These are generous widths for a character of the picture's text.
	letter, boldLetter = 7.2, 8.2
)

// A layout places a scene: order runs from left to right, stretched so that the labels fit.
type layout struct {
	Story
	x             map[diagram.ID]int
	y             map[*track]int
	bands         []band
	gutter, width int
	// rows name the resources that have a line. Those begin at storeTop, under the processes.
	rows     []string
	storeTop int
}

type band struct {
	name        string
	top, bottom int
}

func newLayout(story Story) *layout {
	l := &layout{Story: story, x: map[diagram.ID]int{}, y: map[*track]int{}, storeTop: bandHead, gutter: 150, rows: story.rows()}
	for i, t := range l.scene.tracks {
		if i == 0 || l.scene.tracks[i-1].process != t.process {
			l.bands = append(l.bands, band{name: clipMiddle(l.scene.graph.Processes[t.process].Name), top: l.storeTop})
			l.gutter = max(l.gutter, 2*margin+boldWidth(l.bands[len(l.bands)-1].name))
			l.storeTop += bandHead
		}
		if slices.ContainsFunc(l.scene.marks, func(m mark) bool { return m.track == t && !l.onResource(m) }) {
			l.storeTop += pointGap // for the label above it
		}
		l.y[t] = l.storeTop + markRadius
		l.storeTop += trackHeight
		l.bands[len(l.bands)-1].bottom = l.storeTop
		l.gutter = max(l.gutter, 2*margin+textWidth(trackLabel(t)))
	}
	for _, row := range l.rows {
		l.gutter = max(l.gutter, 3*margin+boldWidth(clipMiddle(row)))
	}
	l.placePoints()
	return l
}

func (l *layout) placePoints() {
	// Each row of labels is free from some x on: a track's own, or under nil that of all the
	// resources, so that no arrow to a lower one crosses a label.
	x, lastMark, free := l.gutter, 0, map[*track]int{}
	for _, id := range l.scene.points {
		x += pointGap
		for _, a := range l.scene.arrows {
			if a.To == id {
				x = max(x, l.x[a.From]+arrowRun)
			}
		}
		for _, m := range l.scene.marks {
			if m.start != id {
				continue
			}
			row, half := m.track, textWidth(l.caption(m))/2
			if l.onResource(m) {
				row, half = nil, max(boldWidth(l.caption(m)), boldWidth(l.verdict(m)), textWidth(l.when(m)))/2
			}
			x = max(x+markRadius, lastMark+3*markRadius, max(free[row], l.gutter-3*margin)+half)
			lastMark, free[row] = x, x+half+pointGap
			l.width = max(l.width, x+half+margin)
		}
		if l.x[id] = x; x == lastMark {
			x += markRadius / 2
		}
	}
	if l.width = max(l.width, x+2*margin); l.width < leastWidth {
		for id, x := range l.x {
			l.x[id] = l.gutter + (x-l.gutter)*(leastWidth-l.gutter)/(l.width-l.gutter)
		}
		l.width = leastWidth
	}
}

// rows lists the example's resource, and then the others that steps race on.
func (s Story) rows() []string {
	rows := []string{s.Finding.Example.Resource}
	for _, m := range s.scene.marks {
		if s.onResource(m) && !slices.Contains(rows, m.Resource) {
			rows = append(rows, m.Resource)
		}
	}
	return rows
}

// rowTop is where the band of the resource at a place among the rows begins.
func (l *layout) rowTop(place int) int { return l.storeTop + place*storeHeight }

func (s Story) onResource(m mark) bool {
	return m.Racing || s.Finding.Kind == "lock-overlap" && m.Action == "acquire"
}

// caption is a step's text, without the name of the resource whose line it stands on.
func (l *layout) caption(m mark) string {
	s := m.Text
	if resource := " " + m.Resource; l.onResource(m) {
		s = strings.Replace(strings.Replace(s, " on"+resource, "", 1), resource, "", 1)
		s = strings.Replace(s, "writes = ", "writes ", 1)
		s = strings.Replace(s, "asks for", "asks for it", 1)
	}
	if m.Action == "give-up" {
		return Deed(m.Step)
	}
	if m.Action == "send" {
		return m.Party + " is sent"
	}
	return m.Party + " " + clip(s, 28)
}

// when gives a step's time since the first step.
func (l *layout) when(m mark) string {
	first, at := l.Steps[0].Event.At.Time, m.Event.At
	if first == analysis.NoTime || at.Time == analysis.NoTime {
		return ""
	}
	if at.Time == first {
		return "t = 0" // a bare 0 under "A reads" would pass for the value
	}
	return "t = " + words.Duration(time.Duration(at.Time-first))
}

// verdict names the harm at the step that suffered it, where the evidence singles one out.
func (l *layout) verdict(m mark) string {
	racing := slices.DeleteFunc(slices.Clone(l.scene.marks), func(m mark) bool { return !m.Racing })
	// In a transaction, the order of the statements need not be that of their effects.
	deferred := slices.ContainsFunc(racing, func(m mark) bool { return m.Action == "commit" })
	if l.Finding.Certainty != analysis.Confirmed || len(racing) < 2 || deferred {
		return ""
	}
	last := racing[len(racing)-1]
	others := slices.DeleteFunc(racing, func(m mark) bool { return m.Party == last.Party })
	if len(others) == 0 {
		return ""
	}
	switch kind, before := l.Finding.Kind, others[len(others)-1]; {
	case kind == "stale-read" && m.Action == "read":
		return "✕ stale"
	case !l.provablyAfter(last.Number, before.Number):
		return ""
	case kind == "lost-update" && m.Number == before.Number && m.Action != "read" && last.Action == "write":
		return fmt.Sprintf("✕ overwritten in step %d", last.Number)
	case kind == "duplicate-effect" && m.Number == last.Number:
		return fmt.Sprintf("✕ repeats step %d", before.Number)
	case kind == "overtaken" && m.Number == last.Number:
		return fmt.Sprintf("✕ lands after step %d", before.Number)
	}
	return ""
}

func (s Story) provablyAfter(step, earlier int) bool {
	for step > earlier {
		step = s.Steps[step-1].After
	}
	return step == earlier
}

func trackLabel(t *track) string { return strings.TrimSpace(t.party + "  " + trackName(t)) }

// trackName keeps the end of a long name, where a route or a method has its verb.
func trackName(t *track) string { return keepEnds(t.name, 10, 16) }

func clip(s string, n int) string { return text.Shorten(text.Text(s), n) }

// clipMiddle shortens the name of a process or resource, whose end tells it from its like.
func clipMiddle(name string) string { return keepEnds(name, 20, 9) }

func keepEnds(name string, head, tail int) string {
	letters := []rune(text.Text(name))
	if len(letters) <= head+1+tail {
		return string(letters)
	}
	return string(letters[:head]) + "…" + string(letters[len(letters)-tail:])
}

func textWidth(s string) int {
	width := 0.0
	for _, r := range s {
		if width += letter; r >= 0x2e80 { // East Asian scripts and emoji
			width += letter
		}
	}
	return int(width)
}

func boldWidth(s string) int { return int(float64(textWidth(s)) * boldLetter / letter) }

// wrap breaks text into lines of at most that width.
func wrap(s string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text.Text(s)) {
		word = text.Shorten(word, int(float64(width)/letter))
		if n := len(lines); n > 0 && textWidth(lines[n-1]+" "+word) <= width {
			lines[n-1] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
