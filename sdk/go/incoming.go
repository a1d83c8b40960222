package causal

import (
	"hash/maphash"
	"sync"

	"github.com/causal/causal/vclock"
)

// incoming is a header, read before the clock is locked.
type incoming struct {
	header  string
	err     error
	fields  vclock.Stamp
	entries []located

	// Room to merge it in.
	text  []byte
	peers []peer
}

// located is an entry, and where the header has it with its leading separator.
type located struct {
	hash, counter uint64
	start, end    int
}

var incomingPool = sync.Pool{New: func() any { return new(incoming) }}

func readHeader(header string) *incoming {
	in := incomingPool.Get().(*incoming)
	in.header, in.entries = header, in.entries[:0]
	in.err = in.fields.Scan(header, func(e vclock.Entry, start, end int) {
		in.entries = append(in.entries, located{hashName(e.Process), e.Counter, start - len("~"), end})
	})
	return in
}

// sender is the first entry, as "name:counter".
func (in *incoming) sender() string { return in.header[len("1~"):in.entries[0].end] }

func (in *incoming) release() { incomingPool.Put(in) }

// nameSeed is random, so that nobody can choose two names with one hash.
var nameSeed = maphash.MakeSeed()

func hashName(process string) uint64 { return maphash.String(nameSeed, process) }
