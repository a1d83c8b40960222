package analysis

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// scenarioStatements lists the statements of each file of scenarios, with that file's settings.
func scenarioStatements(t *testing.T) (statements [][]string, defaults []settings) {
	t.Helper()
	files, _ := filepath.Glob("testdata/scenarios/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var own []string
		lines := strings.Split(string(text), "\n")
		for _, line := range lines {
			if _, steps, _ := strings.Cut(line, ": "); strings.HasPrefix(line, "request") {
				for step := range strings.SplitSeq(steps, " | ") {
					_, statement, _ := strings.Cut(step, " ")
					own = append(own, statement)
				}
			}
		}
		s := settings{}
		if first, is := strings.CutPrefix(lines[0], "with "); is {
			s = s.and(first)
		}
		statements, defaults = append(statements, own), append(defaults, s)
	}
	return statements, defaults
}

// Statements in an order that no program would make must still get one answer, and no panic.
func TestShuffledStatementsGetOneAnswer(t *testing.T) {
	statements, defaults := scenarioStatements(t)
	for seed := range *simulatedRuns / 2 {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		files := [2]int{random.IntN(len(statements)), random.IntN(len(statements))}
		var in incident
		for range 2 + random.IntN(4) {
			file, steps := files[random.IntN(2)], []string{}
			for at := random.IntN(20); at < 90; at += random.IntN(20) {
				steps = append(steps, fmt.Sprintf("%s%d-%d %s", pick("", "", "", ">"), at, at+random.IntN(9), pick(statements[file]...)))
			}
			own := pick("", "", "status=500", "lib=jdbc", "process=coarse", "instance=", "process=b, server=localhost")
			in.play(t, defaults[file].and(own), strings.Join(steps, " | "))
		}
		if random.IntN(3) == 0 {
			in.spans[random.IntN(len(in.spans))] = nil
		}
		answer := func() string {
			r := in.run(t, withAll)
			report, err := r.Report(Filter{})
			if err != nil {
				t.Fatal(err)
			}
			answers := []any{report, allConflicts(t, r)}
			for _, f := range report.Findings {
				explanation, err := r.Explain(f.ID, Filter{})
				if err != nil {
					t.Fatal(err)
				}
				answers = append(answers, explanation)
			}
			return jsonText(t, answers)
		}
		first := answer()
		if slices.Reverse(in.spans); answer() != first {
			t.Fatalf("seed %d: the answer depends on the order of the spans, or on chance", seed)
		}
	}
}
