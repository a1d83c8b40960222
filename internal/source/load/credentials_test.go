package load

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/causal/causal/event"
	"github.com/causal/causal/event/secret"
	"github.com/causal/causal/store"
)

func withCredentials() *event.Batch {
	const url = "postgres://ann:MARK@db"
	resource, source := event.NewResource(event.StringAttrs("dsn", url)), event.Source{File: "table"}
	batch := &event.Batch{
		Spans:    []event.Span{{Trace: event.ParseTraceID("1"), ID: event.ParseSpanID("1"), Name: url, Resource: resource, Source: source}},
		Logs:     []event.Log{{Body: url, Resource: resource, Source: source}},
		Problems: []event.Problem{{Code: "unmatched-text", Message: `text: "postgres://ann:MARK"`, Source: source, Count: 1}},
	}
	new(event.LogIdentifier).Identify(&batch.Logs[0])
	return batch
}

func TestCredentialsOfAnOlderDatabaseAndOfATable(t *testing.T) {
	old := filepath.Join(t.TempDir(), "old.db")
	db, err := store.Open(t.Context(), old)
	if err != nil {
		t.Fatal(err)
	}
	transaction, err := db.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	err = transaction.Add(withCredentials())
	_, commitErr := transaction.Commit()
	if err := errors.Join(err, commitErr, db.Close()); err != nil {
		t.Fatal(err)
	}
	for _, options := range []Options{{DB: old}, {Remotes: []Source{leakyTable{}}}} {
		set, err := Set(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		all := fmt.Sprint(*set.Spans[0], *set.Logs[0], set.Spans[0].Resource, set.Problems)
		if strings.Contains(all, "MARK") || !slices.ContainsFunc(set.Problems, func(p event.Problem) bool { return p.Code == secret.Code && p.Count == 4 }) {
			t.Error(all)
		}
	}
	report, err := Store(t.Context(), Options{DB: old, Remotes: []Source{leakyTable{}}})
	if c := report.Counts; err != nil || c.DuplicateSpans != 1 || c.DuplicateLogs != 1 {
		t.Errorf("loading the same records gave %+v, %v", c, err)
	}
}

type leakyTable struct{}

func (leakyTable) Open(context.Context) (Stream, error) {
	return Held("table", "", []*event.Batch{withCredentials()}), nil
}
