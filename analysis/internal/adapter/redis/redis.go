// Package redis is the adapter for Redis and Valkey.
package redis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/redis/command"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

type adapter struct {
	*call.Reader
	locks
	// watched and bare are the writes in a MULTI with and without a WATCH.
	watched, bare []*history.Operation
	// sources are the scripts that were sent in full, by name.
	sources map[string]command.Command
	// commands and touches are those of the request at hand. The next reuses their memory.
	commands []command.Command
	touches  []touch
}

// New returns the adapter.
func New(r *call.Reader) call.Adapter {
	return &adapter{Reader: r, locks: newLocks(), sources: map[string]command.Command{}}
}

// session is what one request has done so far that bears on its next commands.
type session struct {
	*adapter
	transaction
	database string
	// read holds the keys that it has read, and spaced those of them with a space.
	read   keySet
	spaced []string
	// missingScript is the script that the server last did not have.
	missingScript string
	// outcome is what a wrapper recorded of the command at hand, or "".
	outcome string
}

func (s *session) outcomeOf(c *call.Call) history.Outcome {
	if s.outcome == attr.OutcomeRefused {
		return history.Refused
	}
	return c.Outcome
}

// keySet is a list until it is asked, which in most requests it never is.
type keySet struct {
	added   []string
	indexed map[string]bool
}

func (k *keySet) add(key string) { k.added = append(k.added, key) }

func (k *keySet) has(key string) bool {
	if k.indexed == nil {
		k.indexed = map[string]bool{}
	}
	for _, added := range k.added {
		k.indexed[added] = true
	}
	k.added = k.added[:0]
	return k.indexed[key]
}

// touch is an operation and the command that made it.
type touch struct {
	*history.Operation
	command *command.Command
}

// Read implements call.Adapter.
func (a *adapter) Read(calls []*call.Call) {
	a.commands, a.touches = a.commands[:0], a.touches[:0]
	s := session{adapter: a}
	for c := range a.InTurn(calls, rank) {
		s.call(c)
	}
	s.abandon()
	s.inferKeys()
	s.inferLocks()
}

// rank orders calls with one start as a guarded change is written.
func rank(c *call.Call, _ []*call.Call) int {
	commands := appendCommands(nil, c)
	if len(commands) == 0 {
		return 0
	}
	switch first := &commands[0]; {
	case takesLock(first), first.Effect == command.Watch, first.Effect == command.Select:
		return 0
	case first.Effect == command.Read:
		return 1
	case first.Effect == command.Multi:
		return 2
	case first.Effect == command.Exec, first.Effect == command.Discard:
		return 4
	case first.Effect == command.Unwatch, first.Delete, first.Role == command.Unlocks:
		return 5
	}
	return 3
}

func (s *session) call(c *call.Call) {
	earlier := len(s.commands)
	s.commands = appendCommands(s.commands, c)
	commands := s.commands[earlier:]
	if len(commands) == 0 {
		return
	}
	wrapped := s.wraps(c, commands)
	s.queueing = s.queueing || wrapped
	whole := c.Outcome
	if wrapped && slices.Contains(c.Outcomes, attr.OutcomeRefused) && !slices.Contains(c.Outcomes, attr.OutcomeDone) {
		whole = history.Refused
	}
	for i := range commands {
		if s.outcome = ""; len(c.Outcomes) == len(commands) {
			s.outcome = c.Outcomes[i]
		}
		if s.database != "" && s.database != c.Store.Namespace {
			store := *c.Store
			store.Namespace = s.database
			c.Store = s.Store(store)
		}
		switch cmd := &commands[i]; cmd.Effect {
		case command.None:
		case command.Unknown:
			s.Unparsed(c, "", true)
		case command.Select:
			s.database = cmp.Or(cmd.Database, history.Hidden)
		case command.Watch:
			s.watch(c, cmd)
		case command.Unwatch:
			s.transaction = transaction{queueing: s.queueing, queued: s.queued}
		case command.Multi:
			s.queueing = true
		case command.Exec:
			s.exec(c, s.outcomeOf(c))
		case command.Discard:
			s.exec(c, history.Refused)
		default:
			s.noteScript(c, cmd)
			for k := range cmd.Keys {
				s.touch(c, cmd, &cmd.Keys[k])
			}
		}
	}
	if wrapped {
		s.exec(c, whole)
	}
}

var ops = map[command.Effect]history.Op{
	command.Read: history.Read, command.Write: history.Write, command.Update: history.Update, command.CAS: history.CAS, command.Script: history.Update,
}

const plainWrite = "{X}'s write had no condition"

var (
	flagMasked    = &history.Claim{Topic: history.Effect, Text: plainWrite, Why: "{X}'s SET has one masked option, which may be NX."}
	noOptions     = &history.Claim{Topic: history.Effect, Text: plainWrite, Why: "{X}'s library does not record the options of SET, such as NX."}
	mayHaveFailed = &history.Claim{Topic: history.Effect, Text: "{X}'s change applied", Why: "{X}'s change had a condition, and its span does not say whether it held."}
	spacedKey     = &history.Claim{Topic: history.Row, Text: "{X} worked on this key", Why: "The key has a space, and only {X}'s read shows where it ends."}
	keyOfRequest  = &history.Claim{Topic: history.Row, Text: "{X} worked on this key", Why: "In {X}, a command hides its key, which is taken from the one beside it."}
)

func (s *session) touch(c *call.Call, cmd *command.Command, key *command.Key) {
	op, touches := ops[key.Effect]
	if !touches {
		return
	}
	name := key.Name
	if name == "" && len(cmd.Keys) == 1 {
		name = s.RuleKey(c, "")
	}
	o := s.Operation(c, op, name)
	o.Value, o.Shape = key.Value, shapeOf(cmd, key, op)
	o.Flags |= flagsOf(cmd, key)
	s.mendSpacedKey(o, cmd, name)
	switch {
	case s.outcome == attr.OutcomeDone && op == history.Read && cmd.Name == "GET":
		o.Flags |= history.Found
	case s.outcome != "":
	case op == history.CAS:
		o.Assume(mayHaveFailed, history.Open)
	case op == history.Write && cmd.Options == command.FlagMasked:
		o.Assume(flagMasked, history.Open)
	case op == history.Write && cmd.Options == command.Omitted:
		o.Assume(noOptions, history.Inferred)
	}
	if s.Add(o, s.outcomeOf(c)); s.outcomeOf(c) != history.Refused {
		s.touches = append(s.touches, touch{o, cmd})
		s.lock(o, cmd, key)
	}
	s.enter(c, o)
}

func shapeOf(cmd *command.Command, key *command.Key, op history.Op) *history.Shape {
	action := op.Action()
	switch {
	case op != history.Update || key.Effect == command.Script || call.Mentions(cmd.Name, "POP", "REM", "DEL", "MOVE", "TRIM", "GETSET"):
	case cmd.Decrements:
		action = history.Decremented
	default:
		action = history.Incremented
	}
	if key.Fields == nil && !key.FieldsHidden {
		return history.Whole(action)
	}
	shape := &history.Shape{Hidden: key.FieldsHidden}
	for _, field := range key.Fields {
		shape.Named = append(shape.Named, history.Column{Name: field, Action: action})
	}
	if key.FieldsHidden {
		shape.Others = action
	}
	return shape
}

func flagsOf(cmd *command.Command, key *command.Key) (flags history.Flags) {
	if cmd.Delete {
		flags |= history.Deletes | history.Idempotent
	}
	if cmd.Idempotent {
		flags |= history.Idempotent
	}
	if key.Effect == command.Script {
		flags |= history.Checks
	}
	if cmd.Expiry != 0 {
		flags |= history.Expires
	}
	return flags
}

// mendSpacedKey learns from a command with no other argument where a key with a space ends.
func (s *session) mendSpacedKey(o *history.Operation, cmd *command.Command, name string) {
	const mostSpaced = 64
	if o.Key != name {
		return
	}
	if strings.Contains(name, " ") && len(s.spaced) < mostSpaced {
		s.spaced = append(s.spaced, name)
		return
	}
	for _, key := range s.spaced {
		if rest, begins := strings.CutPrefix(cmd.Args+" ", key+" "); begins && strings.HasPrefix(key, name+" ") {
			o.Key, o.Shape = key, history.Whole(o.Op.Action())
			if o.Value != "" {
				o.Value = strings.TrimSpace(rest)
			}
			o.Assume(spacedKey, history.Inferred)
		}
	}
}

// inferKeys pairs a read with the write after it, where a library hides the key of only one of them.
func (s *session) inferKeys() {
	if !slices.ContainsFunc(s.touches, func(t touch) bool { return t.Key == "" }) {
		return
	}
	data := slices.DeleteFunc(slices.Clone(s.touches), func(t touch) bool { return t.Op != history.Read && t.Op != history.Write || t.command.Family == "" })
	for i := 1; i < len(data); i++ {
		read, write := data[i-1], data[i]
		if read.Op != history.Read || write.Op != history.Write || read.command.Family != write.command.Family || (read.Key == "") == (write.Key == "") {
			continue
		}
		hidden, shown := read, write
		if write.Key == "" {
			hidden, shown = write, read
		}
		if hidden.Key = shown.Key; hidden.Hidden && !shown.Hidden && shown.Named != nil {
			hidden.Shape = &history.Shape{}
			for _, field := range shown.Named {
				hidden.Named = append(hidden.Named, history.Column{Name: field.Name, Action: hidden.Op.Action()})
			}
		}
		hidden.Flags |= history.Guessed
		hidden.Assume(keyOfRequest, history.Inferred)
	}
}

// Finish implements call.Adapter.
func (a *adapter) Finish() {
	a.settleLocks()
	a.weighMissingWatches()
}
