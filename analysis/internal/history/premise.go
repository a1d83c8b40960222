package history

// Basis says how a premise is known. The greater is the weaker.
type Basis uint8

// The bases.
const (
	Recorded Basis = iota // the spans, a rule or a flag say so
	Inferred              // it follows from how programs usually behave
	Open                  // nothing shows it, and nothing excludes it
)

func (b Basis) String() string { return [...]string{"recorded", "inferred", "open"}[b] }

// Topic is what a claim is about.
type Topic uint8

// The topics.
const (
	General Topic = iota
	Row           // which row or key an operation touched
	Effect        // whether a change took effect
	Miss          // that the parties ran in the harmless order
)

// Claim is something that a finding needs to be true. In its texts, {X} stands
// for the party that it is about, and {S} for that party's read or write.
type Claim struct {
	Topic Topic
	Text  string
	// Why says, where it is not recorded, what it is inferred from or what is missing.
	Why string
}

// Premise is a claim and how it is known.
type Premise struct {
	*Claim
	Basis Basis
	// Party is the place, among a witness's parties, of the one that it is about.
	Party uint8
}

// Is makes a premise of the claim.
func (c *Claim) Is(basis Basis) Premise { return Premise{Claim: c, Basis: basis} }
