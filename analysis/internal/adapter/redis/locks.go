package redis

import (
	"strconv"
	"strings"
	"time"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/redis/command"
	"github.com/causal/causal/analysis/internal/history"
	"github.com/causal/causal/attr"
)

// locks is what all requests show of the keys that serve as locks.
type locks struct {
	holds []*history.Hold
	// lockKeys are those that something takes as a lock, and dataKeys those that something plainly changes.
	lockKeys, dataKeys map[string]bool
}

func newLocks() locks { return locks{lockKeys: map[string]bool{}, dataKeys: map[string]bool{}} }

func takesLock(cmd *command.Command) bool {
	return cmd.Role == command.Locks || cmd.IfAbsent && cmd.Family != "hash" && (cmd.Expiry != 0 || cmd.Name == "SETNX")
}

// noteScript gives a script that is sent in full the name under which it was just
// missed. One that is called by name does what its source shows, if that was sent before.
func (s *session) noteScript(c *call.Call, cmd *command.Command) {
	if source, known := s.sources[cmd.Script]; known && cmd.Name != "EVAL" {
		*cmd = cmd.WithSourceOf(source)
	}
	if s.missingScript != "" && cmd.Name == "EVAL" {
		cmd.Script = s.missingScript
	}
	if cmd.Name == "EVAL" && cmd.Script != "" {
		s.sources[cmd.Script] = *cmd
	}
	if s.missingScript = ""; strings.Contains(c.Error, "noscript") || strings.Contains(c.Error, "no matching script") {
		s.missingScript = cmd.Script
	}
}

// lock takes or releases a lock, if the command does that.
func (s *session) lock(o *history.Operation, cmd *command.Command, key *command.Key) {
	switch whole := key.Fields == nil && !key.FieldsHidden; {
	case takesLock(cmd) && (whole || cmd.Role == command.Locks):
		s.acquire(o, cmd.Expiry).Granted = s.outcome == attr.OutcomeDone && cmd.Role != command.Locks
	case cmd.Delete && whole, key.Effect == command.Script:
		if len(s.holds) == 0 {
			return
		}
		// Any command that hides its key may be the release, so the last one counts.
		if hold := s.Release(o); hold != nil && o.Key == "" {
			o.Flags |= history.Checks
		}
	}
}

func (s *session) acquire(o *history.Operation, lease time.Duration) *history.Hold {
	hold := s.Acquire(o, history.Attempted)
	if hold.Lease = max(0, lease); len(s.holds) == 0 || s.holds[len(s.holds)-1] != hold {
		s.holds = append(s.holds, hold)
	}
	if o.Key == "" {
		o.Drop()
	}
	s.lockKeys[o.Key] = true
	return hold
}

// inferLocks finds the locks whose commands do not show what they are: a script
// with a token and a lease, which another script with that token follows; or a
// SET whose options are omitted, which its request deletes without ever reading it.
func (s *session) inferLocks() {
	type owner struct{ key, token string }
	var attempts map[owner]touch
	for _, t := range s.touches {
		cmd := t.command
		who := owner{key: t.Key}
		if len(cmd.Arguments) > 0 {
			who.token = cmd.Arguments[0]
		}
		opaque := cmd.Effect == command.Script && who.token != "" && cmd.Script != "" && len(cmd.Keys) == 1
		attempt, attempted := attempts[who]
		switch {
		case t.Key == "" || takesLock(cmd):
		case attempted && (opaque && cmd.Script != attempt.command.Script || cmd.Delete && who.token == ""):
			if !attempt.Is(history.Checks) || attempt.Op != history.Acquire {
				attempt.Op = history.Acquire
				s.acquire(attempt.Operation, leaseOf(attempt.command)).Presumed = !opaque
			}
			s.Release(t.Operation)
		case opaque && cmd.Role == command.Opaque && leaseOf(cmd) > 0, cmd.Options == command.Omitted && cmd.Name == "SET" && !s.read.has(t.Key):
			if attempts == nil {
				attempts = map[owner]touch{}
			}
			attempts[who], t.Flags = t, t.Flags|history.Checks
		}
	}
	for _, t := range s.touches {
		if (t.Op == history.Write || t.Op == history.Update) && !t.Is(history.Deletes|history.Checks) && t.Stands() && !takesLock(t.command) {
			s.dataKeys[t.Key] = true
		}
	}
}

// leaseOf reads a script's argument after the token as milliseconds.
func leaseOf(cmd *command.Command) time.Duration {
	if len(cmd.Arguments) != 2 {
		return 0
	}
	milliseconds, _ := strconv.ParseInt(cmd.Arguments[1], 10, 32)
	return time.Duration(milliseconds) * time.Millisecond
}

// addsToCache reports whether a SET NX ends its request's changes, after a read of its key and one of another store.
func addsToCache(set *history.Operation) bool {
	const farthest = 64
	all := set.Request.Operations
	missed, fetched := false, false
	for _, o := range all[max(0, len(all)-farthest):] {
		if o.Start > set.Start && o.Op.Changes() {
			return false
		}
		if o.Op == history.Read && o.Start < set.Start {
			missed, fetched = missed || o.Key == set.Key, fetched || o.Store.System != set.Store.System
		}
	}
	return missed && fetched && set.Key != ""
}

// settleLocks decides which keys are locks, and which are data that is merely
// created like one: those that are also plainly changed.
func (a *adapter) settleLocks() {
	for _, hold := range a.holds {
		if hold.Release == nil && addsToCache(hold.Acquire) {
			a.dataKeys[hold.Acquire.Key] = true
		}
	}
	isLock := func(key string) bool { return a.lockKeys[key] && !a.dataKeys[key] }
	for _, hold := range a.holds {
		if hold.Acquire.Key != "" && !isLock(hold.Acquire.Key) {
			if hold.Void(); hold.Acquire.Op == history.Acquire {
				hold.Acquire.Op = history.Write
			}
			continue
		}
		hold.Acquire.Op, hold.Presumed = history.Acquire, hold.Presumed || hold.Acquire.Key == "" || hold.Release == nil && !hold.Granted
		if hold.Release != nil {
			hold.Release.Op = history.Release
			hold.Release.Drop()
		}
	}
	if len(a.holds) == 0 {
		return
	}
	for _, o := range a.Operations() {
		if o.Store.System == "redis" && o.Key != "" && isLock(o.Key) {
			o.Drop()
		}
	}
}
