package main

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/internal/source/load"
	"github.com/causal/causal/internal/view/text"
)

func init() { register(newIngestCommand) }

func newIngestCommand() *cobra.Command {
	var input load.Options
	var remotes remoteFlags
	format := formatTable
	cmd := &cobra.Command{
		Use:   "ingest --db FILE INPUT...",
		Short: "Load traces and logs into a database",
		Long: `Load files, folders, standard input (-) or a period of a tracing backend into a
SQLite database, which is created if need be. Loading a record again changes
nothing, and after an error the database holds what it held before.`,
		Example: "  causal ingest --db incident.db traces/ app.log\n  causal ingest --db incident.db --jaeger http://localhost:16686 --since 15m",
		RunE: func(cmd *cobra.Command, args []string) error {
			input.Inputs, input.Stdin = args, cmd.InOrStdin()
			if err := remotes.resolve(cmd, &input, nil); err != nil {
				return err
			}
			if input.DB == "" || len(args)+len(input.Remotes) == 0 {
				return errors.New("ingest needs --db FILE and at least one input: a file, a folder, - for standard input, or a backend such as --jaeger URL")
			}
			hideProgress := showProgress(&input)
			report, err := load.Store(cmd.Context(), input)
			hideProgress()
			if err != nil {
				return err
			}
			summary := summarizeIngest(input.DB, report)
			warn := text.Printer{W: cmd.ErrOrStderr()}
			for _, p := range summary.Problems {
				warn.Line("warning: %s", p)
			}
			if format == formatJSON {
				return text.JSON(cmd.OutOrStdout(), summary)
			}
			return summary.print(cmd.OutOrStdout())
		},
	}
	addChoiceFlag(cmd, &format, "format", "what to print", formatTable, formatJSON)
	addInputFlags(cmd, &input)
	remotes.add(cmd, &filterFlags{}, false)
	cmd.Flags().Lookup("db").Usage = "SQLite database `FILE` to load into"
	return cmd
}

type ingestSummary struct {
	DB             string          `json:"db"`
	Files          []load.File     `json:"files"`
	Spans          ingestCounts    `json:"spans"`
	Logs           ingestCounts    `json:"logs"`
	SkippedRecords int             `json:"skipped_records"`
	SkippedFiles   int             `json:"skipped_files"`
	Problems       []ingestProblem `json:"problems"`
}

type ingestCounts struct {
	New       int `json:"new"`
	Duplicate int `json:"duplicate"`
}

type ingestProblem struct {
	Code    string `json:"code"`
	Count   int    `json:"count"`
	Source  string `json:"source"`
	Message string `json:"message"`
}

func (p ingestProblem) String() string {
	switch {
	case p.Code == load.SkippedFile:
		return p.Source + ": skipped: " + p.Message
	case p.Count > 1:
		return p.Source + ": " + p.Message + " (" + words.Number(p.Count) + " in all)"
	}
	return p.Source + ": " + p.Message
}

func summarizeIngest(db string, report load.Report) ingestSummary {
	counts := report.Counts
	s := ingestSummary{
		DB: db, Files: report.Files, Problems: []ingestProblem{},
		Spans: ingestCounts{counts.NewSpans, counts.DuplicateSpans}, Logs: ingestCounts{counts.NewLogs, counts.DuplicateLogs},
	}
	for _, p := range report.Problems {
		s.Problems = append(s.Problems, ingestProblem{p.Code, p.Count, p.Source.String(), p.Message})
		if p.Code == load.SkippedFile {
			s.SkippedFiles++
		} else if p.Skipped {
			s.SkippedRecords += p.Count
		}
	}
	return s
}

func (s ingestSummary) print(w io.Writer) error {
	err := text.Table(w, []string{"FILE", "FORMAT", "SPANS", "LOGS", "SKIPPED"},
		text.Rows(slices.Values(s.Files), func(f load.File) []string {
			return []string{f.Name, f.Format, words.Number(f.Spans), words.Number(f.Logs), words.Number(f.Skipped)}
		}))
	p := text.Printer{W: w, Err: err}
	p.Line("")
	p.Line("Loaded into %s", s.DB)
	p.Line("  new        %s, %s", words.Count(s.Spans.New, "span"), words.Count(s.Logs.New, "log record"))
	p.Line("  duplicate  %s, %s", words.Count(s.Spans.Duplicate, "span"), words.Count(s.Logs.Duplicate, "log record"))
	p.Line("  skipped    %s, %s", words.Count(s.SkippedRecords, "damaged record"), words.Count(s.SkippedFiles, "file"))
	return p.Err
}
