package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/causal/causal/internal/source/backend"
	"github.com/causal/causal/internal/source/load"
)

// periodMargin is read on both sides of --since and --until, so that the
// requests under way then are whole, and so are their rivals.
const periodMargin = time.Minute

// remoteFlags name the servers that hold traces.
type remoteFlags struct {
	backends []*backendFlag
	table    trinoFlags
	// filters also choose what to fetch.
	filters *filterFlags
	// onlyFetch says that the command has no filters of its own.
	onlyFetch bool
}

// add must follow the command's filters, if it has any.
func (f *remoteFlags) add(cmd *cobra.Command, filters *filterFlags, findsConflicts bool) {
	flags := cmd.Flags()
	for _, kind := range []backend.Kind{backend.Jaeger, backend.Tempo, backend.Zipkin} {
		flag := &backendFlag{kind: kind}
		f.backends = append(f.backends, flag)
		flags.Var(flag, kind.Name, fmt.Sprintf("fetch the period of --since, or that around --trace, from the %s at this `URL`, with $%s if set",
			kind.Title, kind.Variable("TOKEN")))
	}
	f.table.add(cmd, findsConflicts)
	if f.filters, f.onlyFetch = filters, flags.Lookup("since") == nil; f.onlyFetch {
		flags.StringVar(&filters.since, "since", "", "with a backend or --trino: fetch from this `TIME`, which needs its date, or an age such as 15m")
		flags.StringVar(&filters.until, "until", "", "with a backend or --trino: fetch up to this `TIME` or age")
		flags.StringSliceVar(&filters.filter.Traces, "trace", nil, "with a backend: fetch the trace with this `ID`, and the traffic around it (repeatable)")
	}
}

// resolve adds the servers that are named to the inputs. The analysis may be nil.
func (f *remoteFlags) resolve(cmd *cobra.Command, input *load.Options, analysis *analysisFlags) error {
	flags := cmd.Flags()
	named := slices.DeleteFunc(slices.Clone(f.backends), func(b *backendFlag) bool { return len(b.urls) == 0 })
	if f.onlyFetch && len(named) == 0 && flags.Changed("trace") {
		return errors.New("--trace needs --jaeger, --tempo or --zipkin URL")
	}
	if len(named) == 0 && !flags.Changed("trino") {
		for _, name := range []string{"since", "until"} {
			if f.onlyFetch && flags.Changed(name) {
				return fmt.Errorf("--%s needs --trino, --jaeger, --tempo or --zipkin URL", name)
			}
		}
		return f.table.refuseOwn(cmd)
	}
	period, err := f.filters.resolve(nil)
	switch {
	case err != nil:
		return err
	case !period.Until.IsZero() && period.Until.Before(period.Since):
		return errors.New("--until is before --since")
	}
	for _, b := range named {
		if len(b.urls) > 1 {
			return fmt.Errorf("--%s takes one URL; load several servers into one --db in turn", b.kind.Name)
		}
		source := &backend.Options{
			Kind: b.kind, URL: b.urls[0], Getenv: os.Getenv,
			Since: period.Since, Until: period.Until, Now: f.filters.now, Margin: periodMargin, Traces: period.Traces,
		}
		input.Remotes = append(input.Remotes, withSteps{b.kind.Title, source, &source.Progress})
	}
	if !flags.Changed("trino") {
		return f.table.refuseOwn(cmd)
	}
	return f.table.join(cmd, input, period, analysis)
}

// backendFlag is a URL that may hold a password.
type backendFlag struct {
	kind backend.Kind
	urls []string
}

func (b *backendFlag) Type() string { return "URL" }

// Set refuses nothing, since its error would be printed with the text.
func (b *backendFlag) Set(text string) error {
	b.urls = append(b.urls, text)
	return nil
}

func (b *backendFlag) String() string {
	if len(b.urls) == 0 {
		return ""
	}
	return backend.Shown(b.urls[0])
}
