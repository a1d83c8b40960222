package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/view/text"
)

func init() { register(newExplainCommand) }

func newExplainCommand() *cobra.Command {
	return question{names: []string{"FINDING"}, filters: true, csv: true, findings: true, answer: answerExplain}.attach(&cobra.Command{
		Use:   "explain FINDING [INPUT...]",
		Short: "Tell one finding as a story, with the evidence for each step",
		Long: `Tell a finding's clearest conflict step by step, with the evidence for the order
of the steps, the state of the system at that moment and the usual fixes.

FINDING is an id from causal analyze, a unique prefix of one, or its place in
that list. The filters choose the example. CSV lists all of the finding's
conflicts, with their keys and traces.

For an exposure's id it shows the statements, an example trace and the fixes,
and CSV lists all of its writes.`,
		Example: `  causal explain 1 traces.json
  causal explain lost-update --resource stock:42 traces.json
  causal explain 1 --format csv traces.json > affected.csv`,
	})
}

func answerExplain(q *query) error {
	explanation, err := q.run.Explain(q.names[0], q.filter)
	if err != nil {
		exposure, notExposure := q.run.ExplainExposure(q.names[0], q.filter)
		if notExposure == nil {
			return printExposure(q, exposure)
		}
		if strings.HasPrefix(strings.ToLower(q.names[0]), analysis.ExposurePrefix) {
			return notExposure
		}
		return err
	}
	switch q.format {
	case formatJSON:
		return text.JSON(q.out, explanation)
	case formatCSV:
		return text.ConflictsCSV(q.out, explanation.Conflicts)
	}
	return text.Explanation(q.out, explanation, q.run.Clocks().Reference)
}

func printExposure(q *query, explanation analysis.ExposureExplanation) error {
	switch q.format {
	case formatJSON:
		return text.JSON(q.out, explanation)
	case formatCSV:
		return text.ExposureCSV(q.out, explanation)
	}
	return text.Exposure(q.out, explanation)
}
