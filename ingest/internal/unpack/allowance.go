package unpack

import (
	"bufio"
	"bytes"
	"io"
)

// An allowance holds all the files of an archive to one limit on unpacked size.
type allowance struct {
	// spent has the bytes read at each level of packing. Level 0 is the input.
	spent map[int]int64
}

// A counted reader spends an allowance.
type counted struct {
	io.Reader
	*allowance
	level int
	size  int64
}

// within counts what was unpacked from c.
func (c *counted) within(r io.Reader) *counted {
	return &counted{Reader: r, allowance: c.allowance, level: c.level + 1}
}

func (c *counted) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.size += int64(n)
	if c.spent[c.level] += int64(n); c.spent[c.level] > freeExpansion+maxExpansion*c.spent[0] {
		return n, errExpansion
	}
	return n, err
}

// look gives the first block, from within any gzip or zstd, and leaves it to be
// read again. Damaged compression is for whoever reads it then.
func (c *counted) look() (head []byte, packed bool, err error) {
	const mostPacked = 1 << 20 // several of zstd's largest blocks
	var taken bytes.Buffer
	rest := &source{Reader: c.Reader}
	in := bufio.NewReaderSize(io.TeeReader(io.LimitReader(rest, mostPacked), &taken), tarBlock)
	head, _ = in.Peek(tarBlock)
	if packed = isGzip(head) || isZstd(head); packed {
		head = nil
		if plain, err := decompress(in, 0); err == nil {
			head, _ = io.ReadAll(io.LimitReader(plain, tarBlock))
		}
	}
	c.Reader = io.MultiReader(&taken, rest)
	return head, packed, rest.failure()
}
