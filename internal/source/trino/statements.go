package trino

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/causal/causal/analysis/words"
	"github.com/causal/causal/internal/redis"
	"github.com/causal/causal/internal/sqltext"
)

// redisBreak matches the semicolon between two commands of a pipeline.
func redisBreak() string {
	return `; ?(` + strings.Join(slices.Sorted(slices.Values(redis.Names())), "|") + `)\b`
}

// redisPlaces leaves out the scripts, which sql/statements.sql reads apart.
func redisPlaces() map[string][]any {
	places := map[string][]any{}
	for name, p := range redis.Places() {
		if !p.Script {
			places[name] = []any{p.First, p.Step, p.Most, p.Counted, p.Whole, p.Reads, p.Changes}
		}
	}
	return places
}

// shape is an SQL statement's tokens, with 1, '1' or '\1' for each literal.
type shape struct {
	ID     int64
	System string
	Tokens []string
}

// planStatements reads each shape with the local parser, and tells the cluster
// where the statements of that shape have their keys.
func (f *fetcher) planStatements(ctx context.Context) error {
	const mostShapes, mostBytes = 20_000, 300_000
	p := f.parameters
	p.Limit = mostShapes + 1
	shapes, err := askAll[shape](ctx, f, "shapes", p)
	if err != nil {
		return err
	}
	for _, s := range shapes {
		if marks, rows := s.plan(); marks != "" || len(rows) > 0 {
			f.Plans = append(f.Plans, []any{s.ID, marks, rows})
		}
	}
	if text, _ := json.Marshal(f.Plans); len(shapes) > mostShapes || len(text) > mostBytes {
		return fmt.Errorf("the SQL statements come in too many forms to search by key (%s or more); %s", words.Number(len(shapes)), orFetchAll)
	}
	return nil
}

// A literal is given a number from here on while its shape is parsed, so that it can be found in a key.
const firstMarker = 7_700_000_000

// plan gives a B or C for each transaction that is begun or closed, and each
// row that is touched, as the query "targets" reads them. It follows access.addSQL.
func (s shape) plan() (marks string, rows [][]any) {
	tokens := slices.Clone(s.Tokens)
	for i, token := range tokens {
		if token == "1" || token == "'1'" || token == `'\1'` {
			tokens[i] = strings.Replace(token, "1", strconv.Itoa(firstMarker+i), 1)
		}
	}
	rows = [][]any{}
	for _, statement := range sqltext.Parse(s.System, strings.Join(tokens, "")) {
		switch statement.Effect {
		case sqltext.Begin:
			marks += "B"
		case sqltext.Commit, sqltext.Rollback:
			marks += "C"
		case sqltext.Read, sqltext.Write, sqltext.Update, sqltext.CAS:
			rows = append(rows, planRows(statement, len(tokens))...)
		}
	}
	return marks, rows
}

func planRows(statement sqltext.Statement, tokens int) (rows [][]any) {
	if statement.Table == "" || statement.Insert && statement.Effect == sqltext.Update && statement.Rows == nil {
		return nil
	}
	// A schema is part of the key unless it is the default one, which differs from span to span.
	heads := []string{statement.Table + ":"}
	if statement.Schema != "" {
		heads = append(heads, statement.Schema+"."+heads[0])
	}
	if statement.Rows == nil {
		statement.Rows = [][]sqltext.Column{nil}
	}
	for _, row := range statement.Rows {
		parts := make([][]any, len(row))
		for i, column := range row {
			label := ""
			if len(row) > 1 || column.Name != "id" {
				label = column.Name + "="
			}
			parts[i] = planValue(label, column.Value, tokens)
		}
		for _, head := range heads {
			rows = append(rows, []any{statement.Table, head, statement.Effect != sqltext.Read, parts})
		}
	}
	return rows
}

// planValue gives the text that begins a part of a key, and what follows it: the
// token at a place from 1, nothing for -1, or for 0 a parameter.
func planValue(label string, value sqltext.Operand, tokens int) []any {
	if value.Literal == "" {
		return []any{label, 0, strings.ToLower(value.Parameter)}
	}
	digits := strings.TrimLeft(value.Literal, `-\`)
	if n, err := strconv.Atoi(digits); err == nil && tokens > 1 && firstMarker <= n && n < firstMarker+tokens {
		return []any{label + strings.TrimSuffix(strings.TrimSuffix(value.Literal, digits), `\`), n - firstMarker + 1, ""}
	}
	return []any{label + value.Literal, -1, ""}
}
