package command

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// operation is what a name means.
type operation struct {
	kind Kind
	// access is all that the name alone tells.
	access table.Access
	// read refines it from the command's fields, and reports whether it understood them.
	read func(table.Access, document) ([]table.Access, bool)
}

// commands are the names on the wire, and methods those of drivers and ODMs, in lower case.
var commands, methods = buildOperations()

func buildOperations() (commands, methods map[string]operation) {
	commands, methods = map[string]operation{}, map[string]operation{}
	add := func(to map[string]operation, op operation, names string) {
		for name := range strings.FieldsSeq(strings.ToLower(names)) {
			to[name] = op
		}
	}
	var (
		selects = table.Access{Verb: table.Select}
		counts  = table.Access{Verb: table.Select, Aggregate: true}
		inserts = table.Access{Verb: table.Insert}
		updates = table.Access{Verb: table.Update, SetHidden: true}
		deletes = table.Access{Verb: table.Delete}
	)
	one := func(a table.Access) table.Access {
		a.Single = true
		return a
	}
	add(commands, operation{Data, selects, readFind}, `find`)
	add(commands, operation{Data, counts, readCount}, `count`)
	add(commands, operation{Data, selects, readDistinct}, `distinct`)
	add(commands, operation{Data, selects, readAggregate}, `aggregate`)
	add(commands, operation{Data, inserts, readInsert}, `insert`)
	add(commands, operation{Data, updates, batchOf("updates", readUpdate)}, `update`)
	add(commands, operation{Data, deletes, batchOf("deletes", readDelete)}, `delete`)
	add(commands, operation{Data, one(updates), readFindAndModify}, `findAndModify`)
	add(commands, operation{Data, updates, readBulkWrite}, `bulkWrite`)
	add(commands, operation{Data, deletes, nil}, `drop`)
	add(commands, operation{kind: Commit}, `commitTransaction`)
	add(commands, operation{kind: Abort}, `abortTransaction`)
	add(commands, operation{kind: None}, `authenticate buildInfo collMod collStats connectionStatus create
		createIndexes createSearchIndexes currentOp dbStats dropIndexes dropSearchIndex endSessions explain
		getLastError getLog getMore getnonce getParameter hello hostInfo isMaster killCursors killOp killSessions
		listCollections listDatabases listIndexes logout ping refreshSessions replSetGetStatus saslContinue
		saslStart serverStatus startSession updateSearchIndex validate whatsmyuri`)

	add(methods, operation{Data, one(selects), readFind}, `findOne findById`)
	add(methods, operation{Data, counts, readCount}, `countDocuments estimatedDocumentCount exists`)
	add(methods, operation{Data, one(inserts), readInsert}, `insertOne`)
	add(methods, operation{Data, inserts, readInsert}, `create insertMany`)
	add(methods, operation{Data, one(updates), readMethod}, `save $save updateOne findOneAndUpdate findByIdAndUpdate`)
	add(methods, operation{Data, updates, readMethod}, `updateMany bulkSave`)
	add(methods, operation{Data, one(table.Access{Verb: table.Update}), readMethod}, `replaceOne findOneAndReplace`)
	add(methods, operation{Data, one(deletes), readMethod}, `deleteOne findOneAndDelete findOneAndRemove
		findByIdAndDelete findByIdAndRemove`)
	add(methods, operation{Data, deletes, readMethod}, `deleteMany remove`)
	add(methods, operation{kind: None}, `createCollection createIndex dropIndex ensureIndexes startTransaction
		syncIndexes watch`)
	return commands, methods
}

// lookup finds an operation in any letter case, and with Python's underscores.
// Only "create" is both a command and a method; wire says which is meant.
func lookup(name string, wire bool) (operation, bool) {
	name = normal(name)
	command, isCommand := commands[name]
	if method, isMethod := methods[name]; isMethod && (!wire || !isCommand) {
		return method, true
	}
	if isCommand {
		return command, true
	}
	return operation{kind: Unknown, access: table.Access{Verb: table.Update, SetHidden: true}}, false
}

func normal(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
