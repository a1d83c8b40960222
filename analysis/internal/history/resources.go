package history

import (
	"cmp"
	"strings"
)

// place is where a resource is. Only rows that are unknown need their table to tell them apart.
type place struct {
	scope      int32
	key, table string
}

// listResources gives every operation its resource. A declared resource is the
// key of that name, if just one scope has it.
func (b *Builder) listResources() {
	scopeOf, scopes := map[*Store]int32{}, []Scope{{}}
	numbers, completed := map[Scope]int32{{}: 0}, completeScopes(b.storeList)
	for _, s := range b.storeList {
		scope := completed[s]
		if _, known := numbers[scope]; !known {
			numbers[scope], scopes = int32(len(scopes)), append(scopes, scope)
		}
		scopeOf[s] = numbers[scope]
	}
	byPlace, byName := map[place]*Resource{}, map[string]*Resource{}
	shared := map[string]bool{}
	var firsts []*Store
	find := func(o *Operation) {
		at := place{scope: scopeOf[o.Store], key: o.Key}
		if o.Key == "" {
			at.table = o.Table
		}
		if o.Resource = byPlace[at]; o.Resource != nil {
			return
		}
		if o.Resource = byName[o.Key]; o.Resource == nil || at.scope != 0 || shared[o.Key] {
			// A copy is quicker to compare than text that lies among the records.
			at.key = strings.Clone(at.key)
			o.Resource = newResource(at.key, o.Table, scopes[at.scope])
			o.Resource.Index, b.Resources, firsts = len(b.Resources), append(b.Resources, o.Resource), append(firsts, o.Store)
			if name := o.Resource.Name; byName[name] != nil {
				shared[name] = true
			} else {
				byName[name] = o.Resource
			}
		}
		byPlace[at] = o.Resource
	}
	for _, declared := range []bool{false, true} {
		b.eachOperation(func(o *Operation) {
			if (o.Store.System == "") == declared {
				find(o)
			}
		})
	}
	for i, r := range b.Resources {
		if shared[r.Name] && r.Scope.System != "" {
			r.Name += " @ " + firsts[i].String()
		}
	}
	b.fillResources()
}

func newResource(key, table string, scope Scope) *Resource {
	r := &Resource{Name: key, Table: table, Scope: scope, Unknown: key == ""}
	row, isRow := strings.CutPrefix(key, table+":")
	switch {
	case r.Unknown && table != "":
		r.Name = table + ":?"
		r.Pattern = r.Name
	case r.Unknown:
		r.Name = "? in " + cmp.Or(scope.System, "a store")
		r.Pattern = r.Name
	case table != "" && isRow:
		r.Pattern = table + ":" + rowPattern(row)
	default:
		if r.Pattern = Pattern(key); r.Pattern == "*" && scope.System != "" {
			r.Pattern += " in " + scope.System
		}
	}
	return r
}

func (b *Builder) eachOperation(visit func(*Operation)) {
	for _, o := range b.operations {
		visit(o)
	}
	for _, hold := range b.Holds {
		visit(hold.Acquire)
	}
	for _, wait := range b.waits {
		visit(wait.Ask)
	}
	for _, bids := range b.Bids {
		for _, bid := range bids {
			if bid.Resource == nil {
				visit(bid.Operation)
			}
		}
	}
}

func (b *Builder) fillResources() {
	for _, bids := range b.Bids {
		for _, bid := range bids {
			if !bid.Stands() || !bid.Op.OnData() {
				bid.Resource.Bids = append(bid.Resource.Bids, bid.Operation)
			}
		}
	}
	for _, o := range b.operations {
		if o.Op == Apply {
			o.Resource.Applied = append(o.Resource.Applied, o)
		} else {
			o.Resource.Operations = append(o.Resource.Operations, o)
		}
	}
	for _, wait := range b.waits {
		wait.Ask.Resource.Waits = append(wait.Ask.Resource.Waits, wait)
	}
	for _, hold := range b.Holds {
		if hold.Lock().Holds = append(hold.Lock().Holds, hold); hold.Release != nil {
			hold.Release.Resource = hold.Lock()
		}
	}
}
