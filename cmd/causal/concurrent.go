package main

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/causal/causal/analysis"
	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/internal/view/text"
)

func init() { register(newConcurrentCommand) }

func newConcurrentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "concurrent [INPUT...]",
		Short: "Count and list the pairs of events that nothing orders",
		Long: `Count exactly the pairs of events of which neither happened before the other,
and list them. The filters keep a pair when either of its events passes; with
--with, they apply to the other event.

Most concurrent pairs are harmless. For those that touch one resource, see
causal conflicts.`,
		Example: `  causal concurrent traces.json
  causal concurrent --with 'cart#12' --service checkout traces.json`,
	}
	with := cmd.Flags().String("with", "", "list only what is concurrent with this `EVENT` or span")
	return question{filters: true, limit: 20, csv: true, answer: func(q *query) error {
		if cmd.Flags().Changed("with") {
			count, pairs, err := q.run.ConcurrentWith(*with, q.filter)
			if err != nil {
				return err
			}
			return printPairs(q, words.Count(count, "event")+" concurrent with "+*with, count, pairs)
		}
		count, pairs, err := q.run.Concurrent(q.filter)
		if err != nil {
			return err
		}
		return printPairs(q, words.Count(count, "concurrent pair"), count, pairs)
	}}.attach(cmd)
}

func printPairs(q *query, title string, count uint64, pairs iter.Seq[analysis.Pair]) (err error) {
	pairs = text.Limit(pairs, q.limit)
	switch q.format {
	case formatJSON:
		err = text.JSONList(q.out, map[string]uint64{"count": count}, "pairs", pairs)
	case formatCSV:
		err = text.PairsCSV(q.out, pairs)
	default:
		p := text.Printer{W: q.out}
		if p.Line("%s", title); count == 0 || p.Err != nil {
			return p.Err
		}
		p.Line("")
		err = text.Pairs(q.out, pairs)
	}
	if err != nil {
		return err
	}
	return q.sayMore(count)
}
