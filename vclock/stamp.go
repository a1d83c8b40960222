package vclock

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The limits of a Stamp's text, in bytes.
const (
	MaxStampLen   = 4096
	MaxProcessLen = 64
)

const (
	stampVersion = "1"
	separator    = '~'
)

// Stamp is a clock as it travels: the value of the causal-clock header, and the
// compact form of the causal.clock attribute. Its text looks like
//
//	1~cart/7hq2m4zd:17~gateway/k3f9x2ab:42
//
// and needs no escaping in an HTTP header, gRPC metadata, a cookie or W3C baggage.
type Stamp struct {
	// Entries has the sender's own entry first, then the others, the most
	// recently changed first. Names hold only ASCII letters, digits and "._/-",
	// and counters run from 1 to the largest int64.
	Entries []Entry
	// Time is the sender's Hybrid clock in nanoseconds since the Unix epoch, or 0.
	Time int64
	// Colour is the snapshot round in which the message was sent, or 0.
	Colour int64
	// Recorded says that the sender recorded a causal.send whose id is its own
	// entry, written as "process:counter".
	Recorded bool
}

// Append adds the stamp's text to dst. It writes the first entry and the fields
// whatever the limit, then further entries until one would pass it.
func (s *Stamp) Append(dst []byte, limit int) []byte {
	start := len(dst)
	dst = append(dst, stampVersion...)
	for i, e := range s.Entries {
		before := len(dst)
		dst = append(append(append(dst, separator), e.Process...), ':')
		dst = strconv.AppendUint(dst, e.Counter, 10)
		if i == 0 {
			dst = s.appendFields(dst)
		} else if len(dst)-start > limit {
			return dst[:before]
		}
	}
	return dst
}

func (s *Stamp) appendFields(dst []byte) []byte {
	if s.Time > 0 {
		dst = strconv.AppendInt(append(dst, "~t="...), s.Time, 10)
	}
	if s.Colour > 0 {
		dst = strconv.AppendInt(append(dst, "~c="...), s.Colour, 10)
	}
	if s.Recorded {
		dst = append(dst, "~m=1"...)
	}
	return dst
}

// Parse replaces the stamp with the one in text, or with an empty one on an
// error. It reuses the memory of Entries, and the names are parts of text.
func (s *Stamp) Parse(text string) error {
	entries := s.Entries[:0]
	err := s.Scan(text, func(e Entry, _, _ int) { entries = append(entries, e) })
	if err == nil {
		s.Entries = entries
	}
	return err
}

// Scan is Parse for a caller that keeps entries in its own way. It leaves Entries
// empty, and visits each one, which is written as text[start:end]. After an
// error, those that were visited count for nothing.
func (s *Stamp) Scan(text string, visit func(e Entry, start, end int)) error {
	const prefix = stampVersion + string(separator)
	*s = Stamp{Entries: s.Entries[:0]}
	if len(text) > MaxStampLen {
		return fmt.Errorf("a clock of %d bytes is over the limit of %d", len(text), MaxStampLen)
	}
	if !strings.HasPrefix(text, prefix) {
		return fmt.Errorf("the clock %.80q does not begin with version %s", text, stampVersion)
	}
	for start := len(prefix); ; {
		mark := wordEnd(text, start)
		number, end := parsePositive(text, mark+1)
		name, ok := text[start:mark], false
		switch {
		case name == "" || len(name) > MaxProcessLen || mark == len(text):
		case text[mark] == ':' && number > 0:
			visit(Entry{name, uint64(number)}, start, end)
			ok = true
		case text[mark] == '=' && start > len(prefix):
			digits := end
			end = wordEnd(text, mark+1)
			ok = s.setField(name, number, number > 0 && end == digits)
		}
		if ok && end == len(text) {
			return nil
		}
		if !ok || text[end] != separator {
			*s = Stamp{Entries: s.Entries}
			part, _, _ := strings.Cut(text[start:], string(separator))
			return fmt.Errorf("the clock %.80q has a malformed part %.80q", text, part)
		}
		start = end + 1
	}
}

// setField reports whether the value suits the field.
func (s *Stamp) setField(name string, value int64, isNumber bool) bool {
	switch name {
	case "t":
		s.Time = value
	case "c":
		s.Colour = value
	case "m":
		s.Recorded = true
		return isNumber && value == 1
	default: // a field of a later revision
		return true
	}
	return isNumber
}

// parsePositive reads the decimal at start. It gives zero unless that is from 1
// to the largest int64, with no sign or leading zero.
func parsePositive(text string, start int) (number int64, end int) {
	const mostDigits = 19 // which cannot overflow a uint64
	var n uint64
	for end = start; end < len(text); end++ {
		digit := text[end] - '0'
		if digit > 9 {
			break
		}
		n = n*10 + uint64(digit)
	}
	if end == start || end-start > mostDigits || text[start] == '0' || n > math.MaxInt64 {
		return 0, end
	}
	return int64(n), end
}

// inWord is 1 for the bytes that a name may hold.
var inWord = func() (table [256]byte) {
	for _, b := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/-") {
		table[b] = 1
	}
	return table
}()

// wordEnd finds the first byte from i on that a name may not hold. Every request
// pays for it, so it takes four at a time.
func wordEnd(text string, i int) int {
	for ; i+4 <= len(text); i += 4 {
		if four := text[i : i+4]; inWord[four[0]]&inWord[four[1]]&inWord[four[2]]&inWord[four[3]] == 0 {
			break
		}
	}
	for i < len(text) && inWord[text[i]] != 0 {
		i++
	}
	return i
}

// ProcessName makes a name fit for a Stamp: each other character becomes "-",
// and it is cut to MaxProcessLen.
func ProcessName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < rune(len(inWord)) && inWord[r] != 0 {
			return r
		}
		return '-'
	}, name)
	return name[:min(len(name), MaxProcessLen)]
}
