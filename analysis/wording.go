package analysis

import (
	"fmt"
	"time"

	"github.com/causal/causal/analysis/internal/access"
	"github.com/causal/causal/analysis/internal/conflict"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/analysis/internal/skew"
	"github.com/causal/causal/analysis/words"
)

// kindWords name each kind in a sentence, and give its usual fixes.
var kindWords = map[conflict.Kind]struct {
	noun  string
	fixes []string
}{
	conflict.LostUpdate: {"lost update", []string{
		"Change the value in one step: INCRBY or a script in Redis, SET n = n - 1 in SQL.",
		"Make the write conditional on what was read, and retry: WATCH before the read, or a version in the WHERE clause.",
		"Hold one lock from before the read until after the write, such as SELECT … FOR UPDATE.",
	}},
	conflict.DuplicateEffect: {"duplicate effect", []string{
		"Give each call or message an idempotency key, and store it in the same transaction as the change.",
		"Have the server stop when its caller gives up, and retry only what is safe to repeat.",
	}},
	conflict.LockOverlap: {"lock overlap", []string{
		"Make the lease longer than the slowest holder, or renew it while working.",
		"Release only a lock that is still yours: compare its token and delete in one script.",
		"Pass a fencing token with each write, so that the store refuses a holder that is out of date.",
	}},
	conflict.StaleRead: {"stale read", []string{
		"Read from the primary after a write, or pass on the written version and wait for a replica that has it.",
	}},
	conflict.ReplicaDivergence: {"replica divergence", []string{
		"Apply a command only once it is stable: when no command that sorts before it can still arrive.",
		"Keep commands deterministic: no local time, randomness or map order. Restore the odd replica from one that agrees with the rest.",
	}},
	conflict.LockOrder: {"grant out of order", []string{
		"Grant by the requests' logical timestamps, not by their order of arrival, and only after hearing from every member.",
	}},
	conflict.LockStarved: {"starved request", []string{
		"Queue the requests and grant the oldest first. Look for a lost grant or release message.",
	}},
	conflict.Overtaken: {"overtaking", []string{
		"Number the messages, and have the receiver refuse one that is older than the last it applied.",
		"Send all of one key's messages through one partition, and handle them one at a time.",
	}},
	conflict.CheckThenAct: {"check-then-act race", []string{
		"Put the check into the change: UPDATE … WHERE n > 0, or a script. Or test the value that the change returns.",
		"Hold one lock from before the check until after the change.",
	}},
	conflict.WriteWrite: {"write-write race", []string{
		"Wait for one write before starting the other, or let one owner make both.",
		"Make the writes conditional on a version, so that the older one fails.",
	}},
	conflict.ReadWrite: {"read-write race", []string{
		"Finish the change, and commit it, before starting or announcing the work that reads it.",
		"Pass the value or its version along, instead of reading it again.",
	}},
}

func atLeast(nanoseconds int64) string { return words.LowerBound(time.Duration(nanoseconds)) }

// summarize says in one sentence what the evidence shows.
func (r *Run) summarize(c *conflict.Conflict) string {
	a, b := c.A.Main.Op, c.B.Main.Op
	switch c.Basis {
	case conflict.Between:
		return fmt.Sprintf("B's %s came after A's read and before A's write, which overwrote it.", b)
	case conflict.BothRead:
		if c.Kind == conflict.CheckThenAct {
			return "A and B both read before either updated, so both may have passed a check that only one should."
		}
		return "A and B both read before either wrote, so the later write overwrote the other."
	case conflict.SameVersion:
		return fmt.Sprintf("A and B both read version %d, and both wrote.", c.A.Read.Version)
	case conflict.VersionBetween:
		return fmt.Sprintf("A read version %d and wrote version %d without seeing B's version %d.", c.A.Read.Version, c.A.Main.Version, c.B.Main.Version)
	case conflict.Redelivered:
		return "A and B handled the same message, and both made its change."
	case conflict.Retried:
		return "B retried A's call, and both attempts made the change."
	case conflict.Stale:
		return fmt.Sprintf("B read version %d after A had finished writing version %d.", c.B.Main.Version, c.A.Main.Version)
	case conflict.Reversed:
		return "A was sent first, but B took effect first."
	case conflict.Jumped:
		return "A's request for the lock happened before B's, but B got it first."
	case conflict.Waiting:
		if c.A.Main == c.B.Main {
			return "A asked for the lock and never got it, although nobody held it."
		}
		return "A asked for the lock and never got it, although B got it and released it."
	case conflict.OtherOrder, conflict.OtherOutput, conflict.Skipped:
		return r.summarizeDivergence(c)
	}
	return summarizeTiming(c, fmt.Sprintf("A's %s and B's %s", a, b))
}

func (r *Run) summarizeDivergence(c *conflict.Conflict) string {
	a, b := r.graph.ProcessOf(c.A.Main.Start).Name, r.graph.ProcessOf(c.B.Main.Start).Name
	text := fmt.Sprintf("The replicas part at command %s: ", shorten(c.A.Main.Fields[0]))
	if c.Basis == conflict.OtherOutput {
		text += fmt.Sprintf("%s answered %s and %s answered %s.", a, shorten(r.value(c.A.Main)), b, shorten(r.value(c.B.Main)))
	} else {
		text += fmt.Sprintf("%s applied it where %s applied %s.", a, b, shorten(c.B.Main.Fields[0]))
	}
	if c.Agreeing == 0 {
		return text + " No majority says which is right."
	}
	return fmt.Sprintf("%s %s is the odd one out, against %d that agree.", text, b, c.Agreeing)
}

func summarizeTiming(c *conflict.Conflict, both string) string {
	missed := "they only happened to miss each other"
	if c.Margin > 0 {
		missed = "they missed each other by as little as " + atLeast(c.Margin)
	}
	switch {
	case c.Kind == conflict.LockOverlap && c.Certainty == conflict.Confirmed && c.Basis == conflict.Concurrent:
		return "A and B both held the lock, and neither's release led to the other's acquire."
	case c.Kind == conflict.LockOverlap && c.Certainty == conflict.Confirmed:
		return "A and B held the lock at the same time."
	case c.Kind == conflict.LockOverlap:
		return "A and B may have held the lock at the same time."
	case c.Kind == conflict.LostUpdate && c.Basis == conflict.Missed:
		return fmt.Sprintf("Nothing keeps B's %s from landing between A's read and A's write; %s.", c.B.Main.Op, missed)
	case c.Kind == conflict.LostUpdate:
		return fmt.Sprintf("B's %s may have landed between A's read and A's write: nothing shows that it did not.", c.B.Main.Op)
	case c.Kind == conflict.CheckThenAct && c.Basis == conflict.Missed:
		return fmt.Sprintf("A and B each read and then update without a condition; %s.", missed)
	case c.Kind == conflict.CheckThenAct:
		return "A and B each read and then update without a condition, and neither read need have seen the other's update."
	case c.Basis == conflict.Overlapped:
		return both + " overlapped, and nothing orders them."
	case c.Basis == conflict.Concurrent:
		return both + " are concurrent by their vector clocks."
	case c.Basis == conflict.Missed:
		return fmt.Sprintf("Nothing orders %s; %s.", both, missed)
	}
	return fmt.Sprintf("Nothing orders %s, and the times cannot tell which came first.", both)
}

var caveatWords = []struct {
	caveat conflict.Caveats
	text   string
}{
	{conflict.Unsettled, "The completion of a change is not recorded, so it may have landed at any later time, or never."},
	{conflict.Conditional, "A change had a condition, and its span does not say whether it applied."},
	{conflict.HiddenFields, "The spans do not name every field, so the two may have touched different ones."},
	{conflict.CacheFills, "Both fill a cache from another store, which is usually harmless."},
	{conflict.Idempotent, "The second change may have done nothing: it is idempotent, or has a check of its own."},
	{conflict.Unreleased, "A release is not recorded, so that hold is taken to last until its request ended."},
	{conflict.MaybeRefused, "A refused SET NX looks like a granted one, so one of them may not have had the lock."},
	{conflict.UnnamedMessage, "The message has no id, so these may be two messages of one send."},
	{conflict.MissingWatch, "Other transactions WATCH the key before they read it, and a span of this one may be missing."},
	{conflict.OtherValue, "The two calls wrote different values without reading, so the second may be other work and no retry."},
	{conflict.Unrecorded, "The record that would clear this may only be missing, or come after the end of the input."},
	{conflict.TiedRecords, "The order rests on times that cannot prove it."},
}

func (r *Run) caveats(c *conflict.Conflict) (caveats []string) {
	if c.Caveats&conflict.AssumedSkew != 0 {
		caveats = append(caveats, fmt.Sprintf("This assumes that the clocks differ by at most %s (--max-skew): no message bounds them.",
			words.Duration(r.options.MaxSkew)))
	}
	if doubt := r.clockDoubt(c); doubt != "" {
		caveats = append(caveats, doubt)
	}
	for _, known := range caveatWords {
		if c.Caveats&known.caveat != 0 {
			caveats = append(caveats, known.text)
		}
	}
	if c.Certainty != conflict.Confirmed && r.lackSpans(c.A.Main.Start, c.B.Main.Start) {
		caveats = append(caveats, "A and B are logs of one trace whose spans are missing, and those could hide an order.")
	}
	if c.Doubt.Gap == order.NoGap {
		return caveats
	}
	span := &r.graph.Spans[c.Doubt.Span]
	process := &r.graph.Processes[span.Process]
	switch c.Doubt.Gap {
	case order.MissingSpan:
		return append(caveats, fmt.Sprintf("Span %s, the parent of %q, is missing and could hide an order.", span.Record.Parent, r.label(span.Start)))
	case order.NoClient:
		return append(caveats, fmt.Sprintf("The call to %q has no client span, so it is unknown whether its caller waited.", r.label(span.Start)))
	}
	return append(caveats, fmt.Sprintf("%s records times in steps of %s, which could hide an order.",
		process.Name, words.Duration(time.Duration(process.SpanResolution))))
}

// lackSpans reports whether two events are of one trace, and neither has its span in the input.
func (r *Run) lackSpans(a, b graph.ID) bool {
	x, y := &r.graph.Events[a], &r.graph.Events[b]
	return x.Trace != graph.None && x.Trace == y.Trace && x.Span == graph.None && y.Span == graph.None
}

// clockDoubt names the clock error that leaves a conflict's order unknown, or is "".
func (r *Run) clockDoubt(c *conflict.Conflict) string {
	a, b := c.A.Main.Start, c.B.Main.Start
	first, second := r.graph.ProcessOf(a), r.graph.ProcessOf(b)
	if c.Basis != conflict.Unordered || first == second && !first.Anonymous {
		return ""
	}
	clocks := fmt.Sprintf("the clocks of %s and %s", first.Name, second.Name)
	if first == second {
		clocks = fmt.Sprintf("the clocks of the unnamed replicas of %s", first.Name)
	}
	switch gap := r.clocks().Between(a, b); {
	case gap.Min == skew.NoMin || gap.Max == skew.NoMax:
		return fmt.Sprintf("Nothing compares %s at that time.", clocks)
	case gap.MinAssumed || gap.MaxAssumed:
		return fmt.Sprintf("No round trip compares %s, so they may differ by %s (--max-skew).", clocks, words.Duration(r.options.MaxSkew))
	case first != second:
		return fmt.Sprintf("Messages compare %s only to within ±%s.", clocks, words.Bound(time.Duration(gap.Max-gap.Min)/2))
	}
	return ""
}

// facts are the telling details that a conflict's spans happen to record.
func (r *Run) facts(c *conflict.Conflict) (facts []string) {
	if a, b := c.A.Main, c.B.Main; a.Op == access.Write && b.Op == access.Write && a.Value != "" && b.Value != "" {
		switch {
		case a.Value == b.Value && r.options.Redact:
			facts = append(facts, "both wrote the same value")
		case a.Value == b.Value:
			facts = append(facts, "both wrote "+shorten(a.Value))
		case !r.options.Redact:
			facts = append(facts, fmt.Sprintf("A wrote %s and B wrote %s", shorten(a.Value), shorten(b.Value)))
		}
	}
	for i, side := range sides(c) {
		for _, hold := range holdsOf(side) {
			if held := r.elapsed(hold.From, hold.Until); hold.Lease > 0 && held != nil && *held > hold.Lease {
				facts = append(facts, fmt.Sprintf("%s held %s for %s on a %s lease",
					partyNames[i], r.accesses().Resources[hold.Lock].Name, words.Duration(*held), words.Duration(hold.Lease)))
			}
		}
		if caller := r.impatientCaller(side.Main); caller != graph.None && side.Main.Op.Changes() {
			if late := r.timing().Earlier(r.graph.Spans[caller].End, side.Main.Visible); late.Margin > 0 {
				facts = append(facts, fmt.Sprintf("%s wrote at least %s after its caller gave up", partyNames[i], atLeast(late.Margin)))
			}
		}
	}
	return facts
}

func shorten(value string) string {
	const longest = 40
	if short := fmt.Sprintf("%.*s", longest, value); short != value {
		return short + "…"
	}
	return value
}

func holdsOf(side *conflict.Side) []*access.Hold {
	if side.Hold != nil {
		return []*access.Hold{side.Hold}
	}
	const mostShown = 2
	return side.Main.Guards[:min(len(side.Main.Guards), mostShown)]
}

// impatientCaller returns the nearest client above an access that gave up waiting, or None.
func (r *Run) impatientCaller(a *access.Access) graph.SpanIndex {
	const farthest = 16
	for entry, hops := a.Request, 0; entry != graph.None && hops < farthest; hops++ {
		caller := r.graph.Spans[entry].Parent
		if caller == graph.None {
			break
		}
		if s := &r.graph.Spans[caller]; r.graph.Spans[entry].Remote && s.Outcome() == graph.GaveUp {
			return caller
		}
		entry = r.graph.Spans[caller].Entry
	}
	return graph.None
}
