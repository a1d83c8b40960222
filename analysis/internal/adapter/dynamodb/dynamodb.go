// Package dynamodb is the adapter for DynamoDB, whose spans name the operation
// and the table but no key or condition.
package dynamodb

import (
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/call"
	"github.com/causal/causal/analysis/internal/adapter/table"
)

type adapter struct{ *table.Tables }

// New returns the adapter.
func New(r *call.Reader) call.Adapter { return adapter{table.New(r)} }

var accesses = map[string]table.Access{
	"getitem":          {Verb: table.Select, Single: true},
	"putitem":          {Verb: table.Upsert, Single: true},
	"updateitem":       {Verb: table.Upsert, Single: true, SetHidden: true},
	"deleteitem":       {Verb: table.Delete, Single: true},
	"query":            {Verb: table.Select},
	"scan":             {Verb: table.Select},
	"batchgetitem":     {Verb: table.Select},
	"transactgetitems": {Verb: table.Select},
}

// managing begin the names of the operations that touch no item.
var managing = []string{"describe", "list", "create", "updatetable", "updatetimetolive", "updatecontinuousbackups", "tag", "untag", "export"}

// Read implements call.Adapter.
func (a adapter) Read(calls []*call.Call) {
	for _, c := range calls {
		name := strings.ToLower(c.Operation())
		if name == "" {
			name = strings.ToLower(c.Record.Name)
		}
		name = name[strings.LastIndexAny(name, "./ ")+1:]
		for tableName := range strings.SplitSeq(c.Collection, ",") {
			tableName = strings.Trim(tableName, `[]" `)
			if access, known := accesses[name]; known {
				access.Table = tableName
				a.Add(&table.Run{Call: c, Access: &access, Name: tableName, Resolve: table.Literal, Count: table.Uncounted, Unshown: true})
			} else if !call.Begins(name, managing...) {
				a.Unparsed(c, tableName, true)
			}
		}
	}
}
