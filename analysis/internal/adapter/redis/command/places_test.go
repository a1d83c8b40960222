package command

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPlacesCoverEveryKey(t *testing.T) {
	places := Places()
	for _, name := range Names() {
		for _, text := range []string{"a", "a b", "a 1 b 2", "2 a b c", "x 2 a b c", "a BY b STORE c", "h 1 k 0 5 COPY", "h 1 k 0 5 KEYS a b", "a $ 1 b $ 2"} {
			args, p := strings.Fields(text), places[name]
			covered := args[min(p.First, len(args)):]
			if p.Whole {
				covered = []string{text}
			} else if p.Counted && p.First <= len(args) {
				p.Most, _ = strconv.Atoi(args[p.First-1])
			}
			if p.Most > 0 {
				covered = covered[:min(p.Most, len(covered))]
			}
			for _, key := range Append(nil, name+" "+text, Wire)[0].Keys {
				if key.Name == "" || key.Effect == Watch {
					continue
				}
				if at := slices.Index(covered, key.Name); at < 0 || p.Step == 0 || at%p.Step != 0 || key.Effect == Read && !p.Reads || key.Effect != Read && !p.Changes {
					t.Errorf("%s %s: %+v misses %+v", name, text, p, key)
				}
			}
		}
	}
}
