package lab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
)

const scoreHeader = "\tconfirmed\tfalse\tlikely\tfalse\ttrue\tpossible\ttrue\thappened\tvisible\tmissed\tfound\tin fixed"

func figures(s *score) string {
	return fmt.Sprintf("\t%d\t%d\t%d\t%d\t%s\t%d\t%s\t%d\t%d\t%d\t%s\t%d",
		s.confirmed.claims, len(s.confirmed.wrong),
		s.likely.claims, len(s.likely.wrong), share(s.likely.right(), s.likely.claims),
		s.possible.claims, share(s.possible.right(), s.possible.claims),
		s.happened, s.visible, len(s.missed), share(s.found(), s.visible), len(s.alarms))
}

// share rounds down, so that a figure below a threshold never reads as meeting it.
func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*part/whole)/10)
}

func sortedTopics(all scores) []topic {
	return slices.SortedFunc(maps.Keys(all), func(a, b topic) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.store, b.store), cmp.Compare(a.workload, b.workload))
	})
}

// flaws describes all that was false, missed or raised in a correct workload.
func flaws(s *score) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.confirmed.wrong, s.likely.wrong, s.missed, s.alarms))))
}

// logScores shows each kind in each store, and then the workloads that have flaws.
func logScores(t *testing.T, all scores) {
	t.Helper()
	byStore, flawed := []string{"kind\tstore" + scoreHeader}, []string{"kind\tworkload" + scoreHeader}
	for _, about := range sortedTopics(all) {
		if s := all[about]; about.workload == "" && about.store != "" {
			byStore = append(byStore, about.kind+"\t"+about.store+figures(s))
		} else if about.workload != "" && len(flaws(s)) > 0 {
			flawed = append(flawed, about.kind+"\t"+about.workload+figures(s))
		}
	}
	logTable(t, byStore)
	logTable(t, flawed)
}

// logTable aligns a header and its rows, if there are any.
func logTable(t *testing.T, lines []string) {
	t.Helper()
	if len(lines) == 1 || !testing.Verbose() {
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(columns, strings.Join(lines, "\n"))
	check(t, errors.Join(err, columns.Flush()))
	t.Log("\n" + text.String())
}

// examples gives the first two descriptions of each workload, whose name begins them.
func examples(descriptions []string) string {
	shown := []string{", such as"}
	count := map[string]int{}
	for _, description := range descriptions {
		name, _, _ := strings.Cut(description, ":")
		if count[name]++; count[name] <= 2 {
			shown = append(shown, description)
		}
	}
	slices.Sort(shown[1:])
	return strings.Join(shown, "\n")
}
