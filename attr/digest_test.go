package attr

import "testing"

// The digests are those of: printf 42 | openssl dgst -sha256 -hmac 'team key'
func TestDigest(t *testing.T) {
	d := NewDigester("team key")
	for text, want := range map[string]string{"42": "#bbc2d917a5a1617f", "": "#d25125c928a8cd5b"} {
		if got := d.Digest([]byte(text)); got != want || !IsDigest(got) {
			t.Errorf("the digest of %q is %s, want %s", text, got, want)
		}
	}
	if IsDigest("#ff0000") || NewDigester("") != nil {
		t.Error("a colour is no digest, and an empty key makes none")
	}
}
