// Package attr names the attributes that causal reads from spans, span events
// and log records. Programs in any language may write them.
package attr

// Attribute keys.
const (
	// Op says what was done to Resource: one of the Op constants.
	Op = "causal.op"
	// Resource is the key, lock or state machine. It overrides what would be
	// inferred from db.* attributes.
	Resource = "causal.resource"
	// Version is the integer version that a read saw or a write made.
	Version = "causal.version"
	// Value is the value that a read saw or a write stored. It is only shown.
	Value = "causal.value"
	// LockMode is LockExclusive (the default) or LockShared.
	LockMode = "causal.lock.mode"
	// LockLease, on an acquire, is the number of milliseconds after which the
	// lock expires unless it is released.
	LockLease = "causal.lock.lease_ms"
	// Command is the id of the command that a replica applied.
	Command = "causal.command"
	// Output is an applied command's result, or a hash of it.
	Output = "causal.output"
	// StatePrefix, followed by a name, sets a variable of the process from
	// this event on.
	StatePrefix = "causal.state."
	// Send is the id of a message sent here.
	Send = "causal.send"
	// Receive is the id of a message received here.
	Receive = "causal.receive"
	// Clock is the event's vector clock. On a span it belongs to the start.
	Clock = "causal.clock"
	// EndClock is the vector clock of a span's end.
	EndClock = "causal.clock.end"
	// Time is the process's physical clock, in nanoseconds since the Unix
	// epoch: unlike the wall time, later at an effect than at its cause.
	Time = "causal.time"
	// EndTime is the physical clock at a span's end.
	EndTime = "causal.time.end"
	// Snapshot is the id of the snapshot whose local state was recorded here.
	Snapshot = "causal.snapshot"
	// Process is the process's name in vector clocks.
	Process = "causal.process"
)

// Keys of a call to a store, beside OpenTelemetry's db.* attributes.
const (
	// Transaction is the id of the transaction that a call begins, ends or runs in,
	// unique within its process. It is NoTransaction for a call that commits by itself.
	Transaction = "causal.tx"
	// Isolation, on a begin, is the level that was asked for, as in "repeatable read".
	Isolation = "causal.tx.isolation"
	// RowsChanged is the number of rows that a change reported.
	RowsChanged = "causal.rows.changed"
	// RowIDs lists the column id of the rows that a call returned or inserted, as
	// bound values are recorded. It is absent unless it has them all, at most MostRowIDs.
	RowIDs = "causal.rows.ids"
	// Result is the digest of all that a read returned.
	Result = "causal.result"
	// Outcome lists, for each command of a call to Redis, one of the Outcome constants.
	Outcome = "causal.outcome"
	// DigestKey tells apart the keys of digests: it is the digest of the empty text.
	DigestKey = "causal.digest.key"
)

// NoTransaction is the Transaction of a call outside any.
const NoTransaction = "none"

// MostRowIDs bounds RowIDs.
const MostRowIDs = 32

// Values of Outcome.
const (
	OutcomeDone    = "done"
	OutcomeRefused = "refused" // its condition failed, as that of SET NX or of an EXEC after WATCH
	OutcomeMissed  = "missed"  // it found no value
)

// Values of Op.
const (
	OpRead    = "read"
	OpWrite   = "write"
	OpUpdate  = "update"
	OpCAS     = "cas"
	OpRequest = "request"
	OpAcquire = "acquire"
	OpRelease = "release"
	OpApply   = "apply"
)

// Values of Op that end the Transaction of annotated accesses. They have no Resource.
const (
	OpCommit   = "commit"
	OpRollback = "rollback"
)

// Values of LockMode.
const (
	LockExclusive = "exclusive"
	LockShared    = "shared"
)
