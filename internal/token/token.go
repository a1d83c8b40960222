// Package token checks the secret that guards the receiver and the page.
package token

import (
	"crypto/sha256"
	"crypto/subtle"
	"strings"
)

// Bearer returns the token of an Authorization header, or "" if it has another scheme.
func Bearer(header string) string {
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// Admits reports whether a token is the secret. An empty secret admits all.
func Admits(secret, token string) bool {
	// Digests have one length, so the comparison's time tells nothing.
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(secret))
	return secret == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
