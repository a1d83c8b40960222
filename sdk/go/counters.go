package causal

const (
	// mostRemembered bounds a clock's memory.
	mostRemembered = 4096
	// fewestSlots makes collisions rare in a small fleet.
	fewestSlots = 128
)

// counters maps hashes to positive counters by linear probing. Unlike a map, it
// can fetch all the slots of a header from memory at once, and between requests
// they have usually left the cache.
type counters struct {
	slots   []slot // a power of two, at most half in use
	used    int
	fetched uint64 // keeps the loads of fetch from being compiled away
}

type slot struct{ hash, counter uint64 }

// find returns the slot of a hash, or the empty one where it belongs.
func (t *counters) find(hash uint64) *slot {
	for i := hash; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; s.hash == hash || s.counter == 0 {
			return s
		}
	}
}

func (t *counters) fetch(entries []located) {
	var sum uint64
	for i := range entries {
		sum += t.slots[entries[i].hash&uint64(len(t.slots)-1)].counter
	}
	t.fetched = sum
}

// raise stores a counter if it is higher than the known one, and reports whether it was.
func (t *counters) raise(hash, counter uint64) bool {
	s := t.find(hash)
	if counter <= s.counter {
		return false
	}
	if s.counter == 0 {
		t.used++
	}
	*s = slot{hash, counter}
	return true
}

// reserve makes room for n more. At the limit it forgets all instead, and reports false.
func (t *counters) reserve(n int) bool {
	if t.used+n > mostRemembered {
		clear(t.slots)
		t.used = 0
		return false
	}
	for 2*(t.used+n) > len(t.slots) {
		old := t.slots
		t.slots, t.used = make([]slot, max(fewestSlots, 2*len(old))), 0
		for _, s := range old {
			t.raise(s.hash, s.counter)
		}
	}
	return true
}
