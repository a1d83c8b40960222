package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/causal/causal/internal/source/load"
	"github.com/causal/causal/internal/source/trino"
)

// The values of --fetch.
const (
	fetchContended = "contended"
	fetchAll       = "all"
)

// periodMargin is read on both sides of --since and --until, so that the
// requests under way then are whole, and so are their rivals.
const periodMargin = time.Minute

// trinoFlags name a table that is read through Trino.
type trinoFlags struct {
	trino.Options
	fetch   string
	columns []string
	// own are the flags that mean nothing without --trino.
	own []string
}

// add must follow the command's filters, if it has any. Only a command that
// looks for conflicts can do with a part of the table.
func (f *trinoFlags) add(cmd *cobra.Command, findsConflicts bool) {
	flags := cmd.Flags()
	flags.StringVar(&f.URL, "trino", "", "read a table through the Trino at this `URL`, as $TRINO_USER with $TRINO_PASSWORD, or with $TRINO_TOKEN")
	flags.StringVar(&f.Table, "table", "", "with --trino: the `CATALOG.SCHEMA.TABLE` of spans, laid out like the Collector's otel_traces")
	flags.StringArrayVar(&f.columns, "column", nil, "with --trino: the table's own name for a column, as in `TraceId=NAME` (repeatable)")
	f.own, f.fetch = []string{"table", "column"}, fetchAll
	if flags.Lookup("since") == nil {
		flags.String("since", "", "with --trino: read from this `TIME`, which needs its date")
		flags.String("until", "", "with --trino: read up to this `TIME`")
		f.own = append(f.own, "since", "until")
	}
	if findsConflicts {
		f.fetch = fetchContended
		addChoiceFlag(cmd, &f.fetch, "fetch", "with --trino: which traces leave the cluster", fetchContended, fetchAll)
		flags.Int64Var(&f.MaxCalls, "max-calls", trino.DefaultMaxCalls, "with --trino: bound the clocks by the times of at most about `N` calls")
		f.own = append(f.own, "fetch", "max-calls")
	}
}

// load makes the table one of the inputs, if one is named. The analysis may be nil.
func (f *trinoFlags) load(cmd *cobra.Command, input *load.Options, analysis *analysisFlags) error {
	if !cmd.Flags().Changed("trino") {
		for _, name := range f.own {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s needs --trino URL", name)
			}
		}
		return nil
	}
	if err := errors.Join(f.resolve(cmd, input), f.resolvePeriod(cmd)); err != nil {
		return err
	}
	if !f.All {
		f.Analysis = analysis.Options
	}
	input.Remotes = append(input.Remotes, withSteps{"Trino", (*trino.Source)(&f.Options), &f.Progress})
	return nil
}

func (f *trinoFlags) resolve(cmd *cobra.Command, input *load.Options) error {
	flags := cmd.Flags()
	// A verdict rests on every access.
	f.All, f.Getenv = f.fetch == fetchAll || flags.Changed("require-guarded") && !flags.Changed("fetch"), os.Getenv
	switch {
	case f.Table == "":
		return errors.New("--trino needs --table CATALOG.SCHEMA.TABLE")
	case !f.All && f.MaxCalls < 1:
		return errors.New("--max-calls must be at least 1")
	case !f.All && flags.Changed("require-guarded"):
		return errors.New("--require-guarded needs --fetch all")
	case !f.All && len(input.Inputs) > 0:
		return errors.New("the cluster cannot see the accesses in other inputs; leave them out, or use --fetch all")
	}
	f.Columns = map[string]string{}
	for _, text := range f.columns {
		standard, own, ok := strings.Cut(text, "=")
		if !ok {
			return fmt.Errorf("--column %q: write it as in TraceId=trace", text)
		}
		f.Columns[standard] = own
	}
	return input.Ingest.Validate()
}

func (f *trinoFlags) resolvePeriod(cmd *cobra.Command) error {
	var ends [2]time.Time
	for i, name := range []string{"since", "until"} {
		if text := cmd.Flags().Lookup(name).Value.String(); text != "" {
			var err error
			if ends[i], err = parseTime(text, nil); err != nil {
				return fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	if !ends[0].IsZero() {
		f.Since = ends[0].Add(-periodMargin)
	}
	if !ends[1].IsZero() {
		if f.Until = ends[1].Add(periodMargin); ends[1].Before(ends[0]) {
			return errors.New("--until is before --since")
		}
	}
	return nil
}
