package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/causal/causal/analysis/internal/adapter/rules"
	"github.com/causal/causal/analysis/internal/graph"
	"github.com/causal/causal/analysis/internal/order"
	"github.com/causal/causal/attr"
	"github.com/causal/causal/event"
	"github.com/causal/causal/internal/sqltext"
)

// Options say what else counts as an access.
type Options struct {
	// Rules may be nil.
	Rules *rules.File
	// HTTP makes URL paths resources.
	HTTP bool
}

// store is where keys live. The zero store holds the declared resources.
type store struct{ system, server, namespace string }

func (s store) String() string {
	return strings.Join(slices.DeleteFunc(slices.Compact([]string{s.system, s.server, s.namespace}), func(p string) bool { return p == "" }), " ")
}

// storeIndex is a place in extractor.stores.
type storeIndex int32

// declaredStore is the number of the zero store.
const declaredStore storeIndex = 0

type resourceKey struct {
	store storeIndex
	key   string
}

type extractor struct {
	order.Oracle
	*Table
	options Options

	stores       []store
	storeNumbers map[store]storeIndex
	lastStore    storeIndex

	numbers   map[resourceKey]ResourceIndex
	keys      []resourceKey
	accesses  []*Access
	block     []Access
	unchecked map[[2]string]*Unchecked
	parsedSQL map[[2]string][]sqltext.Statement
	usedRules map[int]bool // by line

	sessions  map[graph.SpanIndex]*session
	lastReads map[sessionKey]graph.ID
	openHolds map[holder][]*Hold
	lockKeys  map[ResourceIndex]bool
	waits     []*Wait
	openWaits map[ResourceIndex][]*Wait
	applied   []*Access
	// firstOrphans stand in for the missing parents.
	firstOrphans map[spanKey]graph.SpanIndex
}

// Extract finds the accesses and holds of a graph.
func Extract(oracle order.Oracle, options Options) *Table {
	options.Rules = cmp.Or(options.Rules, &rules.File{})
	x := &extractor{
		Oracle: oracle, Table: &Table{}, options: options,
		stores: []store{declaredStore: {}}, storeNumbers: map[store]storeIndex{{}: declaredStore}, lastReads: map[sessionKey]graph.ID{},
		numbers: map[resourceKey]ResourceIndex{}, unchecked: map[[2]string]*Unchecked{},
		parsedSQL: map[[2]string][]sqltext.Statement{}, usedRules: map[int]bool{},
		sessions: map[graph.SpanIndex]*session{}, openHolds: map[holder][]*Hold{}, lockKeys: map[ResourceIndex]bool{},
		openWaits: map[ResourceIndex][]*Wait{}, firstOrphans: map[spanKey]graph.SpanIndex{},
	}
	for _, p := range x.Processes {
		for id := p.First; id < p.First+graph.ID(p.Count); id++ {
			x.visit(id)
		}
		for _, s := range x.sessions {
			x.endTransactions(s)
		}
		clear(x.sessions)
		clear(x.lastReads)
		clear(x.openHolds)
		clear(x.openWaits)
		clear(x.firstOrphans)
	}
	x.settleRedisLocks()
	x.dropOuterAccesses()
	x.listResources()
	x.findGuards()
	x.doubtMissingWatches()
	x.warnOfUnusedRules()
	return x.Table
}

func (x *extractor) visit(id graph.ID) {
	e := &x.Events[id]
	if e.Marks&graph.HasOp != 0 && x.addAnnotated(id) || e.Type != graph.SpanStart {
		return
	}
	s := &x.Spans[e.Span]
	if s.Marks&graph.HasMessaging != 0 {
		x.addHandler(e.Span)
	}
	switch {
	case x.addByRule(e.Span):
	case s.Marks&graph.HasStore != 0:
		x.addStatement(e.Span)
	case s.Kind == event.Client && x.addTransactionSpan(e.Span, store{}):
	case x.options.HTTP:
		x.addHTTP(e.Span)
	}
}

func (x *extractor) addStatement(span graph.SpanIndex) {
	attrs := x.Spans[span].Record.Attrs
	at := store{
		system:    strings.ToLower(attrs.Text("db.system.name", "db.system")),
		server:    attrs.Text("server.address", "net.peer.name", "net.peer.ip", "db.connection_string"),
		namespace: attrs.Text("db.namespace", "db.name", "db.redis.database_index"),
	}
	if port := attrs.Text("server.port", "net.peer.port"); port != "" && port != defaultPorts[at.system] {
		at.server += ":" + port
	}
	text := attrs.Text("db.query.text", "db.statement")
	switch {
	case at.system == "redis" || at.system == "valkey":
		if at.namespace == "0" {
			at.namespace = ""
		}
		x.addRedis(span, at, text)
	case attrs.Text("aws.s3.bucket", "aws.s3.key") != "":
		x.addS3(span)
	case text != "" && !slices.Contains(documentStores, at.system):
		x.addSQL(span, at, text)
	case !x.addTransactionSpan(span, at):
		x.addOperation(span, at)
	}
}

// Instrumentations differ in whether they record a default port.
var defaultPorts = map[string]string{"redis": "6379", "valkey": "6379", "postgresql": "5432", "mysql": "3306", "mariadb": "3306"}

// documentStores are the systems whose statements are not SQL.
var documentStores = []string{"mongodb", "dynamodb", "aws.dynamodb", "elasticsearch", "opensearch", "memcached", "couchdb", "etcd", "neo4j"}

func (x *extractor) storeNumber(at store) storeIndex {
	if x.stores[x.lastStore] != at {
		var known bool
		if x.lastStore, known = x.storeNumbers[at]; !known {
			x.lastStore, x.stores = storeIndex(len(x.stores)), append(x.stores, at)
			x.storeNumbers[at] = x.lastStore
		}
	}
	return x.lastStore
}

func (x *extractor) storeOf(resource ResourceIndex) *store { return &x.stores[x.keys[resource].store] }

func (x *extractor) resource(at store, name string) ResourceIndex {
	key := resourceKey{x.storeNumber(at), name}
	number, known := x.numbers[key]
	if !known {
		// A copy is quicker to compare than text that lies among the records.
		key.key, number = strings.Clone(name), ResourceIndex(len(x.keys))
		x.numbers[key], x.keys = number, append(x.keys, key)
	}
	return number
}

// newAccess makes an access that begins at an event: a point, or all of a span.
func (x *extractor) newAccess(id graph.ID, op Op, resource ResourceIndex) *Access {
	if len(x.block) == cap(x.block) {
		x.block = make([]Access, 0, 256)
	}
	a := Access{Resource: resource, Op: op, Start: id, Visible: id, End: id, Request: graph.None}
	if e := &x.Events[id]; e.Span != graph.None {
		a.Request = x.Spans[e.Span].Entry
		if e.Type == graph.SpanStart {
			a.End = x.Spans[e.Span].End
		}
	}
	x.block = append(x.block, a)
	return &x.block[len(x.block)-1]
}

// record keeps an access to data, as far as its span's result lets it stand.
func (x *extractor) record(a *Access, how result) {
	if how == unknown && a.Op.Changes() {
		a.End = graph.None
	} else if how != done {
		x.undo(a)
	}
	x.accesses = append(x.accesses, a)
	if a.Request == graph.None || a.Is(dropped) {
		return
	}
	s, at := x.session(a.Request), x.keys[a.Resource].store
	if a.Op == Read {
		x.lastReads[sessionKey{s, a.Resource}] = a.Start
		s.fetched(at, a.Start)
	} else if a.Op == Write && !a.Is(Deletes|LocksRow) {
		if read, was := x.lastReads[sessionKey{s, a.Resource}]; was && s.fetchedSince(read, at) {
			a.Flags |= Fill
		}
	}
}

func (x *extractor) undo(a *Access) {
	if a.Op.Changes() && !a.Is(dropped) {
		x.Undone++
	}
	a.Flags |= dropped
}

// skip counts an access whose key is hidden.
func (x *extractor) skip(span graph.SpanIndex, at store, table string, op Op) {
	const mostExamples = 64
	u := x.unchecked[[2]string{at.system, table}]
	if u == nil {
		u = &Unchecked{System: at.system, Table: table}
		x.unchecked[[2]string{at.system, table}] = u
		x.Unchecked = append(x.Unchecked, u)
	}
	if u.Count++; len(u.Examples) < mostExamples {
		u.Examples = append(u.Examples, span)
	}
	if s := &x.Spans[span]; op == Read {
		x.session(s.Entry).fetched(x.storeNumber(at), s.Start)
	}
}

// inferred makes an access of a statement's span. The span's own causal.resource
// and causal.version override what the statement says.
func (x *extractor) inferred(span graph.SpanIndex, op Op, at store, key string) *Access {
	attrs := x.Spans[span].Record.Attrs
	if declared := attrs.Text(attr.Resource); declared != "" {
		at, key = store{}, declared
	}
	if key == "" {
		return nil
	}
	a := x.newAccess(x.Spans[span].Start, op, x.resource(at, key))
	x.setVersion(a, attrs.Text(attr.Version))
	return a
}
