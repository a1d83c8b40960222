// Package memcached is the adapter for Memcached.
package memcached

import (
	"cmp"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/history"
)

type adapter struct{ *call.Reader }

// New returns the adapter.
func New(r *call.Reader) call.Adapter { return adapter{r} }

type command struct {
	op     history.Op
	action history.Action
	flags  history.Flags
	// many says that every argument is a key.
	many bool
}

// Spans do not show a value's lifetime, and any value may be evicted.
var (
	get    = command{op: history.Read, action: history.Seen, many: true}
	set    = command{op: history.Write, action: history.Overwritten, flags: history.Expires}
	remove = command{op: history.Write, action: history.Overwritten, flags: history.Deletes | history.Idempotent, many: true}
	swap   = command{op: history.CAS, action: history.Overwritten, flags: history.Checks}
	grow   = command{op: history.Update, action: history.Incremented}
)

// commands are the protocol's, and the clients' names for them without "_many" or "_multi".
var commands = map[string]command{
	"get": get, "gets": get, "gat": get, "gats": get, "getbulk": get, "getandtouch": get,
	"set": set, "replace": {op: history.Write, action: history.Overwritten, flags: history.Expires | history.NeedsRow},
	"delete": remove, "add": {op: history.CAS, action: history.Overwritten, flags: history.Checks | history.Expires}, "cas": swap, "incr": grow, "append": grow, "prepend": grow,
	"decr": {op: history.Update, action: history.Decremented},
}

var harmless = map[string]bool{"touch": true, "stats": true, "version": true, "quit": true, "connect": true}

var mayHaveFailed = &history.Claim{Topic: history.Effect, Text: "{X}'s change applied", Why: "{X}'s change had a condition, and its span does not say whether it held."}

// Read implements call.Adapter.
func (a adapter) Read(calls []*call.Call) {
	for _, c := range calls {
		words := strings.Fields(cmp.Or(c.Text, c.Operation(), c.Record.Name, "?"))
		if len(words) == 0 {
			words = []string{"?"}
		}
		name, listed := strings.CutSuffix(strings.Replace(strings.ToLower(words[0]), "_multi", "_many", 1), "_many")
		command, known := commands[name]
		if !known {
			if !harmless[name] {
				a.Unparsed(c, "", true)
			}
			continue
		}
		keys := words[1:]
		if (name == "gat" || name == "gats") && len(keys) > 1 {
			keys = keys[1:] // the protocol puts a lifetime first
		}
		if c.Text == "" || len(keys) == 0 || keys[0] == "?" {
			keys = []string{a.RuleKey(c, "")}
		} else if !command.many && !listed {
			keys = keys[:1]
		}
		for _, key := range keys {
			o := a.Operation(c, command.op, key)
			if o.Shape, o.Flags = history.Whole(command.action), o.Flags|command.flags; o.Op == history.CAS {
				o.Assume(mayHaveFailed, history.Open)
			}
			if a.Add(o, c.Outcome); c.Missed && o.Op.Changes() {
				a.Undo(o)
			}
		}
	}
}

// Finish implements call.Adapter.
func (adapter) Finish() {}
