package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/internal/view/text"
	"github.com/causal/causal/store"
)

func init() { register(newPruneCommand) }

func newPruneCommand() *cobra.Command {
	var path, before string
	format := formatTable
	cmd := &cobra.Command{
		Use:   "prune --db FILE --before TIME",
		Short: "Remove old traces and logs from a database",
		Long: `Remove the records that ended before a time, and shrink the file. A trace that
goes on from that time is kept whole. It is safe while causal serve is running.`,
		Example: `  causal prune --db live.db --before 24h
  causal prune --db live.db --before 2025-03-14T09:00Z`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if path == "" || before == "" {
				return errors.New("prune needs --db FILE and --before TIME")
			}
			limit, err := parseAge(before, time.Now())
			if err != nil {
				return fmt.Errorf("--before: %w", err)
			}
			if _, err := os.Stat(path); err != nil { // opening would create it
				return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
			}
			db, err := store.Open(cmd.Context(), path)
			if err != nil {
				return err
			}
			pruned, err := db.Prune(cmd.Context(), limit)
			if err := errors.Join(err, db.Close()); err != nil {
				return err
			}
			summary := pruneSummary{path, limit.UTC(), pruned.Spans, pruned.Logs, pruned.Ongoing, pruned.Untimed}
			if format == formatJSON {
				return text.JSON(cmd.OutOrStdout(), summary)
			}
			return summary.print(text.Printer{W: cmd.OutOrStdout()})
		},
	}
	cmd.Flags().StringVar(&path, "db", "", "SQLite database `FILE`")
	cmd.Flags().StringVar(&before, "before", "", "a `TIME` with its date, or an age such as 36h")
	addChoiceFlag(cmd, &format, "format", "what to print", formatTable, formatJSON)
	return cmd
}

// parseAge reads a time, or how long before now it is.
func parseAge(given string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(given); err == nil && age != 0 {
		return now.Add(-age.Abs()), nil
	}
	t, err := parseTime(given, nil)
	if err != nil {
		return t, fmt.Errorf("cannot read %q: give a time with its date, as 2025-03-14T09:26Z, or an age in h, m or s, as 36h", given)
	}
	return t, nil
}

type pruneSummary struct {
	DB           string    `json:"db"`
	Before       time.Time `json:"before"`
	RemovedSpans int       `json:"removed_spans"`
	RemovedLogs  int       `json:"removed_logs"`
	KeptOngoing  int       `json:"kept_ongoing"`
	KeptUntimed  int       `json:"kept_untimed"`
}

func (s pruneSummary) print(p text.Printer) error {
	p.Line("Removed %s and %s from before %s", words.Count(s.RemovedSpans, "span"), words.Count(s.RemovedLogs, "log record"), s.Before.Format(time.RFC3339Nano))
	if s.KeptOngoing > 0 {
		p.Line("Kept %s of traces that go on after that", words.Count(s.KeptOngoing, "older record"))
	}
	if s.KeptUntimed > 0 {
		p.Line("Kept %s with no time", words.Count(s.KeptUntimed, "record"))
	}
	return p.Err
}
