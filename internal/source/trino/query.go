package trino

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"text/template"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var placeInQuery = regexp.MustCompile(`^line \d+:\d+: `)

// parameters are what the queries in sql/ read. A user's value reaches a query
// only through bind or bindJSON, or as a quoted name.
type parameters struct {
	layout
	Since, Until any
	ProcessBy    string
	HTTP         bool
	Window       int64
	Rules        ruleSet

	Origins []int64
	Clocks  [][5]int64
	Plans   [][]any
	// Limit, Run and Wanted belong to the query at hand.
	Limit, Run int64
	Wanted     []string
}

// These are constants for the queries.

func (parameters) Far() int64                    { return far }
func (parameters) HiddenExamples() int           { return hiddenExamples }
func (parameters) MultiTag() string              { return multiTag }
func (parameters) Fields() []string              { return new(spanRow).columns() }
func (parameters) RedisBreak() string            { return redisBreak() }
func (parameters) RedisPlaces() map[string][]any { return redisPlaces() }

// render returns a query and the values of its placeholders.
func render(name string, p parameters) (query string, args []any, err error) {
	bind := func(value any) string {
		args = append(args, value)
		return "?"
	}
	queries, err := template.New("").Funcs(template.FuncMap{
		"bind": bind,
		"bindJSON": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return bind(string(text)), err
		},
		"text": attributeText, "whole": wholeNumber, "step": timeStep, "tag": tag,
		"tags": func(list string) string {
			return "transform(array_distinct(filter(" + list + ", n -> n IS NOT NULL)), n -> " + tag("n") + ")"
		},
	}).ParseFS(sqlFiles, "sql/*.sql")
	if err != nil {
		return "", nil, err
	}
	var text strings.Builder
	err = queries.ExecuteTemplate(&text, name, p)
	return text.String(), args, err
}

// attributeText is event.Attrs.Text, for keys that are constants.
func attributeText(keys ...string) string {
	var text strings.Builder
	for _, key := range keys {
		fmt.Fprintf(&text, "nullif(element_at(attrs, '%s'), ''), ", key)
	}
	return "coalesce(" + text.String() + "'')"
}

// wholeNumber is event.Value.Int, with NULL for other text.
func wholeNumber(text string) string {
	return fmt.Sprintf("if(%[1]s <> '', coalesce(try_cast(%[1]s AS bigint), try_cast(try_cast(%[1]s AS double) AS bigint)))", text)
}

// timeStep is the greatest power of ten, up to a millisecond, that divides a time.
func timeStep(time string) string {
	text := "CASE"
	for step := 1_000_000; step > 1; step /= 10 {
		text += fmt.Sprintf(" WHEN %s %% %d = 0 THEN %[2]d", time, step)
	}
	return text + " WHEN " + time + " IS NOT NULL THEN 1 END"
}

// tag shortens the name of a key, message or trace. Two that collide only make more be fetched.
func tag(name string) string { return "to_base64(xxhash64(to_utf8(" + name + ")))" }

// steps say what each query does.
var steps = map[string]string{
	"count": "counting the spans", "survey": "listing the processes", "shapes": "listing the SQL statements", "calls": "timing the calls",
	"contended": "searching for contended keys", "overtaken": "searching for overtaken messages", "members": "listing the traces to fetch",
	"lossy": "searching for a lost span", "fetch": "sending spans",
}

// ask runs one of the queries, whose rows are one text each.
func (f *fetcher) ask(ctx context.Context, name string, p parameters, visit func(row string) error) error {
	query, args, err := render(name, p)
	if err != nil {
		return err
	}
	if f.Progress != nil {
		f.Progress(steps[name])
	}
	return f.cluster.each(ctx, query, args, func(columns []string) error { return visit(columns[0]) })
}

// askAll runs a query whose rows are JSON.
func askAll[T any](ctx context.Context, f *fetcher, name string, p parameters) (rows []T, err error) {
	err = f.ask(ctx, name, p, func(text string) error {
		var row T
		err := json.Unmarshal([]byte(text), &row)
		rows = append(rows, row)
		return err
	})
	return rows, err
}

// unpack reads a JSON array into one target for each element.
func unpack(row string, targets ...any) error { return json.Unmarshal([]byte(row), &targets) }

// askAbout runs a query for a list, in as many parts as Trino's default limit on a query's length needs.
func (f *fetcher) askAbout(ctx context.Context, name string, wanted []string, visit func(row string) error) error {
	for p := f.parameters; len(wanted) > 0; wanted = wanted[len(p.Wanted):] {
		p.Wanted = wanted[:1]
		for size := len(wanted[0]); len(p.Wanted) < len(wanted) && size < f.listBytes; size += len(p.Wanted[len(p.Wanted)-1]) + len(`"",`) {
			p.Wanted = wanted[:len(p.Wanted)+1]
		}
		if err := f.ask(ctx, name, p, visit); err != nil {
			return err
		}
	}
	return nil
}
