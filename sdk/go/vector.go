package causal

import (
	"bytes"
	"slices"

	"github.com/causal/causal/vclock"
)

// vector is a process's vector clock. It is kept as the text that every event
// needs, and holds no pointers for the collector to follow.
type vector struct {
	counter uint64
	// changes counts the merges that brought news.
	changes uint64
	// text is a stamp of at most limit bytes: the own entry, up to ownLen, and
	// then the peers that changed most recently.
	text          []byte
	ownLen, limit int
	peers         []peer
	ownHash       uint64
	// highest has the counter of far more processes, by the hash of their name.
	// So the entry of a pod long gone is known as old news when it comes round
	// again, and does not push live ones out of the header.
	highest counters
}

// peer is another process's entry in a text: "~name:counter".
type peer struct {
	hash uint64
	size int
}

func newVector(process string, limit int) vector {
	text := append(append(append(make([]byte, 0, limit), "1~"...), process...), ":0"...)
	return vector{text: text, ownLen: len(text), limit: limit, ownHash: hashName(process)}
}

// tick adds one to the own counter, and to its digits.
func (v *vector) tick() {
	v.counter++
	i := v.ownLen - 1
	for ; v.text[i] == '9'; i-- {
		v.text[i] = '0'
	}
	if v.text[i] != ':' {
		v.text[i]++
		return
	}
	v.text = slices.Insert(v.text, i+1, '1')
	v.ownLen++
	if len(v.text) > v.limit {
		v.text, v.peers = v.text[:bytes.LastIndexByte(v.text, '~')], v.peers[:len(v.peers)-1]
	}
}

// peerEntries reads the peers back from the text.
func (v *vector) peerEntries() []vclock.Entry {
	var stamp vclock.Stamp
	_ = stamp.Parse("1" + string(v.text[v.ownLen:])) // empty if there are none
	return stamp.Entries
}

// ownCounterIn is how far a header says that this process has come.
func (v *vector) ownCounterIn(in *incoming) (counter uint64) {
	for i := range in.entries {
		if e := &in.entries[i]; e.hash == v.ownHash {
			counter = max(counter, e.counter)
		}
	}
	return counter
}

// merge moves the entries that are news to the front, in their order, and
// drops from the back what no longer fits.
func (v *vector) merge(in *incoming) {
	if !v.highest.reserve(len(in.entries)) {
		for i, e := range v.peerEntries() {
			v.highest.raise(v.peers[i].hash, e.Counter)
		}
	}
	v.highest.fetch(in.entries)
	text, peers, room := in.text[:0], in.peers[:0], v.limit-v.ownLen
	for i := range in.entries {
		e := &in.entries[i]
		if e.hash == v.ownHash || !v.highest.raise(e.hash, e.counter) {
			continue
		}
		if room -= e.end - e.start; room >= 0 {
			text, peers = append(text, in.header[e.start:e.end]...), append(peers, peer{e.hash, e.end - e.start})
		}
	}
	if room == v.limit-v.ownLen {
		return
	}
	news, rest := peers, v.text[v.ownLen:]
	for _, old := range v.peers {
		if !slices.ContainsFunc(news, func(p peer) bool { return p.hash == old.hash }) {
			if room -= old.size; room < 0 {
				break
			}
			text, peers = append(text, rest[:old.size]...), append(peers, old)
		}
		rest = rest[old.size:]
	}
	in.text, in.peers = text, peers
	v.text, v.peers = append(v.text[:v.ownLen], text...), append(v.peers[:0], peers...)
	v.changes++
}

// trim keeps the leading entries of a text that fit in room bytes.
func trim(entries string, room int) string {
	if len(entries) <= room {
		return entries
	}
	for entries[room] != '~' {
		room--
	}
	return entries[:room]
}
