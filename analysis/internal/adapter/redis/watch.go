package redis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/redis/command"
	"github.com/causal/causal/analysis/internal/history"
)

// transaction is the state of a request's WATCH and MULTI.
type transaction struct {
	// watching maps each watched key to whether it was read after the WATCH.
	watching map[string]bool
	// blind says that a WATCH hid its keys, so it may cover any.
	blind    bool
	queueing bool
	queued   []*history.Operation
	// reads are those under the WATCH, which a failed EXEC voids.
	reads []*history.Operation
}

func (s *session) watch(c *call.Call, cmd *command.Command) {
	if s.watching == nil {
		s.watching = map[string]bool{}
	}
	s.blind = s.blind || len(cmd.Keys) == 0
	for _, key := range cmd.Keys {
		name := s.Operation(c, history.Read, key.Name).Key
		if s.blind = s.blind || name == ""; !s.watching[name] {
			s.watching[name] = false
		}
	}
}

// wraps reports whether a span is a whole transaction without its MULTI and EXEC.
func (s *session) wraps(c *call.Call, commands []command.Command) bool {
	if commands[0].Effect == command.Multi || s.queueing {
		return false
	}
	changes := slices.ContainsFunc(commands, func(cmd command.Command) bool { return ops[cmd.Effect].Changes() })
	name := cmp.Or(c.Record.Attrs.Text("db.operation.name"), c.Record.Name)
	return len(name) >= 5 && strings.EqualFold(name[:5], "MULTI") || changes && s.watching != nil && c.Library.Transactions == call.Untraced
}

const unwatched = "no WATCH guarded {X}'s write"

var (
	multiUnseen  = &history.Claim{Text: unwatched, Why: "{X} watched the key, and its library may trace a MULTI as the bare command."}
	watchCutOff  = &history.Claim{Text: unwatched, Why: "Other runs of this code WATCH this key before they read it, and a span of {X} may be missing."}
	watchLost    = &history.Claim{Text: unwatched, Why: "{X} lacks spans, and its WATCH may be among them."}
	watchUsually = &history.Claim{Text: unwatched, Why: "This code has a WATCH for other keys; {X}'s trace shows none."}
	execPassed   = &history.Claim{Topic: history.Effect, Text: "{X}'s EXEC was not aborted", Why: "{X}'s library records no reply to EXEC; its request succeeded."}
	execUnknown  = &history.Claim{Topic: history.Effect, Text: "{X}'s EXEC was not aborted", Why: "{X}'s library records no reply to EXEC."}
)

// enter notes what an operation means for the transaction.
func (s *session) enter(c *call.Call, o *history.Operation) {
	_, watched := s.watching[o.Key]
	switch watched = watched || s.blind; {
	case s.queueing:
		s.queued = append(s.queued, o)
	case o.Op == history.Read:
		if s.read.add(o.Key); watched {
			s.watching[o.Key], s.reads = true, append(s.reads, o)
		}
	case watched && o.Op == history.Write && c.Library.Transactions == call.Unknown:
		o.Assume(multiUnseen, history.Open)
	}
}

// exec ends a transaction at the span of its EXEC or DISCARD.
func (s *session) exec(c *call.Call, outcome history.Outcome) {
	tx := history.NewTransaction(true)
	for _, o := range s.queued {
		tx.Join(o)
		readSince, watched := s.watching[o.Key]
		switch {
		case !o.Op.Changes():
		case (watched || s.blind) && (readSince || !s.read.has(o.Key)):
			o.Op, o.Flags = history.CAS, o.Flags|history.Watched
			s.watched = append(s.watched, o)
			s.weighAbort(c, o)
		case o.Op == history.Write:
			s.bare = append(s.bare, o)
		}
	}
	if s.End(tx, c.Start, c.End, outcome); outcome == history.Refused {
		for _, read := range s.reads {
			read.Drop()
		}
	}
	s.transaction = transaction{}
}

// weighAbort says how sure it is that a watched change applied. One that its request repeats has not.
func (s *session) weighAbort(c *call.Call, o *history.Operation) {
	if c.Library.ReportsAborts || c.Wrapped() {
		return
	}
	if n := len(s.watched); n > 1 && s.watched[n-2].Request == o.Request && s.watched[n-2].Key == o.Key && s.watched[n-2].Tx != o.Tx {
		s.watched[n-2].Assume(execUnknown, history.Open)
	}
	if o.Request.Outcome(s.Graph) == history.Done {
		o.Assume(execPassed, history.Inferred)
	} else {
		o.Assume(execUnknown, history.Open)
	}
}

// abandon gives up on a MULTI whose EXEC was never seen.
func (s *session) abandon() {
	if len(s.queued) > 0 {
		tx := history.NewTransaction(true)
		for _, o := range s.queued {
			tx.Join(o)
		}
		s.Abandon(tx, false)
	}
}

// weighMissingWatches doubts a MULTI with no WATCH where the same code has one at other times.
func (a *adapter) weighMissingWatches() {
	keys, patterns := map[[2]string]bool{}, map[[2]string]bool{}
	for i := 0; i < len(a.watched) && len(a.bare) > 0; i++ {
		code, key := a.watched[i].Request.Name(a.Graph), a.watched[i].Key
		keys[[2]string{code, key}], patterns[[2]string{code, history.Pattern(key)}] = true, true
	}
	for _, o := range a.bare {
		switch code := o.Request.Name(a.Graph); {
		case o.Request.Lost(a.Graph):
			o.Assume(watchLost, history.Open)
		case keys[[2]string{code, o.Key}]:
			o.Assume(watchCutOff, history.Open)
		case patterns[[2]string{code, history.Pattern(o.Key)}]:
			o.Assume(watchUsually, history.Inferred)
		}
	}
}
