package analysis

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/event"
	"github.com/causal/causal/ingest"
)

func sharedText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", path))
	if err != nil {
		t.Skip(err)
	}
	return string(data)
}

func TestScenes(t *testing.T) {
	conflicts := allConflicts(t, analyse(t, skewedSample(t, "cases/scenes.jsonl"), withAll))
	for _, line := range strings.Split(strings.TrimSpace(sharedText(t, "cases/scenes.expected.tsv")), "\n")[1:] {
		want := strings.Split(line, "\t")
		kind, certainty := "none", "-"
		if i := slices.IndexFunc(conflicts, func(c Conflict) bool { return strings.Contains(c.Resource, want[0]) }); i >= 0 {
			kind, certainty = conflicts[i].Kind, conflicts[i].Certainty
		}
		if want[1] == "job-reads-before-the-write" {
			want[2] = "read-before-commit" // the table has only the more general kind
		}
		if !slices.Contains(strings.Split(want[2], " or "), kind) || certainty != want[3] {
			t.Errorf("%s: got %s %s, want %s %s", want[1], certainty, kind, want[3], want[2])
		}
	}
}

// checkShop wants a confirmed lost update on exactly the keys that lost one, and
// nothing on the other keys, but for the families that are left out.
func checkShop(t *testing.T, r *Run, name string, leftOut ...string) {
	t.Helper()
	var truth struct{ Lost map[string]int }
	if err := json.Unmarshal([]byte(sharedText(t, "cases/"+name+".truth.json")), &truth); err != nil {
		t.Fatal(err)
	}
	conflicts := allConflicts(t, r)
	for key, lost := range truth.Lost {
		family, _, _ := strings.Cut(key, ":")
		own := slices.DeleteFunc(slices.Clone(conflicts), func(c Conflict) bool { return c.Resource != key })
		confirmed := slices.ContainsFunc(own, func(c Conflict) bool { return c.Kind == "lost-update" && c.Certainty == Confirmed })
		// A retry may be applied twice with no update lost.
		if !slices.Contains(leftOut, family) && (confirmed != (lost > 0) || lost == 0 && len(own) > 0 && family != "retry") {
			t.Errorf("%s lost %d updates, yet has %d conflicts (a confirmed lost update: %t)", key, lost, len(own), confirmed)
		}
	}
}

func TestShopRedis(t *testing.T) {
	r := analyse(t, skewedSample(t, "cases/shop-redis.jsonl"))
	checkShop(t, r, "shop-redis")
	for glob, safe := range map[string]bool{"atomic:*": true, "watch:*": true, "locked:*": true, "racy:*": false, "serial:*": false, "none:*": false} {
		if reasons, _ := r.Unproven(glob, Filter{}); (len(reasons) == 0) != safe {
			t.Errorf("%s: %q", glob, reasons)
		}
	}
}

func TestShopMixed(t *testing.T) {
	batches := skewedSample(t, "cases/shop-mixed.jsonl")
	r := analyse(t, batches)
	checkShop(t, r, "shop-mixed", "cache", "sqlracy")
	wantMentions(t, claims(t, r), "likely lost-update sqlracy:")
	const rules = "keys: {path: '/reserve/*/{n}', key: '{n}'}\naccept: {resource: 'cache:*', reason: fills}"
	checkShop(t, analyse(t, batches, withRules(t, rules)), "shop-mixed")
}

func TestOnlineBoutiqueHasNoConflict(t *testing.T) {
	r := analyse(t, skewedSample(t, "corpus/otlp-proto/hipstershop-traces.pb.zst"))
	if wantClaims(t, r, ""); r.Coverage().Checked == 0 {
		t.Error("no access was checked")
	}
}

func TestWiredTigerRacesWhereBruteForceSays(t *testing.T) {
	const pattern = `(?<timestamp>\d+) (?<event>(?<op>Read|Write) .*\(ptr=(?<resource>\w+)\)|.*)\n(?<host>\w*) (?<clock>.*)`
	text := sharedText(t, "corpus/shiviz/tsviz_shared_var_4_threads.log")
	type touch struct {
		writes bool
		host   string
		clock  map[string]int
	}
	touches := map[string][]touch{}
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		a := touch{writes: m[3] == "Write", host: m[5]}
		if err := json.Unmarshal([]byte(m[6]), &a.clock); err != nil {
			t.Fatal(err)
		}
		touches[m[4]] = append(touches[m[4]], a)
	}
	var want, got []string
	for address, all := range touches {
		if address != "" && slices.ContainsFunc(all, func(a touch) bool {
			return a.writes && slices.ContainsFunc(all, func(b touch) bool { return a.clock[a.host] > b.clock[a.host] && b.clock[b.host] > a.clock[b.host] })
		}) {
			want = append(want, address)
		}
	}
	batches := readText(t, text, ingest.Options{Pattern: pattern})
	for _, c := range allConflicts(t, analyse(t, batches)) {
		got = append(got, c.Resource)
	}
	slices.Sort(want)
	if slices.Sort(got); len(want) == 0 || !slices.Equal(slices.Compact(got), want) {
		t.Errorf("got %q, want %q", slices.Compact(got), want)
	}
}

// BenchmarkRealDump does all that causal analyze does to a capture of 86,583 spans, beside reading it alone.
func BenchmarkRealDump(b *testing.B) {
	const capture = "corpus/otlp-proto/hipstershop-traces.pb.zst"
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			skewedSample(b, capture)
		}
	})
	b.Run("analyze", func(b *testing.B) {
		for b.Loop() {
			r, err := New(event.Merge(skewedSample(b, capture)...), DefaultOptions())
			if err == nil {
				_, err = r.Report(Filter{})
			}
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
