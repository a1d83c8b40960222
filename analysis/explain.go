package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/conflict"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/lookup"
	"github.com/causal/causal/event"
)

// Explanation is a finding's clearest conflict, told as a story.
type Explanation struct {
	Finding Finding `json:"finding"`
	// Steps are in the order in which they happened, as far as that is known.
	Steps []Step `json:"steps"`
	// Cut is the state of the system while the race was open.
	Cut   Cut      `json:"cut"`
	Fixes []string `json:"fixes"`
	// Conflicts lists all of the finding's conflicts.
	Conflicts iter.Seq[Conflict] `json:"-"`
}

// Step is one thing that a party did.
type Step struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Party is "A" or "B".
	Party string `json:"party"`
	// Action is an Access's Op, or "send", "give-up" or "commit".
	Action string `json:"action"`
	Text   string `json:"text"`
	// Event is where it begins. End is the id of its last event, or "" when that is unrecorded.
	Event Event  `json:"event"`
	End   string `json:"end,omitempty"`
	Code  string `json:"code,omitempty"`
	// Racing marks the accesses of the conflict itself.
	Racing bool `json:"racing"`
	// After is the number of the latest step that provably ended before this
	// one began, or 0. Evidence says how that is known, and what is not.
	After    int    `json:"after"`
	Evidence string `json:"evidence,omitempty"`
}

// Explain tells the story of one finding, given by its id, a unique prefix of
// that or of its last part, or its place in Findings from 1. The filter picks
// the conflicts that the example is chosen from.
func (r *Run) Explain(finding string, filter Filter) (Explanation, error) {
	s, err := r.selection(filter)
	if err != nil {
		return Explanation{}, err
	}
	g, err := s.find(strings.ToLower(strings.TrimSpace(finding)))
	if err != nil {
		return Explanation{}, err
	}
	_, conflicts := r.listConflicts([]ranked{g})
	return Explanation{
		Finding: r.findings([]ranked{g})[0], Steps: r.story(g.example), Cut: r.cuts().AtFinding(r.seedOf(g)),
		Fixes: kindWords[g.kind].fixes, Conflicts: conflicts,
	}, nil
}

// find looks among the listed findings, then among those that are not listed by default.
func (s selection) find(name string) (ranked, error) {
	const idDigits = 6
	listed := s.open()
	if place, err := strconv.Atoi(name); err == nil && len(name) < idDigits && place >= 1 && place <= len(listed) {
		return listed[place-1], nil
	}
	for _, wider := range []selection{s, {s.view, true, s.background}, {s.view, true, true}} {
		matches := slices.DeleteFunc(wider.rank(), func(g ranked) bool {
			digits := g.id[len(g.id)-idDigits:]
			return name == "" || !strings.HasPrefix(g.id, name) && (len(name) < 3 || !strings.HasPrefix(digits, name))
		})
		if ids := idsOf(matches); len(ids) > 1 {
			return ranked{}, fmt.Errorf("%q may be any of the findings %s", name, lookup.SomeOf(ids))
		} else if len(ids) == 1 {
			return matches[0], nil
		}
	}
	if len(listed) == 0 {
		return ranked{}, fmt.Errorf("there is no finding %q, nor any other that is confirmed or possible", name)
	}
	return ranked{}, fmt.Errorf("there is no finding %q; the findings are %s", name, lookup.SomeOf(idsOf(listed)))
}

func idsOf(groups []ranked) (ids []string) {
	for _, g := range groups {
		if !slices.Contains(ids, g.id) {
			ids = append(ids, g.id)
		}
	}
	return ids
}

// scene is a step with its place in the graph.
type scene struct {
	Step
	start, end graph.ID
}

func (r *Run) story(c *conflict.Conflict) []Step {
	var waiting []scene
	for i, side := range sides(c) {
		for _, s := range r.scenesOf(side) {
			s.Party = partyNames[i]
			if !slices.ContainsFunc(waiting, func(known scene) bool { return known.start == s.start && known.Action == s.Action }) {
				waiting = append(waiting, s)
			}
		}
	}
	timing := r.timing()
	slices.SortStableFunc(waiting, func(a, b scene) int {
		return cmp.Or(cmp.Compare(timing.Clocks.Estimate(a.start), timing.Clocks.Estimate(b.start)),
			cmp.Compare(r.graph.Events[a.start].Lamport, r.graph.Events[b.start].Lamport))
	})
	var told []scene
	steps := make([]Step, 0, len(waiting))
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(s scene) bool {
			return !slices.ContainsFunc(waiting, func(other scene) bool { return timing.Earlier(other.start, s.start).Holds })
		}))
		s := waiting[next]
		s.Number, s.Event, s.Code = len(told)+1, r.event(s.start), codeLocation(r.graph.Attrs(s.start))
		if s.end != graph.None {
			s.End = r.graph.Name(s.end)
		}
		s.After, s.Evidence = r.evidence(told, s)
		told, steps, waiting = append(told, s), append(steps, s.Step), slices.Delete(waiting, next, next+1)
	}
	return steps
}

func (r *Run) scenesOf(side *conflict.Side) (scenes []scene) {
	add := func(action, text string, start, end graph.ID, racing bool) {
		scenes = append(scenes, scene{Step{Action: action, Text: text, Racing: racing}, start, end})
	}
	addAccess := func(a *access.Access, racing bool) {
		if a == nil {
			return
		}
		end := a.End
		if a.Visible != a.Start {
			end = r.graph.Spans[r.graph.Events[a.Start].Span].End
			add("commit", "commits", a.Visible, a.End, racing)
		}
		add(a.Op.String(), r.narrate(a), a.Start, end, racing)
	}
	if side.Sender != graph.None {
		sender := &r.graph.Spans[side.Sender]
		text := "is sent by " + r.label(sender.Start)
		add("send", text, sender.Start, sender.Start, false)
	}
	if caller := r.impatientCaller(side.Main); caller != graph.None {
		add("give-up", "its caller gives up", r.graph.Spans[caller].End, r.graph.Spans[caller].End, false)
	}
	addAccess(side.Read, true)
	addAccess(side.Main, true)
	for _, hold := range holdsOf(side) {
		if hold.Mechanism == access.Declared || hold.Mechanism == access.RedisLock {
			addAccess(hold.Acquire, false)
			addAccess(hold.Release, hold == side.Hold)
		}
	}
	return scenes
}

var verbs = map[access.Op]string{
	access.Read: "reads", access.Write: "writes", access.Update: "updates", access.CAS: "conditionally writes",
	access.Acquire: "acquires", access.Release: "releases", access.Request: "asks for", access.Handle: "is handled on",
}

func (r *Run) narrate(a *access.Access) string {
	verb := verbs[a.Op]
	if a.Op == access.Write && a.Is(access.Deletes) {
		verb = "deletes"
	}
	text := verb + " " + r.accesses().Resources[a.Resource].Name
	if a.Op == access.Apply {
		text = "applies " + shorten(a.Fields[0])
	} else if len(a.Fields) > 0 {
		text += " (" + shorten(strings.Join(a.Fields, ", ")) + ")"
	}
	if a.Value != "" && (a.Op <= access.CAS || a.Op == access.Apply) {
		text += " = " + shorten(r.value(a))
	}
	if a.Is(access.Versioned) {
		text += fmt.Sprintf(", version %d", a.Version)
	}
	return text
}

// evidence places a step after the latest one that provably precedes it.
func (r *Run) evidence(told []scene, s scene) (after int, text string) {
	var unordered []string
	for _, before := range slices.Backward(told) {
		proof := r.timing().Earlier(before.end, s.start)
		if !proof.Holds && (before.end != s.start || before.start == s.start) {
			unordered = append(unordered, strconv.Itoa(before.Number))
			continue
		}
		after, text = before.Number, r.whyAfter(before, s, proof)
		break
	}
	if len(unordered) == 0 {
		return after, text
	}
	slices.Reverse(unordered)
	doubt := "not provably after " + strings.Join(unordered, ", ")
	if text == "" {
		return after, doubt
	}
	return after, text + "; " + doubt
}

func (r *Run) whyAfter(before, s scene, proof conflict.Proof) string {
	after := "after " + strconv.Itoa(before.Number)
	from, to := &r.graph.Events[before.end], &r.graph.Events[s.start]
	switch {
	case r.search.Enforced(before.end, s.start):
		return after + " by the program's order"
	case proof.Margin == 0 || from.Time == event.NoTime:
		return after + " by the recorded order of events"
	case proof.Assumed:
		return fmt.Sprintf("at least %s %s, if the clocks are within --max-skew", atLeast(proof.Margin), after)
	case from.Process == to.Process:
		return fmt.Sprintf("%s %s on one clock", atLeast(proof.Margin), after)
	}
	return fmt.Sprintf("at least %s %s, by clocks compared through messages", atLeast(proof.Margin), after)
}
