package analysis

import (
	"strings"
	"testing"
)

func TestARowIsFoundByItsRealIDGivenTheKey(t *testing.T) {
	var in incident
	in.play(t, settings{}, "10 UPDATE stock SET n = 1 WHERE id = $1 -- params=#42 | 20 UPDATE users SET n = 1 WHERE email = $1 AND kind = 'staff' -- params=#ann")
	r := in.run(t, func(o *Options) { o.DigestKey = teamKey })
	for given, want := range map[string]string{"stock:42": "stock:#42", "users:email=ann,kind=staff": "users:email=#ann,kind=staff"} {
		if h, err := r.History(given, Filter{Resources: []string{given}}); err != nil || h.Resource != withDigests(want) {
			t.Errorf("%s gives %q and %v, want %s", given, h.Resource, err, withDigests(want))
		}
	}
	if _, err := in.run(t).History("stock:42", Filter{}); err == nil || !strings.Contains(err.Error(), "CAUSAL_DIGEST_KEY") {
		t.Errorf("without the key: %v", err)
	}
}
