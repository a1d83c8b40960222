package web

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/diagram"
	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/view/picture"
	"github.com/causal/causal/internal/view/text"
)

// overview is all that the page needs but the excerpts. assets/types.js mirrors it.
type overview struct {
	Preface   []string          `json:"preface"`
	LeftOut   string            `json:"leftOut"`
	Warnings  []string          `json:"warnings"`
	Reference string            `json:"reference"`
	Clocks    [][]string        `json:"clocks"`
	Processes []diagram.Process `json:"processes"`
	Findings  []finding         `json:"findings"`
	Cuts      []candidate       `json:"cuts"`
	Parts     []part            `json:"parts"`
	// Narrowed says that the page holds only what a filter shows.
	Narrowed bool `json:"narrowed"`
	// Revision names a served analysis. It is empty in a file.
	Revision string `json:"revision"`
}

type finding struct {
	ID          string          `json:"id"`
	Certainty   string          `json:"certainty"`
	Kind        string          `json:"kind"`
	Pattern     string          `json:"pattern"`
	Title       string          `json:"title"`
	Operations  [2]string       `json:"operations"`
	Headline    string          `json:"headline"`
	Caveats     []string        `json:"caveats"`
	Parties     []picture.Party `json:"parties"`
	Reach       string          `json:"reach"`
	Steps       []step          `json:"steps"`
	Shading     [2]diagram.ID   `json:"shading"`
	ShadingName string          `json:"shadingName"`
	Fixes       []string        `json:"fixes"`
	Picture     string          `json:"picture"`
}

type step struct {
	Party    string `json:"party"`
	Text     string `json:"text"`
	Time     string `json:"time"`
	Event    string `json:"event"`
	Rank     int32  `json:"rank"`
	Trace    string `json:"trace"`
	Source   string `json:"source"`
	Code     string `json:"code"`
	Evidence string `json:"evidence"`
}

// A candidate keeps its own state, since a part need not reach back to all of its frontier.
type candidate struct {
	Why       string                `json:"why"`
	Finding   string                `json:"finding"`
	Counts    []int                 `json:"counts"`
	Rank      int32                 `json:"rank"`
	Processes []analysis.CutProcess `json:"processes"`
	InFlight  []analysis.CutMessage `json:"in_flight"`
}

type part struct {
	From  int32  `json:"from"`
	To    int32  `json:"to"`
	Label string `json:"label"`
}

const mostCandidates = 100

func newOverview(in *picture.Incident) *overview {
	o := &overview{
		Preface: in.Preface(), Reference: in.Clocks.Reference, Clocks: text.ClockRows(in.Clocks), Processes: in.Graph.Processes,
		Narrowed: in.Narrowed(),
	}
	for _, warning := range in.Warnings {
		o.Warnings = append(o.Warnings, text.WarningText(warning))
	}
	for _, story := range in.Stories {
		o.Findings = append(o.Findings, newFinding(in, story))
		o.Cuts = append(o.Cuts, newCandidate(in.Graph, story.Cut))
	}
	others := slices.DeleteFunc(slices.Clone(in.Cuts), func(c analysis.Cut) bool { return c.Finding != "" })
	if more := len(others) - mostCandidates; more > 0 {
		others = others[:mostCandidates]
		o.Preface = append(o.Preface, fmt.Sprintf("This report leaves out %s; causal cuts lists all.", words.Count(more, "candidate cut")))
	}
	for _, c := range others {
		o.Cuts = append(o.Cuts, newCandidate(in.Graph, c))
	}
	return o
}

func newFinding(in *picture.Incident, story picture.Story) finding {
	f := story.Finding
	told := finding{
		ID: f.ID, Certainty: f.Certainty, Kind: f.Kind, Pattern: f.Pattern, Title: text.FindingTitle(f), Headline: story.Headline(),
		Operations: f.Operations, Caveats: story.Caveats(),
		Parties: story.Parties(), Reach: text.Reach(f), Fixes: story.Fixes, Picture: story.Picture(in.Clocks.Reference),
	}
	from, to, name := story.Shading()
	told.Shading, told.ShadingName = [2]diagram.ID{in.Graph.Find(from), in.Graph.Find(to)}, name
	for _, s := range story.Steps {
		when := ""
		if s.Event.At.Time != analysis.NoTime {
			when = text.Moment(s.Event.At)
		}
		told.Steps = append(told.Steps, step{
			Party: s.Party, Text: picture.Deed(s), Time: when, Event: s.Event.ID, Rank: in.Graph.Rank[in.Graph.Find(s.Event.ID)],
			Trace: s.Event.TraceID, Source: s.Event.Source, Code: s.Code, Evidence: s.Evidence,
		})
	}
	return told
}

func newCandidate(g *diagram.Graph, c analysis.Cut) candidate {
	made := candidate{Why: c.Why, Finding: c.Finding, Processes: []analysis.CutProcess{}, InFlight: c.InFlight}
	for _, p := range c.Processes {
		p.State = spelled(p.State)
		made.Processes = append(made.Processes, p)
	}
	for _, p := range g.Processes {
		n := p.UpTo(c.Frontier[p.Name])
		if made.Counts = append(made.Counts, n); n > 0 {
			made.Rank = max(made.Rank, g.Rank[p.First+diagram.ID(n-1)])
		}
	}
	return made
}

// spelled gives the values as text, since a browser would round a large integer.
func spelled(state map[string]any) map[string]any {
	texts := make(map[string]any, len(state))
	for name, value := range state {
		texts[name] = fmt.Sprint(value)
		if _, plain := value.(string); !plain {
			if encoded, err := json.Marshal(value); err == nil {
				texts[name] = string(encoded)
			}
		}
	}
	return texts
}

// centres are the stretches of the run that matter most, the worst first.
func (o *overview) centres(g *diagram.Graph) (centres []diagram.Part) {
	for _, f := range o.Findings {
		events := slices.Clone(f.Shading[:])
		for _, s := range f.Steps {
			events = append(events, g.Find(s.Event))
		}
		centres = append(centres, g.Around(events...))
	}
	for _, c := range o.Cuts {
		if c.Finding == "" && len(g.Events) > 0 {
			centres = append(centres, diagram.Part{From: c.Rank, To: c.Rank + 1})
		}
	}
	return centres
}

func (o *overview) setParts(g *diagram.Graph, parts []diagram.Part) {
	for _, p := range parts {
		label := fmt.Sprintf("events %s to %s", words.Number(p.From+1), words.Number(p.To))
		if first, last := g.Period(p); first != event.NoTime {
			label = fmt.Sprintf("%s to %s (%s)", text.TimeOfDay(analysis.Time(first)), text.TimeOfDay(analysis.Time(last)), words.Count(p.Len(), "event"))
		}
		o.Parts = append(o.Parts, part{p.From, p.To, label})
	}
}
