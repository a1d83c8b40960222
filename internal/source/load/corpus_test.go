package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/ingest"
	"github.com/causal/causal/internal/source/load"
)

var corpus = filepath.Join("..", "..", "..", "..", "shared", "corpus")

func TestCorpusGivesItsManifestCounts(t *testing.T) {
	manifest, err := os.ReadFile(filepath.Join(corpus, "MANIFEST.tsv"))
	if err != nil {
		t.Skip("the public samples are absent")
	}
	lines := strings.Split(strings.TrimSpace(string(manifest)), "\n")
	for _, line := range lines[1:] {
		row, cells := map[string]string{}, strings.Split(line, "\t")
		for i, column := range strings.Split(lines[0], "\t")[:len(cells)] {
			row[column] = cells[i]
		}
		path := filepath.Join(corpus, row["file"])
		check := checkCounts
		if row["format"] == "shiviz" {
			check = checkShiViz
		}
		t.Run(row["file"], func(t *testing.T) { check(t, path, row) })
	}
}

func checkCounts(t *testing.T, path string, row map[string]string) {
	s := analyse(t, load.Options{Inputs: []string{path}, Strict: true}).Summary()
	got, want := fmt.Sprint(s.Spans, " spans, ", s.Traces, " traces"), row["distinct_spans"]+" spans, "+row["traces"]+" traces"
	if s.Spans == 0 {
		got, want = fmt.Sprint(s.Logs, " logs, ", s.Traces, " traces"), row["records"]+" logs, "+row["traces"]+" traces"
	}
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func checkShiViz(t *testing.T, path string, row map[string]string) {
	regex, err := os.ReadFile(strings.TrimSuffix(path, ".log") + ".regex")
	if err != nil {
		t.Fatal(err)
	}
	pattern, delimiter, _ := strings.Cut(strings.TrimRight(string(regex), "\n"), "\n")
	want, records := strings.Split(row["concurrent_pairs"], ","), 0
	var got []string
	for i := range want {
		options := ingest.Options{Pattern: pattern, Delimiter: delimiter, Execution: i + 1}
		run := analyse(t, load.Options{Inputs: []string{path}, Ingest: options, Strict: true})
		count, _, err := run.Concurrent(analysis.Filter{})
		if err != nil {
			t.Fatal(err)
		}
		got, records = append(got, strconv.FormatUint(count, 10)), records+run.Summary().Logs
	}
	if !slices.Equal(got, want) || strconv.Itoa(records) != row["records"] {
		t.Errorf("got %v pairs in %d records, want %v in %s", got, records, want, row["records"])
	}
}
