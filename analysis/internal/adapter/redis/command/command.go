// Package command tells from the text of a traced Redis statement which keys it
// read or changed.
//
// Instrumentations join arguments with spaces and quote nothing, and many mask
// or omit some. A key that the text does not show is returned without a name.
// One case cannot be detected: a key with a space in it, followed by a value or
// by more keys, is read as ending at that space.
package command

import "time"

// Style is how an instrumentation writes a command.
type Style uint8

// The styles.
const (
	Wire    Style = iota // the arguments as they were sent, some perhaps masked
	KeyOnly              // StackExchange.Redis: the command and its key, and nothing else
	PHP                  // Laravel: the method's arguments, with arrays in JSON
)

// Effect is what a command does to data or to the connection's transaction.
type Effect uint8

// The effects of a command.
const (
	None   Effect = iota // touches no value: PING, EXPIRE
	Read                 // observes a value
	Write                // replaces or removes a value, whatever it was
	Update               // changes a value atomically or commutatively
	CAS                  // changes a value if a condition holds
	Script               // runs atomically on the server and may change its keys
	Watch
	Unwatch
	Multi
	Exec
	Discard
	Select  // chooses the database
	Unknown // not a command that this package knows
)

var effectNames = [...]string{
	"none", "read", "write", "update", "cas", "script",
	"watch", "unwatch", "multi", "exec", "discard", "select", "unknown",
}

func (e Effect) String() string { return effectNames[min(e, Unknown)] }

// Key is one key that a command touches.
type Key struct {
	Name   string // empty when masked, omitted or ambiguous
	Effect Effect
	// Fields are the hash fields, list indexes or top members of a JSON document
	// known to be touched. Nil means the whole key, unless FieldsHidden is set.
	Fields []string
	// FieldsHidden says that the command touches fields that the text does not
	// show, besides any in Fields.
	FieldsHidden bool
	Value        string // the one value that was stored, if visible
}

// UnknownExpiry is the Expiry of a command whose expiry is masked or absolute.
const UnknownExpiry time.Duration = -1

// Options says how much the text shows of the options of a SET.
type Options uint8

// What is known of the options.
const (
	Shown      Options = iota // they are visible, or their number tells what they are
	FlagMasked                // one flag, which may be NX, XX, GET or KEEPTTL
	Omitted                   // there may have been NX or an expiry
)

// Role is what a script is for, judged by what its source does.
type Role uint8

// The roles. A lock is the script's first key, or each key if it loops over them.
const (
	Opaque     Role = iota // the source is not shown, or does anything else
	Locks                  // takes a lock for a time, if it is free
	Unlocks                // frees a lock, if the caller holds it
	Extends                // renews a lease, if the caller holds it
	Overwrites             // stores an argument, whatever was there
)

var roleNames = [...]string{"opaque", "locks", "unlocks", "extends", "overwrites"}

func (r Role) String() string { return roleNames[min(r, Overwrites)] }

// Command is one command of a statement.
type Command struct {
	Name   string // upper case
	Args   string // the text after the name
	Effect Effect
	Keys   []Key
	// Family is the type of data that it works on: "string", "hash", "list",
	// "set", "zset", "json" or "stream", or "" for any.
	Family string

	Delete     bool // removes its keys, or the fields that they name
	IfAbsent   bool // writes only what does not exist yet
	Decrements bool // visibly lowers a number
	// Idempotent says that it adds, places or removes members or keys, so that
	// a repeat changes nothing. It is not set for a plain overwrite such as SET.
	Idempotent bool
	// Expiry is that of the written value or the lease: 0 for none, or UnknownExpiry.
	Expiry   time.Duration
	Options  Options
	Database string // the index that SELECT chooses; empty when masked

	// Script is the function's name or the SHA-1 of the source, in lower-case
	// hexadecimal. It is empty when masked. SCRIPT LOAD has it too, but no Role.
	Script string
	// Arguments are a script's arguments after its keys, each empty when masked.
	Arguments []string
	Role      Role
	source    *behavior // nil when the source is not shown
}
