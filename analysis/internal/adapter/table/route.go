package table

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

// parameter is a variable segment of a request's path.
type parameter struct{ name, after, value string }

// placeholder matches {id}, {id:int}, :id, <int:id>, [id] and (?P<id>…).
var placeholder = regexp.MustCompile(`^(?:\{(\w+)(?:[:?].*)?\}|:(\w+)\??(?:\(.*\))?|<(?:\w+:)?(\w+)>|\[(\w+)\]|\(\?P<(\w+)>.*\))$`)

// parametersOf matches a route to a path from their ends, since a router may be mounted below a prefix.
func parametersOf(route, path string) (parameters []parameter) {
	route = strings.NewReplacer("[^/]", ".", "[^/.]", ".", "(.:format)", "").Replace(route)
	names, values := strings.Split(strings.Trim(route, "^$/"), "/"), strings.Split(strings.Trim(path, "/"), "/")
	if len(values) < len(names) {
		return nil
	}
	values = values[len(values)-len(names):]
	for i, name := range names {
		match := placeholder.FindStringSubmatch(name)
		if match == nil && !strings.EqualFold(name, values[i]) && !strings.ContainsAny(name, "{:<[*") {
			return nil
		}
		if value, err := url.PathUnescape(values[i]); match != nil && err == nil && value != name {
			p := parameter{name: plain(strings.Join(match[1:], "")), value: value}
			if i > 0 {
				p.after = plain(names[i-1])
			}
			parameters = append(parameters, p)
		}
	}
	return parameters
}

// takeFromRoute fills a use's only hidden equality from the one route parameter
// that matches it, and reports whether there was one.
func (t *Tables) takeFromRoute(u *use) bool {
	hidden := u.hiddenColumns()
	if u.filterHidden() && len(u.key) == 0 {
		u.key, hidden = history.Cells{{Column: "id"}}, []int{0}
	}
	if len(hidden) != 1 || u.several || u.run.Verb == Insert {
		return false
	}
	column := &u.key[hidden[0]]
	fitting := slices.DeleteFunc(parametersOf(u.Request.Route(t.Graph)), func(p parameter) bool { return !p.fits(u, plain(column.Column)) })
	if len(fitting) != 1 {
		return false
	}
	column.Value = u.facts.comparable(column.Column, fitting[0].value)
	u.take(u.key.Name(u.run.Name), fromRoute)
	if !u.keyed && u.isNarrowed() {
		u.Assume(narrowed, history.Open)
	}
	return true
}

// naturalKeys are names of parameters that hold something else than an id.
var naturalKeys = []string{"slug", "code", "name", "username", "login", "email", "handle", "token", "sku", "number", "key", "hash"}

func (p parameter) fits(u *use, column string) bool {
	// Ids are named after their table: id, wallet_id or walletId.
	thing, isID := strings.CutSuffix(column, "id")
	if column == "id" {
		thing = u.run.Table
	}
	stem, namesID := strings.CutSuffix(p.name, "id")
	if p.name == "pk" {
		stem, namesID = "", true
	}
	switch {
	case !isID:
		table, qualified := strings.CutSuffix(p.name, column)
		return qualified && (table == "" || sameThing(table, u.run.Table)) || !namesID && sameThing(p.after, u.run.Table) && strings.Contains(column, p.name)
	case namesID && stem != "":
		return sameThing(stem, thing)
	case slices.Contains(naturalKeys, p.name), !namesID && u.facts.hasColumn(p.name):
		return false
	}
	return sameThing(p.after, thing) || sameThing(p.name, thing)
}

func (f *facts) hasColumn(name string) bool {
	for column := range f.known {
		if plain(column) == name {
			return true
		}
	}
	return false
}

// sameThing reports whether a word of a route names a table or what a column
// refers to, in either number, and also after a prefix such as Django's "shop_".
func sameThing(word, table string) bool {
	table = strings.TrimSuffix(strings.ToLower(table), "_")
	_, unprefixed, _ := strings.Cut(table, "_")
	return word != "" && (singular(word) == singular(plain(table)) || singular(word) == singular(plain(unprefixed)))
}

// singular gives a word's singular and plural one spelling, which need not be either.
func singular(word string) string {
	if word == "people" {
		return "person"
	}
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimRight(word, "es")
}
