package picture

import (
	_ "embed"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
	"github.com/causal/causal/internal/view/text"
)

// PictureStyle is the CSS that a Picture needs.
//
//go:embed picture.css
var PictureStyle string

// Picture draws the race as an SVG element for a page that has PictureStyle and shows the title.
func (s Story) Picture(reference string) string { return s.draw(reference, false) }

// SVG draws the race as a file that stands alone.
func (s Story) SVG(reference string) string { return s.draw(reference, true) }

type canvas struct {
	*layout
	strings.Builder
}

// add writes markup. Each string argument is escaped, so it can only be text.
func (c *canvas) add(format string, args ...any) {
	for i, arg := range args {
		if content, ok := arg.(string); ok {
			var escaped strings.Builder
			_ = xml.EscapeText(&escaped, []byte(text.Text(content))) // a Builder cannot fail
			args[i] = escaped.String()
		}
	}
	fmt.Fprintf(&c.Builder, format+"\n", args...)
}

func (c *canvas) text(class string, x, y int, content string) {
	if content != "" {
		c.add(`<text class="%s" x="%d" y="%d">%s</text>`, class, x, y, content)
	}
}

func (s Story) draw(reference string, alone bool) string {
	c := &canvas{layout: newLayout(s)}
	var head []string
	top, room := 0, c.width-2*margin
	if alone {
		head = wrap(s.Headline(), room)
		top = 2*margin + (1+len(head))*lineHeight
	}
	var foot []string
	for _, note := range c.notes(reference, alone) {
		foot = append(foot, wrap(note, room*8/7)...)
	}
	bottom := c.rowTop(len(c.rows))
	height := top + bottom + len(foot)*lineHeight + margin

	c.add(`<svg xmlns="http://www.w3.org/2000/svg" class="picture" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img" aria-label="%s">`,
		c.width, height, text.FindingTitle(s.Finding)+". "+s.Headline())
	if alone {
		c.WriteString("<style>\n" + PictureStyle + "</style>\n")
	}
	c.add(`<rect class="paper" width="%d" height="%d"/>`, c.width, height)
	if alone {
		c.text("title", margin, margin+14, clip(text.FindingTitle(s.Finding), room/11))
	}
	for i, line := range head {
		c.text("plain", margin, margin+18+(i+1)*lineHeight, line)
	}
	c.add(`<g transform="translate(0 %d)">`, top)
	c.drawBands()
	c.drawShading()
	c.drawTracks()
	c.drawMarks()
	for i, line := range foot {
		c.text("note", margin, bottom+(i+1)*lineHeight, line)
	}
	c.add("</g>\n</svg>")
	return c.String()
}

func (c *canvas) notes(reference string, alone bool) []string {
	key := "Left to right is order, not to scale."
	if slices.ContainsFunc(c.scene.tracks, func(t *track) bool { return t.from != diagram.None }) {
		key += " Bars are requests, solid while a step lasts; slanted arrows are calls and messages, dashed for replies."
	} else if len(c.scene.arrows) > 0 {
		key += " Slanted arrows are messages."
	}
	if first := c.Steps[0].Event.At.Time; first != analysis.NoTime {
		key += fmt.Sprintf(" t counts from %s UTC on the clock of %s.", text.Time(first), reference)
	}
	if c.scene.beyond {
		key += " Other calls of these requests are not drawn."
	}
	notes := []string{key, c.unprovedOrder()}
	if alone {
		notes = append(notes, c.Caveats()...)
	}
	return notes
}

func (c *canvas) drawBands() {
	for _, b := range c.bands {
		c.add(`<rect class="band" x="4" y="%d" width="%d" height="%d" rx="6"/>`, b.top, c.width-8, b.bottom-b.top-4)
		c.text("name", margin, b.top+18, b.name)
	}
	system, _, _ := strings.Cut(c.Finding.Example.Store, " ")
	if system != "" {
		system = " in " + system
	}
	for i, row := range c.rows {
		y := c.rowTop(i) + storeLine
		c.add(`<rect class="store" x="4" y="%d" width="%d" height="%d" rx="6"/>`, c.rowTop(i), c.width-8, storeHeight-4)
		c.text("name", margin, y+4, clipMiddle(row))
		c.text("note", margin, y+22, clip("shared"+system, 26))
		c.add(`<path class="value" d="M%d %dH%d"/>`, c.gutter, y, c.width-margin)
		system = "" // the others may be elsewhere
	}
}

func (c *canvas) drawShading() {
	sh := c.scene.shading
	left, right, bottom := c.x[sh.from], max(c.x[sh.to], c.x[sh.from]+pointGap), c.rowTop(len(c.rows)-1)+storeLine
	c.add(`<rect class="shading" x="%d" y="%d" width="%d" height="%d"/>`, left, bandHead-4, right-left, bottom-bandHead+4)
	c.add(`<path class="shading-edge" d="M%d %dV%dH%dV%[2]d"/>`, left, bottom, bandHead-4, right)
	half := boldWidth(sh.label)/2 + margin
	c.text("shading-label", max(half, min((left+right)/2, c.width-half)), bandHead-11, sh.label)
}

// corners are the radii of the parties' marks: A's are round and B's square.
var corners = [...]int{markRadius, 3, 7, 0}

// partyStyle numbers a party's colour and shape. They repeat from the fifth on.
func partyStyle(party string) int { return int(party[0]-'A') % len(corners) }

// partyClass gives the class of a party's colour.
func partyClass(party string) string {
	if several(party) {
		return "both"
	}
	return string('a' + rune(partyStyle(party)))
}

func (c *canvas) drawTracks() {
	const half = 5
	for _, t := range c.scene.tracks {
		y, class := c.y[t], partyClass(t.party)
		c.add(`<text class="plain" x="%d" y="%d"><tspan class="party %s">%s</tspan><tspan dx="8">%s</tspan></text>`,
			margin, y+4, class, t.party, trackName(t))
		if t.from == diagram.None {
			c.add(`<path class="life %s" d="M%d %dH%d"/>`, class, c.gutter, y, c.width-margin)
			continue
		}
		right := c.width - 4
		if t.to != diagram.None {
			right = c.x[t.to]
		}
		c.add(`<rect class="bar %s" x="%d" y="%d" width="%d" height="%d" rx="3"><title>%s</title></rect>`,
			class, c.x[t.from], y-half, max(right-c.x[t.from], 2), 2*half, clip(t.name, 200))
	}
	for _, a := range c.scene.arrows {
		from, to, inset := c.y[a.sender], c.y[a.receiver], half
		if to < from {
			inset = -half
		}
		class := "message"
		if a.Kind.Name == "reply" {
			class = "reply"
		}
		c.arrow(class+" "+partyClass(a.party), c.x[a.From], from+inset, c.x[a.To], to-inset, 7)
	}
}

func (c *canvas) arrow(class string, x1, y1, x2, y2 int, size float64) {
	angle := math.Atan2(float64(y2-y1), float64(x2-x1))
	back := func(turn, length float64) (x, y float64) {
		return float64(x2) - length*math.Cos(angle+turn), float64(y2) - length*math.Sin(angle+turn)
	}
	leftX, leftY := back(0.45, size)
	rightX, rightY := back(-0.45, size)
	neckX, neckY := back(0, size*0.8)
	c.add(`<g class="%s"><path class="shaft" d="M%d %dL%.1f %.1f"/><path class="head" d="M%d %dL%.1f %.1fL%.1f %.1fZ"/></g>`,
		class, x1, y1, neckX, neckY, x2, y2, leftX, leftY, rightX, rightY)
}

func (c *canvas) drawMarks() {
	for _, m := range c.scene.marks {
		store := c.rowTop(slices.Index(c.rows, m.Resource)) + storeLine
		x, y, class := c.x[m.start], c.y[m.track], partyClass(m.Party)
		switch {
		case !c.onResource(m):
			c.text("caption aside "+class, x, y-markRadius-5, c.caption(m))
			continue
		case m.Action == "read":
			c.arrow("access "+class, x, store, x, y+markRadius+1, 11)
		default:
			c.arrow("access "+class, x, y+markRadius, x, store-4, 11)
		}
		c.add(`<circle class="touch %s" cx="%d" cy="%d" r="4"/>`, class, x, store)
		c.text("caption "+class, x, store+22, c.caption(m))
		below := store + 38
		if verdict := c.verdict(m); verdict != "" {
			c.text("verdict", x, below, verdict)
			below += 16
		}
		c.text("note when", x, below, c.when(m))
		c.text("note when", x, below+14, text.MomentError(m.Event.At))
	}
	for _, m := range c.scene.marks {
		x, y := c.x[m.start], c.y[m.track]
		class := "mark " + partyClass(m.Party)
		if !c.onResource(m) {
			class += " aside"
		}
		c.add(`<g class="%s" data-step="%d"><title>%s</title>`, class, m.Number, Deed(m.Step)+" ("+m.Event.ID+")")
		if m.end != diagram.None && c.x[m.end] > x+markRadius {
			c.add(`<rect class="lasts" x="%d" y="%d" width="%d" height="6" rx="2"/>`, x, y-3, c.x[m.end]-x)
		}
		c.add(`<rect class="badge" x="%d" y="%d" width="%[3]d" height="%[3]d" rx="%d"/>`, x-markRadius, y-markRadius, 2*markRadius, corners[partyStyle(m.Party)])
		c.add(`<text x="%d" y="%d">%d</text></g>`, x, y+4, m.Number)
	}
}
