package check

import (
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

// These go by the names of columns, where the spans show nothing better.

// stake is how much a column's name suggests that a race on it would matter.
type stake uint8

const (
	noStake stake = iota
	state
	amount
)

// vocabulary is a list of words that the names of columns are made of.
type vocabulary []string

func (v vocabulary) in(name string) bool {
	return slices.ContainsFunc(v, func(word string) bool { return strings.Contains(name, word) })
}

func (v vocabulary) ends(name string) bool {
	return slices.ContainsFunc(v, func(word string) bool { return strings.HasSuffix(name, word) })
}

var (
	amountWords = vocabulary(strings.Fields(`amount balance total quantity qty stock inventory credit debit quota points
		remaining available reserved allocated capacity seats counter`))
	countEndings = vocabulary{"count", "uses", "_used"}
	stateEndings = vocabulary(strings.Fields("state status stage phase type kind role"))
	// keyEndings end the names by which people, and not other tables, know a row.
	keyEndings   = vocabulary(strings.Fields("email name login handle slug code key token sku number hash phone url path uuid ref reference"))
	proseEndings = vocabulary(strings.Fields("title name description label subject summary slug headline bio caption email phone url"))
	// tenantWords name the columns that nearly every statement of some programs has.
	tenantWords  = vocabulary(strings.Fields("tenant org workspace company site"))
	claimEndings = vocabulary(strings.Fields("by to owner holder assignee token hash"))
)

func stakeOf(column string) stake {
	switch {
	case history.IsReference(column):
	case amountWords.in(column), countEndings.ends(column) && !strings.HasSuffix(column, "account"):
		return amount
	case stateEndings.ends(column):
		return state
	}
	return noStake
}

// stakeIn is the greatest among the columns that an operation sets.
func stakeIn(o *history.Operation) (most stake) {
	if o.Rows == nil {
		return stakeOf(o.Resource.Pattern)
	}
	for _, c := range o.Rows.Stored {
		most = max(most, stakeOf(c.Column))
	}
	return most
}
