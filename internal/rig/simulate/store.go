package simulate

import "github.com/causal/causal/attr"

// key is the store's state for one key and its lock.
type key struct {
	name                 string
	annotated, versioned bool
	version, value       int64
	// changes[n] made version n+1. It is kept only with the truth.
	changes []*Access
	// hold is the lock's latest grant.
	hold *Hold
	// turns lists the serial request in progress, then those that wait.
	turns []*task
}

func (s *simulation) keyNamed(name string) *key {
	k := s.keys[name]
	if k == nil {
		k = &key{name: name, annotated: s.chance(s.config.Annotated)}
		k.versioned = s.chance(s.config.Versioned) && k.annotated
		s.keys[name] = k
	}
	return k
}

// apply makes an access take effect now. A write or cas brings its Value, and a
// write may rest on a read.
func (s *simulation) apply(k *key, a *Access, read *Access) {
	changes := a.Op != attr.OpRead && !a.Rejected
	if changes {
		if a.Op == attr.OpUpdate {
			a.Value = k.value + 1
		}
		k.version, k.value = k.version+1, a.Value
	}
	a.Effect, a.Version, a.Value = s.now, k.version, k.value
	if !s.keepTruth {
		return
	}
	s.result.Accesses = append(s.result.Accesses, a)
	if a.Op == attr.OpWrite && read != nil && read.Version < a.Version-1 {
		rivals := k.changes[read.Version:len(k.changes):len(k.changes)]
		s.result.LostUpdates = append(s.result.LostUpdates, LostUpdate{read, a, rivals})
	}
	if changes {
		k.changes = append(k.changes, a)
	}
}

// tryLock grants the key's lock for a time, or returns nil when it is taken.
func (s *simulation) tryLock(k *key, acquire *Span, expiry int64) *Hold {
	if k.hold != nil && s.now < k.hold.Until {
		return nil
	}
	k.hold = &Hold{Lock: k.lockName(), Acquire: acquire, From: s.now, Until: s.now + expiry}
	if s.keepTruth {
		s.result.Holds = append(s.result.Holds, k.hold)
	}
	return k.hold
}

// unlock deletes the lock, whoever has it by now.
func (s *simulation) unlock(k *key, own *Hold, release *Span) {
	own.Release, own.Released = release, s.now
	k.hold.Until = min(k.hold.Until, s.now)
}

func (k *key) lockName() string { return "lock:" + k.name }
