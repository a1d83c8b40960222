package trino

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/event/summary"
)

// origin is a row of the query "survey": the spans with one resource, and so of one process.
type origin struct {
	Origin             int64
	Service            string
	Resource, Identity map[string]string
	Spans, Events      int64
	First, Last        int64
	Resolution         int64
	// These count the spans and links that take a call or message, and the spans with a 64-bit trace id.
	Arrivals, Short int64
	// Rounded is by how many the starts in whole milliseconds outnumber the others.
	Rounded int64

	// process is its place among the analysis's clocks.
	process int
	// facts are those in which it is the receiver.
	facts []summary.Fact
}

// fetchCalls gives each origin the times of its calls and messages.
func (f *fetcher) fetchCalls(ctx context.Context) error {
	p := f.parameters
	if f.total.Arrivals > f.MaxCalls {
		// Each run of calls leaves up to two.
		p.Run = (2*f.total.Arrivals + f.MaxCalls - 1) / f.MaxCalls
		f.inexact(fmt.Sprintf("of about %s calls, only the tightest of every %s between two processes bound the clocks, so a conflict "+
			"may be possible where all of them would confirm or exclude it; raise --max-calls or shorten the period",
			words.Number(f.total.Arrivals), words.Number(p.Run)))
	}
	return f.ask(ctx, "calls", p, f.addCalls)
}

var errBadCalls = errors.New("the server's list of calls cannot be read")

// addCalls reads a sender's number, then for each call its receiver's number,
// its time since the last, and the times from there to its arrival and any reply.
func (f *fetcher) addCalls(row string) error {
	first, calls, _ := strings.Cut(row, " ")
	known := func(number int64) bool { return 1 <= number && number <= int64(len(f.origins)) }
	sender, err := strconv.ParseInt(first, 36, 64)
	if err != nil || !known(sender) {
		return errBadCalls
	}
	var sent int64
	var numbers []int64
	for call := range strings.SplitSeq(calls, " ") {
		numbers = numbers[:0]
		for text := range strings.SplitSeq(call, ",") {
			n, err := strconv.ParseInt(text, 36, 64)
			if numbers = append(numbers, n); err != nil {
				return errBadCalls
			}
		}
		if len(numbers) < 3 || !known(numbers[0]) {
			return errBadCalls
		}
		sent += numbers[1]
		from, to, received := &f.origins[sender-1], &f.origins[numbers[0]-1], sent+numbers[2]
		to.facts = append(to.facts, summary.Fact{Sender: uint32(sender), Sent: sent, Received: received})
		if len(numbers) > 3 {
			from.facts = append(from.facts, summary.Fact{Sender: uint32(numbers[0]), Sent: received, Received: sent + numbers[3]})
		}
		f.stats.Calls++
	}
	return nil
}
