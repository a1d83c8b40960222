package command

import "github.com/causal/causal/analysis/internal/adapter/table"

func readFind(a table.Access, body document) ([]table.Access, bool) {
	readFilters(&a, body["filter"])
	// Drivers send singleBatch for findOne, so it tells what a masked limit is.
	limit, shown := number(body["limit"])
	a.Single = a.Single || isOne(body["limit"]) || maybeSet(body["singleBatch"]) && (!shown || limit == 0)
	a.Some = maybeSet(body["skip"])
	a.Columns = projected(body["projection"])
	return []table.Access{a}, true
}

func readCount(a table.Access, body document) ([]table.Access, bool) {
	readFilters(&a, body["query"])
	a.Columns = []string{}
	return []table.Access{a}, true
}

func readDistinct(a table.Access, body document) ([]table.Access, bool) {
	readFilters(&a, body["query"])
	if key := valueOf(body["key"]); key.Known {
		name, _ := column(key.Text)
		a.Columns = []string{name}
	}
	return []table.Access{a}, true
}

// projected returns the columns that a projection includes. It is nil, for all,
// if the projection excludes or computes some, or is masked and so may do either.
func projected(projection any) []string {
	d, _ := projection.(document)
	var columns []string
	for path, v := range d {
		if isSet(v) {
			name, _ := column(path)
			columns = append(columns, name)
		} else if path != "_id" {
			return nil
		}
	}
	if id, named := d["_id"]; columns != nil && (!named || maybeSet(id)) {
		columns = append(columns, "id")
	}
	return sortedSet(columns)
}

func readAggregate(a table.Access, body document) ([]table.Access, bool) {
	if body["pipeline"] == nil {
		return nil, true
	}
	var p pipelines
	p.read(a, body["pipeline"])
	return p.accesses, !p.hidden
}

// pipelines collects the accesses of a pipeline and of those inside it.
type pipelines struct {
	accesses []table.Access
	hidden   bool // a stage is masked, and may be any
}

// read adds the access to a pipeline's own collection, and then those to others.
func (p *pipelines) read(a table.Access, pipeline any) {
	own := len(p.accesses)
	p.accesses = append(p.accesses, a)
	var filters []any
	leading, reshaped := true, false
	for _, stage := range p.stages(pipeline) {
		p.others(stage)
		switch name, operand := stage.name, stage.operand; name {
		case "$match":
			if leading {
				filters = append(filters, operand)
			} else if !reshaped {
				conditions{&a, false}.filter(operand)
			}
		case "$sort":
		case "$limit":
			a.Single, leading = a.Single || !reshaped && isOne(operand), false
		case "$skip":
			a.Some, leading = a.Some || !reshaped && maybeSet(operand), false
		case "$group", "$count", "$sortByCount", "$bucket", "$bucketAuto":
			if columns, complete := references([]string{}, operand); !reshaped && (complete || name == "$count") {
				a.Columns = sortedSet(columns)
			}
			a.Aggregate, leading, reshaped = true, false, true
		case "$project":
			if !reshaped {
				a.Columns = projected(operand)
			}
			leading, reshaped = false, true
		default:
			leading, reshaped = false, true
		}
	}
	readFilters(&a, filters...)
	p.accesses[own] = a
}

type stage struct {
	name    string
	operand any
}

func (p *pipelines) stages(pipeline any) (stages []stage) {
	list, isList := pipeline.([]any)
	p.hidden = p.hidden || !isList && pipeline != nil
	for _, element := range list {
		d, _ := element.(document)
		if len(d) != 1 {
			p.hidden = true
			continue
		}
		for name, operand := range d {
			stages = append(stages, stage{name, operand})
		}
	}
	return stages
}

// others adds the accesses of a stage to other collections.
func (p *pipelines) others(s stage) {
	options, _ := s.operand.(document)
	switch s.name {
	case "$lookup", "$graphLookup":
		a := namespace(options["from"])
		a.Joined = true
		for _, option := range []string{"foreignField", "connectToField"} {
			if field := valueOf(options[option]); field.Known {
				name, _ := column(field.Text)
				a.Tested = append(a.Tested, name)
			}
		}
		p.read(a, options["pipeline"])
	case "$unionWith":
		p.read(namespace(s.operand), options["pipeline"])
	case "$facet":
		for _, name := range sortedKeys(options) {
			for _, inner := range p.stages(options[name]) {
				p.others(inner)
			}
		}
	case "$out":
		a := namespace(s.operand)
		a.Verb = table.Upsert
		p.accesses = append(p.accesses, a)
	case "$merge":
		if options != nil {
			s.operand = options["into"]
		}
		a := namespace(s.operand)
		a.Verb, a.SetHidden = table.Upsert, true
		p.accesses = append(p.accesses, a)
	}
}

// namespace returns a read of the collection given by a name, or as {db, coll}.
func namespace(v any) table.Access {
	if d, ok := v.(document); ok {
		return table.Access{Table: valueOf(d["coll"]).Text, Schema: valueOf(d["db"]).Text}
	}
	return table.Access{Table: valueOf(v).Text}
}
