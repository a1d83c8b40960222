package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/history"
)

type tableName struct {
	scope history.Scope
	name  string
}

// tableChanges finds the changes that may alter a read of one table. It is filled when first asked.
type tableChanges struct {
	resources []*history.Resource
	// all are its changes, and scans its reads of several rows.
	all, scans rivals
	// named has, for the name of each row or predicate that is read, the changes known to be under it.
	named map[string]*rivals
}

func tablesOf(h *history.History) map[tableName]*tableChanges {
	tables := map[tableName]*tableChanges{}
	for _, r := range h.Resources {
		if name := (tableName{r.Scope, r.Table}); r.Table != "" {
			if tables[name] == nil {
				tables[name] = &tableChanges{}
			}
			tables[name].resources = append(tables[name].resources, r)
		}
	}
	return tables
}

func (s *scan) changesOfTable(o *history.Operation) *tableChanges {
	t := s.relied.tables[tableName{o.Resource.Scope, o.Table}]
	if t.named == nil {
		s.index(t)
	}
	return t
}

// rivalsOf lists the changes that may alter what a read returns. It is nil where the spans hide which rows those are.
func (s *scan) rivalsOf(read *history.Operation) *rivals {
	switch {
	case read.Rows.Name != "":
		return s.changesOfTable(read).named[read.Rows.Name]
	case read.Rows.Selection == history.OneRow || read.Rows.Hides():
		return nil
	}
	return &s.changesOfTable(read).all
}

func (s *scan) index(t *tableChanges) {
	t.named = map[string]*rivals{}
	var changes, scans []*item
	for _, r := range t.resources {
		for _, o := range r.Operations {
			switch {
			case o.Rows == nil || o.Is(history.Bookkeeping):
			case o.Op.Changes():
				changes = append(changes, s.changeItem(o))
			case o.Rows.Selection != history.OneRow && s.options.Everything:
				scans = append(scans, new(s.itemOf(o)))
			}
		}
	}
	if len(changes) == 0 {
		return
	}
	slices.SortStableFunc(changes, inOrderOfEffect)
	slices.SortStableFunc(scans, inOrderOfEffect)
	for _, read := range scans {
		t.scans.add(read)
	}
	namings := s.namingsOf(t)
	for _, x := range changes {
		file := func(name string) {
			if r := t.named[name]; r != nil && (len(r.items) == 0 || r.items[len(r.items)-1] != x) {
				r.add(x)
			}
		}
		t.all.add(x)
		file(x.Key)
		for _, l := range s.relied.ofChange[x.Operation] {
			if l.read.Rows.Selection != history.OneRow {
				file(l.read.Rows.Name)
			}
		}
		for _, cells := range namings {
			for i := range cells {
				cells[i].Value, _ = x.Rows.After(cells[i].Column)
			}
			file(cells.Name(x.Table))
		}
	}
}

// namingsOf makes a list for each name that is read, and returns the sets of columns by which reads name rows.
func (s *scan) namingsOf(t *tableChanges) (namings []history.Cells) {
	const mostNamings = 64
	seen := map[string]bool{}
	for _, r := range t.resources {
		for _, o := range r.Operations {
			if o.Rows == nil || o.Op != history.Read || o.Rows.Name == "" || t.named[o.Rows.Name] != nil {
				continue
			}
			if t.named[o.Rows.Name] = &(rivals{}); o.Rows.Selection == history.OneRow {
				continue
			}
			var columns strings.Builder
			for _, c := range o.Rows.Naming {
				columns.WriteString(c.Column + "\x00")
			}
			switch {
			case seen[columns.String()]:
			case len(namings) < mostNamings:
				namings = append(namings, slices.Clone(o.Rows.Naming))
			default:
				s.Resource = r
				s.warn("search-limit", func() string {
					return fmt.Sprintf("a table is read by so many sets of columns that not all were compared with its changes (first: %s)", s.Source(o.Start))
				})
			}
			seen[columns.String()] = true
		}
	}
	return namings
}
