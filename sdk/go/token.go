package causal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/vclock"
)

const (
	signatureField = "~s="
	signatureBytes = 16
	// signatureLen is what a signature adds to a token.
	signatureLen = len(signatureField) + (signatureBytes*8+5)/6
)

// Token returns the clock as text, to carry order along a path that no header
// takes: a cookie, a database row, a ticket. It needs no escaping in a cookie.
// It names our processes, and is not secret from its bearer.
func (c *Clock) Token() string {
	token := c.depart()
	if len(c.tokenKeys) == 0 {
		return token
	}
	token = trim(token, max(minLimit, c.limit-signatureLen))
	return token + signatureField + sign(c.tokenKeys[0], token)
}

// Resume puts all that this process does from now on after the event that made
// a token. An empty token does nothing. A malformed or forged one is an error and
// changes nothing; if only its physical time is refused, the rest still counts.
func (c *Clock) Resume(token string) error {
	if token == "" {
		return nil
	}
	if len(c.tokenKeys) > 0 && len(token) <= vclock.MaxStampLen {
		text, signature, _ := strings.Cut(token, signatureField)
		if !slices.ContainsFunc(c.tokenKeys, func(key []byte) bool { return hmac.Equal([]byte(signature), []byte(sign(key, text))) }) {
			return errors.New("causal: ignored a token that lacks our signature")
		}
	}
	if err := c.merge(token); err != nil {
		return fmt.Errorf("causal: %w", err)
	}
	return nil
}

func sign(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:signatureBytes])
}
