package attr

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
	"sync"
)

// KeyVariable is the environment variable that holds the key of digests, for the SDK and for the analysis.
const KeyVariable = "CAUSAL_DIGEST_KEY"

const (
	digestMark  = "#"
	digestBytes = 8
)

// Digester stands in for values, so that equal ones are seen to be equal and none
// is shown. It is safe for concurrent use.
type Digester struct{ hashes sync.Pool }

// NewDigester returns nil for an empty key.
func NewDigester(key string) *Digester {
	if key == "" {
		return nil
	}
	return &Digester{sync.Pool{New: func() any { return hmac.New(sha256.New, []byte(key)) }}}
}

// Digest is "#" and the first 8 bytes, in hexadecimal, of a text's HMAC-SHA256.
func (d *Digester) Digest(text []byte) string {
	mac := d.hashes.Get().(hash.Hash)
	defer d.hashes.Put(mac)
	mac.Reset()
	mac.Write(text)
	var sum [sha256.Size]byte
	return string(hex.AppendEncode([]byte(digestMark), mac.Sum(sum[:0])[:digestBytes]))
}

// IsDigest reports whether a recorded value has the form of one.
func IsDigest(value string) bool {
	digits, marked := strings.CutPrefix(value, digestMark)
	return marked && len(digits) == 2*digestBytes && strings.Trim(digits, "0123456789abcdef") == ""
}
