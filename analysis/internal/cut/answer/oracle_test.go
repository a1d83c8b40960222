package answer_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
)

// cutWorld is a small random run, with every answer worked out by walking its
// whole lattice. It shares no code with the analysis.
type cutWorld struct {
	run   *analysis.Run
	names []string
	// values[p][n] is x after n events of process p, or -1 while it is unset.
	values [][]int
	// idle[p][n] is the same for the variable idle.
	idle     [][]bool
	messages []cutMessage
	// lattice has the consistent cuts in lexical order, and frontiers all cuts.
	lattice, frontiers []cutPoint
}

// cutPoint is a frontier. Unused processes stay at 0.
type cutPoint [4]int

// cutMessage has receive 0 when it was lost.
type cutMessage struct{ from, send, to, receive int }

// cutLogs builds a set of log records.
type cutLogs struct {
	batch      event.Batch
	identifier event.LogIdentifier
	resources  map[string]*event.Resource
}

func (l *cutLogs) add(process string, at int64, attrs ...string) {
	if l.resources == nil {
		l.resources = map[string]*event.Resource{}
	}
	if l.resources[process] == nil {
		l.resources[process] = event.NewResource(event.StringAttrs(attr.Process, process))
	}
	log := event.Log{
		Time: at, Resource: l.resources[process], Attrs: event.StringAttrs(attrs...),
		Source: event.Source{File: "run", Line: uint32(len(l.batch.Logs) + 1)},
	}
	l.identifier.Identify(&log)
	l.batch.Logs = append(l.batch.Logs, log)
}

func (l *cutLogs) run(t interface{ Fatal(...any) }) *analysis.Run {
	run, err := analysis.New(event.Merge(&l.batch), analysis.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// runOf makes a run of lines such as "a send=m1 state.x=2".
func runOf(t *testing.T, lines ...string) *analysis.Run {
	t.Helper()
	var logs cutLogs
	for _, line := range lines {
		words := strings.Fields(line)
		var attrs []string
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			attrs = append(attrs, "causal."+key, value)
		}
		logs.add(words[0], event.NoTime, attrs...)
	}
	return logs.run(t)
}

// drawCutWorld delivers messages in any order and loses those that are left
// over. Event i happens at i ms on a clock that may be some ms off.
func drawCutWorld(t *rapid.T) *cutWorld {
	width := rapid.IntRange(1, 4).Draw(t, "processes")
	w := &cutWorld{values: make([][]int, width), idle: make([][]bool, width)}
	var logs cutLogs
	var offsets, underway []int
	for p := range width {
		w.names, w.values[p], w.idle[p] = append(w.names, fmt.Sprint("p", p)), []int{-1}, []bool{false}
		offsets = append(offsets, rapid.IntRange(-4, 4).Draw(t, "offset"))
	}
	for i := range width + rapid.IntRange(0, 22).Draw(t, "events") {
		p := i
		if i >= width {
			p = rapid.IntRange(0, width-1).Draw(t, "process")
		}
		n := len(w.values[p])
		value, idle := w.values[p][n-1], rapid.IntRange(0, 3).Draw(t, "idle") != 3
		attrs := []string{attr.StatePrefix + "idle", strconv.FormatBool(idle)}
		if i == 0 || rapid.IntRange(0, 3).Draw(t, "sets") != 3 {
			value = rapid.IntRange(0, 2).Draw(t, "x")
			attrs = append(attrs, attr.StatePrefix+"x", strconv.Itoa(value))
		}
		w.values[p], w.idle[p] = append(w.values[p], value), append(w.idle[p], idle)
		others := slices.DeleteFunc(slices.Clone(underway), func(m int) bool { return w.messages[m].from == p })
		if len(others) > 0 && rapid.IntRange(0, 3).Draw(t, "receives") != 3 {
			m := rapid.SampledFrom(others).Draw(t, "message")
			w.messages[m].to, w.messages[m].receive = p, n
			underway = slices.DeleteFunc(underway, func(other int) bool { return other == m })
			attrs = append(attrs, attr.Receive, strconv.Itoa(m))
		}
		if rapid.Bool().Draw(t, "sends") {
			attrs = append(attrs, attr.Send, strconv.Itoa(len(w.messages)))
			underway, w.messages = append(underway, len(w.messages)), append(w.messages, cutMessage{from: p, send: n})
		}
		logs.add(w.names[p], 1e18+int64(i+offsets[p])*1e6+1, attrs...)
	}
	w.run = logs.run(t)
	w.frontiers = []cutPoint{{}}
	for p := range width {
		var longer []cutPoint
		for _, f := range w.frontiers {
			for f[p] = 0; f[p] < len(w.values[p]); f[p]++ {
				longer = append(longer, f)
			}
		}
		w.frontiers = longer
	}
	w.lattice = w.where(w.frontiers, func(f cutPoint) bool { return len(w.crossing(f)) == 0 })
	return w
}

func (w *cutWorld) where(cuts []cutPoint, keep func(cutPoint) bool) []cutPoint {
	return slices.DeleteFunc(slices.Clone(cuts), func(f cutPoint) bool { return !keep(f) })
}

func (m cutMessage) sent(f cutPoint) bool     { return m.send <= f[m.from] }
func (m cutMessage) received(f cutPoint) bool { return m.receive != 0 && m.receive <= f[m.to] }

func (w *cutWorld) spell(keep func(cutMessage) bool) (names []string) {
	for _, m := range w.messages {
		if !keep(m) {
			continue
		}
		name := fmt.Sprintf("p%d#%d>", m.from, m.send)
		if m.receive != 0 {
			name += fmt.Sprintf("p%d#%d", m.to, m.receive)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (w *cutWorld) crossing(f cutPoint) []string {
	return w.spell(func(m cutMessage) bool { return m.received(f) && !m.sent(f) })
}

func (w *cutWorld) inFlight(f cutPoint) []string {
	return w.spell(func(m cutMessage) bool { return m.sent(f) && !m.received(f) })
}

func spellMessages(messages []analysis.CutMessage) (names []string) {
	for _, m := range messages {
		name := m.Send + ">"
		if m.Receive != nil {
			name += *m.Receive
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func (w *cutWorld) named(f cutPoint) analysis.Frontier {
	named := analysis.Frontier{}
	for p, name := range w.names {
		named[name] = f[p]
	}
	return named
}

func (w *cutWorld) point(named analysis.Frontier) (f cutPoint) {
	for p, name := range w.names {
		f[p] = named[name]
	}
	return f
}

func (f cutPoint) within(other cutPoint) bool {
	return f[0] <= other[0] && f[1] <= other[1] && f[2] <= other[2] && f[3] <= other[3]
}

// A set of cuts with a least or greatest one has it first or last in lexical order.
func (w *cutWorld) least(keep func(cutPoint) bool) cutPoint { return w.where(w.lattice, keep)[0] }

func (w *cutWorld) greatest(keep func(cutPoint) bool) cutPoint {
	kept := w.where(w.lattice, keep)
	return kept[len(kept)-1]
}

// drawScope returns a scope, often the whole run, and the consistent cuts in it.
func (w *cutWorld) drawScope(t *rapid.T) (analysis.CutScope, []cutPoint) {
	if rapid.IntRange(0, 2).Draw(t, "bounded") != 2 {
		return analysis.CutScope{}, w.lattice
	}
	low := rapid.SampledFrom(w.lattice).Draw(t, "low")
	above := w.where(w.lattice, low.within)
	high := above[len(above)-1-rapid.IntRange(0, len(above)-1).Draw(t, "high")]
	return analysis.CutScope{From: w.named(low).String(), To: w.named(high).String()}, w.where(above, func(f cutPoint) bool { return f.within(high) })
}
