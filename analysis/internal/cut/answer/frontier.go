package answer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/internal/cut"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/lookup"
)

// Frontier says how many events of each process a cut holds. A process that
// it leaves out has none.
type Frontier map[string]int

// Meet returns the events that both cuts hold. It is consistent if they are.
func (f Frontier) Meet(other Frontier) Frontier {
	meet := f.Join(other)
	for process := range meet {
		meet[process] = min(f[process], other[process])
	}
	return meet
}

// Join returns the events that either cut holds. It is consistent if they are.
func (f Frontier) Join(other Frontier) Frontier {
	join := Frontier{}
	maps.Copy(join, f)
	for process, n := range other {
		join[process] = max(join[process], n)
	}
	return join
}

// String gives the form that ParseFrontier reads, as in "p=3,q=5".
func (f Frontier) String() string {
	var entries []string
	for _, process := range slices.Sorted(maps.Keys(f)) {
		entries = append(entries, process+"="+strconv.Itoa(f[process]))
	}
	return strings.Join(entries, ",")
}

// ParseFrontier reads "p=3,q=5" or "p#3,q#5". A name may hold commas.
func ParseFrontier(text string) (Frontier, error) {
	f, entry := Frontier{}, ""
	for piece := range strings.SplitSeq(strings.TrimRight(text, ", "), ",") {
		entry += piece
		at := strings.LastIndexAny(entry, "=#")
		if at < 0 {
			entry += ","
			continue
		}
		process := strings.TrimSpace(entry[:at])
		n, err := strconv.Atoi(strings.TrimSpace(entry[at+1:]))
		if err != nil || process == "" {
			break
		}
		if _, twice := f[process]; twice {
			return nil, fmt.Errorf("the cut names %s twice", process)
		}
		f[process], entry = n, ""
	}
	if entry != "" {
		return nil, fmt.Errorf("cannot read %q in the cut: write it as PROCESS=N,PROCESS=N", strings.TrimSuffix(entry, ","))
	}
	return f, nil
}

// resolveFrontier sets the named entries in a copy of base.
func (x *Index) resolveFrontier(named Frontier, base cut.Frontier) (cut.Frontier, []graph.ProcessIndex, error) {
	f, processes := slices.Clone(base), []graph.ProcessIndex(nil)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		p, err := lookup.Process(x.graph, name)
		if err != nil {
			return nil, nil, err
		}
		process := &x.graph.Processes[p]
		if n := named[name]; n < 0 || n > int(process.Count) {
			return nil, nil, fmt.Errorf("a cut holds 0 to %d events of %s, not %d", process.Count, process.Name, n)
		}
		if slices.Contains(processes, p) {
			return nil, nil, fmt.Errorf("the cut names %s twice", process.Name)
		}
		f[p], processes = int32(named[name]), append(processes, p)
	}
	return f, processes, nil
}

func (x *Index) emptyCut() cut.Frontier { return make(cut.Frontier, len(x.graph.Processes)) }

// Check is the result of Mattern's rubber-band test.
type Check struct {
	Consistent bool     `json:"consistent"`
	Frontier   Frontier `json:"frontier"`
	// Crossing are the messages that are received inside and sent outside.
	Crossing []Message `json:"crossing"`
	// Below is the greatest consistent cut within Frontier, and Above the least that holds it.
	Below Frontier `json:"below"`
	Above Frontier `json:"above"`
	// Completable says that Above moves none of the processes that were named.
	Completable bool `json:"completable"`
	// InFlight are the messages that are sent inside and not received there.
	InFlight []Message `json:"in_flight"`
	// Cut is the global state, if it is consistent.
	Cut *Cut `json:"cut,omitempty"`
}

// Check says whether a cut is consistent.
func (x *Index) Check(frontier Frontier) (Check, error) {
	f, named, err := x.resolveFrontier(frontier, x.emptyCut())
	if err != nil {
		return Check{}, err
	}
	crossing, above := cut.Backward(x.graph, x.History.Messages, f), x.poset.Above(f)
	if len(crossing) == 0 {
		crossing = cut.Backward(x.graph, x.graph.Crossings, f)
	}
	check := Check{
		Consistent: len(crossing) == 0, Frontier: x.namedFrontier(f), Crossing: x.describeMessages(crossing),
		Below: x.namedFrontier(x.poset.Below(f)), Above: x.namedFrontier(above),
		Completable: !slices.ContainsFunc(named, func(p graph.ProcessIndex) bool { return above[p] != f[p] }),
		InFlight:    x.describeMessages(x.History.InFlight(f)),
	}
	if check.Consistent {
		check.Cut = new(x.describeCut(f, "given", "the cut as given"))
	}
	return check, nil
}
