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

// hasher has room for its results, so that a digest allocates only its text.
type hasher struct {
	hash.Hash
	sum  [sha256.Size]byte
	text [len(digestMark) + 2*digestBytes]byte
}

// NewDigester returns nil for an empty key.
func NewDigester(key string) *Digester {
	if key == "" {
		return nil
	}
	return &Digester{sync.Pool{New: func() any { return &hasher{Hash: hmac.New(sha256.New, []byte(key))} }}}
}

// Digest is "#" and the first 8 bytes, in hexadecimal, of a text's HMAC-SHA256.
func (d *Digester) Digest(text []byte) string {
	h := d.hashes.Get().(*hasher)
	defer d.hashes.Put(h)
	h.Reset()
	h.Write(text)
	return string(hex.AppendEncode(append(h.text[:0], digestMark...), h.Sum(h.sum[:0])[:digestBytes]))
}

// IsDigest reports whether a recorded value has the form of one.
func IsDigest(value string) bool {
	digits, marked := strings.CutPrefix(value, digestMark)
	return marked && len(digits) == 2*digestBytes && strings.Trim(digits, "0123456789abcdef") == ""
}
