// Package command tells from a traced MongoDB command which documents it read
// or changed.
//
// Fields are columns, and keep their case. The field _id is the column "id". A
// dotted path is one column, up to its first positional part.
package command

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/table"
)

// Kind is what a command is for.
type Kind uint8

// The kinds.
const (
	None    Kind = iota // touches no document, or continues a read: ping, createIndexes, getMore
	Data                // reads or changes documents
	Commit              // ends a transaction
	Abort               // undoes a transaction
	Unknown             // not understood, or cut off
)

// Command is what one span asked of the server.
type Command struct {
	Kind Kind
	// Accesses has an entry for each statement of a batch, and each collection of
	// a pipeline. For Unknown it names the collection, if that is known.
	Accesses []table.Access
	// Session is "lsid/txnNumber", or the lsid alone if there is no number. It is
	// empty if either is masked. A retryable write has a number too.
	Session string
	// InTransaction says that the command shows autocommit or startTransaction.
	InTransaction bool
	// MayChange says that an Unknown command is not known only to read.
	MayChange bool
}

// Parse reads a span's operation, collection and text, any of which may be empty.
func Parse(operation, collection, text string) Command {
	s := readStatement(strings.TrimSpace(operation), strings.TrimSpace(text))
	op, known := lookup(s.name, s.wire)
	if collection = collectionName(collection); collection == "" {
		collection = collectionName(s.collection)
	}
	c := Command{Kind: op.kind, Session: session(s.body)}
	_, starts := s.body["startTransaction"]
	autocommit, continues := s.body["autocommit"]
	c.InTransaction = starts || continues && autocommit != true
	if known && op.kind != Data {
		return c
	}

	base := op.access
	base.Table = collection
	understood := known && !s.broken
	if understood && s.body != nil && op.read != nil {
		c.Accesses, understood = op.read(base, s.body)
	}
	switch {
	case !understood:
		c.Kind, c.Accesses = Unknown, nil
		c.MayChange = base.Verb != table.Select || normal(s.name) == "aggregate" // which may end in $out
		if collection != "" {
			c.Accesses = []table.Access{base}
		}
	case c.Accesses == nil:
		c.Accesses = []table.Access{base}
	}
	return c
}

// collectionName returns "" for a name that stands for none.
func collectionName(name string) string {
	if name == mask || strings.HasPrefix(name, "$cmd") || strings.HasSuffix(name, ".$cmd") {
		return ""
	}
	return name
}

func session(body document) string {
	id := body["lsid"]
	if lsid, ok := id.(document); ok {
		id = lsid["id"]
	}
	lsid := valueOf(id)
	number, numbered := body["txnNumber"]
	if !lsid.Known || !numbered {
		return lsid.Text
	}
	if n := valueOf(number); n.Known {
		return lsid.Text + "/" + n.Text
	}
	return ""
}
