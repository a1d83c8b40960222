package check

import (
	"regexp"

	"github.com/causal/causal/analysis/internal/history"
)

// stake is how much a column's name suggests that a race on it would matter.
type stake uint8

const (
	noStake stake = iota
	state
	amount
)

var (
	amountName = regexp.MustCompile(`amount|balance|total|quantity|qty|stock|inventory|credit|debit|quota|points|remaining|available|reserved|allocated|capacity|seats|(^|_)(count|uses|used)|count$|counter`)
	stateName  = regexp.MustCompile(`(state|status|stage|phase|type|kind|role)$`)
)

func stakeOf(column string) stake {
	switch {
	case history.IsReference(column):
	case amountName.MatchString(column):
		return amount
	case stateName.MatchString(column):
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
