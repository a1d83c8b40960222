package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/internal/view/text"
)

func init() { register(newCutsCommand) }

// cutsFlags are the flags that only causal cuts has.
type cutsFlags struct {
	at, before, after, check, possibly, definitely string
	count, list, quiet, diff, termination          bool
	scope                                          analysis.CutScope
}

// cutsQuestion is one of the things that causal cuts can be asked.
type cutsQuestion struct {
	// flag asks it. The last question has none.
	flag string
	// takes are those of cutsModifiers that apply to it.
	takes  string
	csv    bool
	answer func(*cutsQuery) error
}

var cutsModifiers = []string{"from", "to", "since", "until", "budget", "quiet", "count", "service", "trace", "resource"}

const (
	cutsScope  = " from to since until "
	cutsFilter = " service trace resource "
)

var cutsQuestions = []cutsQuestion{
	{"at", cutsFilter, true, func(q *cutsQuery) error { return q.one(q.cutAt(q.at)) }},
	{"before", cutsFilter, true, func(q *cutsQuery) error { return q.one(q.run.Cuts().Before(q.before)) }},
	{"after", cutsFilter, true, func(q *cutsQuery) error { return q.one(q.run.Cuts().After(q.after)) }},
	{"check", cutsFilter, false, (*cutsQuery).checkCut},
	{"diff", cutsFilter + "from to", false, (*cutsQuery).diffCuts},
	{"possibly", cutsScope + cutsFilter + "budget", false, (*cutsQuery).askPossibly},
	{"definitely", cutsScope + cutsFilter + "budget", false, (*cutsQuery).askDefinitely},
	{"termination", "", false, (*cutsQuery).findTermination},
	{"list", cutsScope + "budget quiet count", true, (*cutsQuery).listCuts},
	{"count", cutsScope + "budget quiet", false, (*cutsQuery).countCuts},
	{"quiet", cutsScope, true, (*cutsQuery).restorePoints},
	{"", cutsFilter + "since until", true, (*cutsQuery).candidates},
}

func newCutsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cuts [INPUT...]",
		Short: "Show what the whole system was doing, and what it could have been doing",
		Long: `A consistent cut is a moment of the whole system at which no message is received
before it is sent. With no flags, show the state at the cuts worth a look: at each
top finding, before the first error that reached a root span, and at each snapshot.

A condition is an expression over the state of processes:

  a.leader && inventory/inv-0.term > 2     causal.state.* variables; nil until set
  count(replica, .role == "leader") >= 2   also all, any, none, one and sum, over a
                                           service, [a, b], "db/*" or processes
  a.open("GET *"), a.spans("GET *") > 3    open spans
  a.holds("lock:*")                        held locks
  in_flight(), in_flight(a, b) == 0        messages sent and not yet received`,
		Example: `  causal cuts traces.json
  causal cuts --at 14:03:07.25 traces.json
  causal cuts --check p=3,q=5 run.log
  causal cuts --possibly 'count(processes, .role == "leader") >= 2' logs/
  causal cuts --count --since 14:03:07 --until 14:03:08 traces.json
  causal cuts --diff --from 14:03:07 --to 'cart#120' traces.json`,
	}
	var own cutsFlags
	flags := cmd.Flags()
	flags.StringVar(&own.at, "at", "", "the cut at this `TIME` on the reference clock, or at the time of an event")
	flags.StringVar(&own.before, "before", "", "the greatest cut without this `EVENT`")
	flags.StringVar(&own.after, "after", "", "the least cut with this `EVENT`")
	flags.StringVar(&own.check, "check", "", "say whether this `CUT`, such as p=3,q=5, is consistent")
	flags.StringVar(&own.possibly, "possibly", "", "say whether this `CONDITION` could have held")
	flags.StringVar(&own.definitely, "definitely", "", "say whether this `CONDITION` must have held")
	flags.BoolVar(&own.count, "count", false, "count the consistent cuts")
	flags.BoolVar(&own.list, "list", false, "list the consistent cuts")
	flags.BoolVar(&own.quiet, "quiet", false, "restore points, with nothing in flight; with --count or --list, all such cuts")
	flags.BoolVar(&own.diff, "diff", false, "show what changes between the cuts --from and --to")
	flags.BoolVar(&own.termination, "termination", false, "find the first cut from which on all is idle and nothing is in flight")
	flags.StringVar(&own.scope.From, "from", "", "start at this `PLACE`: an event, a cut or a time")
	flags.StringVar(&own.scope.To, "to", "", "end at this `PLACE`")
	flags.Int64Var(&own.scope.Budget, "budget", analysis.DefaultBudget, "give up an exponential search after this many `STEPS`")

	var asked cutsQuestion
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		asked, err = own.question(cmd)
		return err
	}
	return question{filters: true, limit: 20, csv: true, answer: func(shared *query) error {
		q := &cutsQuery{shared, own, text.CutPrinter{Printer: text.Printer{W: shared.out}, Limit: shared.limit}}
		if err := asked.answer(q); err != nil {
			return err
		}
		return q.print.Err
	}}.attach(cmd)
}

// question finds what is asked, and refuses the flags that would be ignored.
func (f *cutsFlags) question(cmd *cobra.Command) (cutsQuestion, error) {
	flags := cmd.Flags()
	given := func(name string) bool {
		return flags.Changed(name) && (flags.Lookup(name).Value.Type() != "bool" || flags.Lookup(name).Value.String() == "true")
	}
	asked := cutsQuestions[slices.IndexFunc(cutsQuestions, func(q cutsQuestion) bool { return q.flag == "" || given(q.flag) })]
	what := "--" + asked.flag
	if asked.flag == "" {
		what = "the candidate cuts"
	}
	others := slices.Clone(cutsModifiers)
	for _, q := range cutsQuestions {
		others = append(others, q.flag)
	}
	for _, name := range others {
		if given(name) && name != asked.flag && !slices.Contains(strings.Fields(asked.takes), name) {
			return asked, fmt.Errorf("--%s does not go with %s; see %s --help", name, what, cmd.CommandPath())
		}
	}
	switch {
	case !asked.csv && flags.Lookup("format").Value.String() == formatCSV:
		return asked, fmt.Errorf("the answer to %s is not a list: use --format table or json", what)
	case f.scope.Budget < 1:
		return asked, errors.New("--budget must be at least 1")
	case f.diff && (f.scope.From == "" || f.scope.To == ""):
		return asked, errors.New("--diff needs both --from and --to")
	}
	return asked, nil
}
