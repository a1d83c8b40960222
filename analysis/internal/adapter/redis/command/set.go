package command

import (
	"math"
	"slices"
	"strings"
	"time"
)

// readSet reads "key value option...". A value may have spaces, so the options
// are taken from the end.
func (c *Command) readSet(args words) {
	rest := args.from(1)
	if len(rest) == 0 {
		c.Options = Omitted
	}
	if !slices.ContainsFunc(rest, func(word string) bool { return word != mask }) {
		c.inferOptions(len(rest) - 1)
		rest = nil
	}
	// No SET has more options than this, and each search for one may scan the value.
	for left := 8; left > 0 && len(rest) > 1; left-- {
		taken := c.takeOption(rest[1:])
		if taken == 0 {
			break
		}
		rest = rest[:len(rest)-taken]
	}
	c.add(args.name(0), c.Effect).Value = rest.value()
}

// inferOptions reads masked options by their number. Two are an expiry. One is
// a flag, which cannot be told. Three are an expiry and a flag, which is
// how a lock is taken: read as plain writes, all attempts on it would conflict.
func (c *Command) inferOptions(n int) {
	if n >= 2 {
		c.Expiry = UnknownExpiry
	}
	if n == 1 {
		c.Options = FlagMasked
	}
	if n >= 3 {
		c.Effect = CAS
	}
	c.IfAbsent = n == 3
}

// takeOption applies the option that ends the words and returns its length.
func (c *Command) takeOption(options words) int {
	last := options[len(options)-1]
	if len(options) >= 2 {
		name := options[len(options)-2]
		_, isNumber := count(last)
		timed := isNumber || last == mask
		switch {
		case timed && oneOf(name, "EX", "PX"):
			c.Expiry = lifetime(last, oneOf(name, "PX"))
			return 2
		case timed && oneOf(name, "EXAT", "PXAT"):
			c.Expiry = UnknownExpiry
			return 2
		case oneOf(name, "IFEQ", "IFNE", "IFDEQ", "IFDNE"):
			c.Effect = CAS
			return 2
		}
	}
	switch {
	case oneOf(last, "NX"):
		c.Effect, c.IfAbsent = CAS, true
		return 1
	case oneOf(last, "GET"):
		if c.Effect == Write {
			c.Effect = Update // a swap, like GETSET
		}
		return 1
	case oneOf(last, "XX", "KEEPTTL"):
		return 1
	}
	// The value that IFEQ compares with may have spaces too.
	if at := slices.IndexFunc(options, func(word string) bool { return oneOf(word, "IFEQ", "IFNE") }); at >= 0 {
		c.Effect = CAS
		return len(options) - at
	}
	return 0
}

func oneOf(word string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(word, name) })
}

// lifetime parses a number of seconds or milliseconds.
func lifetime(word string, milliseconds bool) time.Duration {
	unit := time.Second
	if milliseconds {
		unit = time.Millisecond
	}
	n, ok := count(word)
	if !ok || n == 0 || time.Duration(n) > math.MaxInt64/unit {
		return UnknownExpiry
	}
	return time.Duration(n) * unit
}
