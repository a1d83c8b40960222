package secret

import (
	"regexp"
	"slices"
	"strings"
)

// place says what is known of where a text stands.
type place uint8

const (
	naming     place = 1 << iota // it may name data, so texts that differ must stay different
	statement                    // it is what a store was sent
	ofRedis                      // it belongs to a call to Redis
	connection                   // it is the address of a server
	query                        // it is a URL's query
	unescaped                    // it was percent-encoded within another text
	cutShort                     // it is quoted in a message, and may lack its end
)

func placeOf(key string) place {
	switch key {
	case "db.statement", "db.query.text", "sql.query":
		return naming | statement
	case "url.query":
		return query
	case "server.address", "net.peer.name", "peer.service", "db.url":
		return connection
	case "url.path", "aws.s3.key", "db.operation", "db.operation.name", "db.query.summary":
		return naming
	}
	switch {
	case hasPrefix(key, "causal.", "messaging.", "db.query.parameter.", "db.operation.parameter."):
		return naming
	case endsIn(key, "connectionstring"), endsIn(key, "dsn"):
		return connection
	}
	return 0
}

// sort is what a name says of its value.
type sort uint8

const (
	harmless  sort = iota
	queryKey       // a credential if it is long and in a query
	ambiguous      // a credential in a query, or if it is long: a lock has a token too
	token          // made by a machine, so its hash gives nothing away
	header         // reaches to the end of its line
	password       // may be guessed from its hash
)

// endings are tried in order. Each must contain one of hintWords.
var endings = []struct {
	sort  sort
	words []string
}{
	{password, strings.Fields("password passwd pwd passphrase dbpass requirepass masterauth secret")},
	{header, strings.Fields("authorization cookie cookies")},
	{token, strings.Fields(`apikey accesskey secretkey privatekey accountkey subscriptionkey accesstoken refreshtoken idtoken
		authtoken apitoken securitytoken sessiontoken privatetoken csrftoken xsrftoken accesssignature jsessionid`)},
	{ambiguous, strings.Fields("token signature sig jwt auth pass credential credentials sessid")},
	{queryKey, strings.Fields("key sessionid accesskeyid")},
}

// repetition ends the name of a form's second field for one password.
var repetition = regexp.MustCompile(`(?i)(password|passwd|pwd)[_.-]?(?:\d|confirm(?:ation)?|repeat|again)$`)

// Column gives the values of a column or field as they may be shown: none for
// a password, and for a token its stand-in, which still tells two rows apart.
func Column(name string, values []string) []string {
	if hints(name) == 0 {
		return values
	}
	s := sortOf(name)
	if s == password {
		return nil
	}
	values = slices.Clone(values)
	for i, value := range values {
		if s.covers(value, 0) {
			values[i] = new(Masker).hide(value, s, naming)
		}
	}
	return values
}

func sortOf(name string) sort {
	for _, group := range endings {
		for _, word := range group.words {
			if endsIn(name, word) {
				return group.sort
			}
		}
	}
	if hints(name)&hintPassword != 0 && repetition.MatchString(name) {
		return password
	}
	return harmless
}

var hintPassword = hints("pass pwd")

// covers reports whether a value under a name of this sort is a credential.
func (s sort) covers(value string, at place) bool {
	const long = 16
	switch s {
	case harmless:
		return false
	case queryKey:
		return at&query != 0 && len(value) >= long
	case ambiguous:
		return at&query != 0 || at&naming == 0 && len(value) >= long
	}
	return true
}

// endsIn compares with a word of lower-case letters, whatever the name's case and separators.
func endsIn(name, word string) bool {
	left := len(word)
	for i := len(name) - 1; i >= 0 && left > 0; i-- {
		if b := name[i]; b|0x20 == word[left-1] {
			left--
		} else if b != '_' && b != '-' && b != '.' {
			return false
		}
	}
	return left == 0
}

func hasPrefix(text string, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(text) >= len(p) && strings.EqualFold(text[:len(p)], p) {
			return true
		}
	}
	return false
}

// hintWords are pieces of which every text with a credential has one. Together
// they have at most 64 letters, a bit for each.
var hintWords = strings.Fields("@ %40 pass pwd auth toke secr key sig cook cred bear tifi sess jwt basic tuser")

var hintBits, hintStarts, hintEnds = func() (bits [256]uint64, starts, ends uint64) {
	bit := uint64(1)
	for _, word := range hintWords {
		starts |= bit
		for i, upper := range []byte(strings.ToUpper(word)) {
			bits[word[i]] |= bit
			bits[upper] |= bit
			bit <<= 1
		}
		ends |= bit >> 1
	}
	return bits, starts, ends
}()

// hints has a bit for each of hintWords in text. It looks for all at once, by shift-and.
func hints(text string) uint64 {
	var state, seen uint64
	starts := hintStarts
	for i := range len(text) {
		state = (state<<1 | starts) & hintBits[text[i]]
		seen |= state
	}
	return seen & hintEnds
}
