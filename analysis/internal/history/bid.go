package history

// Bid is a statement's request for a lock that its database keeps: of a row, or a
// named one. It is kept even if the statement was refused or rolled back.
type Bid struct {
	*Operation
	Shared bool
	// Several says that the statement may lock more rows than one, in an order of the store's choosing.
	Several bool
	// NoWait says that it takes only what is free.
	NoWait bool
	// Granted says that it got the lock, and Victim that the store refused it for a deadlock.
	Granted, Victim bool
	// Presumed says that no span shows the transaction that kept the lock.
	Presumed bool
	// Last is the place, among its request's bids, of the last that was made while it had the lock.
	Last int
}

// AddBids keeps all of one request's bids, in the order in which it made them.
func (b *Builder) AddBids(bids []*Bid) {
	if len(bids) > 0 {
		b.Bids = append(b.Bids, bids)
	}
}
