package check

import "github.com/causal/causal/analysis/internal/history"

// Certainty is how far the evidence goes. The greater is the more certain.
type Certainty uint8

// The certainties.
const (
	Absent    Certainty = iota
	Latent              // the order is proved to be the harmless one
	Possible            // a premise is open
	Likely              // none is open, but some are inferred
	Confirmed           // every premise is recorded
)

func (c Certainty) String() string {
	return [...]string{"none", "latent", "possible", "likely", "confirmed"}[c]
}

// certaintyOf is the one place where premises become a certainty.
func certaintyOf(premises []history.Premise) Certainty {
	certainty := Confirmed
	for _, p := range premises {
		if p.Topic == history.Miss {
			return Latent
		}
		certainty = min(certainty, [...]Certainty{history.Recorded: Confirmed, history.Inferred: Likely, history.Open: Possible}[p.Basis])
	}
	return certainty
}
