package sql

import "github.com/causal/causal/analysis/internal/history"

// system is what one database guarantees.
type system struct {
	// usual is its default level.
	usual  string
	levels map[string]history.Isolation
	// levelBeforeBegin says that SET TRANSACTION applies to the next transaction.
	levelBeforeBegin bool
	// errorAborts says that a failed statement dooms its transaction.
	errorAborts bool
	// countsChanged says that a row which already had the new values is not counted.
	countsChanged bool
	// locksGaps says that FOR UPDATE locks something even if no row matches.
	locksGaps bool
	// readsLock says that its levels without a snapshot stop lost updates by keeping shared locks.
	readsLock bool
}

var (
	snapshot     = history.Isolation{Snapshot: true, NoLostUpdate: true}
	serializable = history.Isolation{NoLostUpdate: true, Serializable: true}
)

var systems = map[string]system{
	"postgresql": {
		usual: "read committed", errorAborts: true,
		levels: map[string]history.Isolation{
			"repeatable read": {Snapshot: true, SnapshotFirst: true, NoLostUpdate: true}, "serializable": {Snapshot: true, NoLostUpdate: true, Serializable: true},
		},
	},
	"cockroachdb": {
		usual: "serializable", errorAborts: true,
		levels: map[string]history.Isolation{"repeatable read": snapshot, "snapshot": snapshot, "serializable": serializable},
	},
	"mysql": {
		usual: "repeatable read", levelBeforeBegin: true, countsChanged: true, locksGaps: true, readsLock: true,
		levels: map[string]history.Isolation{"repeatable read": {Snapshot: true}, "serializable": serializable},
	},
	"mssql": {
		usual: "read committed", levelBeforeBegin: true, readsLock: true,
		levels: map[string]history.Isolation{"repeatable read": {NoLostUpdate: true}, "snapshot": snapshot, "serializable": serializable},
	},
	"sqlite": {usual: "serializable", levels: map[string]history.Isolation{"serializable": serializable}},
}

// otherSystem is for a database that the table lacks.
var otherSystem = system{levels: map[string]history.Isolation{"serializable": serializable}}

// unserializable are the errors of a change that an isolation level stopped.
var unserializable = []string{"could not serialize", "serializationfailure", "40001", "update conflict", "restart transaction", "record has changed since last read"}
