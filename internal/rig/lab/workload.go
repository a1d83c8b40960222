package lab

import (
	"slices"
	"strings"
)

// A workload is one way of changing rows in one store, on a table or family of keys of its own.
type workload struct {
	// kind is the anomaly that it has, or that it is a fix for.
	kind, store, name string
	table, column     string
	shape             shape
	// harms are the anomalies that must occur. A correct workload has none.
	harms []string
	// hidden is what remains of the row when parameters are hidden.
	hidden visibility
	// routes are dealt to an episode's clients in turn. The application alone calls the inner ones.
	routes, inner []route
	// clients and rows are the numbers of those in an episode, or zero to draw them. A client sends one request at a time.
	clients, rows int
	pick          picker
	// tenants is how many rows have each id, and siblings how many ids go with it, if several do.
	tenants, siblings int
	// helper is a second store, for a cache, a lock or reads.
	helper string
	// byTransaction says that its statements alone would be correct, so only the spans of its transaction show its harm.
	byTransaction bool
}

// A route's path may have {table}, and the parameters {id}, {code} and {owner_id}.
type route struct {
	path  string
	serve func(*call)
}

// A shape says what a table holds.
type shape int

const (
	cells         shape = iota // rows that are there from the start, and are updated
	entries                    // rows that requests insert
	uniqueEntries              // the same, under a unique index of their code
)

// A visibility says whether spans name a row.
type visibility string

const (
	recorded  visibility = "recorded"
	inferable visibility = "inferable" // from the route, or from another operation of the request
	unknown   visibility = "unknown"
)

var onSQL = []string{onPostgres, onMySQL}

func allWorkloads() []*workload {
	return slices.Concat(
		sqlLostUpdates(), redisLostUpdates(), mongoLostUpdates(), lockOverlaps(), checksThenActs(), duplicateInserts(),
		skewsByCount(), skewsByKeys(), readSkews(), deadlocks(), staleCaches(), readsBeforeCommit(), staleReads(),
	)
}

// about begins a family of workloads, which differ in what buggy and fixed are given.
func about(kind string, hidden visibility) workload {
	return workload{kind: kind, column: "balance", hidden: hidden, pick: anyRow}
}

func (w workload) fixed(name, table string, routes ...route) workload {
	w.name, w.table, w.routes = name, table, routes
	return w
}

func (w workload) buggy(name, table string, routes ...route) workload {
	w.harms = append([]string{w.kind}, w.harms...)
	return w.fixed(name, table, routes...)
}

func (w workload) on(stores ...string) (each []*workload) {
	for _, w.store = range stores {
		each = append(each, new(w))
	}
	return each
}

func (w *workload) String() string { return w.kind + "/" + w.store + "/" + w.name }

func (w *workload) needs(store string) bool { return store == w.store || store == w.helper }

func (w *workload) pathOf(r route) string {
	return "/" + w.store + strings.ReplaceAll(r.path, "{table}", w.table)
}

// rowsOf lists the rows that must be there before any request for an id.
func (w *workload) rowsOf(id int) (rows []row) {
	if w.shape != cells {
		return nil
	}
	for sibling := range max(w.siblings, 1) {
		for tenant := range max(w.tenants, 1) {
			rows = append(rows, row{w.table, tenant, siblingOf(id, sibling)})
		}
	}
	return rows
}

// inTurn makes one handler of several.
func inTurn(steps ...func(*call)) func(*call) {
	return func(c *call) {
		for _, step := range steps {
			step(c)
		}
	}
}

func inTransaction(steps ...func(*call)) func(*call) {
	return func(c *call) { c.transaction(func() { inTurn(steps...)(c) }) }
}

func atLevel(level isolation, serve func(*call)) func(*call) {
	return func(c *call) { c.session(func() { c.transactionAt(level, func() { serve(c) }) }) }
}

func retried(serve func(*call)) func(*call) {
	return func(c *call) { c.retry(func() { serve(c) }) }
}

// underOwner does the work in a transaction that first locks the parent row.
func underOwner(serve func(*call)) func(*call) {
	return inTransaction(func(c *call) { c.lockOwner(c.ID) }, serve)
}
